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
fn what_was_up_to_date_comes_from_a_dry_run_of_make() {
    let gcc = ("g++ -std=c++20 -fmodules-ts", "-xc++ -c m.cppm -o m.pcm", "");
    for (cxx, first, second) in [gcc, ("clang++-19 -std=c++20", "--precompile m.cppm", "-fprebuilt-module-path=.")] {
        let dir = Workdir::with_files(MODULES);
        dir.write("Makefile", "all:\n\t@echo ran >> runs\n\t$(MAKE) -s -C p\n");
        dir.write("p/Makefile", format!("use.o: m.pcm\n\t{cxx} {second} -Iinc -c use.cc\nm.pcm:\n\t@{cxx} {first}\n"));
        dir.sh("make; $MODSHRINK import -o repro -- make -j2").exits(0);
        assert_eq!(dir.read("runs"), "ran\nran\n");
        dir.sh("rm -r p && make -s -C repro").exits(2).says("boom");
    }
}

#[test]
fn an_imported_makefile_notices_an_edited_header_and_names_no_folder_of_this_machine() {
    let dir = Workdir::with_files(MODULES);
    dir.write("p/m.cppm", "module;\n#include \"own header.h\"\nexport module m;\nexport constexpr int n = own;\n");
    dir.write("p/own header.h", "const int own = 3;\n");
    let flags = "-std=c++20 -Iinc --gcc-toolchain=/usr -B$PWD -ffile-prefix-map=$PWD=. -DHOME=$PWD/inc";
    let build = format!("clang++-19 {flags} --precompile m.cppm && clang++-19 {flags} -fmodule-file=m=m.pcm -c use.cc");
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "-c", &build]).exits(0);
    let makefile = dir.read("repro/Makefile");
    assert!(!makefile.contains("=/") && !makefile.contains("-B") && makefile.contains("-DHOME=./inc"), "{makefile}");
    dir.sh("make -s -C repro").exits(2).says("boom");
    dir.sh("sleep 0.05; sed -i s/3/4/ 'repro/own header.h'; make -s -C repro && make -q -C repro").exits(0);
    dir.sh("sleep 0.05; sed -i s/4/5/ repro/inc/limit.h; make -s -C repro").exits(2).says("boom");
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
    let dir = Workdir::with_files("//--- build.sh\n#!/bin/sh\ntouch started\nexec sleep 1000\n");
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
