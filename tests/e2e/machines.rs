//! The machines, compilers and surroundings that people have.

use nix::libc;

use crate::machine::{self, DOCKER, Lack, Machine, WSL, run_on};
use crate::support::{BROKEN_MODULES, Workdir};

const BRIEFLY: [&str; 4] = ["--stopping-threshold", "0.1", "./test.sh", "repro"];

fn a_crash_becomes_a_report_on(machine: Machine) {
    let dir = Workdir::with_files(
        "//--- a.cc\nexport module a;\nint payroll;\n[[gnu::optimize(0)]] int f();\n\
         //--- b.sh\ng++-12 -fmodules-ts -c a.cc || exit 3\n",
    );
    run_on(machine, &dir, &["catch", "-o", "out", "--", "sh", "b.sh"]).exits(3);
    assert!(dir.path("out/bug/bug_a.C").exists() && !dir.squeezed("out").contains("payroll"));
    dir.sh("make -C out/repro").exits(2).says("internal compiler error");
}

#[test]
fn a_crash_becomes_a_report_in_docker() {
    a_crash_becomes_a_report_on(DOCKER);
}

#[test]
fn a_crash_becomes_a_report_under_wsl() {
    a_crash_becomes_a_report_on(WSL);
}

#[test]
fn a_crash_becomes_a_report_on_an_old_kernel() {
    if machine::has_namespaces() {
        a_crash_becomes_a_report_on(machine::LINUX_4_18);
        let dir = Workdir::with_lines("echo > own");
        run_on(machine::LINUX_5_4, &dir, &["./test.sh", "repro"]).exits(0);
        assert_eq!(dir.squeezed("repro"), "line117line163");
    }
}

#[test]
fn a_traced_test_keeps_its_signals_and_its_limit_and_is_told_that_it_cannot_trace() {
    let dir = Workdir::with_lines(
        "sh -c 'kill -SEGV $$'; [ $? = 139 ] || exit 1\n\
         [ -s repro/b.txt ] || [ ! -s repro/a.txt ] || { trap '' TERM; setsid sleep 600 & sleep 600; }",
    );
    run_on(WSL, &dir, &["--timeout", "1", "--stopping-threshold", "0.4", "./test.sh", "repro"]).exits(0);
    assert!(!dir.has_processes());
    dir.write("test.sh", "#!/bin/sh\n! strace true\n");
    run_on(WSL, &dir, &BRIEFLY).exits(1).says("tries to trace a process").says("--no-confine");
}

#[test]
fn only_fixed_addresses_are_lost_in_docker() {
    let dir = Workdir::with_lines("exit 1");
    run_on(DOCKER, &dir, &BRIEFLY).exits(1).says("not interesting").says("the confinement may be the cause");
    let dir = Workdir::with_lines("echo >> \"${0%/*}/runs\"; [ $(($(wc -l < \"${0%/*}/runs\") % 3)) != 0 ] || exit 1");
    run_on(DOCKER, &dir, &BRIEFLY).exits(0).says("does not let address randomisation be switched off");
    dir.write("build/Makefile", "a:\n\tod -N8 /dev/urandom > a\n");
    run_on(DOCKER, &dir, &["determinism", "build"]).says("a differs on every run").says("or the address layout");
}

#[test]
fn a_refused_call_gets_a_cause_and_a_remedy() {
    for call in [libc::SYS_bind, libc::SYS_fchmod, libc::SYS_utimensat] {
        let dir = Workdir::with_lines("");
        run_on(&[Lack::Call(call, libc::EPERM)], &dir, &BRIEFLY).exits(1).says("TMPDIR");
    }
}

