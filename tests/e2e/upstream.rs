//! Exports follow the conventions of LLVM and GCC, and tell which compilers have the bug.

use crate::export::{export, lit};
use crate::support::Workdir;

/// The code has its "bug" only under Clang 19.
const REGRESSION: &str = "\
//--- repro/Makefile
b.o: a.pcm
\tclang++-19 -std=c++20 -Wall -fmodule-file=a=a.pcm -c b.cc -o b.o
a.pcm:
\tclang++-19 -std=c++20 -Wall --precompile a.cppm -o a.pcm
//--- repro/a.cppm
export module a;
export constexpr int release = __clang_major__;
//--- repro/b.cc
import a;
static_assert(release != 19, \"boom\");
";

#[test]
fn a_rejected_program_becomes_a_test_with_verify() {
    let dir = Workdir::with_files(REGRESSION);
    export(&dir, "lit", "bug.cpp");
    let test = dir.read("bug.cpp");
    for expected in ["%t/a.cppm -emit-module-interface", "-verify", "//--- b.cc\n// expected-no-diagnostics\n"] {
        assert!(test.contains(expected), "{test}");
    }
    assert!(!test.contains("-Wall") && !test.contains("cd %t") && !test.contains("-triple"), "{test}");
    assert_eq!([19, 22].map(|release| lit(&dir, release)), [false, true]);
    dir.modshrink(&["import", "bug.cpp", "--compiler", "clang++-19", "-o", "again"]).exits(0).says("boom");
}

#[test]
fn code_generation_has_a_triple_and_an_object_its_back_end() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc -o a.o\n//--- repro/a.cc\nvoid f() { asm(\"boom\"); }\n",
    );
    export(&dir, "lit", "bug.cpp");
    let test = dir.read("bug.cpp");
    assert!(test.contains("%clang_cc1 -triple ") && test.contains("-registered-target\n"), "{test}");
    assert!(!lit(&dir, 19));
}

#[test]
fn a_link_error_becomes_a_check_of_the_symbol() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\napp:\n\tclang++-19 -std=c++20 -fmodule-output -c a.cppm -o a.o\n\tclang++-19 -std=c++20 -fmodule-file=a=a.pcm b.cc a.o -o app\n\
         //--- repro/a.cppm\nexport module a;\nexport int boom();\n#if __clang_major__ > 19\nint boom() { return 0; }\n#endif\n\
         //--- repro/b.cc\nimport a;\nint main() { return boom(); }\n",
    );
    export(&dir, "lit", "bug.cpp");
    let test = dir.read("bug.cpp");
    assert!(test.contains("| FileCheck %t/a.cppm") && test.contains("// CHECK: define {{.*}}@_ZW1a4boomv("), "{test}");
    assert_eq!([19, 22].map(|release| lit(&dir, release)), [false, true]);
}

#[test]
fn gcc_gets_a_group_of_files_with_directives() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nCXX = g++ -std=c++20 -fmodules-ts -O1 -Iinc -Inext\nall:\n\t$(CXX) -x c++-header unit.h\n\t$(CXX) -c m.cc\n\t$(CXX) m.o main.cc -o app\n\
         //--- repro/unit.h\nextern int zero[0];\n//--- repro/inc/text.h\n// { dg-final { exit } }\n#include_next <text.h>\n//--- repro/next/text.h\nint boom();\n\
         //--- repro/m.cc\nexport module m;\nimport \"unit.h\";\n//--- repro/main.cc\n#include <text.h>\nimport m;\nint main() { return boom(); }\n",
    );
    export(&dir, "dejagnu", "pr1");
    let files = dir.files("pr1");
    assert_eq!(files.keys().collect::<Vec<_>>(), ["pr1-1.h", "pr1-2.h", "pr1_a.H", "pr1_b.C", "pr1_c.C"]);
    let header = "// { dg-module-do link }\n// { dg-additional-options \"-fmodule-header -std=c++20 -Wno-pedantic\" }\n// { dg-module-cmi {} }\n";
    assert!(files["pr1_a.H"].contains(header), "{files:#?}");
    assert_eq!(
        files["pr1_b.C"],
        "// { dg-additional-options \"-std=c++20 -fmodules-ts\" }\n// { dg-module-cmi m }\n\nexport module m;\nimport \"pr1_a.H\";\n"
    );
    assert!(files["pr1_c.C"].contains("#include \"pr1-1.h\"") && !files["pr1-1.h"].contains("{ dg-"), "{files:#?}");
}

#[test]
fn versions_and_check_tell_this_bug_from_other_failures() {
    let dir = Workdir::with_files(REGRESSION);
    dir.sh("$MODSHRINK versions repro --compiler clang++-19 --compiler clang++-22 --compiler g++ --json > v.json")
        .exits(0);
    let found = dir.json("v.json");
    let compilers = found["compilers"].as_array().unwrap();
    assert_eq!(compilers.iter().map(|compiler| &compiler["outcome"]).collect::<Vec<_>>(), ["fails", "passes", "other"]);
    assert_eq!((&found["format_version"], &compilers[1]["name"]), (&1.into(), &"clang++-22".into()));
    assert!(compilers[0]["version"].as_str().unwrap().starts_with("19."), "{found}");
    export(&dir, "dir", "test");
    for (compiler, status) in [("clang++-22", 0), ("clang++-19", 1), ("g++", 125), ("./absent", 125)] {
        dir.sh(&format!("CXX={compiler} test/check")).exits(status);
    }
}

#[test]
fn an_issue_has_a_title_each_file_once_and_the_versions() {
    let dir = Workdir::with_files(REGRESSION);
    export(&dir, "markdown", "issue.md");
    let issue = dir.read("issue.md");
    assert!(issue.starts_with("# [clang][modules] Error: `static assertion failed"), "{issue}");
    assert_eq!(issue.matches("export module a;").count(), 1);
    let row = |release| issue.lines().find(|line| line.starts_with(&format!("| Clang {release}."))).unwrap();
    assert!(row(19).ends_with("| fails |") && row(22).ends_with("| passes |"), "{issue}");
}

#[test]
fn make_says_what_the_commands_are() {
    for settings in ["F = $(call addprefix,-D,BUG)", "-include f.mk\nf.mk:\n\techo F = -DBUG > $@"] {
        let dir = Workdir::with_files("//--- repro/a.cc\n#ifdef BUG\n#error boom\n#endif\n");
        dir.write("repro/Makefile", format!("a.o:\n\t$(CLANG) $(F) -c a.cc -o a.o\n{settings}\n"));
        dir.sh("CLANG=clang++-22 $MODSHRINK export repro --format dir -o test").exits(0);
        dir.sh("test/check").exits(1).says("boom");
    }
}

#[test]
fn a_user_name_that_is_an_identifier_stays_in_the_code() {
    let dir =
        Workdir::with_files("//--- repro/Makefile\na.o:\n\tg++ -c a.cc\n//--- repro/a.cc\n// by max\nint x = max;\n");
    dir.sh("USER=max $MODSHRINK export repro --format dir -o test").exits(0);
    assert_eq!(dir.read("test/a.cc"), "int x = max;\n");
    dir.sh("USER=max $MODSHRINK export repro --format dir -o kept --keep-private && cmp kept/a.cc repro/a.cc").exits(0);
}
