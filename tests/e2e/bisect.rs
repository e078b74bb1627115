//! `modshrink bisect` on lists and numbers, with steady and with unsteady commands.

use crate::support::{Workdir, checkout, eventually};

fn with_list(lines: u32, check: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("my list.txt", (0..lines).map(|number| format!("f{number}\n")).collect::<String>());
    dir.write(
        "run",
        format!("#!/bin/bash\necho >> runs\nlist=${{1#list=}}\nhas() {{ grep -qx \"$1\" \"$list\"; }}\n{check}\n"),
    );
    dir
}

fn bisect(dir: &Workdir, flags: &[&str]) -> crate::support::Ran {
    dir.modshrink(&[&["bisect", "--list", "my list.txt"], flags, &["--", "./run", "list={}"]].concat())
}

#[test]
fn culprits_are_found_within_the_promised_runs() {
    for (lines, check, found, most) in [
        (504, "! has f377", "f377\n", 14),
        (100_000, "! { has f3 && has f70000 && has f99999; }", "f3\nf70000\nf99999\n", 61),
    ] {
        let dir = with_list(lines, check);
        assert_eq!(bisect(&dir, &[]).exits(0).stdout, found);
        assert!(dir.read("runs").len() <= most, "{}", dir.read("runs").len());
        assert_eq!(dir.read("my list.txt").lines().count(), lines as usize);
    }
}

#[test]
fn other_failures_and_unanswered_runs_do_not_mislead() {
    let dir = with_list(
        200,
        "has f20 && ! has f150 && has f60 && exit 125\nhas f20 && has f10 && kill -SEGV $$\nhas f5 && exit 1\nexit 0",
    );
    for flags in [&[][..], &["-n", "3"], &["--strategy", "random", "--seed", "4"]] {
        bisect(&dir, &[flags, &["-o", "result"]].concat()).exits(0).says("signal 11");
        assert_eq!(dir.read("result"), "f10\nf20\n");
    }
    bisect(&dir, &["--strategy", "random", "--max-tests", "4"]).exits(0).says("--max-tests is used up");
}

#[test]
fn the_ends_are_checked() {
    bisect(&with_list(4, "exit 0"), &[]).exits(1).says("does not fail with the whole list");
    bisect(&with_list(4, "exit 1"), &[]).exits(1).says("fails with an empty list too");
    bisect(&with_list(4, ""), &["-o", "my list.txt"]).exits(1).says("overwrite the list");
    Workdir::new().modshrink(&["bisect", "--count", "3", "--", "false"]).exits(2).says("has no {}");
}

#[test]
fn flaky_commands_hangs_and_interrupts_are_handled() {
    let dir = with_list(64, "! { has f41 && [ $(($(wc -l < runs) % 3)) = 1 ]; }");
    assert_eq!(bisect(&dir, &[]).exits(0).says("flaky").stdout, "f41\n");
    assert_eq!(bisect(&with_list(4, "! has f1 || sleep 60"), &["--timeout", "0.5"]).exits(0).stdout, "f1\n");
    let dir = with_list(1000, "sleep 0.3; ! has f1");
    let running = dir.start(&["bisect", "--list", "my list.txt", "-o", "result", "--", "./run", "{}"]);
    eventually(|| dir.log().contains("lines: fails"));
    running.signal("INT");
    assert_eq!(running.status(), Some(130));
    assert!(dir.read("result").contains("f1\n"));
    assert!(dir.read("result").lines().count() <= 500);
}

#[test]
fn retries_outlast_a_command_that_fails_on_every_third_run() {
    let dir = with_list(16, "! { has f11 && [ $(($(wc -l < runs) % 3)) = 0 ]; }");
    let ran = bisect(&dir, &["--retries", "2"]).exits(0);
    assert_eq!(ran.stdout, "f11\n");
    assert!(!ran.stderr.contains("flaky"), "{}", ran.stderr);
}

#[test]
fn a_list_keeps_its_line_endings_or_comes_from_the_program() {
    let dir = with_list(0, "seq -f 'JIT: compiling f%g' 30\n! grep -q f17 \"$list\" || echo wrong answer");
    dir.write("my list.txt", "\u{feff}f17\r\nf2\r\nf3");
    assert_eq!(bisect(&dir, &["--match", "^wrong"]).exits(0).stdout, "\u{feff}f17\r\n");
    assert_eq!(
        dir.modshrink(&["bisect", "--list-regex", r"compiling (\w+)$", "--match", "wrong", "--", "./run", "{}"])
            .exits(0)
            .stdout,
        "f17\n"
    );
}

#[test]
fn an_order_dependent_pair_of_unit_tests_is_found() {
    let dir = Workdir::new();
    let body = |number| match number {
        12 => "os.environ['MODE'] = 'strict'",
        31 => "self.assertNotIn('MODE', os.environ)",
        _ => "pass",
    };
    let tests: String = (10..50).map(|number| format!("    def test_{number}(self): {}\n", body(number))).collect();
    dir.write("suite.py", format!("import os, unittest\nclass Suite(unittest.TestCase):\n{tests}"));
    dir.write("tests.txt", (10..50).map(|number| format!("suite.Suite.test_{number}\n")).collect::<String>());
    let ran =
        dir.modshrink(&["bisect", "--list", "tests.txt", "--", "xargs", "-r", "-a", "{}", "python3", "-m", "unittest"]);
    assert_eq!(ran.exits(0).stdout, "suite.Suite.test_12\nsuite.Suite.test_31\n");
}

#[test]
fn the_first_pass_of_clang_that_changes_a_program_is_found() {
    let dir = Workdir::new();
    let check = format!(
        "clang-19 -O2 -mllvm -opt-bisect-limit={{}} {} 2> log && [ $(./a.out) = 1 ]",
        checkout("fixtures/opt-bisect/overflow.c").display()
    );
    let first: u32 =
        dir.modshrink(&["bisect", "--count", "300", "--", "sh", "-c", &check]).exits(0).stdout.trim().parse().unwrap();
    dir.sh(&check.replace("{}", &(first - 1).to_string())).exits(0);
    dir.sh(&check.replace("{}", &first.to_string())).exits(1);
}
