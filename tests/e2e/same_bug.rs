//! The result is still the same bug, and still valid code.

use crate::support::{Ran, Workdir, checkout};

/// Reduces with these passes alone, which keeps the tests short.
fn reduce(dir: &Workdir, passes: &[&str], arguments: &[&str]) -> Ran {
    let list = dir.modshrink(&["--list-passes"]).stdout;
    let mut off: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(passes.iter().all(|pass| off.contains(pass)));
    off.retain(|name| !passes.contains(name));
    off.extend(["preprocessor", "facts"]);
    dir.modshrink(&[&["-n", "2", "--without", &off.join(",")], arguments].concat())
}

#[test]
fn a_segfault_of_a_stripped_gcc_is_held_by_its_function() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tg++ -std=c++20 -fmodules-ts -c a.cc\n\
         //--- repro/a.cc\nexport module a;\nint unused;\nexport struct S { int (*p)() = [] { return 1; }; };\n",
    );
    let run = reduce(&dir, &["lines"], &["--report", "report.html", "repro"]);
    run.exits(0).says("Segmentation fault, in trees_out::key_mergeable < ");
    assert!(!dir.read("repro/a.cc").contains("unused"));
    let page = dir.read("report.html");
    let output = page.split_once("<h2>Output</h2>").unwrap().1;
    assert!(output.contains("internal compiler error") && !output.contains("modshrink-frame"), "{output}");
}

#[test]
fn a_held_name_follows_its_rename_and_no_other_name_matches() {
    let files = "//--- repro/Makefile\na.o:\n\tgcc -c a.c\n//--- repro/a.c\nlong first = 1 + NAME;\nint y = g;\n";
    for name in ["f", "missing"] {
        let dir = Workdir::with_files(&files.replace("NAME", name));
        reduce(&dir, &["lines", "rename"], &["--allow-invalid", "repro"]).exits(0);
        let result = dir.squeezed("repro");
        assert!(result.contains("=1+") && !result.contains("missing") && !result.contains("int"), "{result}");
    }
}

#[test]
fn a_link_error_of_named_modules_is_checked_without_them() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\napp: stats.o main.o\n\tg++ $^ -o $@\n%.o: %.cc\n\tg++ -fmodules-ts -c $< -o $@\n\
         //--- repro/stats.cc\nexport module stats;\nint seed() { return 3; }\n\
         export inline int &counter() { static int c = seed(); return c; }\n\
         //--- repro/main.cc\nimport stats;\nint main() { counter(); }\n",
    );
    reduce(&dir, &["bodies"], &["repro"]).exits(0).says("the control is the same code built without modules");
    dir.sh("make -s -C repro").exits(2).says("undefined reference to `guard variable");
    assert!(dir.read("repro/stats.cc").contains("return 3"));
}

#[test]
fn a_missing_symbol_keeps_its_definition_with_no_control() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\napp:\n\tgcc a.c -o app\n\
         //--- repro/a.c\ninline void lost(void) {}\nint other(void) { return 1; }\nint main(void) { lost(); }\n",
    );
    reduce(&dir, &["bodies"], &["--allow-invalid", "repro"]).exits(0);
    let result = dir.squeezed("repro");
    assert!(result.contains("lost(void){}intother(void);"), "{result}");
}

#[test]
fn wrong_code_of_named_modules_needs_no_good_compiler() {
    // A macro that only text passes on stands in for the miscompilation.
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nCXX = clang++-19 -std=c++20 -fprebuilt-module-path=.\nrun: app\n\t./app\napp:\n\
         \t$(CXX) --precompile p.cppm -o m-p.pcm\n\t$(CXX) --precompile m.cppm -o m.pcm\n\
         \t$(CXX) -c m-p.pcm -o p.o\n\t$(CXX) m.pcm p.o main.cc -o app\n\
         //--- repro/p.cppm\nexport module m:p;\nexport int zero() { return 0; }\n\
         //--- repro/m.cppm\nmodule;\n#define AS_TEXT\nexport module m;\nexport import :p;\n\
         //--- repro/main.cc\nimport m;\n#ifdef AS_TEXT\nint main() { return zero(); }\n#else\nint main() { return 1; }\n#endif\n",
    );
    reduce(&dir, &[], &["--allow-invalid", "repro"])
        .exits(0)
        .says("the control is the same code built without modules");
}

