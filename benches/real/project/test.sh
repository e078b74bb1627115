#!/bin/sh
# The program fails when GCC 12 or Clang 15 optimises it, and passes when it does not.
# The default target of repro/Makefile builds and runs it.
export LC_ALL=C ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"
if grep -q 'clang++-15' repro/Makefile; then
  c=clang-15 cxx=clang++-15 sanitizing_c=clang-22 sanitizing_cxx=clang++-22 without_the_pass=-fno-vectorize
else
  c=gcc-12 cxx=g++-12 sanitizing_c=gcc-12 sanitizing_cxx=g++-12 without_the_pass=-fno-optimize-strlen
fi
real_c=$(command -v $c) && real_cxx=$(command -v $cxx) || exit 1

# Write a compiler that adds flags after the Makefile's own, and notes its successes and failures.
wrap() {
  cat > "wrappers/$1" << END
#!/bin/sh
"$2" "\$@" $3 || { : > "$PWD/wrappers/failed"; exit 1; }
: > "$PWD/wrappers/used"
END
  chmod +x "wrappers/$1"
}

# Build and run a copy, so that nothing is left over from other flags.
run() {
  rm -rf wrappers copy
  mkdir wrappers
  cp -R repro copy
  # The compilers must come from PATH.
  sed -i -E 's#/usr/bin/(cc|c\+\+|gcc|g\+\+)#\1#g' copy/Makefile
  for name in cc gcc $c; do wrap "$name" "$real_c" "$*"; done
  for name in c++ g++ $cxx; do wrap "$name" "$real_cxx" "$*"; done
  PATH="$PWD/wrappers:$PATH" timeout 900 make -s -B -C copy > build.log 2>&1
}

run
[ $? -eq 2 ] || exit 1
if [ ! -e wrappers/used ]; then
  echo 'test.sh: the Makefile ran no compiler from PATH' >&2
  exit 1
fi
# It was the program that failed, and not a compiler or the linker.
[ ! -e wrappers/failed ] || exit 1

strict='-Werror=return-type -Werror=uninitialized'
# The same bug: it goes with the pass that is at fault.
run $without_the_pass "$strict" || exit 1
# The pattern shows reads of uninitialised locals, which the sanitizers miss.
real_c=$(command -v $sanitizing_c) && real_cxx=$(command -v $sanitizing_cxx) || exit 1
run -O0 -fno-lto -fsanitize=address,undefined -fno-sanitize-recover=all -ftrivial-auto-var-init=pattern "$strict"
