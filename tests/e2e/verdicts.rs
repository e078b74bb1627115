//! Who gets the blame for a failure, and which failure of a build is examined.

use crate::support::{Ran, Workdir, checkout};

const COMPILER: &str = "this is a bug of the compiler: ";
const CODE: &str = "this is an error in the code, and no bug of the compiler: ";
const UNDECIDED: &str = "it is undecided who is at fault: ";

const CRASH: &str = "int payroll;\n#pragma clang __debug parser_crash\n";

/// A case of the benchmark, with its build in `b.sh`.
pub fn case(name: &str) -> Workdir {
    let lists = ["code.txt", "compiler.txt"].map(|list| checkout("benches/verdicts").join(list));
    let all = lists.map(|list| std::fs::read_to_string(list).unwrap()).concat();
    let text = all.split("=== ").find_map(|case| case.strip_prefix(&format!("{name}\n"))).unwrap();
    Workdir::with_files(&format!("//--- b.sh\n{text}"))
}

/// `catch` stops after its verdict, as its folder is taken.
fn verdict(dir: &Workdir, build: &[&str]) -> Ran {
    dir.write("out/taken", "");
    dir.modshrink(&[&["catch", "-o", "out", "--"], build].concat())
}

fn check(cases: &[(&str, &str, &str)]) {
    for (name, party, evidence) in cases {
        verdict(&case(name), &["sh", "b.sh"]).says(party).says(evidence);
    }
}

#[test]
fn a_later_release_or_a_build_as_text_convicts_the_compiler() {
    check(&[
        ("hidden-friend", COMPILER, "the later clang++-22 accepts the code in the same standard"),
        ("inline-follows-itself", COMPILER, "conflicts with itself"),
    ]);
}

#[test]
fn a_control_gets_the_standard_that_the_failing_compiler_has_used() {
    // The later release stands for one whose default is C++20.
    let dir = Workdir::with_files(
        "//--- a.cc\ntemplate <class T> concept Small = sizeof(T) < 8;\n\
         //--- bin/clang++-99\n#!/bin/sh\n[ \"$1\" = -dumpversion ] && exec echo 99.0.0\nexec clang++-22 -std=gnu++20 \"$@\"\n",
    );
    dir.sh("bin/clang++-99 -fsyntax-only a.cc").exits(0);
    dir.sh("PATH=$PATH:$PWD/bin $MODSHRINK catch -o out -- clang++-19 -c a.cc")
        .says(CODE)
        .says("clang++-99 rejects it");
}

#[test]
fn gcc_can_judge_a_bundle_that_was_imported_for_clang() {
    let dir = Workdir::with_files("//--- a.cc\n#include <limits.h>\nint x = typo;\n");
    dir.modshrink(&["import", "-o", "repro", "--", "clang++-22", "-c", "a.cc"]).exits(0);
    assert!(dir.read("repro/Makefile").contains("-nostdlibinc"));
    dir.modshrink(&["versions", "repro", "--compiler", "g++-12"]).exits(0).says("'typo' was not declared");
}

#[test]
fn what_the_rules_of_modules_explain_is_no_bug_although_it_builds_as_text() {
    check(&[
        ("import-is-not-passed-on", CODE, "not exported or not imported"),
        ("odr-by-a-macro", CODE, "really have different definitions"),
        ("header-that-needs-its-includer", CODE, "when it is compiled by itself"),
        ("map-without-export", CODE, "`export *`"),
        ("object-of-a-module-not-linked", CODE, "left out of the link"),
        ("typo-in-a-header-module", CODE, "as does the build without modules"),
    ]);
}

#[test]
fn an_error_that_the_build_has_asked_for_is_no_bug_whoever_accepts_it() {
    let too_old = "#if __clang_major__ < 22\n#error too old\n#endif\n";
    let mixed = "clang++-19 -std=c++20 --precompile m.cppm && clang++-22 -std=c++20 -fmodule-file=m=m.pcm -c a.cc";
    for (source, build, evidence) in
        [(too_old, "clang++-19 -c a.cc", "#error"), ("import m;\n", mixed, "a module that another one has made")]
    {
        let dir = Workdir::with_files(&format!("//--- a.cc\n{source}//--- m.cppm\nexport module m;\n"));
        verdict(&dir, &["sh", "-c", build]).says(CODE).says(evidence);
    }
}

#[test]
fn a_program_that_depends_on_aliasing_or_on_chance_does_not_convict() {
    check(&[("type-pun", UNDECIDED, "without strict aliasing"), ("wrong-test", CODE, "the program fails with")]);
    let ran = verdict(&case("flaky-test"), &["sh", "b.sh"]);
    assert!(!ran.stderr.contains(COMPILER), "{ran:?}");
}

