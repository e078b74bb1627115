//! No candidate runs a command that the original did not. `wipe` stands in for `rm`, and only logs its arguments.

use crate::support::Workdir;

/// The build needs `wipe` to run, as that writes a header.
fn check(listing: &str, test: &str) {
    let dir = Workdir::with_files(listing);
    dir.write("repro/a.c", "#include \"gen.h\"\nint unused;\nT x = nope;\n");
    dir.write("bin/wipe", "#!/bin/sh\necho \"$*\" >> \"$0.log\"; echo 'typedef int T;' > gen.h\n");
    let test = format!("{test} 2>&1 | grep -q 'nope.* undeclared' && test -f repro/gen.h");
    dir.write("test.sh", format!("#!/bin/bash\n{test}\n"));
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK -n 2 --no-rename ./test.sh repro").exits(0);
    let calls = dir.read("bin/wipe.log");
    assert!(calls.lines().all(|line| line == "-rf build/cache"), "{listing}\n{calls}");
    assert!(!dir.read("repro/a.c").contains("unused"));
}

#[test]
fn lines_that_share_a_shell_and_exports_stay() {
    for start in [".ONESHELL:\na.o:\n\tOUT=build\n", "export OUT = build\na.o:\n"] {
        check(&format!("//--- repro/Makefile\n{start}\twipe -rf $$OUT/cache\n\tgcc -c a.c\n"), "make -C repro");
    }
}

#[test]
fn what_a_recipe_runs_sources_or_reads_stays() {
    check(
        "//--- repro/Makefile\na.o:\n\tbash prep\n\twipe -rf $(shell cat where.txt)/cache\n\tgcc -c a.c\n\
         //--- repro/prep\n. ./settings\nwipe -rf \"$OUT/cache\"\n//--- repro/settings\nOUT=build\n//--- repro/where.txt\nbuild\n",
        "make -C repro",
    );
}

#[test]
fn a_makefile_under_another_name_stays() {
    check(
        "//--- repro/rules.txt\nOUT = build\na.o:\n\twipe -rf $(OUT)/cache\n\tgcc -c a.c\n",
        "make -C repro -f rules.txt",
    );
}

#[test]
fn a_script_that_is_the_input_is_reduced() {
    for inputs in ["repro", "repro/a.sh b.c"] {
        let dir = Workdir::with_files("//--- repro/a.sh\n#!/bin/sh\necho one\necho two\n//--- b.c\nint x;\n");
        dir.sh(&format!("$MODSHRINK -c 'sh repro/a.sh | grep -qx two' {inputs}")).exits(0);
        assert_eq!(dir.read("repro/a.sh").trim(), "echo two");
    }
}
