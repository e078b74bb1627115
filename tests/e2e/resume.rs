//! The state beside the input: carrying on, and going back.

use crate::support::{Desk, eventually};

const COMMAND: [&str; 6] = ["-n", "1", "--stats", "s.json", "./test.sh", "repro"];

#[test]
fn the_same_command_carries_on_and_changes_are_noticed() {
    let desk = Desk::with_lines("");
    let tests = || desk.json("s.json")["tests"].as_u64().unwrap();
    desk.modshrink(&COMMAND).exits(0);
    let first = tests();
    desk.modshrink(&COMMAND).exits(0).says("carrying on");
    assert!(tests() < first / 2, "{} after {first}", tests());
    desk.write("repro/a.txt", "line117\nmore\n");
    desk.modshrink(&COMMAND).exits(0).says("the input has changed");
    desk.write("test.sh", "#!/bin/sh\ngrep -qs line117 repro/a.txt\n");
    desk.modshrink(&COMMAND).exits(0).says("the test has changed");
    assert_eq!((desk.squeezed("repro").as_str(), desk.read("repro.orig/a.txt").lines().count()), ("line117", 40));
}

#[test]
fn a_changed_compiler_is_noticed() {
    let desk = Desk::with_files("//--- a.c\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\nexec /usr/bin/gcc \"$@\"\n");
    let command = "PATH=$PWD/bin:$PATH $MODSHRINK -c 'gcc-99 -c a.c -o a.o 2>&1 | grep -q undeclared' a.c";
    desk.sh(command).exits(0);
    desk.sh(&format!("echo >> bin/gcc-99; {command}")).exits(0).says("the compiler has changed");
}

#[test]
fn damaged_state_is_set_aside_and_a_later_format_is_refused() {
    let desk = Desk::with_lines("");
    desk.modshrink(&COMMAND).exits(0);
    desk.sh("truncate -s 40 repro.modshrink/run").exits(0);
    desk.modshrink(&COMMAND).exits(0).says("damaged state was set aside");
    desk.write("repro.modshrink/run", "modshrink state 99\n");
    desk.modshrink(&COMMAND).exits(1).says("format 99");
}

#[test]
fn a_second_run_is_refused_while_the_first_lives() {
    let desk = Desk::with_lines("sleep 0.5");
    let _first = desk.start(&COMMAND);
    eventually(|| desk.log().contains("files"));
    desk.modshrink(&["./test.sh", "repro/"]).exits(1).says("another modshrink");
    desk.modshrink(&["history", "repro"]).exits(0);
}

#[test]
fn history_goes_back_and_loses_nothing() {
    let desk = Desk::with_lines("");
    desk.modshrink(&["history", "repro"]).exits(1).says("no history");
    desk.modshrink(&COMMAND).exits(0);
    desk.modshrink(&["history", "repro"]).exits(0).says("640 bytes  2 files");
    desk.write("repro/mine.txt", "my edit");
    desk.modshrink(&["history", "repro", "--restore", "0"]).exits(0);
    assert_eq!(desk.files("repro"), desk.files("repro.orig"));
    let listed = desk.modshrink(&["history", "repro"]).exits(0).stdout;
    let edited = listed.lines().find(|line| line.contains("3 files")).unwrap().split_whitespace().next().unwrap();
    desk.modshrink(&["history", "repro", "--restore", edited, "-o", "older"]).exits(0);
    assert_eq!(desk.read("older/mine.txt"), "my edit");
    desk.modshrink(&["history", "repro", "--restore", "999"]).exits(1).says("no version 999");
}

#[test]
fn what_enters_the_input_during_a_run_is_not_lost() {
    let desk = Desk::with_lines(r#"[ -e "$MINE.done" ] || echo my note | tee "$MINE" > "$MINE.done""#);
    let ran =
        desk.sh("MINE=$PWD/repro/mine; MINE=$MINE $MODSHRINK ./test.sh repro").exits(0).says("changed during the run");
    let version = ran.stderr.split("them as version ").nth(1).unwrap().lines().next().unwrap();
    desk.modshrink(&["history", "repro", "--restore", version, "-o", "saved"]).exits(0);
    assert_eq!(desk.read("saved/mine"), "my note\n");
    for own_file in ["--stats repro/s.json", "2> repro/log; status=$?; cat repro/log; exit $status"] {
        desk.sh(&format!("$MODSHRINK ./test.sh repro {own_file}")).exits(1).says("write it elsewhere");
    }
}

#[test]
fn a_run_does_not_carry_on_with_another_failure() {
    let desk = Desk::with_files(
        "//--- repro/Makefile\na.o:\n\tgcc-99 -c a.c -o a.o\n//--- repro/a.c\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\nexec /usr/bin/gcc \"$@\"\n",
    );
    let command = "PATH=$PWD/bin:$PATH $MODSHRINK repro";
    desk.sh(command).exits(0);
    desk.write("bin/gcc-99", "#!/bin/sh\necho 'a.c:1:1: error: something else' >&2; exit 1\n");
    desk.sh(command).exits(1).says("the last run held another failure");
}

#[test]
fn no_input_is_shared_with_another_run() {
    let desk = Desk::with_lines("sleep 0.5");
    let _first = desk.start(&["./test.sh", "repro/a.txt", "repro/b.txt"]);
    eventually(|| desk.log().contains("files"));
    desk.modshrink(&["./test.sh", "repro/b.txt", "repro/a.txt"]).exits(1).says("another modshrink");
}
