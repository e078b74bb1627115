//! The command's contract, and real bugs from end to end.

use crate::support::Desk;

#[test]
fn real_bugs_end_small_and_a_second_run_gains_nothing() {
    for (case, most) in [("tiny-odr", 480), ("tiny-flags", 620)] {
        let desk = Desk::with_case(case);
        let original = desk.files("repro");
        desk.modshrink(&["-n", "2", "--stats", "stats.json", "./test.sh", "repro"])
            .exits(0)
            .says("Flags that matter")
            .says("Next: modshrink export");
        let (result, stats) = (desk.squeezed("repro"), desk.json("stats.json"));
        assert!(desk.passes_test("repro") && result.len() <= most, "{result}");
        assert_eq!((desk.files("repro.orig"), stats["nonblank_bytes"].as_u64()), (original, Some(result.len() as u64)));
        assert!(
            stats["commands_cached"].as_u64() > Some(0) && stats["passes"]["flags"]["successes"].as_u64() > Some(0)
        );
        desk.sh("cp -r repro again && make -s -j8 -C again 2>&1 | grep -q 'different definitions\\|Stack dump'")
            .exits(0);
        desk.modshrink(&["-n", "2", "./test.sh", "repro"]).exits(0).says("carrying on");
        assert_eq!(desk.squeezed("repro").len(), result.len());
        assert_eq!(
            std::fs::read_dir(desk.temp())
                .unwrap()
                .filter(|item| item.as_ref().unwrap().file_name().to_string_lossy().starts_with("modshrink"))
                .count(),
            0
        );
    }
}

#[test]
fn one_test_takes_hints_from_many_files() {
    let desk = Desk::new();
    (0..64).for_each(|number| desk.write(format!("repro/{number}.h"), format!("// note{number}\nint x{number};\n")));
    let test = "test $(cat repro/*.h | grep -c '^int x[0-9]*;') = 64 && grep -q note40 repro/40.h";
    let ran = desk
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
    assert!(desk.json("s.json")["passes"]["comments"]["tries"].as_u64() < Some(20));
}

#[test]
fn one_job_repeats_its_result_and_output_leaves_the_input_alone() {
    let desk = Desk::with_files(crate::support::BROKEN_MODULES);
    let original = desk.files("repro");
    for output in ["first", "second"] {
        desk.modshrink(&[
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
    assert_eq!(desk.files("first"), desk.files("second"));
    assert_eq!(desk.json("first.json")["passes"], desk.json("second.json")["passes"]);
    assert!(desk.files("repro") == original && desk.files("first") != original && !desk.path("repro.orig").exists());
}

#[test]
fn a_test_sees_only_the_inputs_and_may_wreck_them() {
    let prelude = r#"[ "$(find . -type f | sort | xargs)" = './repro/a.txt ./repro/b.txt' ] && [ -z "$(ls "$TMPDIR")" ] && [ $# = 0 ] || exit 1
trap 'touch left "$TMPDIR/left"; echo line117 >> repro/a.txt; rm repro/b.txt' EXIT"#;
    let desk = Desk::with_lines(prelude);
    desk.write("repro/a.txt.orig", "mine");
    desk.modshrink(&["./test.sh", "repro/a.txt", "repro/b.txt"]).exits(0);
    assert_eq!(
        [desk.read("repro/a.txt").trim(), desk.read("repro/b.txt").trim(), &desk.read("repro/a.txt.orig")],
        ["line117", "line163", "mine"]
    );
}

#[test]
fn a_failing_first_test_is_shown_and_changes_nothing() {
    let desk = Desk::with_lines("echo no luck; exit 7");
    let before = desk.files("");
    desk.modshrink(&["./test.sh", "repro"]).exits(1).says("exit status 7").says("no luck").says("To repeat it by hand");
    assert_eq!(desk.files(""), before);
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let desk = Desk::with_lines("");
    desk.modshrink(&[]).exits(2).says("name a folder");
    desk.modshrink(&["-n", "0", "./test.sh", "repro"]).exits(2);
    desk.modshrink(&["--without", "nothing", "./test.sh", "repro"]).exits(2).says("--list-passes");
    desk.modshrink(&["./test.sh", "missing"]).exits(1).says("cannot read the input missing");
    desk.modshrink(&["./test.sh", "repro", "repro/a.txt"]).exits(1).says("overlap");
    desk.modshrink(&["repro"]).exits(1).says("no Makefile");
    desk.modshrink(&["--list-passes"]).exits(0).says("merge-modules");
}

#[test]
fn a_time_limit_ends_with_the_best_result() {
    let desk = Desk::with_lines("sleep 0.3");
    desk.modshrink(&["--time-limit", "4", "-n", "2", "./test.sh", "repro"]).exits(0).says("Stopped at the limit");
    assert!(desk.passes_test("repro"));
}

#[test]
fn kept_files_and_marked_regions_stay() {
    let marked = "// modshrink: off\nint   precious;\n// modshrink: on\n";
    let desk = Desk::with_files(&format!(
        "//--- repro/keep/x.h\nint  unused;\n//--- repro/a.cc\nint before;\n{marked}int bug;\nint after;\n"
    ));
    desk.modshrink(&["--keep", "keep/*", "--keep", "*.hpp", "-c", "grep -q bug repro/a.cc", "repro"])
        .exits(0)
        .says("'*.hpp' matches no file");
    let left = desk.read("repro/a.cc");
    assert!(left.contains(marked) && !left.contains("before") && !left.contains("after"), "{left}");
    assert_eq!(desk.read("repro/keep/x.h"), "int  unused;\n");
}

#[test]
fn modules_that_the_bug_does_not_need_go_and_names_stay_on_request() {
    let desk = Desk::with_files(crate::support::BROKEN_MODULES);
    let test = "make -s -C repro 2>&1 | grep -q \"requirement '.* != 7': boom\"";
    desk.modshrink(&["--no-rename", "-c", test, "repro"]).exits(0).says("does not need modules");
    assert!(desk.read("repro/main.cc").contains("!= 7") && !desk.read("repro/Makefile").contains("module"));
}
