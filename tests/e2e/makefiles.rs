//! Makefiles as people write them.

use crate::support::{BROKEN_MODULES, Workdir};

const MODULE: &str = "-fmodules -isystem sys -fmodule-name=a -xc++ -Xclang -emit-module -c a.cppmap -o a.pcm";
const MAIN: &str = "-fmodules -isystem sys -fmodule-file=a.pcm -c main.cc -o main.o";

fn reduce(makefile: &str, more: &[(&str, &str)]) -> Workdir {
    let dir = Workdir::with_files(BROKEN_MODULES);
    let filled = |text: &str| text.replace("@MODULE", MODULE).replace("@MAIN", MAIN);
    dir.write("repro/Makefile", filled(makefile));
    for (name, text) in more.iter() {
        dir.write(name, filled(text));
    }
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK -n 2 --without tokens,brackets --stats s.json ./test.sh repro").exits(0);
    let left = dir.squeezed("repro");
    assert!(!left.contains("unrelated") && !left.contains("other"), "{left}");
    assert!(dir.json("s.json")["commands_cached"].as_u64().unwrap() > 0, "{makefile}");
    dir.sh("cp -r repro fresh && PATH=$PWD/bin:$PATH make -s -C fresh 2>&1 | grep -q boom").exits(0);
    dir
}

#[test]
fn includes_conditionals_and_functions() {
    let makefile = "include rules.mk\nSHELL := /bin/bash\nCXX := $(shell echo clang++-19)\nifeq ($(wildcard *.cc),)\nCXX := false\nendif\n\
        define compile\n$(CXX) $(1)\nendef\na.pcm:\n\t[[ -f a.h ]]\n\t$(call compile,@MODULE)\n";
    reduce(makefile, &[("repro/rules.mk", "main.o: a.pcm\n\t$(call compile,@MAIN)\n")]);
}

#[test]
fn one_shell_launchers_and_long_arguments() {
    let makefile = format!(
        ".ONESHELL:\nMAKEFLAGS += -j4\nmain.o: a.pcm\n\tcd sys\n\tcd .. && env A=1 ccache clang++-19 -DLONG={} @MAIN\na.pcm:\n\tclang++-19 @MODULE\n",
        "x".repeat(300)
    );
    reduce(&makefile, &[("bin/ccache", "#!/bin/sh\nexec \"$@\"\n")]);
}

#[test]
fn recursive_make_and_a_compiler_by_its_path() {
    reduce(
        "all:\n\t$(MAKE) -f inner.mk\n",
        &[("repro/inner.mk", "main.o: a.pcm\n\t/usr/bin/clang++-19 @MAIN\na.pcm:\n\t/usr/bin/clang++-19 @MODULE\n")],
    );
}

#[test]
fn no_edit_turns_a_harmless_recipe_into_a_harmful_one() {
    let makefile = "OUT = out\nmain.o: a.pcm\n\trm -rf $(OUT)/*\n\tclang++-19 -I$(OUT) @MAIN\na.pcm:\n\tclang++-19 @MODULE\nwipe:\n\trm -rf $(OUT)/wiped\n";
    let dir = reduce(makefile, &[("bin/rm", "#!/bin/sh\necho \"$*\" >> \"$0.log\"\n")]);
    assert!(dir.read("bin/rm.log").lines().all(|line| line == "-rf out/*"), "{}", dir.read("bin/rm.log"));
}

#[test]
fn a_run_without_the_cache_says_why() {
    let dir = Workdir::with_files(
        &BROKEN_MODULES.replace("= clang++-19", "= /usr/bin/clang++-19").replace("make -s", "make -s SHELL=/bin/sh"),
    );
    dir.modshrink(&["--stopping-threshold", "0.1", "./test.sh", "repro"]).exits(0).says("the build cache cannot apply");
    assert!(dir.passes_test("repro"));
}

#[test]
fn a_build_that_reads_the_original_is_refused() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.sh("sed -i \"s|-isystem sys|-isystem $PWD/repro/sys|\" repro/Makefile").exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(1).says("by its absolute path");
}
