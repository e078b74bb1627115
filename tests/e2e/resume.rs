//! The state beside the input: carrying on, and going back.

use crate::support::{Workdir, eventually};

const COMMAND: [&str; 6] = ["-n", "1", "--stats", "s.json", "./test.sh", "repro"];

#[test]
fn the_same_command_carries_on_and_changes_are_noticed() {
    let dir = Workdir::with_lines("");
    let tests = || dir.json("s.json")["last_run"]["tests"].as_u64().unwrap();
    dir.modshrink(&COMMAND).exits(0);
    let first = tests();
    dir.modshrink(&COMMAND).exits(0).says("carrying on");
    assert!(tests() < first / 2, "{} after {first}", tests());
    dir.write("repro/a.txt", "line117\nmore\n");
    dir.modshrink(&COMMAND).exits(0).says("the input has changed");
    dir.write("test.sh", "#!/bin/sh\ngrep -qs line117 repro/a.txt\n");
    dir.modshrink(&COMMAND).exits(0).says("the test has changed");
    assert_eq!((dir.squeezed("repro").as_str(), dir.read("repro.orig/a.txt").lines().count()), ("line117", 40));
}

#[test]
fn a_changed_compiler_is_noticed() {
    let dir = Workdir::with_files("//--- a.c\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\nexec /usr/bin/gcc \"$@\"\n");
    let command = "PATH=$PWD/bin:$PATH $MODSHRINK -c 'gcc-99 -c a.c -o a.o 2>&1 | grep -q undeclared' a.c";
    dir.sh(command).exits(0);
    dir.sh(&format!("echo >> bin/gcc-99; {command}")).exits(0).says("the compiler has changed");
}

#[test]
fn damaged_state_is_set_aside_and_a_later_format_is_refused() {
    let dir = Workdir::with_lines("");
    dir.modshrink(&COMMAND).exits(0);
    dir.sh("truncate -s 40 repro.modshrink/run").exits(0);
    dir.modshrink(&COMMAND).exits(0).says("damaged state was set aside");
    dir.write("repro.modshrink/run", "modshrink state 99\n");
    dir.modshrink(&COMMAND).exits(1).says("format 99");
}

#[test]
fn a_second_run_is_refused_while_the_first_lives() {
    let dir = Workdir::with_lines("sleep 0.5");
    let _first = dir.start(&COMMAND);
    eventually(|| dir.log().contains("files"));
    dir.modshrink(&["./test.sh", "repro/"]).exits(1).says("another modshrink");
    dir.modshrink(&["history", "repro"]).exits(0);
}

#[test]
fn history_goes_back_and_loses_nothing() {
    let dir = Workdir::with_lines("");
    dir.modshrink(&["history", "repro"]).exits(1).says("no history");
    dir.modshrink(&COMMAND).exits(0);
    dir.modshrink(&["history", "repro"]).exits(0).says("640 bytes  2 files");
    dir.write("repro/mine.txt", "my edit");
    dir.modshrink(&["history", "repro", "--restore", "0"]).exits(0);
    assert_eq!(dir.files("repro"), dir.files("repro.orig"));
    let listed = dir.modshrink(&["history", "repro"]).exits(0).stdout;
    let edited = listed.lines().find(|line| line.contains("3 files")).unwrap().split_whitespace().next().unwrap();
    dir.modshrink(&["history", "repro", "--restore", edited, "-o", "older"]).exits(0);
    assert_eq!(dir.read("older/mine.txt"), "my edit");
    dir.modshrink(&["history", "repro", "--restore", "999"]).exits(1).says("no version 999");
}

#[test]
fn what_enters_the_input_during_a_run_is_not_lost() {
    let dir = Workdir::with_lines(r#"[ -e "$MINE.done" ] || echo my note | tee "$MINE" > "$MINE.done""#);
    let ran = dir
        .sh("MINE=$PWD/repro/mine; MINE=$MINE $MODSHRINK --allow-write . ./test.sh repro")
        .exits(0)
        .says("changed during the run");
    let version = ran.stderr.split("them as version ").nth(1).unwrap().lines().next().unwrap();
    dir.modshrink(&["history", "repro", "--restore", version, "-o", "saved"]).exits(0);
    assert_eq!(dir.read("saved/mine"), "my note\n");
    for own_file in ["--stats repro/s.json", "2> repro/log; status=$?; cat repro/log; exit $status"] {
        dir.sh(&format!("$MODSHRINK ./test.sh repro {own_file}")).exits(1).says("write it elsewhere");
    }
}

#[test]
fn a_run_does_not_carry_on_with_another_failure() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tgcc-99 -c a.c -o a.o\n//--- repro/a.c\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\nexec /usr/bin/gcc \"$@\"\n",
    );
    let command = "PATH=$PWD/bin:$PATH $MODSHRINK --allow-invalid repro";
    dir.sh(command).exits(0);
    dir.write("bin/gcc-99", "#!/bin/sh\necho 'a.c:1:1: error: something else' >&2; exit 1\n");
    dir.sh(command).exits(1).says("the last run held another failure");
}

#[test]
fn no_input_is_shared_with_another_run() {
    let dir = Workdir::with_lines("sleep 0.5");
    let _first = dir.start(&["./test.sh", "repro/a.txt", "repro/b.txt"]);
    eventually(|| dir.log().contains("files"));
    dir.modshrink(&["./test.sh", "repro/b.txt", "repro/a.txt"]).exits(1).says("another modshrink");
}

#[test]
fn a_gain_that_is_too_small_to_publish_survives_a_kill() {
    let needed: String = (0..200).map(|number| format!("int needed_{number};\n")).collect();
    let dir = Workdir::with_files(&format!(
        "//--- a.cc\n// {}\n{needed}//--- test.sh\n#!/bin/sh\nsleep 0.5\n[ $(grep -c '^int needed_[0-9]*;$' a.cc) = 200 ]\n",
        "payroll ".repeat(20)
    ));
    let run = dir.start(&["-n", "1", "./test.sh", "a.cc"]);
    crate::support::eventually(|| dir.path("a.cc.modshrink/checkpoint").exists());
    run.signal("KILL");
    run.status();
    assert!(dir.read("a.cc").contains("payroll"));
    dir.modshrink(&["-n", "1", "--stopping-threshold", "0", "./test.sh", "a.cc"]).exits(0).says("no time to confirm");
    assert!(!dir.read("a.cc").contains("payroll"));
}
