CC = cc
CXX = g++
CPP = $(CC) -E
AR = ar
ARFLAGS = rv
AS = as
LD = ld
RM = rm -f
MAKE = make
SHELL = /bin/sh
CURDIR = .
PWD = .
OUTPUT_OPTION = -o $@
COMPILE.c = $(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c
COMPILE.cc = $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c
COMPILE.cpp = $(COMPILE.cc)
COMPILE.C = $(COMPILE.cc)
LINK.o = $(CC) $(LDFLAGS) $(TARGET_ARCH)
LINK.c = $(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)
LINK.cc = $(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH)
LINK.cpp = $(LINK.cc)
%: %.o ; $(LINK.o) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.c ; $(LINK.c) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.cc ; $(LINK.cc) $^ $(LOADLIBES) $(LDLIBS) -o $@
%: %.cpp ; $(LINK.cpp) $^ $(LOADLIBES) $(LDLIBS) -o $@
%.o: %.c ; $(COMPILE.c) $(OUTPUT_OPTION) $<
%.o: %.cc ; $(COMPILE.cc) $(OUTPUT_OPTION) $<
%.o: %.C ; $(COMPILE.C) $(OUTPUT_OPTION) $<
%.o: %.cpp ; $(COMPILE.cpp) $(OUTPUT_OPTION) $<
