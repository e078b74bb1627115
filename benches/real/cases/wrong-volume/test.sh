#!/bin/sh
# The program exits 1 when GCC 12 optimises it, and 0 when it does not.
export LC_ALL=C ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"

# Build and run with a compiler, and with flags that come after the Makefile's own and so win.
run() {
  compiler=$1
  shift
  printf '#!/bin/sh\nexec %s "$@" %s\n' "$compiler" "$*" > cxx
  chmod +x cxx
  rm -f repro/prog
  timeout 60 make -s -B -C repro CXX="$PWD/cxx" > build.log 2>&1
}

run g++-12 && exit 1
[ -x repro/prog ] || exit 1
timeout 5 repro/prog > run.log 2>&1
[ $? -eq 1 ] || exit 1

strict='-Werror=return-type -Werror=uninitialized'
# The same bug: it goes with the pass that is at fault.
run g++-12 -fno-store-merging "$strict" -Werror=maybe-uninitialized -Wstrict-aliasing -Werror=strict-aliasing || exit 1
# The pattern shows reads of uninitialised locals, which the sanitizers miss.
run g++-12 -O0 -fno-lto -fsanitize=address,undefined -fno-sanitize-recover=all -ftrivial-auto-var-init=pattern "$strict" || exit 1
[ -x repro/prog ] && timeout 5 repro/prog > run.log 2>&1
