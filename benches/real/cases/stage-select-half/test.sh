#!/bin/sh
# Clang 16 cannot select an instruction for a broadcast of halves, in code that Clang 22 compiles.
export LC_ALL=C LLVM_DISABLE_SYMBOLIZATION=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"
timeout 60 make -s -B -C repro CXX='clang++-16 -fno-crash-diagnostics' > build.log 2>&1 && exit 1
grep -qE 'error in backend: Cannot select: .*v8f16,ch = X86ISD::VBROADCAST_LOAD' build.log || exit 1
timeout 60 make -s -B -C repro CXX='clang++-22 -fno-crash-diagnostics -Werror=return-type -Werror=uninitialized' > control.log 2>&1
