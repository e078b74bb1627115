//! `modshrink catch`

use crate::support::{Workdir, eventually};

fn project(source: &str, compiler: &str) -> Workdir {
    Workdir::with_files(&format!("//--- a.cc\n{source}//--- b.sh\necho building\n{compiler} -c a.cc || exit 3\n"))
}

const CATCH: [&str; 6] = ["catch", "-o", "out", "--", "sh", "b.sh"];

#[test]
fn a_green_build_passes_through_and_a_typo_gets_one_line() {
    let dir = project("int x;\n", "g++");
    let ran = dir.modshrink(&CATCH).exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("building\n", ""));
    dir.write("a.cc", "int x = typo;\n");
    let ran = dir.modshrink(&CATCH).exits(3).says("typo");
    assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("modshrink: ")).count(), 1, "{ran:?}");
    assert!(!dir.path("out").exists());
}

#[test]
fn a_missing_export_is_no_bug_although_it_builds_without_modules() {
    let dir = project("import m;\nint x = hidden;\n", "g++ -fmodules-ts -c m.cc && g++ -fmodules-ts");
    dir.write("m.cc", "export module m;\nint hidden;\n");
    dir.modshrink(&CATCH).exits(3).says("no bug of the compiler");
    assert!(!dir.path("out").exists());
}

#[test]
fn undefined_behaviour_and_a_finding_of_a_tool_are_no_bugs() {
    let overflow = "int main(int n, char **) { n += 2147483646; return n + 1 > n; }\n";
    let tidy = "clang-tidy-19 --checks=-*,modernize-use-nullptr --warnings-as-errors=* a.cc --";
    for (source, commands) in [(overflow, "clang++-22 -O2 a.cc && ./a.out"), ("int *p = 0;\n", tidy)] {
        let dir = Workdir::with_files(&format!("//--- a.cc\n{source}//--- b.sh\n{commands}\n"));
        dir.modshrink(&CATCH).exits(1).says("no bug of the compiler");
        assert!(!dir.path("out").exists());
    }
}

#[test]
fn a_crash_becomes_a_report_with_the_test_for_its_compiler() {
    for (source, compiler, test) in [
        ("int payroll;\n#pragma clang __debug parser_crash\n", "clang++-19", "out/bug.cpp"),
        ("export module a;\nint payroll;\n[[gnu::optimize(0)]] int f();\n", "g++-12 -fmodules-ts", "out/bug/bug_a.C"),
    ] {
        let dir = project(source, compiler);
        assert_eq!(dir.modshrink(&CATCH).exits(3).stdout, "building\n");
        for file in ["out/repro/Makefile", "out/bug.md", "out/report.html", test] {
            assert!(dir.path(file).exists(), "{file}");
        }
        assert!(!dir.squeezed("out").contains("payroll"));
        let page = dir.read("out/report.html");
        assert!(page.find("<h2>Result").unwrap() < page.find("<svg").unwrap() && page.contains("With <b>"));
    }
}

#[test]
fn a_module_that_the_crash_does_not_need_goes() {
    let cxx = "clang++-19 -std=c++20";
    let dir = project(
        "import m;\n#pragma clang __debug parser_crash\n",
        &format!("{cxx} --precompile m.cppm && {cxx} -fmodule-file=m=m.pcm"),
    );
    dir.write("m.cppm", "export module m;\n");
    dir.modshrink(&CATCH).exits(3).says("The bug does not need modules");
    assert!(!dir.read("out/bug.md").contains("[modules]"));
}

const CRASH: &str = "#pragma clang __debug parser_crash\n";

/// A crash whose reduction takes some seconds, in a project with secrets of each kind.
fn secret_project() -> Workdir {
    let lines: String =
        (0..300).map(|n| format!("template <class T> struct Payroll{n} {{ T x[{n} + 1]; }};\n")).collect();
    let kept = "// modshrink: off\n// Confidential\n// modshrink: on\n";
    let dir = Workdir::with_files(&format!("//--- alice/acme/a.cc\n{kept}{lines}#ifdef TOKEN\n{CRASH}#endif\n"));
    dir.sh("mkdir -p alice/acme/bin; ln -s $(realpath $(which clang++-19)) alice/acme/bin/clang++").exits(0);
    dir
}

const AS_ALICE: &str = "export HOME=$PWD/alice USER=alice; cd alice/acme; modshrink() { $MODSHRINK \"$@\"; }";
const SECRET_BUILD: &str = "$PWD/bin/clang++ -DTOKEN=hunter2 -DOTHER=hunter3 -fno-crash-diagnostics -c a.cc";

#[track_caller]
fn assert_no_secret(dir: &Workdir) {
    let public = format!("{:?}", dir.files("alice/acme/out")).to_lowercase();
    for secret in ["payroll", "confidential", "hunter", "alice", "acme", "/tmp/", "/usr/"] {
        assert!(!public.contains(secret), "{secret} in {public}");
    }
}

#[test]
fn a_run_that_is_cut_short_keeps_the_code_private_and_its_last_line_finishes_it() {
    let dir = secret_project();
    // The reduction is interrupted as soon as it has begun.
    let script = format!("{AS_ALICE}; exec $MODSHRINK catch -o out/ --stats s.json --time-limit 600 -- {SECRET_BUILD}");
    let running = dir.start_sh(&script);
    eventually(|| dir.path("alice/acme/out.private/repro.modshrink").exists());
    running.signal("TERM");
    assert_eq!(running.status(), Some(132));
    assert_no_secret(&dir);
    assert!(dir.read("alice/acme/out/unfinished.md").contains("it crashes"));
    dir.sh("find alice/acme/out.private -maxdepth 0 -perm 700 | grep -q .").exits(0);

    let log = dir.log();
    let last = log.lines().last().unwrap();
    let command = last.split_once("To finish the report: ").expect(&log).1;
    assert!(last.contains("out.private holds your code") && !command.contains("time-limit"), "{last}");
    dir.sh(&format!("{AS_ALICE}; {command}")).exits(0).says("out holds bug.cpp, bug.md, report.html, repro");
    assert_no_secret(&dir);
    assert!(
        !dir.path("alice/acme/out.private/repro").exists() && dir.json("alice/acme/s.json")["tests"].as_u64() > Some(0)
    );
    dir.sh("mv alice/acme/out/repro moved; rm -r alice; $MODSHRINK moved").exits(0);
    dir.modshrink(&["catch", "-o", "out", "--finish"]).exits(1).says("no report to finish");
}

