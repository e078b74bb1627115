//! `alias cvise=modshrink`

use crate::support::{MODSHRINK, Workdir};

#[test]
fn the_flags_that_people_pass_work() {
    let dir = Workdir::with_lines("grep -qs line163 repro/b.txt || exit 9");
    let flags = "--n 2 --timeout 30 --print-diff --tidy --skip-key-off --not-c --renaming --remove-pass ClexPass::rm-toks-1 \
        --also-interesting 9 --save-temps --log-file run.log --log-level INFO --sllooww --max-improvement 5";
    let ran = dir.sh(&format!("$MODSHRINK {flags} ./test.sh repro")).exits(0);
    ran.says("--sllooww changes nothing").says("removing tokens").says("temporary files are kept").says("\n-line1");
    assert!(dir.squeezed("repro") == "line117line163" && dir.read("run.log").contains("tests/s"));
    assert!(
        dir.path("cvise_extra_00000").is_dir()
            && !dir.path("repro.orig").exists()
            && !dir.path("repro.modshrink").exists()
    );
}

#[test]
fn commands_run_in_the_shell_that_is_named() {
    let dir = Workdir::with_files("//--- a.txt\none\ntwo\n");
    dir.modshrink(&["--shell", "python3", "--commands", "assert 'two' in open('a.txt').read()", "a.txt"]).exits(0);
    assert_eq!(dir.read("a.txt").trim(), "two");
}

#[test]
fn a_flag_that_cannot_work_names_what_to_use() {
    Workdir::with_lines("")
        .modshrink(&["--clang-delta-preserve-routine", "f", "./test.sh", "repro"])
        .exits(2)
        .says("modshrink: off");
}

#[test]
fn a_terminal_gets_a_live_display_and_keys() {
    let dir = Workdir::with_lines("sleep 0.1");
    dir.write(
        "terminal.py",
        r#"
import os, pty, sys
process, terminal = pty.fork()
if process == 0:
    os.execv(sys.argv[1], [sys.argv[1], "-n", "2", "./test.sh", "repro"])
seen, pressed = b"", False
try:
    while True:
        seen += os.read(terminal, 4096)
        if b"paying:" in seen and not pressed:
            pressed = os.write(terminal, b"ds")
except OSError:
    sys.stdout.buffer.write(seen)
"#,
    );
    let ran = dir.sh(&format!("TERM=xterm NO_COLOR=1 python3 terminal.py {MODSHRINK}")).exits(0);
    let ran = ran.says("printing diffs").says("skipping the pass").says("█").says("running: lines").says("oldest test");
    assert!(!ran.stdout.contains("\x1b[36m"));
}

#[test]
fn without_the_makefile_pass_the_makefile_stays() {
    let makefile = "a.o: a.cc\n\tclang++-19 -DPRECIOUS -c a.cc -o a.o\n";
    let dir =
        Workdir::with_files(&format!("//--- repro/Makefile\n{makefile}//--- repro/a.cc\nint keep;\nint other;\n"));
    dir.modshrink(&["-s", "--remove-pass", "MakefilePass", "-c", "grep -qs keep repro/a.cc", "repro"]).exits(0);
    assert_eq!(dir.read("repro/Makefile"), makefile);
    assert!(!dir.read("repro/a.cc").contains("other"));
}

#[test]
fn a_test_that_names_its_input_without_the_folder_is_told() {
    let dir = Workdir::with_files("//--- src/a.txt\none\n");
    dir.modshrink(&["-c", "grep -q one a.txt", "src/a.txt"]).exits(1).says("finds it as src/a.txt");
}

#[test]
fn clang_delta_gets_the_standard_of_the_bundle() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tg++ -std=gnu++23 -c a.cc\n//--- repro/a.cc\nkeep\n//--- delta\n#!/bin/sh\n\
         case $1 in --help) echo 'c++17, c++20' ;; --transformations) echo one ;; *) echo \"$*\" >> \"$0.log\"; exit 1 ;; esac\n",
    );
    dir.modshrink(&["--clang-delta=./delta", "--keep", "Makefile", "-c", "grep -qs keep repro/a.cc", "repro"]).exits(0);
    assert!(dir.read("delta.log").contains(" --std=c++20 "));
}
