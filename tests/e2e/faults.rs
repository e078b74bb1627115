//! Kills, signals, runaway tests, a failing machine, flaky bugs and wrong scripts.

use std::fs;
use std::time::Duration;

use crate::support::{BROKEN_MODULES, Workdir, eventually};

const DONE: &str = "line117line163";

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Any,
    Publishing,
    Published,
}

/// `KILLS=200` makes it the long check.
#[test]
fn a_kill_at_any_moment_leaves_a_whole_input() {
    let kills = std::env::var("KILLS").map_or(6, |kills| kills.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(9);
    for kill in 0..kills {
        let dir = Workdir::with_lines("");
        let original = dir.files("repro");
        let inputs: &[&str] = if kill % 2 == 1 { &["repro/a.txt", "repro/b.txt"] } else { &["repro"] };
        let is_reduced = || {
            let is_unchanged = |name: &String| {
                fs::read_to_string(dir.path("repro").join(name)).is_ok_and(|text| text == original[name])
            };
            !original.keys().all(is_unchanged)
        };
        let command = [&["-n", "2", "./test.sh"], inputs].concat();
        let running = dir.start(&command);
        let moment = [Moment::Any, Moment::Publishing, Moment::Published][kill % 3];
        match moment {
            Moment::Any => std::thread::sleep(Duration::from_micros(random.u64(..400_000))),
            Moment::Publishing => eventually(|| dir.path(format!("{}.modshrink/versions/000001", inputs[0])).exists()),
            Moment::Published => eventually(is_reduced),
        }
        std::thread::sleep(Duration::from_micros(random.u64(..8_000)));
        drop(running);
        eventually(|| !dir.has_processes());
        assert!(dir.passes_test("repro"), "kill {kill}");
        if moment == Moment::Published {
            assert!(is_reduced(), "kill {kill} has lost a result");
        }
        if inputs.len() == 1 && is_reduced() {
            assert_eq!(dir.files("repro.orig"), original, "kill {kill}");
        }
        dir.modshrink(&command).exits(0);
        assert_eq!(dir.read("repro/a.txt").trim().to_owned() + dir.read("repro/b.txt").trim(), DONE);
        let backup = if inputs.len() == 1 { "repro.orig/a.txt" } else { "repro/a.txt.orig" };
        assert_eq!(dir.read(backup), original["a.txt"]);
        assert_eq!(fs::read_dir(dir.temp()).unwrap().count(), 0, "kill {kill}");
    }
}

#[test]
fn a_second_signal_keeps_the_last_confirmed_result() {
    // Only the confirmation of a smaller candidate hangs, and a slow first test makes its allowance long.
    let dir = Workdir::with_lines(
        r#"if [ "$(cat repro/*.txt | wc -c)" = 640 ]; then sleep 1.5; elif [ "${PWD##*/}" = cold ]; then sleep 900; else sleep 0.2; fi"#,
    );
    let running = dir.start(&["-n", "2", "--allow-empty", "--log-level", "debug", "./test.sh", "repro"]);
    eventually(|| dir.log().contains(": interesting"));
    running.signal("INT");
    eventually(|| dir.log().contains("press Ctrl-C again"));
    running.signal("INT");
    assert_eq!(running.status(), Some(130), "{}", dir.log());
    assert!(!dir.log().contains("takes too long"), "{}", dir.log());
    assert_eq!(dir.files("repro"), dir.files("repro.orig"));
}

#[test]
fn each_signal_keeps_the_best_result() {
    for signal in ["INT", "TERM", "HUP"] {
        let dir = Workdir::with_lines("sleep 0.2");
        let running = dir.start(&["-n", "2", "--log-level", "debug", "./test.sh", "repro"]);
        eventually(|| dir.log().contains(": interesting"));
        running.signal(signal);
        assert_eq!(running.status(), Some(130), "{}", dir.log());
        assert!(dir.passes_test("repro"));
        assert!(dir.squeezed("repro").len() < dir.squeezed("repro.orig").len());
        assert!(!dir.has_processes());
    }
}

#[test]
fn being_stopped_causes_no_timeouts() {
    let dir = Workdir::with_lines("sleep 0.05");
    let running = dir.start(&[
        "-n",
        "2",
        "--timeout",
        "2",
        "--log-level",
        "debug",
        "--without",
        "cancel",
        "--stats",
        "s.json",
        "./test.sh",
        "repro",
    ]);
    eventually(|| dir.log().contains(": interesting"));
    running.signal("STOP");
    std::thread::sleep(Duration::from_secs(3));
    running.signal("CONT");
    assert_eq!(running.status(), Some(0));
    assert!(dir.json("s.json")["tests_undecided"].as_u64().unwrap() <= 1);
    assert_eq!(dir.squeezed("repro"), DONE);
}

#[test]
fn no_runaway_survives_or_stalls_the_run() {
    let leftovers = "(trap '' TERM; sleep 900 &) ; setsid sleep 900 & cat";
    for runaway in
        ["trap '' TERM; sleep 900", "yes", "python3 -c 'import time; x = bytearray(1 << 29); time.sleep(900)'"]
    {
        let dir = Workdir::with_lines(&format!(
            "{leftovers}\nif ! grep -qs line117 repro/a.txt && mkdir \"$ONCE\"; then {runaway}; fi"
        ));
        dir.sh(
            "ONCE=$PWD/once $MODSHRINK --allow-write . --allow-empty --timeout 2 --memory-limit 200M --stats s.json ./test.sh repro",
        )
        .exits(0);
        assert_eq!(dir.squeezed("repro"), DONE, "{runaway}");
        assert!(!dir.has_processes(), "{runaway}");
        assert!(dir.path("once").exists(), "{runaway}");
    }
}

#[test]
fn the_memory_limit_is_named() {
    let dir = Workdir::with_lines("python3 -c 'import time; x = bytearray(b\"x\") * (1 << 29); time.sleep(20)'");
    dir.modshrink(&["--memory-limit", "100M", "./test.sh", "repro"]).exits(1).says("memory limit");
}

#[test]
fn a_fault_of_the_machine_is_reported_and_not_remembered() {
    for (fault, message) in
        [("echo 'write: No space left on device'; exit 1", "is full"), ("kill -9 $$", "for want of memory")]
    {
        let dir = Workdir::with_lines(&format!(
            "echo >> \"$COUNT\"; if [ -n \"$BROKEN\" ] && [ $(wc -l < \"$COUNT\") -gt 9 ]; then {fault}; fi"
        ));
        dir.sh("COUNT=$PWD/count BROKEN=1 $MODSHRINK --patience 1 ./test.sh repro").exits(1).says(message);
        assert!(dir.passes_test("repro"));
        dir.sh("COUNT=$PWD/count $MODSHRINK ./test.sh repro").exits(0);
        assert_eq!(dir.squeezed("repro"), DONE);
    }
}

#[test]
fn a_vanished_compiler_is_a_fault() {
    let dir = Workdir::with_files(&BROKEN_MODULES.replace("clang++-19", "clang++-99"));
    dir.write("bin/clang++-99", "#!/bin/sh\necho >> \"$0.count\"\n[ $(wc -l < \"$0.count\") -lt 25 ] || rm \"$0\"\nexec /usr/bin/clang++-19 \"$@\"\n");
    // The stand-in removes its own file, which it could not do confined.
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK -n 1 --no-confine --patience 1 ./test.sh repro")
        .exits(1)
        .says("clang++-99 has vanished");
}

#[test]
fn a_flaky_test_is_noticed_at_the_start_or_later() {
    for from in [0, 12] {
        let dir = Workdir::with_lines(&format!(
            "echo >> \"$COUNT\"; n=$(wc -l < \"$COUNT\"); [ $n -le {from} ] || [ $((n % 3)) = 0 ] || exit 1"
        ));
        dir.sh("COUNT=$PWD/count $MODSHRINK -n 1 ./test.sh repro")
            .exits(0)
            .says("the test is flaky")
            .says("the result passes the test in");
        assert_eq!(dir.squeezed("repro"), DONE);
    }
}

#[test]
fn a_bug_that_needs_fixed_addresses_is_said_to() {
    let dir = Workdir::with_lines("grep -q 00040000 /proc/self/personality || exit 1");
    dir.modshrink(&["./test.sh", "repro"]).exits(0).says("setarch -R");
    assert_eq!(dir.squeezed("repro"), DONE);
}

#[test]
fn wrong_scripts_are_explained() {
    let dir = Workdir::with_lines("");
    let before = dir.files("repro");
    dir.write("absolute.sh", format!("#!/bin/sh\ngrep -q line117 {}\n", dir.path("repro/a.txt").display()));
    dir.write("crlf.sh", "#!/bin/sh\r\nexit 0\r\n");
    dir.sh("echo true > bare.sh; cp test.sh locked.sh; chmod +x bare.sh; chmod -x locked.sh").exits(0);
    for (script, remedy) in
        [("./absolute.sh", "--allow-empty"), ("./crlf.sh", "CRLF"), ("./bare.sh", "#!"), ("./locked.sh", "chmod +x")]
    {
        dir.modshrink(&[script, "repro"]).exits(1).says(remedy);
        assert_eq!(dir.files("repro"), before);
        assert!(!dir.path("repro.orig").exists());
    }
    dir.modshrink(&["--allow-empty", "-c", "true", "repro"]).exits(0);
    assert_eq!(dir.squeezed("repro"), "");
}

#[test]
fn a_fault_that_passes_is_waited_out() {
    let dir =
        Workdir::with_lines(r#"echo >> "$COUNT"; n=$(wc -l < "$COUNT"); [ $n -lt 10 ] || [ $n -gt 22 ] || kill -9 $$"#);
    dir.sh("COUNT=$PWD/count $MODSHRINK -n 8 ./test.sh repro").exits(0).says("did not count");
    assert_eq!(dir.squeezed("repro"), DONE);
}

#[test]
fn a_fault_of_cold_tests_alone_ends_the_run() {
    let dir = Workdir::with_lines(r#"[ "${PWD##*/}" != cold ] || [ ! -s repro/a.txt ] || kill -9 $$"#);
    dir.modshrink(&["-n", "1", "--patience", "1", "./test.sh", "repro"]).exits(1).says("for want of memory");
}

#[test]
fn a_killed_compiler_is_not_the_bug() {
    let dir = Workdir::with_files(
        "//--- a.c\nint needed;\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\n[ $1 = -E ] || [ ! -s a.c ] || grep -q needed a.c || kill -9 $$\nexec /usr/bin/gcc \"$@\"\n",
    );
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK -c '! gcc-99 -c a.c -o a.o' a.c").exits(0).says("for want of memory");
    assert!(dir.read("a.c").contains("needed"));
}

#[test]
fn a_test_that_breaks_during_the_run_is_no_success() {
    let counted = r#"echo >> "$COUNT"; [ $(wc -l < "$COUNT") -lt 9 ] ||"#;
    for (mishap, message) in [("exit 1", "no longer does"), (r#"echo >> "$0""#, "has changed during the run")] {
        let dir = Workdir::with_lines(&format!("{counted} {mishap}"));
        dir.sh("COUNT=$PWD/count $MODSHRINK --allow-write . -n 1 --patience 1 ./test.sh repro").exits(1).says(message);
    }
}
