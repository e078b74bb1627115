//! Status 0 means that INPUT passes now, and no wait outlasts Ctrl-C or the time limit.

use crate::support::{Workdir, eventually};

#[test]
fn a_limit_does_not_excuse_the_last_test() {
    let dir = Workdir::with_lines(r#"[ "${PWD##*/}" != cold ] || exit 1"#);
    dir.modshrink(&["--stopping-threshold", "0", "./test.sh", "repro"]).exits(1).says("no longer does");
    let dir = Workdir::with_lines(r#"echo >> "$COUNT"; [ $(wc -l < "$COUNT") -lt 10 ] || { sleep 0.2; exit 1; }"#);
    dir.sh("COUNT=$PWD/count $MODSHRINK -n 1 --time-limit 3 ./test.sh repro").exits(1);
}

#[test]
fn a_timeout_is_no_pass() {
    let dir = Workdir::with_lines(r#"[ "${PWD##*/}" != cold ] || sleep 900"#);
    dir.modshrink(&["--allow-empty", "--timeout", "2", "--stopping-threshold", "0", "./test.sh", "repro"])
        .exits(1)
        .says("its last test gave no answer");
}

#[test]
fn a_result_that_fails_cold_is_never_published() {
    let dir = Workdir::with_lines(r#"[ "${PWD##*/}" != cold ] || grep -qs line150 repro/b.txt || exit 1"#);
    dir.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0).says("goes back to the last confirmed one");
    assert_eq!(dir.squeezed("repro"), "line117line150line163");
    let listed = dir.modshrink(&["history", "repro"]).exits(0).stdout;
    for number in (0..listed.lines().count() - 1).map(|number| number.to_string()) {
        dir.modshrink(&["history", "repro", "--restore", &number, "-o", &number]).exits(0);
        assert!(dir.squeezed(&number).contains("line150"), "version {number}");
    }
}

#[test]
fn an_edit_that_breaks_the_input_does_not_stay() {
    let dir = Workdir::with_lines(r#"[ "${PWD##*/}" != cold ] || ! mkdir "$ONCE" || : > "$INPUT""#);
    dir.sh("ONCE=$PWD/once INPUT=$PWD/repro/a.txt $MODSHRINK --allow-write . --allow-empty --stopping-threshold 0 ./test.sh repro")
        .exits(0)
        .says("changed during the run");
    assert_eq!(dir.files("repro"), dir.files("repro.orig"));
}

#[test]
fn an_edit_that_is_smaller_and_passes_is_taken_over() {
    let dir = Workdir::with_files("//--- repro/a.txt\nlong_and_winding\n");
    // The run would never find this word, and gets to its end only after the edit.
    let test = "until [ -e \"$GO\" ]; do sleep 0.02; done; grep -qsx -e long_and_winding -e short repro/a.txt";
    dir.write("test.sh", format!("#!/bin/sh\nGO='{}'\n{test}\n", dir.path("go").display()));
    let running = dir.start(&["--no-rename", "./test.sh", "repro"]);
    eventually(|| dir.log().contains("1 file"));
    dir.write("repro/a.txt", "short\n");
    dir.write("go", "");
    assert_eq!(running.status(), Some(0), "{}", dir.log());
    assert!(dir.log().contains("goes on from it"), "{}", dir.log());
    assert_eq!(dir.squeezed("repro"), "short");
    assert_eq!(dir.squeezed("repro.orig"), "long_and_winding");
}

#[test]
fn old_verdicts_do_not_outlive_a_script_that_the_test_calls() {
    let dir = Workdir::with_lines("");
    let command = r#"$MODSHRINK -c "$PWD/test.sh" repro"#;
    dir.sh(command).exits(0);
    dir.write("test.sh", "#!/bin/sh\ngrep -qs line117 repro/a.txt\n");
    dir.sh(command).exits(0).says("carrying on");
    assert_eq!(dir.squeezed("repro"), "line117");
}

#[test]
fn a_test_that_hangs_on_empty_input_is_ended() {
    let dir = Workdir::with_lines("[ -s repro/a.txt ] || sleep 900");
    dir.modshrink(&["--stopping-threshold", "0", "./test.sh", "repro"]).exits(0).says("no answer on empty input");
}

#[test]
fn the_time_limit_ends_a_first_test_that_hangs() {
    let dir = Workdir::with_lines("sleep 900");
    dir.modshrink(&["--time-limit", "0.1", "./test.sh", "repro"]).exits(1).says("--time-limit ran out");
    eventually(|| !dir.has_processes());
}

#[test]
fn a_helper_that_hangs_does_not_hold_up_a_signal() {
    for flag in ["-dumpversion", "-E"] {
        let dir = Workdir::with_files(
            "//--- repro/Makefile\na.o:\n\tgcc-99 -c a.c\n//--- repro/a.c\n#define N y\nint x = N;\n",
        );
        let hang = format!("case \" $* \" in *' {flag} '*) echo > \"$0.hangs\"; sleep 900;; esac");
        dir.write("bin/gcc-99", format!("#!/bin/sh\n{hang}\nexec gcc \"$@\"\n"));
        let running = dir.start_sh("PATH=$PWD/bin:$PATH exec $MODSHRINK --allow-write bin --allow-invalid -n 1 repro");
        eventually(|| dir.path("bin/gcc-99.hangs").exists());
        running.signal("TERM");
        assert_eq!(running.status(), Some(130), "{}", dir.log());
        eventually(|| !dir.has_processes());
    }
}

#[test]
fn bisect_waits_for_a_pass_that_is_slower_than_the_crash() {
    let dir = Workdir::with_files("//--- list\ngood\nbad\n");
    let command = "! grep -q bad $0 || exit 1; ! grep -q good $0 || sleep 5.5";
    let ran = dir.modshrink(&["bisect", "--list", "list", "--", "sh", "-c", command, "{}"]).exits(0);
    assert_eq!(ran.says("1 line: passes").stdout, "bad\n");
}

#[test]
fn a_signal_before_the_input_is_loaded_is_not_lost() {
    let dir = Workdir::with_lines("");
    let before = dir.files("repro");
    // Opening the pipe holds the run up, just after it has created the statistics.
    dir.sh("mkfifo page").exits(0);
    let running = dir.start(&["--stats", "stats.json", "--report", "page", "./test.sh", "repro"]);
    eventually(|| dir.path("stats.json").exists());
    running.signal("TERM");
    dir.sh("cat page").exits(0);
    assert_eq!(running.status(), Some(130), "{}", dir.log());
    assert_eq!(dir.files("repro"), before);
}