#[test]
fn a_crash_stays_valid_code_unless_that_is_waived() {
    for (flags, keeps_return) in [(&[][..], true), (&["--allow-invalid"], false)] {
        let dir = Workdir::with_files(
            "//--- repro/a.cc\n#include <lib.h>\n//--- repro/sys/lib.h\nint f() {\nreturn 1;\n}\nint unused;\n\
             //--- bin/clang++\n#!/bin/sh\ngrep -q lib a.cc && grep -q 'f()' sys/lib.h && printf 'Stack dump:\\n0 clang 0x123 f() + 1\\n' && exit 139\n",
        );
        dir.write("repro/Makefile", format!("a.o:\n\t{} -w -isystem sys -c a.cc\n", dir.path("bin/clang++").display()));
        reduce(&dir, &["lines"], &[flags, &["repro"]].concat()).exits(0);
        let result = dir.read("repro/sys/lib.h");
        assert_eq!((result.contains("return 1"), result.contains("unused")), (keeps_return, false), "{result}");
    }
}

#[test]
fn wrong_code_is_run_under_sanitizers() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nrun: app\n\t./app\napp:\n\tclang-19 -O2 a.c -o app\n\
         //--- repro/a.c\n#include <assert.h>\nint main(void) { int a[2] = {0}, i = 2;\ni = 1;\n\
         volatile int x = a[i]; assert(__clang_major__ != 19); }\n",
    );
    let arguments = ["--good-compiler", "clang-22", "repro"];
    let ran = reduce(&dir, &["lines"], &arguments).exits(0).says("its assert");
    ran.says("must also pass with: ASan and UBSan at -O0, -O2, MSan");
    assert!(dir.read("repro/a.c").contains("i = 1;"));

    dir.write("repro/a.c", dir.read("repro/a.c").replace("i = 1;", ""));
    reduce(&dir, &[], &arguments).exits(1).says("The input itself has undefined behaviour");
}

#[test]
fn keep_valid_guards_a_script_of_ones_own() {
    let dir = Workdir::with_files(
        "//--- a.c\nint main(void) { int x, *volatile p = &x;\n*p = 0;\nif (*p == 7) p = 0; }\nint unused;\n",
    );
    let test = ["-c", "gcc a.c -o app && grep -q '== 7' a.c", "a.c"];
    reduce(&dir, &["lines"], &[&["--keep-valid"], &test[..]].concat()).exits(0).says("-O2, valgrind");
    assert!(dir.read("a.c").contains("*p = 0;") && !dir.read("a.c").contains("unused"));
    reduce(&dir, &["lines"], &test).exits(0);
    assert!(!dir.read("a.c").contains("*p = 0;"));
    dir.write("a.c", "int x = y; // == 7\n");
    reduce(&dir, &[], &["--keep-valid", "-c", "! gcc -c a.c && grep -q y a.c", "a.c"])
        .exits(1)
        .says("no installed compiler");
}

#[test]
fn the_signature_of_the_first_release_is_read() {
    let dir = Workdir::new();
    dir.sh(&format!("cp -R '{}/.' .", checkout("fixtures/saved-signature").display())).exits(0);
    let ran = reduce(&dir, &[], &["--no-rename", "repro"]).exits(0).says("in core_vals");
    assert!(!ran.stderr.contains("damaged") && !ran.stderr.contains("is gone"), "{ran:?}");
    dir.sh(&format!("cp -R '{}/.' .", checkout("fixtures/saved-signature").display())).exits(0);
    dir.write("repro/a.cc", "#pragma GCC warning \"x\"\n#ifndef __clang__\nint x = y;\n#endif\n");
    reduce(&dir, &[], &["repro"]).exits(0).says("the last run's failure is gone (in core_vals)");
}

/// Imports `build.sh`, reduces by lines and exports a `check`, all with these options. The line with `unused` must go.
fn import_reduce_and_export(files: &str, options: &[&str], failure: &str) -> Workdir {
    let dir = Workdir::with_files(files);
    dir.modshrink(&[&["import", "src/build.sh", "-o", "repro"], options].concat()).exits(0).says(failure);
    reduce(&dir, &["lines"], &[options, &["repro"]].concat()).exits(0).says(failure);
    assert!(!dir.squeezed("repro").contains("unused"));
    dir.modshrink(&[&["export", "repro", "--format", "dir", "-o", "bug"], options].concat()).exits(0);
    dir.sh("bug/check").exits(1);
    dir
}

