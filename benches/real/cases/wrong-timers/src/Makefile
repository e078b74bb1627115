CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: wheel.o main.o
	$(CXX) $(CXXFLAGS) wheel.o main.o -o prog

wheel.o: wheel.cc ring.h wheel.h
	$(CXX) $(CXXFLAGS) -c wheel.cc -o wheel.o

main.o: main.cc ring.h wheel.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
