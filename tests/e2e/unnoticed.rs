//! A build cannot tell that it runs under `catch`. The table of builds is `fixtures/builds.txt`.

use std::os::unix::process::CommandExt;

use crate::support::{MODSHRINK, Workdir, checkout, run};

const NOBODY: u32 = 4321;
const PRELUDE: &str =
    "await() { for file; do until [ -s $file ] || [ $file = ready -a -e $file ]; do sleep 0.02; done; done; }";

/// `user` is `None` for the one who runs the tests.
fn compare_all(user: Option<u32>) {
    let dir = Workdir::new();
    dir.sh(&format!("cp {MODSHRINK} modshrink && chmod 755 .. . && chmod 777 ../tmp")).exits(0);
    if user.is_some() {
        // The second one can be run and not read.
        let copies =
            "mkdir rights; for mode in 6755 6111; do install -o 4322 -g 4322 -m $mode /usr/bin/id rights/$mode; done";
        dir.sh(copies).exits(0);
    }
    let table = std::fs::read_to_string(checkout("fixtures/builds.txt")).unwrap();
    let rows: Vec<_> = table.split("\n=== ").skip(1).map(|row| row.split_once('\n').unwrap()).collect();
    assert!(rows.len() > 20);
    for (heading, script) in rows {
        let (name, expected) = heading.split_once(": ").unwrap();
        let [plain, watched] =
            ["env".into(), format!("{} catch -o out --", dir.path("modshrink").display())].map(|way| {
                dir.sh("rm -rf row && mkdir -m 777 row").exits(0);
                let mut command = dir.command("timeout");
                command.args(["60", "bash", "-c", &format!("{PRELUDE}\n{script}")]);
                command.current_dir(dir.path("row")).env("RUN", way);
                if let Some(user) = user {
                    command.uid(user).gid(user).env("PATH", "/usr/bin:/bin");
                }
                let ran = run(&mut command);
                (ran.status, ran.stdout, ran.stderr)
            });
        assert!(plain.1.contains(expected), "{name}: {plain:?}");
        assert!(user.is_none() || !name.starts_with("setuid") || plain.1.matches("4322").count() == 4, "{plain:?}");
        assert_eq!(plain, watched, "{name}");
    }
}

#[test]
fn each_build_ends_as_it_does_without_catch() {
    compare_all(None);
}

#[test]
fn the_same_holds_for_an_ordinary_user() {
    // Where the tests do not run as root, the other test has shown that.
    if crate::machine::is_root() {
        compare_all(Some(NOBODY));
    }
}

#[test]
fn an_import_leaves_the_build_its_environment_and_its_debugger_too() {
    let dir = Workdir::with_files("//--- a.cc\nint x = y;\n");
    let build = "bash -c 'module && strace -o /dev/null true && g++ -c a.cc'";
    dir.sh(&format!("module() {{ :; }}; export -f module; $MODSHRINK import -o repro -- {build}")).exits(0);
}

#[test]
fn memory_does_not_grow_with_the_length_of_the_build() {
    let peak = |count: usize| -> usize {
        let build = format!(
            "long=$(seq 2000); for i in $(seq {count}); do /bin/true $long; done; grep VmHWM /proc/$PPID/status"
        );
        let printed = Workdir::new().modshrink(&["catch", "-o", "out", "--", "sh", "-c", &build]).exits(0).stdout;
        printed.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    // Kept in memory, the words of the longer one would take over 20,000 KB.
    let (short, long) = (peak(10), peak(400));
    assert!(long < short + 2000, "{short} KB, and then {long} KB");
}
