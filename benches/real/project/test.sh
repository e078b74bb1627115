#!/bin/sh
# The program fails when GCC 12 optimises it, and passes when it does not.
# The default target of repro/Makefile builds and runs it.
export LC_ALL=C ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=1
[ -z "$TEST_COUNTER" ] || printf . >> "$TEST_COUNTER"
gcc=$(command -v gcc-12) && gxx=$(command -v g++-12) || exit 1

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
  for name in cc gcc gcc-12; do wrap $name "$gcc" "$*"; done
  for name in c++ g++ g++-12; do wrap $name "$gxx" "$*"; done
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
run -fno-optimize-strlen "$strict" || exit 1
# The pattern shows reads of uninitialised locals, which the sanitizers miss.
run -O0 -fno-lto -fsanitize=address,undefined -fno-sanitize-recover=all -ftrivial-auto-var-init=pattern "$strict"
