//! A forked Clang must act like one that the test has started.

use crate::support::Workdir;

/// The assembler is a script, so it can tell how Clang runs. It starts with the given commands.
fn workdir(assembler: &str) -> Workdir {
    let dir = Workdir::with_files("//--- repro/a.c\nint needed;\nint guard;\nint idle;\n");
    dir.write(
        "bin/as",
        format!("#!/bin/sh\n{assembler}\ntr '\\0' ' ' < /proc/$PPID/cmdline\necho \"stack $(ulimit -s)\"\n"),
    );
    let (bin, log) = (dir.path("bin"), dir.path("compilers.log"));
    dir.write(
        "test.sh",
        format!(
            "#!/bin/bash\nulimit -s 9000\n\
             clang-19 -B {} -fno-integrated-as -c repro/a.c -o a.o > log 2>&1 || exit\n\
             cat log >> {}\ngrep -q needed repro/a.c\n",
            bin.display(),
            log.display()
        ),
    );
    dir
}

fn forks(dir: &Workdir) -> usize {
    dir.read("compilers.log").matches("--modshrink-fork-server").count()
}

#[test]
fn forks_have_the_limits_of_the_test_and_give_the_same_result() {
    let (forked, started) = (workdir(""), workdir(""));
    forked.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
    started.modshrink(&["-n", "1", "--without", "fork-server", "./test.sh", "repro"]).exits(0);
    assert!(forks(&forked) > 0);
    assert_eq!(forks(&started), 0);
    assert_eq!(forked.files("repro"), started.files("repro"));
    let log = forked.read("compilers.log");
    assert_eq!(log.matches("stack 9000").count(), log.matches("stack ").count(), "{log}");
    assert!(!forked.has_processes());
}

#[test]
fn a_fork_changes_nothing_outside() {
    let dir = workdir("[ -z \"$victim\" ] || echo lost > \"$victim\"");
    dir.write("victim", "mine");
    let export = format!("grep -q guard repro/a.c || export victim={}\n", dir.path("victim").display());
    dir.write("test.sh", dir.read("test.sh").replace("ulimit", &format!("{export}ulimit")));
    dir.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
    assert!(forks(&dir) > 0);
    assert_eq!(dir.read("victim"), "mine");
}

#[test]
fn a_fork_that_hangs_ends_with_its_test() {
    let hangs = "grep -q guard repro/a.c || ! grep -q needed repro/a.c || sleep 600";
    let dir = workdir(hangs);
    let options =
        ["-n", "2", "--timeout", "2", "--no-rename", "--without", "tokens,lines,brackets", "--stats", "s.json"];
    dir.modshrink(&[&options[..], &["./test.sh", "repro"]].concat()).exits(0);
    assert!(forks(&dir) > 0);
    assert!(dir.json("s.json")["timeouts"].as_u64().unwrap() > 0);
    assert!(dir.read("repro/a.c").contains("guard"));
    assert!(!dir.has_processes());
}

/// With an outside assembler there are two jobs, so the driver starts the front end as a process of its own.
#[test]
fn the_drivers_own_jobs_are_forks_too_and_keep_their_status() {
    let dir = Workdir::with_files("//--- repro/a.c\nint idle;\n#pragma clang __debug crash\nint other;\n");
    let (plugin, log) = (dir.path("plugin.so"), dir.path("compilers.log"));
    dir.write("plugin.c", "#include <stdlib.h>\n__attribute__((constructor)) void tell(void) { system(\"tr '\\\\0' ' ' < /proc/$PPID/cmdline; echo\"); }\n");
    dir.sh("cc -shared -fPIC plugin.c -o plugin.so").exits(0);
    dir.write(
        "test.sh",
        format!(
            "#!/bin/sh\nclang-19 -fplugin={} -fno-crash-diagnostics -fno-integrated-as -c repro/a.c -o a.o > log 2>&1\n\
             grep -q 'frontend command failed due to signal' log && cat log >> {}\n",
            plugin.display(),
            log.display()
        ),
    );
    dir.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
    assert!(forks(&dir) > 0, "{}", dir.read("compilers.log"));
    assert_eq!(dir.squeezed("repro"), "#pragmaclang__debugcrash");
}
