//! From each kind of source to a bundle, and on to a report.

use crate::export::lit;
use crate::support::{Workdir, checkout};

/// Imports, and checks that the project is untouched and that the bundle fails without it.
pub fn import(dir: &Workdir, arguments: &str, failure: &str) {
    let listing = "find project -printf '%p %s %T@\\n' | sort";
    let before = dir.sh(listing).stdout;
    dir.sh(&format!("$MODSHRINK import {arguments} -o repro")).exits(0).says("Next: modshrink repro");
    assert_eq!(dir.sh(listing).stdout, before);
    let here = dir.path("").display().to_string();
    assert_eq!(
        dir.files("repro").into_iter().find(|(name, text)| name.contains(&here[1..]) || text.contains(&here)),
        None
    );
    dir.sh("mv project away; cp -r repro moved; LLVM_DISABLE_SYMBOLIZATION=1 make -s -j4 -C moved; status=$?; rm -r moved; mv away project; exit $status").exits(2).says(failure);
}

#[test]
fn a_cmake_modules_project_is_imported_from_its_build_folder() {
    let dir = Workdir::new();
    let (sources, cmake) = (checkout("fixtures/cmake-modules"), checkout("target/cmake/bin/cmake"));
    let configure = format!(
        "cp -rL {} project && {} -S project -B project/build -G Ninja -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_EXPORT_COMPILE_COMMANDS=1",
        sources.display(),
        cmake.display()
    );
    dir.sh(&configure).exits(0);
    dir.modshrink(&["import", "project/build", "-o", "repro"]).exits(1).says("CMake writes such files while it builds");
    dir.sh("ninja -C project/build").exits(1).says("Stack dump");
    import(&dir, "project/build/compile_commands.json --target main.cc", "Generating code for declaration");
    dir.sh("rm -r repro").exits(0);
    import(&dir, "project/build --target app", "Generating code for declaration");
}

#[test]
fn a_crash_reproducer_goes_through_all_three_commands() {
    let dir = Workdir::with_files(
        "//--- project/inc/module.modulemap\nmodule a { header \"a.h\" }\n//--- project/inc/a.h\n#include <stddef.h>\nint unrelated(size_t);\nint used();\n\
         //--- project/main.cc\n#include \"a.h\"\nint x = used();\n#pragma clang __debug parser_crash\n",
    );
    dir.sh("cd project; mkdir crash; clang++-19 -fmodules -fmodules-cache-path=cache -fcrash-diagnostics-dir=crash -Iinc -c main.cc; rm -r inc main.cc cache").exits(0);
    import(&dir, "project/crash/*.sh", "Stack dump");
    dir.modshrink(&["-n", "2", "--stopping-threshold", "0.99", "--time-limit", "8", "repro"]).exits(0);
    assert!(!dir.squeezed("repro").contains("unrelated"));
    dir.modshrink(&["export", "repro", "--format", "lit", "-o", "bug.cpp"]).exits(0);
    assert!(!lit(&dir, 19));
}

#[test]
fn a_reproducer_of_explicit_modules_says_what_to_import() {
    let dir = Workdir::with_case("tiny-crash");
    dir.sh("mkdir crash; CLANG_CRASH_DIAGNOSTICS_DIR=$PWD/crash make -s -C repro; $MODSHRINK import crash/*.sh -o new")
        .exits(1)
        .says("Import the build instead");
}

#[test]
fn a_script_brings_the_system_headers() {
    for (compiler, failure) in [("clang++-19", "static assertion failed"), ("g++", "static assertion failed")] {
        let dir = Workdir::with_files(&format!(
            "//--- project/build.sh\n#!/bin/sh\r\nCXX={compiler}\r\ncd 'my src'\r\n$CXX -MD -MF fine.d -c fine.cc\r\n$CXX -I../inc/empty/.. -D'WORDS=\"a $b #c\"' -c a.cc -o a.o\r\n\
             //--- project/my src/fine.cc\n//--- project/inc/empty/unread.h\n//--- project/inc/a.h\n#include <cstdio>\n\
             //--- project/my src/a.cc\n#include <a.h>\nstatic_assert(sizeof(WORDS) != 8, \"\");\n"
        ));
        import(&dir, "project/build.sh", failure);
        let files = dir.files("repro");
        assert!(
            files.contains_key("system/usr/include/stdio.h")
                && files.contains_key("my src/a.cc")
                && !files.contains_key("my src/fine.cc")
        );
        let listed = dir.sh("cd repro; make -n | sed 's/$/ -H/' | sh").stderr;
        let headers: Vec<_> = listed.lines().filter_map(|line| line.strip_prefix('.')?.split(' ').nth(1)).collect();
        assert!(headers.contains(&"system/usr/include/stdio.h"), "{listed}");
        assert_eq!(headers.iter().find(|header| header.starts_with('/') && !header.contains("/lib/clang/")), None);
    }
}