#[test]
fn no_time_limit_lets_a_secret_out() {
    for limit in ["0.2", "2", "4"] {
        let dir = secret_project();
        dir.sh(&format!("{AS_ALICE}; modshrink catch -o out --time-limit {limit} -- {SECRET_BUILD}")).exits(132);
        assert_no_secret(&dir);
    }
}

#[test]
fn the_words_of_a_false_assertion_do_not_stay() {
    let dir =
        project("static_assert(!__is_same(int, int) || __clang_major__ > 19, \"Acme's payroll\");\n", "clang++-19");
    dir.modshrink(&CATCH).exits(3).says("out holds");
    assert!(!dir.squeezed("out").to_lowercase().contains("payroll"), "{:?}", dir.files("out/repro"));
}

#[test]
fn the_options_of_a_reduction_apply() {
    let dir = Workdir::with_files(&format!("//--- payroll.cc\nint x;\n{CRASH}"));
    dir.modshrink(&["catch", "-o", "out", "--without", "nothing", "--", "touch", "built"]).exits(2).says("no pass");
    assert!(!dir.path("built").exists());
    let options = "--no-rename --allow-invalid --without lines --stats s.json -n 1";
    let ran = dir.sh(&format!("$MODSHRINK catch -o out {options} -- clang++-19 -c payroll.cc")).says("out holds");
    assert!(dir.path("out/repro/payroll.cc").exists() && !ran.stderr.contains("the control is"), "{ran:?}");
    let passes = &dir.json("s.json")["passes"];
    assert!(passes["lines"].is_null() && !passes["tokens"].is_null(), "{passes}");
}

#[test]
fn a_crash_is_found_in_a_folder_that_the_build_removes() {
    let cxx = "clang++-19 -std=c++20 -fno-crash-diagnostics";
    let compile = format!("{cxx} --precompile m.cppm && {cxx} -I$PWD/inc -I../beside -fmodule-file=m=m.pcm -c a.cc");
    let in_python = "import shutil, subprocess, sys; shutil.copytree('p', 'new/p'); shutil.copytree('beside', 'new/beside'); \
        status = subprocess.call(sys.argv[1], shell=True, cwd='new/p'); shutil.rmtree('new'); sys.exit(status)";
    let in_a_shell = format!("(cd p && {compile}) || {{ rm -r p; exit 1; }}");
    let in_part = in_python.replace("rmtree('new')", "rmtree('new/p')");
    let python = |script| vec!["python3", "-c", script, &compile];
    for build in [python(in_python), python(&in_part), vec!["sh", "-c", &in_a_shell]] {
        let dir = Workdir::with_files(&format!(
            "//--- p/m.cppm\nexport module m;\n//--- p/inc/one.h\n#include <two.h>\n//--- beside/two.h\n{CRASH}\
             //--- p/a.cc\nimport m;\n#include <one.h>\n"
        ));
        dir.modshrink(&[&["import", "-o", "repro", "--"], &build[..]].concat()).exits(0).says("with: crash");
        dir.sh("! grep -r \"$TMPDIR\" repro && ls -A $TMPDIR | wc -l | grep -x 0 && make -C repro")
            .exits(2)
            .says("two.h");
    }
}

#[test]
fn a_compiler_that_is_let_go_is_still_seen_to_crash() {
    let dir = Workdir::with_files(&format!(
        "//--- a.cc\n{CRASH}//--- Makefile\nall:\n\tbin/clang++ -fno-crash-diagnostics -c a.cc\n//--- driver.c\n#include <unistd.h>\n\
         int main(int count, char **words) {{ words[0] = \"clang++-19\"; return execvp(words[0], words); }}\n"
    ));
    dir.sh("mkdir bin; gcc -fsanitize=address driver.c -o bin/clang++").exits(0);
    dir.modshrink(&["import", "-o", "repro", "--", "make"]).exits(0).says("with: crash");
}

#[test]
fn a_pattern_is_seen_in_a_green_build_whose_output_goes_elsewhere() {
    let dir = project("int f() { int unused; return 0; }\n", "clang++-19 -Wall 2> log");
    dir.write("out/taken", "");
    let catch = |pattern: &str| dir.modshrink(&[&["catch", "--signature", pattern], &CATCH[1..]].concat()).exits(0);
    catch("warning: unused variable 'unused'").says("a.o fails");
    assert_eq!(catch("another warning").stderr, "");
}

#[test]
fn nothing_outlives_a_kill_of_its_group() {
    let dir = secret_project();
    let running = dir.start_sh(&format!("{AS_ALICE}; exec setsid $MODSHRINK catch -o out -- {SECRET_BUILD}"));
    eventually(|| dir.log().contains("must keep failing"));
    dir.sh(&format!("kill -9 -- -{}", running.0.id())).exits(0);
    assert_eq!(running.status(), None);
    eventually(|| !dir.has_processes());
    assert!(dir.path("alice/acme/out/unfinished.md").exists());
}
