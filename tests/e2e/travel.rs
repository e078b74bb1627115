//! A bundle on another machine.

use crate::support::Workdir;

/// Imports a false warning with a compiler at a path of its own, and then removes that and the project.
fn moved_bundle() -> Workdir {
    let dir = Workdir::with_files("//--- p/a.cc\nint other;\nvoid f() { int unused; }\n//--- ci/cxx/clang++\n");
    let script = "ln -sf $(command -v clang++-19) ci/cxx/clang++; echo 'clang++-19 -Wall -c a.cc' > p/b.sh; \
        $MODSHRINK import p/b.sh --signature 'unused variable .\\w+' -o repro; \
        sed -i \"s|^CXX = .*|CXX = $PWD/ci/cxx/clang++|\" repro/Makefile; rm -r p ci";
    dir.sh(script).exits(0);
    dir
}

#[test]
fn it_needs_no_flags_and_finds_a_compiler_of_its_release() {
    let dir = moved_bundle();
    let record = dir.read("repro/modshrink.json");
    dir.modshrink(&["versions", "repro", "--compiler", "clang++-19"]).exits(0).says("fails");
    dir.modshrink(&["--stopping-threshold", "0.02", "repro"])
        .exits(0)
        .says("takes its place")
        .says("output that matches");
    assert_eq!(dir.read("repro/modshrink.json"), record);
    dir.modshrink(&["export", "repro", "--format", "dir", "-o", "bug"]).exits(0);
    assert!(!dir.path("bug/modshrink.json").exists());
    dir.sh("bug/check").exits(1);
}

#[test]
fn another_failure_with_another_compiler_is_refused_and_so_is_a_later_format() {
    let dir = Workdir::with_files(
        "//--- p/a.cc\n#pragma clang __debug parser_crash\nint x = y;\n//--- p/b.sh\nclang++-19 -c a.cc\n",
    );
    dir.modshrink(&["import", "p/b.sh", "-o", "repro"]).exits(0);
    dir.modshrink(&["--compiler", "g++", "repro"])
        .exits(1)
        .says("was made with clang++ 19")
        .says("was made for `crash");
    dir.write("repro/modshrink.json", "\u{feff}{\"format_version\": 9}\r\n");
    dir.modshrink(&["repro"]).exits(1).says("has format 9");
}

#[test]
fn exports_name_no_scratch_folder_and_check_knows_the_bug_in_colour() {
    let dir = Workdir::with_files(
        "//--- r/a.cppm\nmodule;\ninline auto x = [] {};\nexport module a;\n//--- r/main.cc\nimport a;\ninline auto x = [] {};\n\
         //--- r/Makefile\nCXX = clang++-19\nmain.o: a.pcm\n\t$(CXX) -std=c++20 -fcolor-diagnostics -fprebuilt-module-path=. -c main.cc\n\
         a.pcm:\n\t$(CXX) -std=c++20 --precompile a.cppm -o a.pcm\n",
    );
    dir.sh("mkdir out; $MODSHRINK export r -o out/bug.md && $MODSHRINK export r --format dir -o out/bug")
        .exits(0)
        .says("lambda at a.cppm");
    assert!(!dir.squeezed("out").contains("modshrink-"));
    dir.sh("out/bug/check").exits(1);
}