#[test]
fn an_undecided_case_is_reduced_and_gets_no_regression_test() {
    let dir = case("enum-out-of-range");
    dir.modshrink(&["catch", "-o", "out", "--", "sh", "b.sh"]).exits(1).says(UNDECIDED);
    for report in ["out/bug.md", "out/report.html"] {
        assert!(dir.read(report).contains("may be right"), "{}", dir.read(report));
    }
    assert!(!dir.path("out/bug.cpp").exists());
    assert!(!dir.squeezed("out/repro").contains("colour"));
}

#[test]
fn a_crash_is_found_beside_a_typo_and_equal_failures_are_one() {
    let dir = Workdir::with_files(&format!(
        "//--- Makefile\nall: a.o b.o c.o\n%.o: %.cc\n\tclang++-19 -c $< -o $@\n\
         //--- a.cc\n{CRASH}//--- b.cc\nint other;\n{CRASH}//--- c.cc\nint x = typo;\n"
    ));
    let ran = verdict(&dir, &["make", "-k"]).exits(2).says(", like 1 other command").says(COMPILER);
    assert!(!ran.stderr.contains("To reduce it"), "{ran:?}");
}

#[test]
fn a_second_bug_is_named_with_a_command_that_reduces_it() {
    let dir = Workdir::with_files(&format!(
        "//--- Makefile\nall: a.o b.o\n%.o: %.cc\n\tclang++-19 -c $< -o $@\n\
         //--- a.cc\n{CRASH}//--- b.cc\nint salary;\n#pragma clang __debug llvm_fatal_error\n"
    ));
    let ran = verdict(&dir, &["make", "-k"]).says("b.o fails").says("a.o has a compiler's bug too");
    let command = ran.stderr.lines().find_map(|line| line.split_once("To reduce it: ")).unwrap().1;
    dir.sh(&format!("modshrink() {{ $MODSHRINK \"$@\"; }}; {command}")).exits(0);
    let result = dir.squeezed("out-2");
    assert!(result.contains("parser_crash") && !result.contains("payroll"), "{result}");
}

#[test]
fn a_probe_that_the_build_has_gone_past_is_not_blamed() {
    // A later release accepts the probe, so it would pass for a bug.
    let dir = case("hidden-friend");
    let probe = dir.read("b.sh");
    for build in
        [format!("if {} ; then :; fi\ncp missing there\n", probe.trim()), format!("sh -c '{probe}true' && false")]
    {
        dir.write("b.sh", build);
        verdict(&dir, &["sh", "b.sh"]).exits(1).says("no compiler has failed the build");
    }
}

#[test]
fn a_failing_module_has_a_control_however_the_makefile_names_its_compiler() {
    let in_a_folder = "BIN := $(shell clang++-22 -print-resource-dir)/../../../bin\n";
    for (head, compiler) in [
        ("", "$(CLANG)"),
        ("V = 22\n", "clang++-$(V)"),
        ("", "$(shell which clang++-22)"),
        (in_a_folder, "$(BIN)/clang++"),
    ] {
        let dir = Workdir::with_files(&format!(
            "//--- repro/Makefile\n{head}outer.pcm:\n\
             \t{compiler} -fmodule-name=outer -xc++ -Xclang=-emit-module -std=gnu++20 -c outer.cppmap -o outer.pcm\n\
             //--- repro/outer.cppmap\nmodule outer {{\n  header \"outer.h\"\n  module inner {{ header \"inner.h\" }}\n}}\n\
             //--- repro/outer.h\n#include \"shared.h\"\n//--- repro/inner.h\n#include \"shared.h\"\n\
             //--- repro/shared.h\n#ifndef SHARED_H\n#define SHARED_H\n#include \"inner.h\"\nstruct Token {{}};\n#endif\n"
        ));
        dir.sh("CLANG=clang++-22 $MODSHRINK versions repro --compiler clang++-19").exits(0).says(COMPILER);
        dir.sh("CLANG=clang++-22 $MODSHRINK repro").exits(0).says("the control is the same code built without modules");
        assert!(!dir.squeezed("repro").contains("Token"));
    }
}

#[test]
fn a_false_conflict_does_not_become_a_true_one() {
    let dir = case("inline-follows-itself");
    dir.modshrink(&["catch", "-o", "out", "--", "sh", "b.sh"]).exits(1);
    assert!(dir.read("out/bug.md").contains("conflicts with itself"), "{}", dir.read("out/bug.md"));
    assert!(dir.path("out/bug.cpp").exists());
}

