//! Kills, signals, runaway tests, a failing machine, flaky bugs and wrong scripts.

use std::time::Duration;

use crate::support::{BROKEN_MODULES, Desk, eventually};

const DONE: &str = "line117line163";

/// `KILLS=200` makes it the long check.
#[test]
fn a_kill_at_any_moment_leaves_a_whole_input() {
    let (kills, mut random) =
        (std::env::var("KILLS").map_or(6, |kills| kills.parse().unwrap()), fastrand::Rng::with_seed(9));
    let mut reduced = 0;
    for kill in 0..kills {
        let desk = Desk::with_lines("");
        let original = desk.files("repro");
        let inputs: &[&str] = if kill % 3 == 2 { &["repro/a.txt", "repro/b.txt"] } else { &["repro"] };
        let command = [&["-n", "2", "./test.sh"], inputs].concat();
        let running = desk.start(&command);
        // Every other kill aims at the moment of publishing.
        if kill % 2 == 1 {
            eventually(|| desk.path(format!("{}.modshrink/versions/000001", inputs[0])).exists());
        }
        std::thread::sleep(Duration::from_micros(random.u64(..if kill % 2 == 1 { 8_000 } else { 400_000 })));
        drop(running);
        eventually(|| !desk.has_processes());
        assert!(desk.passes_test("repro"), "kill {kill}");
        reduced += usize::from(desk.read("repro/a.txt") != original["a.txt"]);
        if inputs.len() == 1 && desk.files("repro") != original {
            assert_eq!(desk.files("repro.orig"), original, "kill {kill}");
        }
        desk.modshrink(&command).exits(0);
        assert_eq!(desk.read("repro/a.txt").trim().to_owned() + desk.read("repro/b.txt").trim(), DONE);
        assert_eq!(
            desk.read(if inputs.len() == 1 { "repro.orig/a.txt" } else { "repro/a.txt.orig" }),
            original["a.txt"]
        );
        assert_eq!(std::fs::read_dir(desk.temp()).unwrap().count(), 0, "kill {kill}");
    }
    println!("{reduced} of {kills} kills came after a result was published");
}

#[test]
fn each_signal_keeps_the_best_result() {
    for signal in ["INT", "TERM", "HUP"] {
        let desk = Desk::with_lines("sleep 0.2");
        let running = desk.start(&["-n", "2", "--log-level", "debug", "./test.sh", "repro"]);
        eventually(|| desk.log().contains(": interesting"));
        running.signal(signal);
        assert_eq!(running.status(), Some(130), "{}", desk.log());
        assert!(
            desk.passes_test("repro")
                && desk.squeezed("repro").len() < desk.squeezed("repro.orig").len()
                && !desk.has_processes()
        );
    }
}

