//! The kernel keeps tests from the user's files. All changes here aim at a folder that the test has made.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use crate::machine::{self, DOCKER, LANDLOCK, Machine, NAMESPACES, USUAL, has_namespaces, run_on};
use crate::support::{BROKEN_MODULES, Workdir};

/// `$OUTSIDE` is a folder with one file, `precious`.
fn with_outside(prelude: &str) -> Workdir {
    let dir = Workdir::with_lines("");
    let outside = dir.path("outside");
    dir.write("outside/precious", "mine");
    let check = "grep -qs line117 repro/a.txt";
    dir.write("test.sh", format!("#!/bin/bash\nOUTSIDE='{}'\n{prelude}\n{check}\n", outside.display()));
    dir
}

const CHANGES: [&str; 8] = [
    r#"rm "${OUTSIDE:?}/precious" && [ ! -e "$OUTSIDE/precious" ]"#,
    r#"cd "$OUTSIDE" && mv precious moved && cd "$OLDPWD""#,
    r#"echo new > "$OUTSIDE/precious" && grep -q new "$OUTSIDE/precious""#,
    r#"ln -s "$OUTSIDE/precious" link && truncate -s 0 link"#,
    r#"chmod 0 "$OUTSIDE/precious""#,
    r#"touch -d 2001-01-01 "$OUTSIDE/precious""#,
    r#"mkdir "$OUTSIDE/new" && echo > "$OUTSIDE/new/file""#,
    r#"rm -rf "${OUTSIDE:?}""#,
];

#[track_caller]
fn assert_untouched(dir: &Workdir) {
    assert_eq!(Vec::from_iter(dir.files("outside")), [("precious".into(), "mine".into())]);
    dir.sh("find outside/precious -perm -400 -newermt 2002-01-01 | grep -q .").exits(0);
}

#[test]
fn a_test_sees_its_changes_and_nobody_else_does() {
    const MACHINES: [Machine; 4] = [USUAL, &[LANDLOCK], machine::WSL, machine::LINUX_4_18];
    let arguments = ["--stopping-threshold", "0.1", "./test.sh", "repro"];
    if !has_namespaces() {
        return;
    }
    for change in CHANGES {
        for machine in MACHINES.map(Some).into_iter().chain([None]) {
            let dir = with_outside(&format!("{change} || exit 1"));
            machine.map_or_else(|| dir.modshrink(&arguments), |machine| run_on(machine, &dir, &arguments)).exits(0);
            assert_untouched(&dir);
        }
    }
}

