CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: store.o main.o
	$(CXX) $(CXXFLAGS) store.o main.o -o prog

store.o: store.cc store.h
	$(CXX) $(CXXFLAGS) -c store.cc -o store.o

main.o: main.cc store.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
