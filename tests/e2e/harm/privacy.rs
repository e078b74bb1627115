//! What is copied, reduced or exported tells no more, and tells no more people, than it has to.

use std::os::unix::fs::MetadataExt;

use crate::support::Workdir;

const CRASH: &str = "//--- repro/a.cc\n#include \"a.h\"\n// Ask Acme.\n#pragma clang __debug crash\n//--- repro/a.h\n";

fn with_makefile(makefile: &str) -> Workdir {
    Workdir::with_files(&format!("{CRASH}//--- repro/Makefile\n{makefile}"))
}

#[test]
fn a_copy_of_a_private_file_is_private() {
    for (command, copy) in [
        ("import -o copy -C repro -- clang++-19 -fno-crash-diagnostics -c a.cc", "copy"),
        ("export repro --format markdown -o copy", "copy"),
        ("export repro --format dir -o copy", "copy"),
        ("-c 'grep -rq debug .' -o copy repro", "copy"),
        ("-c 'grep -rq debug .' --report copy repro", "copy"),
        ("-c 'grep -rq debug .' repro", "repro"),
    ] {
        let dir = with_makefile("a.o:\n\tclang++-19 -c a.cc\n");
        dir.sh(&format!("umask 022; chmod 600 repro/a.h; $MODSHRINK {command}")).exits(0);
        assert_eq!(dir.path(copy).metadata().unwrap().mode() & 0o077, 0, "{command}");
    }
}

#[test]
fn an_export_holds_no_stray_file_comment_variable_or_home_path() {
    let dir = with_makefile(
        "# Acme\nexport KEY_OF_NOBODY = Acme\nHOST = Acme\na.o: a.cc\n\tsh prep.sh\n\
         \tclang++-19 -DKEY=$(LICENCE) -isystem$(HOME)/include -c a.cc\nship:\n\techo $(HOST)\n",
    );
    dir.write("repro/prep.sh", "# Acme\ntrue\n");
    dir.write("repro/.env", "TOKEN=Acme\n");
    dir.write("repro/a.cc~", "int Acme;\n");
    for format in ["dir", "lit", "markdown"] {
        dir.sh(&format!("HOME=/home/Acme LICENCE=Acme $MODSHRINK export repro --format {format} -o {format}")).exits(0);
        dir.sh(&format!("grep -r Acme {format}")).exits(1);
    }
}

#[test]
fn an_export_that_needs_the_environment_is_refused() {
    for recipe in ["clang++-19 -c $(SOURCE)", "echo $$SOURCE\n\tclang++-19 -c a.cc"] {
        let dir = with_makefile(&format!("a.o:\n\t{recipe}\n"));
        dir.sh("SOURCE=a.cc $MODSHRINK export repro --format dir -o bug").exits(1).says("SOURCE from your environment");
        assert!(!dir.path("bug").exists());
    }
}

#[test]
fn exported_commands_keep_their_meaning() {
    for start in [
        "export OUT = out\na.o:\n\twipe $$OUT/cache",
        "a.o: export OUT = out\na.o:\n\tsh prep.sh",
        ".ONESHELL:\n.SHELLFLAGS = -ec\na.o:\n\tOUT=out\n\twipe $$OUT/cache",
        "N := $(shell echo 1)\nexport OUT = out\na.o:\n\tsh prep.sh",
        "a.o:\n\tOUT=out sh prep.sh",
        "a.o:\n\t-false\n\twipe $${OUT:-out}/cache",
    ] {
        let dir = with_makefile(&format!("{start}\n\tclang++-19 -c a.cc\n"));
        dir.write("repro/prep.sh", "wipe $OUT/cache\n");
        dir.write("bin/wipe", format!("#!/bin/sh\necho \"$*\" >> '{}'\n", dir.path("calls").display()));
        dir.write("calls", "");
        for command in ["export --format dir -o a", "export --format lit -o b", "versions --compiler clang++-22"] {
            dir.sh(&format!("PATH=$PWD/bin:$PATH $MODSHRINK {command} --allow-write calls repro")).exits(0);
        }
        let calls = dir.read("calls");
        assert!(!calls.is_empty() && calls.lines().all(|call| call == "out/cache"), "{start}: {calls}");
    }
}

#[test]
fn a_result_loses_the_comments_of_scripts_and_unread_exports_and_lists_the_rest() {
    let dir = with_makefile("export KEY_OF_NOBODY = Acme\na.o:\n\tsh prep.sh payroll\n\tclang++-19 -c a.cc\n");
    dir.write("repro/prep.sh", "# Acme\necho salary > made\n");
    let ran = dir.modshrink(&["-c", "make -s -C repro; grep -q salary repro/made", "repro"]).exits(0);
    assert!(!dir.squeezed("repro").contains("Acme"), "{ran:?}");
    let listed = ran.stdout.lines().find(|line| line.starts_with("Original names that are left")).unwrap();
    assert!(listed.contains("payroll") && listed.contains("salary"), "{listed}");
}
