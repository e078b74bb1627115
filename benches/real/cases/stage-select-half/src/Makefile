CXXFLAGS = -std=c++20 -O2 -mavx $(SEARCH)

texture.o: texture.cc
	$(CXX) $(CXXFLAGS) -c texture.cc -o texture.o