#[test]
fn being_stopped_causes_no_timeouts() {
    let desk = Desk::with_lines("sleep 0.05");
    let running = desk.start(&[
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
    eventually(|| desk.log().contains(": interesting"));
    running.signal("STOP");
    std::thread::sleep(Duration::from_secs(3));
    running.signal("CONT");
    assert_eq!(running.status(), Some(0));
    assert!(desk.json("s.json")["tests_undecided"].as_u64() <= Some(1) && desk.squeezed("repro") == DONE);
}

#[test]
fn no_runaway_survives_or_stalls_the_run() {
    let leftovers = "(trap '' TERM; sleep 900 &) ; setsid sleep 900 & cat";
    for runaway in
        ["trap '' TERM; sleep 900", "yes", "python3 -c 'import time; x = bytearray(1 << 29); time.sleep(900)'"]
    {
        let desk = Desk::with_lines(&format!(
            "{leftovers}\nif ! grep -qs line117 repro/a.txt && mkdir \"$ONCE\"; then {runaway}; fi"
        ));
        desk.sh(
            "ONCE=$PWD/once $MODSHRINK --allow-empty --timeout 2 --memory-limit 200M --stats s.json ./test.sh repro",
        )
        .exits(0);
        assert!(desk.squeezed("repro") == DONE && !desk.has_processes() && desk.path("once").exists(), "{runaway}");
    }
}

#[test]
fn the_memory_limit_is_named() {
    let desk = Desk::with_lines("python3 -c 'import time; x = bytearray(b\"x\") * (1 << 29); time.sleep(20)'");
    desk.modshrink(&["--memory-limit", "100M", "./test.sh", "repro"]).exits(1).says("memory limit");
}

#[test]
fn a_fault_of_the_machine_is_reported_and_not_remembered() {
    for (fault, message) in
        [("echo 'write: No space left on device'; exit 1", "is full"), ("kill -9 $$", "for want of memory")]
    {
        let desk = Desk::with_lines(&format!(
            "echo >> \"$COUNT\"; if [ -n \"$BROKEN\" ] && [ $(wc -l < \"$COUNT\") -gt 9 ]; then {fault}; fi"
        ));
        desk.sh("COUNT=$PWD/count BROKEN=1 $MODSHRINK --patience 1 ./test.sh repro").exits(1).says(message);
        assert!(desk.passes_test("repro"));
        desk.sh("COUNT=$PWD/count $MODSHRINK ./test.sh repro").exits(0);
        assert_eq!(desk.squeezed("repro"), DONE);
    }
}

#[test]
fn a_vanished_compiler_is_a_fault() {
    let desk = Desk::with_files(&BROKEN_MODULES.replace("clang++-19", "clang++-99"));
    desk.write("bin/clang++-99", "#!/bin/sh\necho >> \"$0.count\"\n[ $(wc -l < \"$0.count\") -lt 25 ] || rm \"$0\"\nexec /usr/bin/clang++-19 \"$@\"\n");
    desk.sh("PATH=$PWD/bin:$PATH $MODSHRINK -n 1 --patience 1 ./test.sh repro")
        .exits(1)
        .says("clang++-99 has vanished");
}

#[test]
fn a_flaky_test_is_noticed_at_the_start_or_later() {
    for from in [0, 12] {
        let desk = Desk::with_lines(&format!(
            "echo >> \"$COUNT\"; n=$(wc -l < \"$COUNT\"); [ $n -le {from} ] || [ $((n % 3)) = 0 ] || exit 1"
        ));
        desk.sh("COUNT=$PWD/count $MODSHRINK -n 1 ./test.sh repro")
            .exits(0)
            .says("the test is flaky")
            .says("the result passes the test in");
        assert_eq!(desk.squeezed("repro"), DONE);
    }
}

#[test]
fn a_bug_that_needs_fixed_addresses_is_said_to() {
    let desk = Desk::with_lines("grep -q 00040000 /proc/self/personality || exit 1");
    desk.modshrink(&["./test.sh", "repro"]).exits(0).says("setarch -R");
    assert_eq!(desk.squeezed("repro"), DONE);
}

#[test]
fn wrong_scripts_are_explained() {
    let desk = Desk::with_lines("");
    let before = desk.files("repro");
    desk.write("absolute.sh", format!("#!/bin/sh\ngrep -q line117 {}\n", desk.path("repro/a.txt").display()));
    desk.write("crlf.sh", "#!/bin/sh\r\nexit 0\r\n");
    desk.sh("echo true > bare.sh; cp test.sh locked.sh; chmod +x bare.sh; chmod -x locked.sh").exits(0);
    for (script, remedy) in
        [("./absolute.sh", "--allow-empty"), ("./crlf.sh", "CRLF"), ("./bare.sh", "#!"), ("./locked.sh", "chmod +x")]
    {
        desk.modshrink(&[script, "repro"]).exits(1).says(remedy);
        assert!(desk.files("repro") == before && !desk.path("repro.orig").exists());
    }
    desk.modshrink(&["--allow-empty", "-c", "true", "repro"]).exits(0);
    assert_eq!(desk.squeezed("repro"), "");
}

#[test]
fn a_fault_that_passes_is_waited_out() {
    let desk =
        Desk::with_lines(r#"echo >> "$COUNT"; n=$(wc -l < "$COUNT"); [ $n -lt 10 ] || [ $n -gt 22 ] || kill -9 $$"#);
    desk.sh("COUNT=$PWD/count $MODSHRINK -n 8 ./test.sh repro").exits(0).says("did not count");
    assert_eq!(desk.squeezed("repro"), DONE);
}

#[test]
fn a_fault_of_cold_tests_alone_ends_the_run() {
    let desk = Desk::with_lines(r#"[ "${PWD##*/}" != cold ] || [ ! -s repro/a.txt ] || kill -9 $$"#);
    desk.modshrink(&["-n", "1", "--patience", "1", "./test.sh", "repro"]).exits(1).says("for want of memory");
}

#[test]
fn a_killed_compiler_is_not_the_bug() {
    let desk = Desk::with_files(
        "//--- a.c\nint needed;\nint x = y;\n//--- bin/gcc-99\n#!/bin/sh\n[ $1 = -E ] || [ ! -s a.c ] || grep -q needed a.c || kill -9 $$\nexec /usr/bin/gcc \"$@\"\n",
    );
    desk.sh("PATH=$PWD/bin:$PATH $MODSHRINK -c '! gcc-99 -c a.c -o a.o' a.c").exits(0).says("for want of memory");
    assert!(desk.read("a.c").contains("needed"));
}

#[test]
fn a_test_that_breaks_during_the_run_is_no_success() {
    let counted = r#"echo >> "$COUNT"; [ $(wc -l < "$COUNT") -lt 9 ] ||"#;
    for (mishap, message) in [("exit 1", "no longer does"), (r#"echo >> "$0""#, "has changed during the run")] {
        let desk = Desk::with_lines(&format!("{counted} {mishap}"));
        desk.sh("COUNT=$PWD/count $MODSHRINK -n 1 --patience 1 ./test.sh repro").exits(1).says(message);
    }
}
