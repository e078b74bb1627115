//! `modshrink DIR`, with no script.

use crate::support::Desk;

const QUICK: [&str; 4] = ["-n", "2", "--without", "tokens,brackets,detours"];

fn reduce(desk: &Desk, flags: &[&str]) -> crate::support::Ran {
    desk.modshrink(&[&QUICK, flags, &["repro"]].concat())
}

#[test]
fn a_wrong_diagnostic_gets_a_newer_compiler_as_its_control() {
    let desk = Desk::with_case("named-rejects");
    reduce(&desk, &["--no-rename"]).exits(0).says("the control is clang++-22");
    assert!(desk.passes_test("repro") && desk.squeezed("repro").len() < 450);
    reduce(&desk, &["--no-rename"]).exits(0).says("carrying on");
}

#[test]
fn an_error_without_a_control_is_warned_of() {
    let desk = Desk::with_files(crate::support::BROKEN_MODULES);
    reduce(&desk, &["--good-compiler", "clang++-22"]).exits(1).says("fails with clang++-22 too");
    reduce(&desk, &["--signature", "nothing like it"]).exits(1).says("--signature");
    reduce(&desk, &["--signature", "failed.*boom"]).exits(0).says("output that matches");
    let desk = Desk::with_files("//--- repro/Makefile\na.o:\n\tg++ -c a.cc\n//--- repro/a.cc\nint x = y;\n");
    reduce(&desk, &[]).exits(0).says("there is no control");
}

#[test]
fn two_crashes_are_not_confused() {
    let desk = Desk::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc -o a.o\n//--- repro/a.cc\nint unused;\n#pragma clang __debug llvm_fatal_error\n#pragma clang __debug crash\n",
    );
    reduce(&desk, &["--no-rename"]).exits(0).says("llvm_fatal_error");
    assert_eq!(desk.read("repro/a.cc").trim(), "#pragma clang __debug llvm_fatal_error");
}

#[test]
fn a_link_error_keeps_its_symbol() {
    let desk = Desk::with_files(
        "//--- repro/Makefile\napp: a.o\n\tclang-19 a.o -o app\na.o:\n\tclang-19 -c a.c -o a.o\n\
         //--- repro/a.c\nint missing(void);\nint fine(void) { return 1; }\nint main(void) { return fine() + missing(); }\n",
    );
    reduce(&desk, &["--no-rename"]).exits(0).says("undefined symbol");
    assert!(!desk.read("repro/a.c").contains("fine"));
    desk.sh("make -s -C repro").exits(2).says("missing");
    // Once the name is gone, `main` must not take its place.
    reduce(&desk, &[]).exits(0).says("undefined symbol missing");
    desk.sh("make -s -B -C repro 2>&1 | grep \"undefined reference to ..'\"").exits(0);
}

#[test]
fn a_hang_is_held() {
    let desk = Desk::with_files(
        "//--- repro/Makefile\na.o:\n\t./slowcc -c a.cc -o a.o\n//--- repro/slowcc\n#!/bin/sh\n[ $1 = -E ] || ! grep -q loop a.cc || sleep 60\n//--- repro/a.cc\nint loop;\nint other;\n",
    );
    reduce(&desk, &["--hang", "0.5", "--keep", "slowcc"]).exits(0).says("with: hang");
    assert!(desk.read("repro/a.cc").contains("loop") && !desk.read("repro/a.cc").contains("other"));
}

#[test]
fn wrong_code_needs_a_good_compiler() {
    let desk = Desk::with_files(
        "//--- repro/Makefile\ncheck: app\n\t./app\napp:\n\tclang++-19 a.cc -o app\n\
         //--- repro/a.cc\nint unused() { return 1; }\nint main() { return __clang_major__ == 19; }\n",
    );
    reduce(&desk, &[]).exits(1).says("--good-compiler");
    reduce(&desk, &["--good-compiler", "clang++-22", "--stopping-threshold", "0.15"]).exits(0).says("a command fails");
    assert!(!desk.read("repro/a.cc").contains("unused"));
    desk.sh("make -s -C repro").exits(2);
}
