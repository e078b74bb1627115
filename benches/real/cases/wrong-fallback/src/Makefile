CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: settings.o server.o main.o
	$(CXX) $(CXXFLAGS) settings.o server.o main.o -o prog

settings.o: settings.cc server.h settings.h
	$(CXX) $(CXXFLAGS) -c settings.cc -o settings.o

server.o: server.cc server.h settings.h
	$(CXX) $(CXXFLAGS) -c server.cc -o server.o

main.o: main.cc server.h settings.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
