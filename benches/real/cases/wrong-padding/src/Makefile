CXXFLAGS = -std=c++20 -O2 $(SEARCH)

run: prog
	./prog

prog: frame.o mailbox.o main.o
	$(CXX) $(CXXFLAGS) frame.o mailbox.o main.o -o prog

frame.o: frame.cc frame.h mailbox.h
	$(CXX) $(CXXFLAGS) -c frame.cc -o frame.o

mailbox.o: mailbox.cc frame.h mailbox.h
	$(CXX) $(CXXFLAGS) -c mailbox.cc -o mailbox.o

main.o: main.cc frame.h mailbox.h
	$(CXX) $(CXXFLAGS) -c main.cc -o main.o
