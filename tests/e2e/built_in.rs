//! `modshrink DIR`, with no script.

use crate::support::Workdir;

const QUICK: [&str; 4] = ["-n", "2", "--without", "tokens,brackets"];

fn reduce(dir: &Workdir, flags: &[&str]) -> crate::support::Ran {
    dir.modshrink(&[&QUICK, flags, &["repro"]].concat())
}

#[test]
fn a_wrong_diagnostic_gets_a_newer_compiler_as_its_control() {
    let dir = Workdir::with_case("named-rejects");
    reduce(&dir, &["--no-rename"]).exits(0).says("the control is clang++-22");
    assert!(dir.passes_test("repro") && dir.squeezed("repro").len() < 450);
    reduce(&dir, &["--no-rename"]).exits(0).says("carrying on");
}

#[test]
fn an_error_without_a_control_is_refused_with_each_reason() {
    let dir = Workdir::with_files(crate::support::BROKEN_MODULES);
    reduce(&dir, &["--good-compiler", "clang++-22"]).exits(1).says("fails with clang++-22 too");
    reduce(&dir, &["--signature", "nothing like it"]).exits(1).says("--signature");
    reduce(&dir, &["--signature", "failed.*boom"]).exits(1).says("no control");
    reduce(&dir, &["--allow-invalid", "--signature", "failed.*boom"]).exits(0).says("output that matches");
    let dir = Workdir::with_files("//--- repro/Makefile\na.o:\n\tg++ -c a.cc\n//--- repro/a.cc\nint x = y;\n");
    reduce(&dir, &[]).exits(1).says("clang++-22: error: use of undeclared identifier 'y'").says("--allow-invalid");
    assert!(!dir.path("repro.orig").exists());
}

#[test]
fn two_crashes_are_not_confused() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc -o a.o\n//--- repro/a.cc\nint unused;\n#pragma clang __debug llvm_fatal_error\n#pragma clang __debug crash\n",
    );
    reduce(&dir, &["--no-rename"]).exits(0).says("llvm_fatal_error");
    assert_eq!(dir.read("repro/a.cc").trim(), "#pragma clang __debug llvm_fatal_error");
}

#[test]
fn a_link_error_keeps_its_symbol() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\napp: a.o\n\tclang-19 a.o -o app\na.o:\n\tclang-19 -c a.c -o a.o\n\
         //--- repro/a.c\nint missing(void);\nint fine(void) { return 1; }\nint main(void) { return fine() + missing(); }\n",
    );
    reduce(&dir, &["--allow-invalid", "--no-rename"]).exits(0).says("undefined symbol");
    assert!(!dir.read("repro/a.c").contains("fine"));
    dir.sh("make -s -C repro").exits(2).says("missing");
    // Once the name is gone, `main` must not take its place.
    reduce(&dir, &["--allow-invalid"]).exits(0).says("undefined symbol missing");
    dir.sh("make -s -B -C repro 2>&1 | grep \"undefined reference to ..'\"").exits(0);
}

#[test]
fn a_hang_is_held() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\t./slowcc -c a.cc -o a.o\n//--- repro/slowcc\n#!/bin/sh\n[ $1 = -E ] || ! grep -q loop a.cc || sleep 60\n//--- repro/a.cc\nint loop;\nint other;\n",
    );
    reduce(&dir, &["--hang", "0.5", "--keep", "slowcc"]).exits(0).says("with: hang");
    assert!(dir.read("repro/a.cc").contains("loop") && !dir.read("repro/a.cc").contains("other"));
}

#[test]
fn wrong_code_needs_a_build_that_passes() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\ncheck: app\n\t./app\napp:\n\tclang++-19 a.cc -o app\n\
         //--- repro/a.cc\nint unused() { return 1; }\nint main() { return __clang_major__ == 19; }\n",
    );
    // The program asks for the release, so the later one proves nothing.
    let ran = reduce(&dir, &["--stopping-threshold", "0.15"]).exits(0).says("a command fails");
    ran.says("the control is clang++-22").says("undecided");
    assert!(!dir.read("repro/a.cc").contains("unused"));
    dir.sh("make -s -C repro").exits(2);
    dir.sh("rm -r repro.* repro/app; echo 'int main() { return 1; }' > repro/a.cc").exits(0);
    reduce(&dir, &[]).exits(1).says("--good-compiler");
}