#[test]
fn wrong_code_keeps_the_flag_that_makes_its_type_pun_valid() {
    // __builtin_constant_p stands in for a miscompile.
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nrun: a\n\t./a\na: a.c b.c\n\tgcc-12 -O2 -fno-strict-aliasing a.c b.c -o a\n\
         //--- repro/a.c\nint miscompiled(void);\nint pun(int *i, float *x) { *i = 1; *x = 0; return *i; }\n\
         int main(void) {\n  int v;\n  if (miscompiled()) return 1;\n  return pun(&v, (float *)&v);\n}\n\
         //--- repro/b.c\nstatic int probe(int x) { return __builtin_constant_p(x); }\nint miscompiled(void) { return probe(3); }\n",
    );
    dir.modshrink(&["--keep", "*.c", "repro"]).exits(0);
    assert!(dir.read("repro/Makefile").contains("-fno-strict-aliasing"), "{}", dir.read("repro/Makefile"));
}

#[test]
fn a_result_has_no_warning_that_the_input_lacks() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nall:\n\tclang++-19 -xc++-header -c pch.h -o pch.pch\n\tclang++-19 -include-pch pch.pch -c a.cc\n\
         //--- repro/pch.h\ninline int one() { return 1; }\n\
         //--- repro/a.cc\nint four(int n) { int sum = one() + n * 2; return sum; }\n\
         //--- test.sh\n#!/bin/sh\nmake -s -C repro && grep -q inline repro/pch.h && grep -q 'one()' repro/a.cc && \
         grep -q 'n \\* 2' repro/a.cc && grep -q include-pch repro/Makefile\n",
    );
    dir.modshrink(&["--no-rename", "test.sh", "repro"]).exits(0);
    let (result, built) = (dir.squeezed("repro"), dir.sh("make -s -C repro").exits(0));
    assert!(result.contains("(void)") && built.stderr.is_empty(), "{result}\n{}", built.stderr);
}

#[test]
fn each_linker_is_read() {
    let dir = Workdir::with_files(
        "//--- missing.cc\nint lost(int);\nint main() { return lost(1); }\n//--- twice.cc\nint both(int) { return 0; }\n\
         //--- main.cc\nint both(int) { return 0; }\nint main() {}\n",
    );
    for linker in ["bfd", "gold", "mold", "lld-19"] {
        for (number, (sources, error)) in
            [("missing.cc", "undefined symbol lost"), ("twice.cc main.cc", "duplicate symbol both")].iter().enumerate()
        {
            let build = format!("clang++-19 -fdiagnostics-color=always -fuse-ld={linker} {sources}");
            dir.sh(&format!("$MODSHRINK import -o {linker}{number} -- {build}")).exits(0).says(error);
        }
    }
}

#[test]
fn a_missing_module_is_refused_in_colour_too() {
    let dir = Workdir::with_files("//--- a.cc\nimport m;\n");
    let build = "clang++-19 -std=c++20 -fdiagnostics-color=always -fprebuilt-module-path=. -c a.cc";
    dir.sh(&format!("$MODSHRINK import -o repro -- {build}")).exits(1).says("a file is missing");
}

#[test]
fn the_reports_on_a_stripped_gcc_have_its_frames_and_bear_a_warning_without_a_flag() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nall:\n\tg++-12 -std=c++20 -fmodules-ts -c a.cc\n\tg++-12 -std=c++20 -fmodules-ts -c main.cc\n\
         //--- repro/b.h\ninline int g();\ntemplate <class T> struct A { friend T; };\n\
         //--- repro/a.cc\nmodule;\n#include \"b.h\"\nexport module a;\nint h() { return g(); }\n\
         export template <class T> void f(T) { using ::A; }\n//--- repro/main.cc\nimport a;\nint main() { f(1); }\n",
    );
    dir.modshrink(&["export", "repro", "-o", "bug.md"]).exits(0);
    let issue = dir.read("bug.md");
    let (title, text) = issue.split_once('\n').unwrap();
    assert!(title.contains("read_class_def") && text.contains("read_class_def"), "{issue}");
    assert!(text.contains("This is a bug of the compiler: it crashes"), "{issue}");
    dir.modshrink(&["export", "repro", "--format", "dejagnu", "-o", "pr1"]).exits(0);
    assert!(dir.squeezed("pr1").contains("-w"), "{:?}", dir.files("pr1"));
}
