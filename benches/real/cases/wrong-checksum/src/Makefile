CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: label.o stock.o main.o
	$(CXX) $(CXXFLAGS) label.o stock.o main.o -o prog

label.o: label.cc label.h stock.h
	$(CXX) $(CXXFLAGS) -c label.cc -o label.o

stock.o: stock.cc label.h stock.h
	$(CXX) $(CXXFLAGS) -c stock.cc -o stock.o

main.o: main.cc label.h stock.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
