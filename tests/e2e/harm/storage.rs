//! Nothing of the user's is lost or exposed.

use std::os::unix::fs::MetadataExt;

use crate::machine::is_root;
use crate::support::{Workdir, checkout, run};

#[test]
fn tidy_keeps_a_history_that_holds_edits_or_earlier_runs() {
    let dir = Workdir::with_lines(r#"[ -e "$MINE.done" ] || echo my note | tee "$MINE" > "$MINE.done""#);
    dir.sh("MINE=$PWD/repro/mine $MODSHRINK --no-confine --tidy ./test.sh repro")
        .exits(0)
        .says("stays in spite of --tidy");
    dir.sh("grep -rq 'my note' repro.modshrink").exits(0);
    dir.sh("MINE=$PWD/elsewhere $MODSHRINK --no-confine --tidy ./test.sh repro")
        .exits(0)
        .says("stays in spite of --tidy");
    dir.sh("grep -rq 'my note' repro.modshrink").exits(0);
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_at_the_start() {
    let dir = Workdir::with_lines("");
    dir.write("repro/vendor/x.h", "int x;\n");
    let before = dir.files("repro");
    // Root would be able to write anyway.
    let as_user = if is_root() { "setpriv --bounding-set -dac_override --inh-caps -dac_override" } else { "" };
    dir.sh(&format!("chmod 555 repro/vendor; {as_user} $MODSHRINK ./test.sh repro")).exits(1).says("chmod -R u+w");
    assert_eq!(dir.files("repro"), before);
    dir.sh(&format!("{as_user} $MODSHRINK -o out ./test.sh repro && chmod 755 repro/vendor")).exits(0);
}

#[test]
fn a_result_that_cannot_be_written_leaves_the_input_whole() {
    for (start, input) in [(".", "repro"), ("repro", ".")] {
        let dir = Workdir::with_lines("");
        let before = dir.files("repro");
        // The history's next file cannot be made, as on a full disk.
        std::fs::create_dir_all(dir.path("repro.modshrink/versions/000001.partial")).unwrap();
        dir.sh(&format!("cd {start}; $MODSHRINK -c 'grep -rqs line117 .' {input}")).exits(1).says("cannot write");
        assert_eq!(dir.files("repro"), before);
    }
}

#[test]
fn modes_and_owners_stay_and_copies_are_private() {
    for command in ["./test.sh repro", "-o out ./test.sh repro", "-c 'grep -qs secret in/c.txt' ."] {
        let dir = Workdir::with_lines("grep -qs secret repro/in/c.txt || exit 1");
        dir.write("repro/in/c.txt", "a secret\n");
        dir.sh(if is_root() { "chown -R 4321:4321 repro" } else { "true" }).exits(0);
        let start = if command.ends_with('.') { "cd repro;" } else { "" };
        dir.sh(&format!("umask 022; chmod 750 repro; chmod 700 repro/in; {start} $MODSHRINK --no-rename {command}"))
            .exits(0);
        let stat = |name: &str| std::fs::metadata(dir.path(name)).unwrap();
        let result = if command.starts_with("-o") { "out" } else { "repro" };
        assert_eq!(dir.read(format!("{result}/in/c.txt")).trim(), "secret");
        let modes = ["", "/in", ".modshrink"].map(|part| stat(&format!("{result}{part}")).mode() & 0o777);
        assert_eq!(modes, [0o750, 0o700, 0o700], "{command}");
        if result == "repro" {
            assert_eq!(stat("repro.orig/in").mode() & 0o777, 0o700);
            let owner = if is_root() { 4321 } else { stat("test.sh").uid() };
            assert_eq!(["repro", "repro/in", "repro/in/c.txt", "repro.orig"].map(|name| stat(name).uid()), [owner; 4]);
        }
    }
}

#[test]
fn an_absolute_link_into_the_input_is_refused_with_a_remedy_that_works() {
    let dir = Workdir::with_lines("grep -qs line101 repro/link || exit 1");
    let ran = dir.sh("ln -s $PWD/repro/a.txt repro/link; $MODSHRINK ./test.sh repro").exits(1);
    dir.sh(ran.stderr.split("make it relative: ").nth(1).unwrap()).exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(0);
    dir.sh("./test.sh").exits(0);
}

#[test]
fn a_new_bundle_under_an_old_name_gets_a_backup_of_its_own() {
    let dir = Workdir::with_lines("");
    let first = dir.files("repro");
    dir.modshrink(&["./test.sh", "repro"]).exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(0);
    assert!(!dir.path("repro.orig.1").exists());
    dir.sh("rm -r repro; mkdir repro; echo one two > repro/c.txt").exits(0);
    dir.modshrink(&["-c", "grep -qs two repro/c.txt", "repro"]).exits(0).says("repro.orig.1");
    assert_eq!(dir.files("repro.orig"), first);
    assert_eq!(dir.read("repro.orig.1/c.txt"), "one two\n");
}

#[test]
fn an_old_output_that_is_to_be_kept_stays() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tgcc -c a.c -o a.o\n//--- repro/a.c\nint x, y;\n//--- repro/a.o\nmine\n",
    );
    dir.modshrink(&["--keep", "a.o", "-c", "grep -qs y repro/a.c", "repro"]).exits(0);
    assert_eq!(dir.read("repro/a.o"), "mine\n");
}