#[test]
fn scratch_space_is_cleared_on_nfs_and_works_without_locks() {
    let dir = Workdir::with_lines("");
    dir.write("../tmp/modshrink-killed/modshrink.lock", "");
    for lack in [Lack::Library("NFS"), Lack::Call(libc::SYS_flock, libc::ENOLCK)] {
        run_on(&[lack], &dir, &BRIEFLY).exits(0);
        assert_eq!(dir.temp().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_test_inherits_nothing_of_a_make_that_starts_the_run() {
    let dir = Workdir::with_lines(r#"case $MAKEFLAGS$MFLAGS$MAKELEVEL in *jobserver* | *1) exit 1 ;; esac"#);
    dir.write("Makefile", format!("all:\n\t+\"$$MODSHRINK\" {}\n", BRIEFLY.join(" ")));
    dir.sh("make -j2").exits(0);
}

/// Clang 23 has dropped a flag in this way.
#[test]
fn a_flag_that_a_compiler_refuses_is_not_the_users_failure() {
    for (refused, is_cached) in [("-fmodule-file-deps", true), ("*module-file-deps*", false)] {
        let dir = Workdir::with_files(BROKEN_MODULES);
        let refusal = format!(
            "#!/bin/sh\nfor word; do case $word in {refused}) echo \"clang++: error: unknown argument: '$word'\" >&2; exit 1; esac; done\n\
             case $* in *-###*) exit 1; esac\nexec /usr/bin/clang++-19 \"$@\"\n"
        );
        dir.write("bin/clang++-19", refusal);
        let on_path = |command: &str| dir.sh(&format!("PATH=$PWD/bin:$PATH $MODSHRINK {command}")).exits(0);
        on_path("import -o copy -C repro -- make -B").says("boom");
        on_path(&format!("--stats s.json {}", BRIEFLY.join(" ")));
        assert_eq!(dir.json("s.json")["commands_cached"].as_u64().unwrap() > 0, is_cached);
    }
}

#[test]
fn links_to_ccache_hide_no_tool_of_llvm_and_a_link_may_write_to_a_folder() {
    let makefile = "out/a.so: a.o\n\tmkdir -p out\n\tclang++-19 -Os -flto -fuse-ld=lld -shared a.o -o out/a.so\n\
        a.o:\n\tclang++-19 -Os -flto -fPIC -c a.cc -o a.o\n";
    let dir =
        Workdir::with_files(&format!("//--- r/Makefile\n{makefile}//--- r/a.cc\n{}", crate::stages::UNSELECTABLE));
    dir.write("bin/ccache", "#!/bin/sh\nexec \"/usr/bin/${0##*/}\" \"$@\"\n");
    dir.sh("mkdir links; for name in /usr/bin/clang++*; do ln -s ../bin/ccache links/${name##*/}; done; : > empty")
        .exits(0);
    let on_path = |command: &str| dir.sh(&format!("PATH=$PWD/links:/usr/bin:/bin $MODSHRINK {command}")).exits(0);
    assert!(!on_path("hints --pass slice --log empty r").stderr.contains("names alone"));
    on_path("export r -o bug.ll").says("llc shows the crash");
}

#[test]
fn clang_cl_finds_its_headers_below_a_windows_root() {
    let dir = Workdir::with_files(
        "//--- sdk/VC/Tools/MSVC/14.38.0/include/vector\nstatic_assert(false, \"boom\");\n//--- p/a.cpp\n#include <vector>\n",
    );
    for root in ["/winsysroot $PWD/sdk", "/winsysroot$PWD/sdk", "/vctoolsdir $PWD/sdk/VC/Tools/MSVC/14.38.0"] {
        dir.sh(&format!("rm -rf out; $MODSHRINK import -o out -C p -- clang-cl-19 {root} /Foa.obj -c -- a.cpp"))
            .exits(0);
        dir.sh("mv sdk away; make -C out; status=$?; mv away sdk; exit $status").exits(2).says("boom");
    }
}

#[test]
fn a_build_finds_the_debug_files_that_the_user_has_downloaded() {
    let dir = Workdir::with_files(
        "//--- cache/llvm-debuginfod/client/llvmcache-1\ndownloaded\n\
         //--- r/Makefile\na:\n\tcp $$XDG_CACHE_HOME/llvm-debuginfod/client/llvmcache-1 a && echo > $$XDG_CACHE_HOME/new\n",
    );
    dir.sh("XDG_CACHE_HOME=$PWD/cache $MODSHRINK determinism r --runs 2").exits(0).says("No difference in 1 output");
    assert_eq!(dir.files("cache").len(), 1);
}
