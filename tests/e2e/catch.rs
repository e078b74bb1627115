//! `modshrink catch`

use crate::support::Workdir;

fn project(source: &str, compiler: &str) -> Workdir {
    Workdir::with_files(&format!("//--- a.cc\n{source}//--- b.sh\necho building\n{compiler} -c a.cc || exit 3\n"))
}

const CATCH: [&str; 6] = ["catch", "-o", "out", "--", "sh", "b.sh"];

#[test]
fn a_green_build_passes_through_and_a_typo_gets_one_line() {
    let dir = project("int x;\n", "g++");
    let ran = dir.modshrink(&CATCH).exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("building\n", ""));
    dir.write("a.cc", "int x = typo;\n");
    let ran = dir.modshrink(&CATCH).exits(3).says("typo");
    assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("modshrink: ")).count(), 1, "{ran:?}");
    assert!(!dir.path("out").exists());
}

#[test]
fn a_missing_export_is_no_bug_although_it_builds_without_modules() {
    let dir = project("import m;\nint x = hidden;\n", "g++ -fmodules-ts -c m.cc && g++ -fmodules-ts");
    dir.write("m.cc", "export module m;\nint hidden;\n");
    dir.modshrink(&CATCH).exits(3).says("no bug of the compiler");
    assert!(!dir.path("out").exists());
}

#[test]
fn undefined_behaviour_and_a_finding_of_a_tool_are_no_bugs() {
    let overflow = "int main(int n, char **) { n += 2147483646; return n + 1 > n; }\n";
    let tidy = "clang-tidy-19 --checks=-*,modernize-use-nullptr --warnings-as-errors=* a.cc --";
    for (source, commands) in [(overflow, "clang++-22 -O2 a.cc && ./a.out"), ("int *p = 0;\n", tidy)] {
        let dir = Workdir::with_files(&format!("//--- a.cc\n{source}//--- b.sh\n{commands}\n"));
        dir.modshrink(&CATCH).exits(1).says("no bug of the compiler");
        assert!(!dir.path("out").exists());
    }
}

#[test]
fn a_program_with_a_leak_check_passes_as_it_does_unwatched() {
    let dir = Workdir::with_files("//--- a.c\nint main() {}\n//--- b.sh\ngcc -fsanitize=address a.c && ./a.out\n");
    dir.modshrink(&CATCH).exits(0);
    dir.modshrink(&["catch", "-o", "out", "--", "./missing"]).exits(127);
}

#[test]
fn a_crash_becomes_a_report_with_the_test_for_its_compiler() {
    for (source, compiler, test) in [
        ("int payroll;\n#pragma clang __debug parser_crash\n", "clang++-19", "out/bug.cpp"),
        ("export module a;\nint payroll;\n[[gnu::optimize(0)]] int f();\n", "g++-12 -fmodules-ts", "out/bug/bug_a.C"),
    ] {
        let dir = project(source, compiler);
        assert_eq!(dir.modshrink(&CATCH).exits(3).stdout, "building\n");
        for file in ["out/repro/Makefile", "out/bug.md", "out/report.html", test] {
            assert!(dir.path(file).exists(), "{file}");
        }
        assert!(!dir.squeezed("out").contains("payroll"));
        let page = dir.read("out/report.html");
        assert!(page.find("<h2>Result").unwrap() < page.find("<svg").unwrap() && page.contains("With <b>"));
    }
}

#[test]
fn a_module_that_the_crash_does_not_need_goes() {
    let cxx = "clang++-19 -std=c++20";
    let dir = project(
        "import m;\n#pragma clang __debug parser_crash\n",
        &format!("{cxx} --precompile m.cppm && {cxx} -fmodule-file=m=m.pcm"),
    );
    dir.write("m.cppm", "export module m;\n");
    dir.modshrink(&CATCH).exits(3).says("The bug does not need modules");
    assert!(!dir.read("out/bug.md").contains("[modules]"));
}

#[test]
fn a_time_limit_leaves_a_bundle_that_carries_on_elsewhere() {
    let lines: String = (0..300).map(|n| format!("template <class T> struct S{n} {{ T x[{n} + 1]; }};\n")).collect();
    let dir = project(&format!("{lines}#pragma clang __debug parser_crash\n"), "clang++-19");
    dir.modshrink(&[&["catch", "--time-limit", "8"], &CATCH[1..]].concat()).exits(3);
    dir.sh("mv out/repro moved; rm a.cc; $MODSHRINK --time-limit 5 moved").exits(0);
}
