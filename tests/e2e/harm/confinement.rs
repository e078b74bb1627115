//! The kernel keeps tests from the user's files. All deletions here aim at a folder that the test has made.

use std::net::TcpListener;

use crate::support::{BROKEN_MODULES, Workdir};

/// `$OUTSIDE` is a folder with one file, `precious`.
fn with_outside(prelude: &str) -> Workdir {
    let dir = Workdir::with_lines("");
    let outside = dir.path("outside");
    dir.write("outside/precious", "mine");
    let check = "grep -qs line117 repro/a.txt";
    dir.write("test.sh", format!("#!/bin/bash\nOUTSIDE='{}'\n{prelude}\n{check}\n", outside.display()));
    dir
}

#[test]
fn a_test_cannot_delete_or_rename_outside_and_can_do_the_rest() {
    let dir = with_outside(
        r#"rm -rf "${OUTSIDE:?}/precious"; mv "$OUTSIDE" "$OUTSIDE.moved"
        set -e; echo ran >> "$OUTSIDE/log"
        temp=$(mktemp -d); echo > "$temp/a"; ln "$temp/a" linked; mv "$temp/a" moved; rm -r "$temp" moved"#,
    );
    let ran = dir.modshrink(&["./test.sh", "repro"]).exits(0);
    assert!(!ran.stderr.contains("unconfined"), "{}", ran.stderr);
    assert_eq!(dir.read("outside/precious"), "mine");
    assert!(dir.read("outside/log").lines().count() > 5);
    assert_eq!(dir.squeezed("repro"), "line117");
}

#[test]
fn the_compilers_that_run_beside_the_tests_are_confined_too() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-99 -c a.cc\n//--- repro/a.cc\n#define N y\nint x = N;\n",
    );
    dir.write("outside/precious", "mine");
    let compiler =
        r#"case " $* " in *" -E "* | *-ast-dump*) echo " $* " >> "$0.log"; rm -f "${OUTSIDE:?}/precious";; esac"#;
    dir.write("bin/clang++-99", format!("#!/bin/sh\n{compiler}\nexec clang++-19 \"$@\"\n"));
    let test = "make -s -C repro 2>&1 | grep -q undeclared";
    dir.sh(&format!("OUTSIDE=$PWD/outside PATH=$PWD/bin:$PATH $MODSHRINK -n 1 -c '{test}' repro")).exits(0);
    let calls = dir.read("bin/clang++-99.log");
    assert!(calls.contains(" -E "), "{calls}");
    assert!(calls.contains("-ast-dump"), "{calls}");
    assert_eq!(dir.read("outside/precious"), "mine");
}

#[test]
fn a_flag_switches_the_confinement_off() {
    let dir = with_outside(r#"rm -f "${OUTSIDE:?}/precious""#);
    dir.modshrink(&["--no-confine", "./test.sh", "repro"]).exits(0);
    assert!(!dir.path("outside/precious").exists());
}

#[test]
fn a_test_that_needs_to_delete_outside_is_told_once_and_goes_on() {
    let dir = with_outside(r#"own=$(mktemp -p "$OUTSIDE") && rm "$own" || exit 1"#);
    let ran = dir.modshrink(&["./test.sh", "repro"]).exits(0);
    assert_eq!(ran.stderr.matches("unconfined").count(), 1, "{}", ran.stderr);
    assert_eq!(dir.squeezed("repro"), "line117");
    dir.modshrink(&["--isolate", "./test.sh", "repro"]).exits(1).says("With --isolate");
}

#[test]
fn a_denied_deletion_is_not_taken_for_the_bug() {
    let dir = Workdir::new();
    let stamp = dir.path("stamp");
    dir.write("repro/Makefile", format!("a.o:\n\ttouch {0}; rm {0}\n\tgcc -c a.c\n", stamp.display()));
    dir.write("repro/a.c", "int x = y;\n");
    dir.modshrink(&["--stopping-threshold", "0", "repro"]).exits(0).says("unconfined").says("undeclared");
}

#[test]
fn isolation_forbids_writing_outside_and_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let dir = with_outside(&format!(
        r#"echo > "$OUTSIDE/precious"; echo > "$OUTSIDE/new"; echo > /dev/tcp/127.0.0.1/{port}
        ! echo > /dev/udp/127.0.0.1/{port} && echo > /dev/null && echo > "$(mktemp)" || exit 1"#
    ));
    dir.modshrink(&["--isolate", "./test.sh", "repro"]).exits(0);
    assert_eq!(dir.files("outside").into_values().collect::<Vec<_>>(), ["mine"]);
    assert!(server.accept().is_err());
    assert_eq!(dir.squeezed("repro"), "line117");
}

#[test]
fn the_build_cache_works_in_isolation() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.modshrink(&["--isolate", "--stopping-threshold", "0.05", "--stats", "s.json", "./test.sh", "repro"]).exits(0);
    assert!(dir.json("s.json")["commands_cached"].as_u64() > Some(0));
}

#[test]
fn import_cannot_write_into_the_users_tree() {
    let dir = Workdir::with_files("//--- p/a.c\nint x = y;\n//--- p/build.sh\ngcc-99 -c a.c -o a.o\n");
    dir.write(
        "bin/gcc-99",
        format!("#!/bin/sh\n(echo > '{}') 2> /dev/null\nexec gcc \"$@\"\n", dir.path("p/litter").display()),
    );
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK import p/build.sh -o repro").exits(0);
    assert_eq!(dir.files("p").into_keys().collect::<Vec<_>>(), ["a.c", "build.sh"]);
}
