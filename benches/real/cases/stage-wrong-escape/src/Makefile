CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: main.cc
	$(CXX) $(CXXFLAGS) main.cc -o prog
