CXXFLAGS = -std=c++20 -O2 -flto $(SEARCH)

run: prog
	./prog

prog: main.o packet.o
	$(CXX) -O2 -flto main.o packet.o -o prog

main.o: main.cc packet.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o

packet.o: packet.cc packet.h
	$(CXX) $(CXXFLAGS) -c packet.cc -o packet.o
