#!/bin/sh
# Clang 14 dies of a segmentation fault in the coro-split pass, on code that Clang 22 compiles.
export LC_ALL=C LLVM_DISABLE_SYMBOLIZATION=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"
timeout 60 make -s -B -C repro CXX='clang++-14 -fno-crash-diagnostics' > build.log 2>&1 && exit 1
grep -qE 'While splitting coroutine' build.log || exit 1
grep -qE 'exit code 139|Segmentation fault' build.log || exit 1
timeout 60 make -s -B -C repro CXX='clang++-22 -fno-crash-diagnostics -Werror=return-type -Werror=uninitialized' > control.log 2>&1
