CXXFLAGS = -std=c++17 -O2 $(SEARCH)

run: prog
	./prog

prog: desktop.o main.o
	$(CXX) $(CXXFLAGS) desktop.o main.o -o prog

desktop.o: desktop.cc desktop.h watch.h
	$(CXX) $(CXXFLAGS) -c desktop.cc -o desktop.o

main.o: main.cc desktop.h watch.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
