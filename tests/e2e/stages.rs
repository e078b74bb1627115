//! Bugs after the front end, and in the tools beside the driver.

use crate::support::Workdir;

/// The back end cannot select this intrinsic unless the processor has AES.
pub const UNSELECTABLE: &str = "\
typedef long long v2 __attribute__((vector_size(16)));
extern \"C\" v2 aes(v2, v2) asm(\"llvm.x86.aesni.aesenc\");
int unused;
v2 f(v2 a) { return aes(a, a); }
";
const CRASH: &str = "#ifdef BOOM\n#pragma clang __debug parser_crash\n#endif\n";
const BRIEFLY: [&str; 4] = ["-n", "2", "--stopping-threshold", "0.05"];

fn with_script(files: &str, script: &str) -> Workdir {
    Workdir::with_files(&format!("{files}//--- p/b.sh\nset -e\n{script}"))
}

/// Imports the watched `p/b.sh`, removes the project, and returns what make then prints.
fn import_and_make(dir: &Workdir) -> String {
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "b.sh"]).exits(0);
    dir.sh("rm -r p; cp -r repro copy; LLVM_DISABLE_SYMBOLIZATION=1 make -s -C copy 2>&1").exits(2).stdout
}

#[test]
fn wrong_code_has_the_same_compiler_at_o0_for_its_control() {
    let files = "//--- r/Makefile\nrun: a\n\t./a\na:\n\tclang++-19 -O2 a.cc -o a\n\
        //--- r/a.cc\nint unused;\nstatic int f(int x) { return __builtin_constant_p(x); }\nint main() { return f(3); }\n";
    for (options, control) in [
        (&[][..], "the same build at -O0"),
        (&["--allow-invalid", "--good-compiler", "clang++-19 -O0"], "clang++-19 -O0"),
    ] {
        let dir = Workdir::with_files(files);
        dir.modshrink(&[&BRIEFLY, options, &["r"]].concat()).exits(0).says(&format!("the control is {control},"));
        dir.sh("make -s -C r").exits(2);
    }
}

#[test]
fn a_crash_of_the_back_end_has_the_front_end_for_its_control_and_goes_on_to_ir() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\na.o:\n\tclang++-19 -O1 -c a.cc -o a.o\n//--- r/a.cc\n{UNSELECTABLE}"
    ));
    dir.modshrink(&["export", "r", "-o", "bug.ll"]).exits(0);
    dir.modshrink(&[&BRIEFLY[..], &["r"]].concat()).exits(0).says("the same compiler with -fsyntax-only");
    let test = dir.read("bug.ll");
    assert!(test.contains("; RUN: llc ") && test.contains("x86-registered-target") && test.len() < 900, "{test}");
    assert!(dir.sh("llc-19 -filetype=null < bug.ll").stderr.contains("Cannot select"));
}

#[test]
fn a_linker_that_the_build_calls_is_imported_and_its_crash_goes_on_to_ir() {
    let dir = with_script(
        &format!("//--- p/a.cc\n{UNSELECTABLE}"),
        "clang++-19 -O2 -flto -fPIC -c a.cc -o a.o\nld.lld-19 -shared a.o -o a.so\n",
    );
    assert!(import_and_make(&dir).contains("Cannot select"));
    dir.modshrink(&["export", "repro", "-o", "bug.ll"]).exits(0).says("llc shows the crash");
    dir.modshrink(&[&BRIEFLY[..], &["repro"]].concat()).exits(0).says("from ld.lld");
}

#[test]
fn tools_get_their_flags_from_the_database_or_from_cmake() {
    for tool in [
        "clang-tidy-19 -p build a.cc",
        "clang-tidy-19 --extra-arg-before=--driver-mode=g++ a.cc -- /usr/bin/c++ -DBOOM -MD -MF a.d -o a.o -c a.cc",
    ] {
        let database = r#"echo '[{"directory": "'$PWD'", "file": "a.cc", "command": "c++ -DBOOM -c a.cc"}]'"#;
        let script = format!("mkdir build; {database} > build/compile_commands.json\n{tool}\n");
        let dir = with_script(&format!("//--- p/a.cc\n{CRASH}"), &script);
        assert!(import_and_make(&dir).contains("Stack dump"), "{tool}");
    }
}

#[test]
fn clangd_gets_its_flags_from_a_file_in_the_bundle() {
    let dir = Workdir::with_files(
        "//--- p/compile_flags.txt\n-Iinc\n//--- p/a.cc\n#include <h.h>\nint x = y;\n//--- p/inc/h.h\n",
    );
    let import = ["import", "--signature", "undeclared", "-o", "repro", "-C", "p", "--", "clangd-19", "--check=a.cc"];
    dir.modshrink(&import).exits(0);
    let ran = dir.sh("rm -r p; make -s -C repro").exits(2).says("undeclared identifier 'y'");
    assert!(!ran.stderr.contains("file not found"), "{ran:?}");
}

#[test]
fn a_failed_scan_is_imported_and_any_other_program_is_named() {
    let files = "//--- p/m.cppm\nmodule;\n#include \"h.h\"\nexport module m;\n//--- p/h.h\n#if 1 +\n#endif\n";
    let dir = with_script(files, "clang-scan-deps-19 -format=p1689 -- clang++-19 -std=c++20 -c m.cppm -o m.o\n");
    assert!(import_and_make(&dir).contains("Error while scanning"));
    let dir = with_script("//--- p/a.c\n", "gcc -c a.c\nstrip a.c\n");
    dir.modshrink(&["import", "-o", "repro", "-C", "p", "--", "sh", "b.sh"]).exits(1).says("What has failed is strip");
}

