//! A cached build must give the verdict of a cold one.

use crate::support::{BROKEN_MODULES, Workdir};

/// Wraps the test so that it builds each candidate a second time, past the cache, and logs if the two disagree.
pub fn reduce_with_a_witness(dir: &Workdir, seed: &str) {
    let verdicts = dir.path("verdicts");
    dir.write(
        "witness.sh",
        format!(
            r#"#!/bin/bash
mkdir cold && cp -r repro cold
{test}; cached=$?
(cd cold; PATH=${{PATH#"$MODSHRINK_LINKS":}} MAKEFLAGS= {test}); cold=$?
echo $cached $cold >> {verdicts}
exit $cached
"#,
            test = dir.path("test.sh").display(),
            verdicts = verdicts.display()
        ),
    );
    let ran = dir
        .modshrink(&[
            "-n",
            "2",
            "--seed",
            seed,
            "--stats",
            "stats.json",
            "--stopping-threshold",
            "0.35",
            "./witness.sh",
            "repro",
        ])
        .exits(0);
    let verdicts = dir.read("verdicts");
    assert!(
        verdicts.lines().all(|line| line.split_once(' ').is_some_and(|(cached, cold)| cached == cold)),
        "{verdicts}"
    );
    assert!(verdicts.contains("1 1"), "{}", ran.stderr);
    assert!(!ran.stderr.contains("cold test"), "{}", ran.stderr);
    assert!(dir.json("stats.json")["commands_cached"].as_u64().unwrap() > 2);
    assert!(dir.passes_test("repro"));
}

#[test]
fn a_changed_system_header_never_meets_a_stale_pcm() {
    for seed in ["1", "2", "3"] {
        let dir = Workdir::with_files(BROKEN_MODULES);
        reduce_with_a_witness(&dir, seed);
        assert!(dir.squeezed("repro").contains("limit=7"));
    }
}

const FAILS_ON_LIMIT: &str = "//--- test.sh\n#!/bin/sh\nmake -s -C repro > log 2>&1\ngrep -q 'static assertion failed.*boom' log && [ $(grep -c error: log) = 1 ] && grep -q 'limit != 7' repro/m*.cc && ls repro/*.o repro/*.pch 2> /dev/null | grep -q .\n";

#[test]
fn gcc_modules_are_cached() {
    let dir = Workdir::with_files(&format!(
        "//--- repro/Makefile\nmain.o: main.cc a.o\n\tg++ -std=c++20 -fmodules-ts -c main.cc -o main.o\na.o: a.cc\n\tg++ -std=c++20 -fmodules-ts -c a.cc -o a.o\n\
         //--- repro/a.cc\nexport module a;\nexport enum {{ limit = 7 }};\nexport int unrelated();\n\
         //--- repro/main.cc\nimport a;\nint first_unused();\nint second_unused();\nstatic_assert(limit != 7, \"boom\");\n{FAILS_ON_LIMIT}"
    ));
    reduce_with_a_witness(&dir, "0");
}

#[test]
fn an_object_with_debug_information_is_built_once_for_all_workers() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nb.o: a.o\n\tgcc -c b.c\na.o:\n\tgcc -g -c a.c\n//--- repro/a.c\nint a;\n\
         //--- repro/b.c\nint b, c;\nint d, e;\nint f, g;\n#error boom\n",
    );
    let test = "make -s -C repro 2>&1 | grep -q boom && test -f repro/a.o";
    let options = ["-n", "2", "--keep", "Makefile", "--keep", "a.c", "--debug", "-c", test, "repro"];
    let ran = dir.modshrink(&options).exits(0).says("1 commands run, 1 replayed");
    assert!(ran.stderr.matches("2 commands run, 0 replayed").count() <= 1, "{}", ran.stderr);
}

#[test]
fn precompiled_headers_are_cached() {
    let dir = Workdir::with_files(&format!(
        "//--- repro/Makefile\nmain.o: main.cc a.pch\n\tclang++-19 -include-pch a.pch -c main.cc -o main.o\na.pch: a.h\n\tclang++-19 -xc++-header -c a.h -o a.pch\n\
         //--- repro/a.h\nconst int limit = 7;\nint unrelated();\n\
         //--- repro/main.cc\nint first_unused();\nint second_unused();\nstatic_assert(limit != 7, \"boom\");\n{FAILS_ON_LIMIT}"
    ));
    reduce_with_a_witness(&dir, "0");
}

#[test]
fn the_hosts_headers_never_stand_in_for_the_bundles() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang-19 -nostdlibinc -isystem sys -c a.c -o a.o\n//--- repro/sys/errno.h\n#define EDOM 33\n\
         //--- repro/a.c\n#include <errno.h>\n_Static_assert(EDOM != 33, \"boom\");\n",
    );
    let test = "grep -q '<errno.h>' repro/a.c && grep -q 'EDOM != 33' repro/a.c && make -s -C repro 2>&1 | grep -q 'failed.*boom'";
    dir.modshrink(&["-c", test, "repro"]).exits(0);
    assert!(dir.squeezed("repro").contains("#defineEDOM33"));
}

#[test]
fn a_module_that_no_argument_names_is_replayed() {
    let dir = Workdir::with_files(
        "//--- repro/a.cppm\nexport module a;\nexport [[deprecated]] int d;\n\
         //--- repro/u.cc\nimport a;\nvoid junk() {}\nint z = d;\n\
         //--- repro/Makefile\nu.o: a.o\n\tclang++-22 -std=c++20 -fmodule-file=a=a.pcm -c u.cc -o u.o\n\
         a.o:\n\tclang++-22 -std=c++20 -c a.cppm -o a.o\n\
         //--- test.sh\n#!/bin/sh\nmake -s -C repro > log 2>&1 && grep -q 'a.cppm:.*marked deprecated' log\n",
    );
    let kept = ["--keep", "a.cppm", "--keep", "Makefile", "--no-rename"];
    dir.modshrink(&[&kept[..], &["-n", "1", "--stats", "stats.json", "./test.sh", "repro"]].concat()).exits(0);
    assert!(!dir.read("repro/u.cc").contains("junk"));
    assert!(dir.json("stats.json")["commands_cached"].as_u64().unwrap() > 2);
}

#[test]
fn a_link_of_the_same_objects_is_replayed_with_its_errors() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nprog: a.o\n\tg++ a.o -o prog\na.o: a.cc\n\tg++ -c a.cc -o a.o\n\
         //--- repro/a.cc\nstruct First {};\nint missing();\nusing Second = First;\nint other() { return 1; }\n\
         template <class T> struct Third {};\nenum Fourth { one };\nint main() { return missing() + other(); }\n\
         //--- test.sh\n#!/bin/sh\nmake -s -C repro 2>&1 | grep -q 'undefined reference to .missing'\n",
    );
    let options = ["--keep", "Makefile", "--no-rename", "--debug", "-n", "1"];
    let ran = dir.modshrink(&[&options[..], &["./test.sh", "repro"]].concat()).exits(0);
    assert!(ran.stderr.contains("1 commands run, 1 replayed: it is interesting"), "{}", ran.stderr);
    assert!(!ran.stderr.contains("cold test"), "{}", ran.stderr);
    assert!(dir.passes_test("repro"));
}