#[test]
fn a_false_warning_gets_the_whole_workflow() {
    let options = ["--signature", "warning: .*is bad"];
    let dir = import_reduce_and_export(
        "//--- src/build.sh\nclang++-19 -c a.cc -o a.o\n\
         //--- src/a.cc\nint unused;\n#if __clang_major__ == 19\n#warning is bad\n#endif\n",
        &options,
        "output that matches",
    );
    dir.sh("CXX=clang++-22 bug/check").exits(0);
    dir.modshrink(&[&["export", "repro", "--format", "lit", "-o", "bug.cpp"], &options[..]].concat()).exits(0);
    assert!(dir.read("bug.cpp").contains("-verify"));
}

#[test]
fn too_much_memory_gets_the_whole_workflow() {
    // Clang holds a pointer for each element up to the one that is named.
    let dir = import_reduce_and_export(
        "//--- src/build.sh\nclang-19 -c a.c -o a.o\n\
         //--- src/a.c\nint unused;\nchar big[] = {[40000000] = 1};\n",
        &["--memory-over", "200M"],
        "too much memory",
    );
    assert!(dir.read("bug/check").contains("ulimit -d 204800"));
}

#[test]
fn a_crash_of_a_tool_gets_the_whole_workflow() {
    let dir = import_reduce_and_export(
        "//--- src/build.sh\nclang-check-19 a.cc -- -I inc\n//--- src/a.cc\n#include <a.h>\n\
         //--- src/inc/a.h\nint unused;\n#pragma clang __debug parser_crash\n",
        &[],
        "crash: ",
    );
    assert!(dir.read("bug/Makefile").contains("clang-check-19"));
    dir.modshrink(&["export", "repro", "--format", "lit", "-o", "bug.cpp"]).exits(1).says("--format dir");
}

#[test]
fn an_export_with_no_control_is_marked() {
    let dir = Workdir::with_files("//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc\n//--- repro/a.cc\nint x = y;\n");
    for (format, output, file) in [("dir", "bug", "bug/check"), ("lit", "a.cpp", "a.cpp"), ("markdown", "a.md", "a.md")]
    {
        dir.modshrink(&["export", "repro", "--format", format, "-o", output]).exits(0).says("Unconfirmed");
        assert!(dir.read(file).contains("Unconfirmed. This looks like an error in the code"), "{format}");
    }
}

#[test]
fn keep_valid_ends_well_when_the_time_is_up_before_its_control() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc\n//--- repro/a.cc\nint needed;\n\
         //--- slow/clang++\n#!/bin/sh\nsleep 1000\n//--- test.sh\n#!/bin/sh\ngrep -q needed repro/a.cc\n",
    );
    let slow = dir.path("slow/clang++");
    let options = ["--keep-valid", "--time-limit", "3", "--timeout", "1000", "--good-compiler", slow.to_str().unwrap()];
    dir.modshrink(&[&options[..], &["./test.sh", "repro"]].concat()).exits(0);
    assert_eq!(dir.read("repro/a.cc"), "int needed;\n");
}

#[test]
fn a_flaky_bug_is_held_by_its_commonest_failure() {
    let dir = Workdir::new();
    // The first two builds succeed, the third fails in a way of its own, and then every other one fails alike.
    let script = format!(
        "#!/bin/sh\nprintf . >> '{0}'\nruns=$(wc -c < '{0}')\n[ $runs -lt 3 ] && exit 0\n\
         [ $runs = 3 ] && echo 'a.cc:1:1: error: rare' && exit 1\n\
         [ $((runs % 2)) = 0 ] && exit 0\necho 'a.cc:1:1: error: common'; exit 1\n",
        dir.path("runs").display()
    );
    dir.write("flaky", script);
    dir.write("repro/Makefile", format!("a.o:\n\t'{}'\n", dir.path("flaky").display()));
    dir.write("repro/a.cc", "int a;\n");
    dir.write("runs", "");
    let options = ["--allow-invalid", "--allow-write", "runs", "repro"];
    reduce(&dir, &[], &options).exits(0).says("must keep failing, with: error: common");
}