#[test]
fn bazels_actions_come_with_links_parameter_files_and_wrappers() {
    let dir = Workdir::with_files(
        "//--- project/ws/lib/a.h\nconst int limit = LIMIT;\n//--- project/ws/lib/main.cc\n#include \"lib/a.h\"\nstatic_assert(limit != 7);\n\
         //--- project/root/bazel-out/bin/lib/a.cppmap\nmodule \"//lib:a\" { export * header \"../../../lib/a.h\" }\nmodule tools { textual header \"../../../lib/unread.h\" }\n//--- project/ws/lib/unread.h\n\
         //--- project/root/tools/cc_wrapper.sh\n#!/bin/sh\nexec /usr/bin/clang-19 -DLIMIT=7 \"$@\"\n\
         //--- project/root/bazel-out/bin/lib/main.params\n-fmodules\n-iquote\n.\n-fmodule-file=bazel-out/bin/lib/a.pcm\n-c\nlib/main.cc\n-o\nbazel-out/bin/lib/main.o\n",
    );
    dir.sh("cd project; ln -s $PWD/ws/lib root/lib; ln -s $PWD/root/bazel-out ws/bazel-out").exits(0);
    let commands = [
        "tools/cc_wrapper.sh @bazel-out/bin/lib/main.params",
        "tools/cc_wrapper.sh -fmodules -fmodule-name=//lib:a -xc++ -Xclang -emit-module -c bazel-out/bin/lib/a.cppmap -o bazel-out/bin/lib/a.pcm",
    ];
    let actions =
        commands.map(|command| serde_json::json!({"targetId": 1, "arguments": command.split(' ').collect::<Vec<_>>()}));
    dir.write(
        "project/ws/aquery.json",
        serde_json::json!({"actions": actions, "targets": [{"id": 1, "label": "//lib:main"}]}).to_string(),
    );
    let root = dir.path("project/root");
    let logged = |command| {
        format!(
            "SUBCOMMAND: # //lib:main [action 'Compiling']\n(cd {} && \\\n  exec env - \\\n    PWD=/proc/self/cwd \\\n  {command})\n",
            root.display()
        )
    };
    dir.write("project/ws/build.log", commands.map(logged).concat());
    for source in ["project/ws/aquery.json --target //lib:main", "project/ws/build.log"] {
        import(&dir, source, "static assertion failed");
        dir.sh("! grep -r -e cc_wrapper -e unread.h repro && rm -r repro").exits(0);
    }
}

#[test]
fn what_cannot_be_imported_is_explained() {
    let dir = Workdir::with_files(
        "//--- a.cc\n//--- fine.sh\nclang++-19 -c a.cc\n//--- empty.log\nhello\n//--- bad.json\n[{\n//--- gone.sh\nclang++-3 -c a.cc\n\
         //--- tool.sh\nclang-tidy-3 a.cc -- -DX\n",
    );
    for (source, cause) in [
        ("fine.sh", "commands succeed"),
        ("empty.log", "lists no compiler"),
        ("bad.json", "no compilation database"),
        ("gone.sh", "--compiler"),
        ("tool.sh", "runs clang-tidy-3, which is not there"),
        (".", "no build.ninja"),
    ] {
        dir.modshrink(&["import", source, "-o", "repro"]).exits(1).says(cause);
        assert!(!dir.path("repro").exists() && !dir.path("a.o").exists());
    }
}