#[test]
fn modules_of_clang_cl_are_imported_cached_and_reduced() {
    let files = "//--- p/inc/h.h\nint unused;\n//--- p/m.cppm\nmodule;\n#include <h.h>\nexport module m;\nexport const int n = 1;\n\
        //--- p/a.cc\nimport m;\n#include <h.h>\nstatic_assert(n == 2, \"boom\");\n";
    let cl = "clang-19 --driver-mode=cl /nologo /EHsc /std:c++20 /Iinc /DUNUSED /c";
    let dir =
        with_script(files, &format!("{cl} /Fom.obj -fmodule-output=m.pcm m.cppm\n{cl} -fmodule-file=m=m.pcm a.cc\n"));
    assert!(import_and_make(&dir).contains("boom"));
    let fewer = "tokens,brackets,seams,expressions,lines";
    dir.modshrink(&["--allow-invalid", "--stats", "s.json", "--without", fewer, "repro"]).exits(0);
    assert!(!dir.squeezed("repro").contains("UNUSED") && !dir.squeezed("repro").contains("nologo"));
    assert!(dir.json("s.json")["commands_cached"].as_u64().unwrap() > 0);
}

#[test]
fn what_a_command_leaves_unsaid_is_imported() {
    let files = "//--- p/my.cfg\n# Ours\r\n--config=inc/more.cfg \\\r\n$-Wl,-s\r\n\
        //--- p/inc/more.cfg\n-std=c++20 -I<CFGDIR>\n//--- p/inc/n.h\nconst int four = 4;\n\
        //--- p/a.cppm\nexport module a;\nexport const int n = 3;\n\
        //--- p/u.cc\n#include <n.h>\nimport a;\nstatic_assert(n == four, \"boom\");\n";
    let cxx = "clang++-22 --config ./my.cfg -march=native";
    let dir = with_script(files, &format!("{cxx} -c a.cppm -o a.o\n{cxx} -fmodule-file=a=a.pcm -c u.cc\n"));
    assert!(import_and_make(&dir).contains("boom"));
    let makefile = dir.read("repro/Makefile");
    assert!(
        makefile.contains("-march=")
            && !makefile.contains("native")
            && !makefile.contains("-Wl")
            && !dir.path("repro/a.pcm").exists(),
        "{makefile}"
    );
}

#[test]
fn a_program_finds_the_shared_library_of_its_project() {
    let files =
        "//--- p/base.c\nint base() { return 7; }\n//--- p/main.c\nint base();\nint main() { return base(); }\n";
    let script = "gcc -shared -Wl,-soname,libbase.so.1 base.c -o libbase.so.1.2\nln -s libbase.so.1.2 libbase.so.1\n\
        ln -s libbase.so.1 libbase.so\ngcc main.c -L. -lbase -Wl,-rpath,$PWD -o app\n./app\n";
    assert!(import_and_make(&with_script(files, script)).contains("Error 7"));
}

#[test]
fn a_regression_in_memory_is_held_against_another_compiler() {
    let code =
        "int unused;\n#ifndef FIXED\nconstexpr int n = [] { int a[3000000]; a[2999999] = 1; return 0; }();\n#endif\n";
    let makefile = "//--- r/Makefile\na:\n\tclang++-19 -std=c++20 -fconstexpr-steps=99999999 -fsyntax-only a.cc\n";
    let dir = Workdir::with_files(&format!("{makefile}//--- r/a.cc\n{code}"));
    dir.modshrink(&["--slower-than", "clang++-19", "r"]).exits(1).says("To be told from noise");
    dir.modshrink(&[&BRIEFLY[..], &["--bigger-than", "clang++-19 -DFIXED", "--ratio", "1.5", "r"]].concat())
        .exits(0)
        .says("a command takes");
    assert!(dir.read("r/a.cc").contains("2999999"));
}

#[test]
fn a_command_that_waits_for_a_core_does_not_hang() {
    let dir = Workdir::new();
    let work = "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done";
    let meter = |limit: &str, line: &str| format!("taskset -c 0 $MODSHRINK --act-as-shell {limit} -c '{line}'");
    let crowd = "for _ in $(seq 30); do taskset -c 0 timeout 3 sh -c 'while :; do :; done' & done";
    dir.sh(&format!("{crowd}; {}; status=$?; wait; exit $status", meter("0.8", work))).exits(0);
    dir.sh(&meter("0.2", "sleep 9")).exits(124);
    dir.sh(&meter("0.2", "while :; do :; done")).exits(124);
}

#[test]
fn a_reduced_file_is_exported_with_the_command_that_its_run_saw() {
    let dir = Workdir::with_files(&format!("//--- a.cc\nint unused;\n{CRASH}"));
    dir.modshrink(&["export", "a.cc", "-o", "bug.cpp"]).exits(1).says("no run has seen a compiler");
    dir.modshrink(&[&BRIEFLY[..], &["-c", "clang++-19 -DBOOM -c a.cc 2>&1 | grep -q 'Stack dump'", "a.cc"]].concat())
        .exits(0);
    dir.modshrink(&["export", "a.cc", "-o", "bug.cpp"]).exits(0);
    assert!(dir.read("bug.cpp").contains("%clang_cc1"));
    dir.modshrink(&["versions", "a.cc", "--compiler", "g++"]).exits(0).says("passes");
}