/// The fixture is a run of release 0.1.0 that `--stopping-threshold` has ended.
#[test]
fn a_run_saved_by_the_first_release_resumes_with_its_history_whole() {
    let dir = Workdir::new();
    run(dir.command("cp").arg("-RT").arg(checkout("fixtures/saved-run")).arg(".")).exits(0);
    let original = dir.files("repro.orig");
    let stopped = dir.files("repro");
    let versions = dir.files("repro.modshrink/versions");
    let ran = dir.modshrink(&["-c", "grep -qs line117 repro/a.txt", "repro"]).exits(0).says("the last run");
    assert!(!ran.stderr.contains("damaged"), "{}", ran.stderr);
    assert_eq!(dir.squeezed("repro"), "line117");
    for (number, files) in [(0, original), (versions.len() - 1, stopped)] {
        dir.modshrink(&["history", "repro", "--restore", &number.to_string(), "-o", &number.to_string()]).exits(0);
        assert_eq!(dir.files(&number.to_string()), files);
    }
    assert_eq!(
        dir.modshrink(&["history", "repro"]).stdout.matches(" ago ").count(),
        dir.files("repro.modshrink/versions").len()
    );
}

/// The fixture is a finished run without a script, with version 2 of the history.
#[test]
fn a_run_saved_by_the_second_release_resumes_with_its_history_and_totals() {
    let dir = Workdir::new();
    dir.sh(&format!("cp -R '{}/.' .", checkout("fixtures/saved-run-2").display())).exits(0);
    let result = dir.files("repro");
    let ran = dir.modshrink(&["--no-rename", "--stats", "s.json", "repro"]).exits(0).says("in core_vals");
    assert!(!ran.stderr.contains("damaged") && !ran.stderr.contains("is gone"), "{ran:?}");
    assert_eq!(dir.json("s.json")["runs"], 2);
    for (number, files) in [("0", dir.files("repro.orig")), ("2", result)] {
        dir.modshrink(&["history", "repro", "--restore", number, "-o", number]).exits(0);
        assert_eq!(dir.files(number), files);
    }
}

#[test]
fn the_backup_is_the_original_itself_and_git_stays_the_same_folder() {
    let dir = Workdir::with_lines("");
    dir.write("repro/.git/HEAD", "main\n");
    dir.write("repro/gone/.git/HEAD", "inner\n");
    let inode = |name: &str| std::fs::metadata(dir.path(name)).unwrap().ino();
    let before = ["repro/a.txt", "repro/.git", "repro/gone/.git"].map(inode);
    dir.modshrink(&["./test.sh", "repro"]).exits(0);
    assert_eq!(["repro.orig/a.txt", "repro/.git", "repro/gone/.git"].map(inode), before);
}

#[test]
fn each_file_that_is_saved_during_a_run_is_in_some_version() {
    for (start, input) in [(".", "repro"), ("repro", ".")] {
        let dir = Workdir::with_lines("");
        let saver =
            r#"for n in $(seq 300); do { echo $n > repro/note$n && echo note$n; } 2> /dev/null; sleep 0.002; done"#;
        let test = "-c 'grep -rqs line117 . && [ $(find . -name a.txt -exec cat {} + | wc -l) -gt 5 ]'";
        let run = format!("(cd {start}; $MODSHRINK -n 1 --time-limit 2 {test} {input})");
        dir.sh(&format!("{run} & until [ -d repro.orig ]; do sleep 0.01; done; {saver} > saved; wait $!")).exits(0);
        let mut found: Vec<_> =
            ["repro", "repro.orig"].iter().flat_map(|folder| dir.files(folder).into_keys()).collect();
        for number in 0..dir.modshrink(&["history", "repro"]).stdout.matches(" ago ").count() {
            let folder = format!("version{number}");
            dir.modshrink(&["history", "repro", "--restore", &number.to_string(), "-o", &folder]).exits(0);
            found.extend(dir.files(&folder).into_keys());
        }
        let saved = dir.read("saved");
        assert_eq!(Vec::from_iter(saved.lines().filter(|name| !found.contains(&name.to_string()))), [""; 0]);
    }
}
