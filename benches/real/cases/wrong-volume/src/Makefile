CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: volume.o main.o
	$(CXX) $(CXXFLAGS) volume.o main.o -o prog

volume.o: volume.cc volume.h
	$(CXX) $(CXXFLAGS) -c volume.cc -o volume.o

main.o: main.cc volume.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
