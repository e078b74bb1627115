#!/bin/sh
# The shell of make on a farm. It replays a module that an earlier test has built, and saves one that is new.
# replay.rs appends the commands that it knows.
root=${0%/*}
line=$2
export PWD=/proc/self/cwd

# usage: step NUMBER FOLDER OUTPUT...
step() {
  # shellcheck disable=SC3013 # Every sh on Linux has -ef.
  [ . -ef "$root/$2" ] && [ ! -e "$root/tmp/diverged" ] || return
  step=$1 log=tmp/$1.log headers=tmp/$1.headers status=0 count=0
  shift 2
  if [ -e "$root/kept/$step.1" ]; then
    for file in "$log" "$headers" "$@"; do
      count=$((count + 1))
      [ ! -s "$root/kept/$step.$count" ] || cat "$root/kept/$step.$count" > "$root/$file" || exit
    done
  else
    CC_PRINT_HEADERS_FILE=$root/$headers /bin/sh -c "$line" > "$root/$log" 2>&1 || status=$?
    for file in "$log" "$headers" "$@"; do
      count=$((count + 1))
      [ "$status" != 0 ] || [ ! -f "$root/$file" ] || cp "$root/$file" "$root/made/$step.$count" || exit
    done
  fi
  [ ! -s "$root/$log" ] || cat "$root/$log" >&2
  [ ! -s "$root/$headers" ] || cat "$root/$headers" >> "$root/tmp/headers"
  exit "$status"
}

# After a command that was not foreseen, the files may no longer be those from which a module was built.
diverge() {
  : > "$root/tmp/diverged"
  exec /bin/sh -c "$line"
}