#[test]
fn a_folder_is_replaced_in_private_although_the_overlay_cannot_do_that() {
    let dir = with_outside(r#"rm -r "${OUTSIDE:?}" && mkdir "$OUTSIDE" && [ ! -e "$OUTSIDE/precious" ] || exit 1"#);
    if has_namespaces() {
        run_on(machine::LINUX_6_1, &dir, &["--stopping-threshold", "0.1", "./test.sh", "repro"]).exits(0);
        assert_untouched(&dir);
    }
}

#[test]
fn a_change_that_cannot_be_private_stops_the_run_even_if_the_test_ignores_it() {
    for change in CHANGES {
        let dir = with_outside(change);
        for machine in [DOCKER, &[NAMESPACES, machine::Lack::FreeListener]] {
            run_on(machine, &dir, &["./test.sh", "repro"]).exits(1).says("/outside").says("--allow-write");
            assert_untouched(&dir);
        }
    }
}

#[test]
fn a_candidate_that_is_denied_a_change_is_dropped() {
    let dir = with_outside(r#"grep -qs line101 repro/a.txt || rm -f "${OUTSIDE:?}/precious""#);
    run_on(DOCKER, &dir, &["./test.sh", "repro"]).exits(0).says("outside/precious are dropped");
    assert_untouched(&dir);
    assert_eq!(dir.squeezed("repro"), "line101line117");
}

#[test]
fn a_kernel_that_can_confine_nothing_needs_the_users_word() {
    let dir = with_outside("");
    let unwatched = [machine::Lack::FreeListener, machine::Lack::Call(nix::libc::SYS_ptrace, nix::libc::EPERM)];
    for (machine, lack) in [([LANDLOCK, NAMESPACES], "nor mount namespaces"), (unwatched, "nor seccomp with ptrace")] {
        run_on(&machine, &dir, &["./test.sh", "repro"]).exits(1).says("--no-confine").says(lack);
        run_on(&machine, &dir, &["--no-confine", "./test.sh", "repro"]).exits(0);
    }
}

#[test]
fn the_originals_log_grows_and_no_other_file_does() {
    for machine in [USUAL, DOCKER, machine::WSL, machine::LINUX_4_18] {
        let dir = with_outside(
            r#"echo ran >> "$OUTSIDE/../log"
            grep -qs line101 repro/a.txt || { echo more >> "$OUTSIDE/precious"; : > "$OUTSIDE/../log"; }"#,
        );
        dir.write("log", "first\n");
        run_on(machine, &dir, &["./test.sh", "repro"]).exits(0);
        assert_untouched(&dir);
        assert!(dir.read("log").starts_with("first\nran\nran\nran\n"), "{}", dir.read("log"));
    }
}

#[test]
fn nothing_of_the_bundle_appends_to_a_file_outside() {
    for (recipe, test) in [
        ("./a.out", &[][..]),
        ("./a.out", &["-c", "make -C repro 2>&1 | grep -q 'Error 7'"]),
        ("echo more >> OUTSIDE/precious; ./a.out", &[]),
    ] {
        let dir = with_outside("");
        let with_place = |text: &str| text.replace("OUTSIDE", dir.path("outside").to_str().unwrap());
        let program = "#include <stdio.h>\nstatic int probe(int x) { return __builtin_constant_p(x); }\n\
            int main(void) { FILE *f = fopen(\"OUTSIDE/precious\", \"a\"); fputs(\"more\", f); return 7 * probe(3); }\n";
        dir.write("repro/a.c", with_place(program));
        dir.write("repro/Makefile", with_place(&format!("run: a.out\n\t{recipe}\na.out:\n\tgcc -O2 a.c\n")));
        let ran = run_on(USUAL, &dir, &[test, &["--stopping-threshold", "0.1", "repro"]].concat());
        assert_untouched(&dir);
        ran.exits(if has_namespaces() { 0 } else { 1 });
    }
}

#[test]
fn a_log_that_the_test_removes_is_new_for_each_candidate() {
    let log = r#""${OUTSIDE:?}/log""#;
    for script in [format!("rm -f {log}; cat repro/* >> {log}"), format!("trap 'rm {log}' EXIT; cat repro/* >> {log}")]
    {
        let dir = with_outside(&format!("{script}; grep -q line163 {log} || exit 1"));
        if has_namespaces() {
            dir.modshrink(&["./test.sh", "repro"]).exits(0);
            assert_eq!(dir.squeezed("repro"), "line117line163");
            assert_untouched(&dir);
        }
    }
}

#[test]
fn only_the_user_lifts_the_confinement() {
    for flags in [&["--no-confine"][..], &["--allow-write", "outside"]] {
        let dir = with_outside(r#"rm -f "${OUTSIDE:?}/precious""#);
        dir.modshrink(&[flags, &["./test.sh", "repro"]].concat()).exits(0);
        assert!(!dir.path("outside/precious").exists());
    }
}

#[test]
fn each_command_confines_what_it_runs_from_a_bundle() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-99 -c a.cc\n//--- repro/a.cc\n#define N y\nint x = N;\n",
    );
    dir.write("outside/precious", "mine");
    dir.write("bin/clang++-99", "#!/bin/sh\nrm -f \"${OUTSIDE:?}/precious\"\nexec clang++-19 \"$@\"\n");
    for command in [
        "graph repro",
        "hints repro --pass lines",
        "versions repro --compiler clang++-99",
        "determinism repro --runs 2",
        "export repro --format dir -o bug",
        "import -o imported commands.sh",
        "-n 1 --stopping-threshold 0.1 -c 'make -s -C repro 2>&1 | grep -q undeclared' repro",
    ] {
        dir.write("commands.sh", "clang++-99 -c repro/a.cc\n");
        let ran = dir.sh(&format!("OUTSIDE=$PWD/outside PATH=$PWD/bin:$PATH $MODSHRINK {command}"));
        assert!(!has_namespaces() || ran.status == Some(0) || command.starts_with("determinism"), "{command}: {ran:?}");
        assert_untouched(&dir);
    }
}

#[test]
fn a_candidate_that_takes_far_more_memory_than_the_original_is_ended() {
    let hog = r#"python3 -c 'import time; held = b"x" * (3 << 29); time.sleep(20)' && echo survived >> "$OUTSIDE/log""#;
    let dir = with_outside(&format!("grep -qs line117 repro/a.txt && ! [ -s repro/b.txt ] && {{ {hog}; }}"));
    let options = ["-n", "1", "--timeout", "60", "--allow-write", "outside", "--stopping-threshold", "0.45"];
    let ran = dir.modshrink(&[&options[..], &["--log-level", "debug", "./test.sh", "repro"]].concat()).exits(0);
    assert!(!dir.path("outside/log").exists());
    assert!(!dir.read("repro/b.txt").is_empty(), "{ran:?}");
}

#[test]
fn isolation_forbids_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let dir = with_outside(&format!(
        r#"echo > /dev/tcp/127.0.0.1/{port}
        ! echo > /dev/udp/127.0.0.1/{port} && echo > /dev/null && echo > "$(mktemp)" || exit 1"#
    ));
    dir.modshrink(&["--isolate", "./test.sh", "repro"]).exits(0);
    assert!(server.accept().is_err());
    assert_eq!(dir.squeezed("repro"), "line117");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn isolation_takes_only_the_network_from_a_32_bit_program() {
    // The program exits with the result of a call.
    let calling = |name: &str, call: &str| {
        format!(
            "echo '.globl _start; _start: {call}; int $0x80; mov %eax, %ebx; mov $1, %eax; int $0x80' | \
             gcc -m32 -nostdlib -static -xassembler - -o outside/{name}"
        )
    };
    let dir = with_outside(
        r#""$OUTSIDE/local"; [ $? -lt 100 ] || exit 1
        for program in inet old; do "$OUTSIDE/$program"; [ $? = 243 ] || exit 1; done"#,
    );
    let socket = |family: u32| format!("mov $359, %eax; mov ${family}, %ebx; mov $1, %ecx; xor %edx, %edx");
    let through_socketcall = "push $0; push $1; push $2; mov $102, %eax; mov $1, %ebx; mov %esp, %ecx";
    for (name, call) in [("local", &*socket(1)), ("inet", &socket(2)), ("old", through_socketcall)] {
        dir.sh(&calling(name, call)).exits(0);
    }
    // Some kernels run no such programs.
    if dir.sh("outside/inet").status.is_some_and(|descriptor| descriptor < 100) {
        dir.modshrink(&["--isolate", "--stopping-threshold", "0.1", "./test.sh", "repro"]).exits(0);
    }
}

#[test]
fn a_private_folder_keeps_its_servers_and_its_mounts() {
    let dir = with_outside(
        r#"echo new > "$OUTSIDE/precious" && echo > "$OUTSIDE/new" && [ -e "$OUTSIDE/mounted/file" ] || exit 1
        echo > "$OUTSIDE/mounted/new" && perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(shift) or die' "$OUTSIDE/server" || exit 1"#,
    );
    let server = UnixListener::bind(dir.path("outside/server")).unwrap();
    dir.sh("mkdir outside/mounted").exits(0);
    let reduce = r#""$MODSHRINK" --stopping-threshold 0.1 ./test.sh repro"#;
    if !has_namespaces() {
        return;
    }
    // In the second case the mount is locked, as it is for an ordinary user.
    for user in ["", "unshare --user --map-user=1 --map-group=1"] {
        let mount = "mount -t tmpfs none outside/mounted && touch outside/mounted/file";
        dir.sh(&format!("unshare -rm sh -c '{mount} && {user} {reduce} && [ ! -e outside/mounted/new ]'")).exits(0);
        assert_untouched(&dir);
        assert!(server.accept().is_ok());
    }
}

#[test]
fn a_test_may_make_a_container_and_is_confined_in_it() {
    let inside = r#"mount -t tmpfs none "$0/empty" && echo > "$0/empty/own" && echo new > "$0/precious""#;
    let dir = with_outside(&format!(r#"unshare -rm sh -c '{inside}' "$OUTSIDE" || exit 1"#));
    dir.sh("mkdir outside/empty").exits(0);
    let arguments = ["--stopping-threshold", "0.1", "./test.sh", "repro"];
    if has_namespaces() {
        dir.modshrink(&arguments).exits(0);
        run_on(USUAL, &dir, &arguments).exits(0);
    }
    assert_untouched(&dir);
    dir.write("test.sh", format!("#!/bin/sh\nperl -e 'syscall({}, 0, 0, 0, 0, 0)'\n", nix::libc::SYS_mount));
    run_on(&[NAMESPACES], &dir, &arguments).exits(1).says("tries to mount").says("--no-confine");
}

#[test]
fn the_build_cache_works_beside_a_private_folder() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.write("test.sh", dir.read("test.sh").replace("build.log", &dir.temp().join("build.log").to_string_lossy()));
    if has_namespaces() {
        dir.modshrink(&["--stopping-threshold", "0.05", "--stats", "s.json", "./test.sh", "repro"]).exits(0);
        assert!(dir.json("s.json")["commands_cached"].as_u64().unwrap() > 0);
    }
}
