#!/bin/bash
# Both compilers accept the code, and Clang 14 takes at least a second and five times the CPU time of Clang 16.
export LC_ALL=C LLVM_DISABLE_SYMBOLIZATION=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"

# Print the CPU time of a build that succeeds, in milliseconds.
cost() {
  local TIMEFORMAT='%3U %3S' times user system
  times=$({ time timeout 60 make -s -B -C repro CXX="$1 -Werror=return-type -Werror=uninitialized" > build.log 2>&1; } 2>&1) || return 1
  read -r user system <<< "${times//./}"
  echo $((10#$user + 10#$system))
}

fast=$(cost clang++-16) || exit 1
slow=$(cost clang++-14) || exit 1
echo "Clang 14: $slow ms, Clang 16: $fast ms" > times.log
((slow >= 1000 && slow >= 5 * fast))
