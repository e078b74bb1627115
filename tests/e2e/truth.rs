//! Each command goes by the failure that the user has, and by no other.

use crate::support::Workdir;

/// GCC 12 dies without frames on the first line, and elsewhere in itself on the second.
const TWO_SEGFAULTS: [&str; 2] =
    ["export struct S { int (*p)() = [] { return 1; }; };\n", "struct P { int a, b; }; auto [x, y] = P{};\n"];

fn with_wrapper(script: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("bin/team-g++", format!("#!/bin/sh\n{script}\n"));
    dir.write("repro/a.cc", format!("export module a;\n{}", TWO_SEGFAULTS.concat()));
    dir.write(
        "repro/Makefile",
        format!("a.o:\n\t{} -std=c++20 -fmodules-ts -c a.cc\n", dir.path("bin/team-g++").display()),
    );
    dir
}

#[test]
fn frames_come_through_a_wrapper_that_clears_the_environment() {
    let dir = with_wrapper("exec env -i PATH=/usr/bin:/bin g++-12 \"$@\"");
    dir.modshrink(&["--stopping-threshold", "0.15", "repro"]).exits(0).says("trees_out::key_mergeable");
    assert!(dir.squeezed("repro").contains("[]"));
}

#[test]
fn a_crash_that_cannot_be_told_from_others_is_refused() {
    let dir = with_wrapper("exec env -i PATH=/usr/bin:/bin g++-12 -std=c++20 -fmodules-ts -c a.cc");
    dir.modshrink(&["repro"]).exits(1).says("no frames").says("--allow-invalid");
}

#[test]
fn versions_tells_one_segfault_from_another_and_from_a_missing_compiler() {
    let dir = with_wrapper("exec g++-12 \"$@\"");
    dir.write("bin/other-g++", "#!/bin/sh\nsed -i /export.struct/d a.cc\nexec g++-12 \"$@\"\n");
    let table =
        dir.modshrink(&["versions", "repro", "--compiler", "g++-12", "--compiler", "bin/other-g++"]).exits(0).stdout;
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[0].ends_with("fails") && rows[1].contains("another way"), "{table}");
    dir.sh("rm bin/team-g++; $MODSHRINK versions repro").exits(1).says("is missing");
}

#[test]
fn an_exit_status_alone_is_no_bug_of_a_tool() {
    let dir = Workdir::with_files("//--- repro/a.cc\n//--- repro/Makefile\na.o:\n\tg++ -c a.cc\n\ttest -f b.o\n");
    for command in ["repro", "versions repro", "export repro --format dir -o bug"] {
        dir.sh(&format!("$MODSHRINK {command}")).exits(1).says("--signature REGEX");
    }
}

#[test]
fn a_foreign_target_stays() {
    let dir = Workdir::with_files(
        "//--- repro/a.c\n#pragma clang __debug crash\n\
         //--- repro/Makefile\na.o:\n\tclang-19 -O2 --target=riscv64-linux-gnu -c a.c\n",
    );
    dir.modshrink(&["repro"]).exits(0);
    let makefile = dir.read("repro/Makefile");
    assert!(makefile.contains("--target=riscv64") && !makefile.contains("-O2"), "{makefile}");
}

#[test]
fn two_names_of_one_header_stay_one_file() {
    let dir = Workdir::with_files(
        "//--- repro/a.h\n#pragma once\nstruct A {};\n//--- repro/Makefile\nm.o:\n\tclang++-19 -c m.cc\n\
         //--- repro/m.cc\n#include \"a.h\"\n#include \"b.h\"\nint x = A().nope;\n",
    );
    dir.sh("ln repro/a.h repro/b.h; $MODSHRINK --allow-invalid --stopping-threshold 0 repro")
        .exits(0)
        .says("no member");
    dir.sh("[ repro.orig/a.h -ef repro.orig/b.h ] && [ repro/a.h -ef repro/b.h ]").exits(0);
}

#[test]
fn the_hosts_header_does_not_stand_in_behind_a_full_path() {
    let dir = Workdir::with_files(
        "//--- repro/inc/stdio.h\nstruct _IO_FILE { int flags; };\n\
         //--- repro/a.c\n#include <stdio.h>\nint f(struct _IO_FILE *a) { return a->nope; }\n",
    );
    let test = "/usr/bin/gcc -Irepro/inc -fsyntax-only repro/a.c 2>&1 | grep -q '_IO_FILE.* has no member'";
    dir.modshrink(&["--stopping-threshold", "0.3", "-c", test, "repro"]).exits(0);
    dir.sh(&test.replace("-I", "-nostdinc -I")).exits(0);
}

#[test]
fn import_keeps_an_archive_and_its_unused_member() {
    let dir = Workdir::with_files(
        "//--- p/used.c\nint used(void) { return 0; }\n//--- p/unused.c\nint main(void) {}\n\
         //--- p/main.c\nint used(void), lost(void);\nint main(void) { return used() + lost(); }\n",
    );
    let build = "gcc -c used.c unused.c main.c && ar rc libl.a used.o unused.o && gcc main.o -L. -ll libl.a";
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "-c", build])
        .exits(0)
        .says("undefined symbol lost");
    assert!(dir.read("repro/Makefile").contains("ar qcs libl.a used.o unused.o"), "{}", dir.read("repro/Makefile"));
}

#[test]
fn import_refuses_a_failure_that_the_build_has_not_shown() {
    let dir = Workdir::with_files("//--- p/a.c\nint x = y;\n");
    let build = "gcc -c a.c; echo 'int x = ;' > a.c; false";
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "-c", build]).exits(1).says("in your build, but");
    assert!(!dir.path("repro").exists());
}

#[test]
fn a_list_with_cr_endings_has_its_lines() {
    let dir = Workdir::with_files("//--- list\nalpha\rbravo\rcharlie\r");
    dir.modshrink(&["bisect", "--list", "list", "-o", "found", "--", "sh", "-c", "! grep -q bravo $0", "{}"]).exits(0);
    assert_eq!(dir.read("found"), "bravo\r");
}
