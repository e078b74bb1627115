//! `import -- COMMAND`: the real build is run and watched.

use crate::support::{Workdir, eventually};

const MODULES: &str = "\
//--- p/m.cppm
export module m;
export constexpr int n = 3;
//--- p/inc/limit.h
const int limit = 4;
//--- p/use.cc
#include <limit.h>
import m;
static_assert(n == limit, \"boom\");
";

/// The bundle fails without the project, and has no compiled module in it.
fn stands_alone(dir: &Workdir) {
    assert_eq!(dir.files("repro").into_keys().find(|name| name.ends_with(".pcm")), None);
    dir.sh("rm -r p && ! grep -r \"$PWD\" repro && make -s -C repro").exits(2).says("boom");
}

#[test]
fn a_script_is_followed_through_loops_paths_and_response_files() {
    let dir = Workdir::with_files(MODULES);
    dir.write(
        "p/build.sh",
        r#"#!/bin/bash
cd "$(dirname "$0")"
compile() { echo "-std=c++20 $*" > args; CPATH=$PWD/inc /usr/bin/clang++-19 @args; status=$?; rm args; return $status; }
echo 'no code' > probe.cc; compile -c probe.cc; rm probe.cc
trap : RTMIN; kill -s RTMIN $$
for unit in *.cppm; do compile --precompile $unit -o part && mv part ${unit%.cppm}.pcm; done
compile -fprebuilt-module-path=. -c use.cc
"#,
    );
    dir.modshrink(&["import", "-o", "repro", "--", "p/build.sh"]).exits(0).says("writes wherever it always does");
    assert!(dir.path("p/m.pcm").exists());
    stands_alone(&dir);
}

#[test]
fn what_was_up_to_date_comes_from_ninja() {
    let dir = Workdir::with_files(MODULES);
    dir.write(
        "p/build.ninja",
        "rule cxx\n  command = clang++-19 -std=c++20 -Iinc $flags $in -o $out\nbuild m.pcm: cxx m.cppm\n  flags = --precompile\n\
         build use.o: cxx use.cc | m.pcm\n  flags = -c -fmodule-file=m=m.pcm\n",
    );
    dir.sh("ninja -C p; $MODSHRINK import -o repro -- ninja -C p").exits(0);
    stands_alone(&dir);
}

#[test]
fn make_must_run_all_that_the_failure_needs() {
    let dir = Workdir::with_files(MODULES);
    dir.write(
        "p/Makefile",
        "use.o: m.o\n\tg++ -std=c++20 -fmodules-ts -Iinc -c use.cc\nm.o:\n\tg++ -std=c++20 -fmodules-ts -xc++ -c m.cppm\n",
    );
    dir.sh("make -C p; $MODSHRINK import -o repro -- make -C p").exits(1).says("make -B");
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "make", "-B"]).exits(0);
    stands_alone(&dir);
}

#[test]
fn a_module_that_is_built_and_not_found_is_the_failure() {
    let dir = Workdir::with_files(MODULES);
    let build = "c='clang++-19 -std=c++20 -Iinc'; $c --precompile m.cppm; $c -fmodule-file=other=m.pcm -c use.cc";
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "-c", build]).exits(0).says("module 'm' not found");
}

#[test]
fn a_compiler_that_hangs_is_ended() {
    let dir =
        Workdir::with_files("//--- p/a.cc\nconstexpr int f() { while (true) {} return 0; }\nconstexpr int n = f();\n");
    dir.sh("$MODSHRINK import --hang 0.5 -o repro -C p -- clang++-19 -fconstexpr-steps=2000000000 -c a.cc")
        .exits(0)
        .says("with: hang");
}

#[test]
fn a_command_without_a_failing_compiler_is_explained() {
    let dir = Workdir::with_files("//--- a.cc\n");
    for (command, cause) in [
        ("./absent", "there is no program"),
        ("false", "started no compiler"),
        ("clang++-19 -c a.cc", "no compiler has failed"),
        ("sh -c 'echo x > b.cc; g++ -c b.cc; rm b.cc'", "its input is gone"),
    ] {
        dir.sh(&format!("$MODSHRINK import -o repro -- {command}")).exits(1).says(cause);
        assert!(!dir.path("repro").exists());
    }
}

#[test]
fn the_header_that_gcc_only_probes_comes_along() {
    let dir = Workdir::with_files(MODULES);
    dir.write("p/inc/bits/stdc++.h", "");
    dir.write("p/build.sh", "#!/bin/sh\ncd p\ng++ -fmodules-ts -xc++ -c m.cppm\ng++ -fmodules-ts -Iinc -c use.cc\n");
    dir.modshrink(&["import", "-o", "repro", "--", "p/build.sh"]).exits(0);
    assert!(dir.files("repro").keys().any(|name| name.ends_with("inc/bits/stdc++.h")));
}

#[test]
fn a_signal_to_the_import_alone_ends_the_build() {
    let dir = Workdir::with_files("//--- build.sh\n#!/bin/sh\ntouch started\nwhile :; do sleep 1000; done\n");
    let running = dir.start(&["import", "-o", "repro", "--", "./build.sh"]);
    eventually(|| dir.path("started").exists());
    running.signal("INT");
    assert_eq!(running.status(), Some(130));
    eventually(|| !dir.has_processes());
}

#[test]
fn a_module_that_only_a_dyndep_file_asks_for_comes_from_ninja() {
    let dir = Workdir::with_files(MODULES);
    dir.write("p/flags", "-std=c++20 -Iinc\n");
    dir.write("p/use.dd", "ninja_dyndep_version = 1\nbuild use.o: dyndep | m.pcm\n");
    dir.write(
        "p/build.ninja",
        "rule cxx\n  command = clang++-19 @flags $more $in -o $out\nbuild m.pcm: cxx m.cppm\n  more = --precompile\n\
         build use.o: cxx use.cc || use.dd\n  dyndep = use.dd\n  more = -c -fmodule-file=m=m.pcm\ndefault use.o\n",
    );
    dir.sh("ninja -C p; $MODSHRINK import -o repro -- ninja -C p").exits(0);
    stands_alone(&dir);
}
