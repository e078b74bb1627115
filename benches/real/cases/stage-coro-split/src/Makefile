CXXFLAGS = -std=c++20 -O2 $(SEARCH)

dispatch.o: dispatch.cc
	$(CXX) $(CXXFLAGS) -c dispatch.cc -o dispatch.o
