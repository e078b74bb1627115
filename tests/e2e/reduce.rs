//! The command's contract, and real bugs from end to end.

use crate::support::Workdir;

#[test]
fn real_bugs_end_small_and_a_second_run_gains_nothing() {
    for (case, most) in [("tiny-odr", 480), ("tiny-flags", 620)] {
        let dir = Workdir::with_case(case);
        let original = dir.files("repro");
        dir.modshrink(&["-n", "2", "--stats", "stats.json", "./test.sh", "repro"])
            .exits(0)
            .says("Flags that matter")
            .says("Next: modshrink export");
        let (result, stats) = (dir.squeezed("repro"), dir.json("stats.json"));
        assert!(dir.passes_test("repro") && result.len() <= most, "{result}");
        assert_eq!((dir.files("repro.orig"), stats["nonblank_bytes"].as_u64()), (original, Some(result.len() as u64)));
        assert!(
            stats["commands_cached"].as_u64().unwrap() > 0
                && stats["passes"]["flags"]["successes"].as_u64().unwrap() > 0
        );
        dir.sh("cp -r repro again && make -s -j8 -C again 2>&1 | grep -q 'different definitions\\|Stack dump'")
            .exits(0);
        dir.modshrink(&["-n", "2", "./test.sh", "repro"]).exits(0).says("carrying on");
        assert_eq!(dir.squeezed("repro").len(), result.len());
        assert_eq!(
            std::fs::read_dir(dir.temp())
                .unwrap()
                .filter(|item| item.as_ref().unwrap().file_name().to_string_lossy().starts_with("modshrink"))
                .count(),
            0
        );
    }
}

#[test]
fn one_test_takes_hints_from_many_files() {
    let dir = Workdir::new();
    for number in 0..64 {
        dir.write(format!("repro/{number}.h"), format!("// note{number}\nint x{number};\n"));
    }
    let test = "test $(cat repro/*.h | grep -c '^int x[0-9]*;') = 64 && grep -q note40 repro/40.h";
    let ran = dir
        .modshrink(&[
            "-n",
            "1",
            "--log-level",
            "debug",
            "--stopping-threshold",
            "0.5",
            "--stats",
            "s.json",
            "-c",
            test,
            "repro",
        ])
        .exits(0);
    ran.says("comments x64: not interesting").says("comments x32: interesting");
    assert!(dir.json("s.json")["passes"]["comments"]["tries"].as_u64().unwrap() < 20);
}

#[test]
fn one_job_repeats_its_result_and_output_leaves_the_input_alone() {
    let dir = Workdir::with_files(crate::support::BROKEN_MODULES);
    let original = dir.files("repro");
    for output in ["first", "second"] {
        dir.modshrink(&[
            "-n",
            "1",
            "--seed",
            "5",
            "--stats",
            &format!("{output}.json"),
            "-o",
            output,
            "./test.sh",
            "repro",
        ])
        .exits(0);
    }
    assert_eq!(dir.files("first"), dir.files("second"));
    assert_eq!(dir.json("first.json")["passes"], dir.json("second.json")["passes"]);
    assert!(dir.files("repro") == original && dir.files("first") != original && !dir.path("repro.orig").exists());
}

#[test]
fn a_test_sees_only_the_inputs_and_may_wreck_them() {
    let prelude = r#"[ "$(find . -type f | sort | xargs)" = './repro/a.txt ./repro/b.txt' ] && [ -z "$(ls "$TMPDIR")" ] && [ $# = 0 ] || exit 1
trap 'touch left "$TMPDIR/left"; echo line117 >> repro/a.txt; rm repro/b.txt' EXIT"#;
    let dir = Workdir::with_lines(prelude);
    dir.write("repro/a.txt.orig", "mine");
    dir.modshrink(&["./test.sh", "repro/a.txt", "repro/b.txt"]).exits(0);
    assert_eq!(
        [dir.read("repro/a.txt").trim(), dir.read("repro/b.txt").trim(), &dir.read("repro/a.txt.orig")],
        ["line117", "line163", "mine"]
    );
}

#[test]
fn a_failing_first_test_is_shown_and_changes_nothing() {
    let dir = Workdir::with_lines("echo no luck; exit 7");
    let before = dir.files("");
    dir.modshrink(&["./test.sh", "repro"]).exits(1).says("exit status 7").says("no luck").says("To repeat it by hand");
    assert_eq!(dir.files(""), before);
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let dir = Workdir::with_lines("");
    dir.modshrink(&[]).exits(2).says("name a folder");
    dir.modshrink(&["-n", "0", "./test.sh", "repro"]).exits(2);
    dir.modshrink(&["--without", "nothing", "./test.sh", "repro"]).exits(2).says("--list-passes");
    dir.modshrink(&["./test.sh", "missing"]).exits(1).says("cannot read the input missing");
    dir.modshrink(&["./test.sh", "repro", "repro/a.txt"]).exits(1).says("overlap");
    dir.modshrink(&["repro"]).exits(1).says("no Makefile");
    dir.modshrink(&["--list-passes"]).exits(0).says("merge-modules");
}

#[test]
fn a_time_limit_ends_with_the_best_result() {
    let dir = Workdir::with_lines("sleep 0.3");
    dir.modshrink(&["--time-limit", "4", "-n", "2", "./test.sh", "repro"]).exits(0).says("Stopped at the limit");
    assert!(dir.passes_test("repro"));
    assert!(dir.squeezed("repro").len() < dir.squeezed("repro.orig").len());
}

#[test]
fn kept_files_and_marked_regions_stay() {
    let marked = "// modshrink: off\nint   precious;\n// modshrink: on\n";
    let dir = Workdir::with_files(&format!(
        "//--- repro/keep/x.h\nint  unused;\n//--- repro/a.cc\nint before;\n{marked}int bug;\nint after;\n"
    ));
    dir.modshrink(&["--keep", "keep/*", "--keep", "*.hpp", "-c", "grep -q bug repro/a.cc", "repro"])
        .exits(0)
        .says("'*.hpp' matches no file");
    let left = dir.read("repro/a.cc");
    assert!(left.contains(marked) && !left.contains("before") && !left.contains("after"), "{left}");
    assert_eq!(dir.read("repro/keep/x.h"), "int  unused;\n");
}

#[test]
fn modules_that_the_bug_does_not_need_go_and_names_stay_on_request() {
    let dir = Workdir::with_files(crate::support::BROKEN_MODULES);
    let test = "make -s -C repro 2>&1 | grep -q \"requirement '.* != 7': boom\"";
    dir.modshrink(&["--no-rename", "-c", test, "repro"]).exits(0).says("does not need modules");
    assert!(dir.read("repro/main.cc").contains("!= 7") && !dir.read("repro/Makefile").contains("module"));
}
