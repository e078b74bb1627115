CXXFLAGS = -std=c++17 -O1 $(SEARCH)

codes.o: codes.cc
	$(CXX) $(CXXFLAGS) -c codes.cc -o codes.o
