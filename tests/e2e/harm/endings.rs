//! Status 0 means that INPUT passes now, and no wait outlasts Ctrl-C or the time limit.

use crate::support::{Desk, eventually};

#[test]
fn a_limit_does_not_excuse_the_last_test() {
    let desk = Desk::with_lines(r#"[ "${PWD##*/}" != cold ] || exit 1"#);
    desk.modshrink(&["--stopping-threshold", "0", "./test.sh", "repro"]).exits(1).says("no longer does");
    let desk = Desk::with_lines(r#"echo >> "$COUNT"; [ $(wc -l < "$COUNT") -lt 10 ] || { sleep 0.2; exit 1; }"#);
    desk.sh("COUNT=$PWD/count $MODSHRINK -n 1 --time-limit 3 ./test.sh repro").exits(1);
}

#[test]
fn a_timeout_is_no_pass() {
    let desk = Desk::with_lines(r#"[ "${PWD##*/}" != cold ] || sleep 900"#);
    desk.modshrink(&["--allow-empty", "--timeout", "2", "--stopping-threshold", "0", "./test.sh", "repro"])
        .exits(1)
        .says("its last test gave no answer");
}

#[test]
fn a_result_that_fails_cold_is_never_published() {
    let desk = Desk::with_lines(r#"[ "${PWD##*/}" != cold ] || grep -qs line150 repro/b.txt || exit 1"#);
    desk.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0).says("goes back to the last confirmed one");
    assert_eq!(desk.squeezed("repro"), "line117line150line163");
    let listed = desk.modshrink(&["history", "repro"]).exits(0).stdout;
    for number in (0..listed.lines().count() - 1).map(|number| number.to_string()) {
        desk.modshrink(&["history", "repro", "--restore", &number, "-o", &number]).exits(0);
        assert!(desk.squeezed(&number).contains("line150"), "version {number}");
    }
}

#[test]
fn an_edit_that_breaks_the_input_does_not_stay() {
    let desk = Desk::with_lines(r#"[ "${PWD##*/}" != cold ] || ! mkdir "$ONCE" || : > "$INPUT""#);
    desk.sh("ONCE=$PWD/once INPUT=$PWD/repro/a.txt $MODSHRINK --allow-empty --stopping-threshold 0 ./test.sh repro")
        .exits(0)
        .says("changed during the run");
    assert_eq!(desk.files("repro"), desk.files("repro.orig"));
}

#[test]
fn an_edit_that_is_smaller_and_passes_is_taken_over() {
    let desk = Desk::with_files("//--- repro/a.txt\nlong_and_winding\n");
    // The run would never find this word, and gets to its end only after the edit.
    let test = "until [ -e \"$GO\" ]; do sleep 0.02; done; grep -qsx -e long_and_winding -e short repro/a.txt";
    desk.write("test.sh", format!("#!/bin/sh\nGO='{}'\n{test}\n", desk.path("go").display()));
    let running = desk.start(&["--no-rename", "./test.sh", "repro"]);
    eventually(|| desk.log().contains("1 file"));
    desk.write("repro/a.txt", "short\n");
    desk.write("go", "");
    assert_eq!(running.status(), Some(0), "{}", desk.log());
    assert!(desk.log().contains("goes on from it"), "{}", desk.log());
    assert_eq!(desk.squeezed("repro"), "short");
    assert_eq!(desk.squeezed("repro.orig"), "long_and_winding");
}

#[test]
fn old_verdicts_do_not_outlive_a_script_that_the_test_calls() {
    let desk = Desk::with_lines("");
    let command = r#"$MODSHRINK -c "$PWD/test.sh" repro"#;
    desk.sh(command).exits(0);
    desk.write("test.sh", "#!/bin/sh\ngrep -qs line117 repro/a.txt\n");
    desk.sh(command).exits(0).says("carrying on");
    assert_eq!(desk.squeezed("repro"), "line117");
}

#[test]
fn a_test_that_hangs_on_empty_input_is_ended() {
    let desk = Desk::with_lines("[ -s repro/a.txt ] || sleep 900");
    desk.modshrink(&["--stopping-threshold", "0", "./test.sh", "repro"]).exits(0).says("no answer on empty input");
}

#[test]
fn the_time_limit_ends_a_first_test_that_hangs() {
    let desk = Desk::with_lines("sleep 900");
    desk.modshrink(&["--time-limit", "0.1", "./test.sh", "repro"]).exits(1).says("--time-limit ran out");
    eventually(|| !desk.has_processes());
}

#[test]
fn a_helper_that_hangs_does_not_hold_up_a_signal() {
    for flag in ["-dumpversion", "-E"] {
        let desk = Desk::with_files("//--- repro/Makefile\na.o:\n\tgcc-99 -c a.c\n//--- repro/a.c\nint x = y;\n");
        let hang = format!("case \" $* \" in *' {flag} '*) echo > \"$0.hangs\"; sleep 900;; esac");
        desk.write("bin/gcc-99", format!("#!/bin/sh\n{hang}\nexec gcc \"$@\"\n"));
        let running = desk.start_sh("PATH=$PWD/bin:$PATH exec $MODSHRINK -n 1 repro");
        eventually(|| desk.path("bin/gcc-99.hangs").exists());
        running.signal("TERM");
        assert_eq!(running.status(), Some(130), "{}", desk.log());
        eventually(|| !desk.has_processes());
    }
}

#[test]
fn bisect_waits_for_a_pass_that_is_slower_than_the_crash() {
    let desk = Desk::with_files("//--- list\ngood\nbad\n");
    let command = "! grep -q bad $0 || exit 1; ! grep -q good $0 || sleep 5.5";
    let ran = desk.modshrink(&["bisect", "--list", "list", "--", "sh", "-c", command, "{}"]).exits(0);
    assert_eq!(ran.says("1 line: passes").stdout, "bad\n");
}
