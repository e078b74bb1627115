//! libclang rejects broken candidates without a test, unless the test accepts such code.

use crate::support::Workdir;

const SOURCE: &str = "\
//--- repro/a.cc
template <class T, int N> struct Row { T cells[N]; T first() const { return cells[0]; } };
struct Point { int x; int y; int sum() const { return x + y; } };
template <class T> int measure(const Row<T, 3> &row) { return row.first().sum() * (int)sizeof(T); }
int needed(Row<Point, 3> row) { if (measure(row) > 4) { return row.cells[1].x; } return 0; }
";

fn reduce(test: &str, options: &[&str]) -> (Workdir, serde_json::Value) {
    let dir = Workdir::with_files(&format!("{SOURCE}//--- test.sh\n#!/bin/sh\n{test}\n"));
    dir.modshrink(&[&["-n", "1", "--stats", "s.json"], options, &["./test.sh", "repro"]].concat()).exits(0);
    assert!(dir.passes_test("repro"));
    let stats = dir.json("s.json");
    (dir, stats)
}

#[test]
fn broken_candidates_need_no_test() {
    let test = "clang++-19 -c repro/a.cc -o a.o && grep -q 'first().sum()' repro/a.cc";
    let (screened, stats) = reduce(test, &[]);
    let (tested, all) = reduce(test, &["--without", "precheck"]);
    let count = |stats: &serde_json::Value, name| stats[name].as_u64().unwrap();
    assert!(count(&stats, "screened") > 10, "{stats}");
    assert!(count(&stats, "tests") + 10 < count(&all, "tests"), "{stats}\n{all}");
    assert_eq!(count(&all, "screened"), 0);
    assert!(screened.squeezed("repro").len() <= tested.squeezed("repro").len() + 10);
}

#[test]
fn a_test_that_accepts_broken_code_gets_it() {
    let test = "clang++-19 -c repro/a.cc -o a.o\ngrep -q 'first().sum()' repro/a.cc";
    let (dir, _) = reduce(test, &[]);
    assert!(dir.squeezed("repro").len() < 30, "{}", dir.read("repro/a.cc"));
}

#[test]
fn a_bug_that_libclang_shares_may_change_its_words() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc -o a.o\n\
         //--- repro/a.cc\nstruct Size { static const int limit = 7; };\nstatic_assert(Size::limit + 0 * 2 != 7, \"\");\n",
    );
    let test = "make -s -C repro > log 2>&1; grep -q 'failed due to.*!= 7' log && [ $(grep -c error: log) = 1 ]";
    let ran = dir.modshrink(&["-n", "1", "-c", test, "repro"]).exits(0);
    assert!(dir.squeezed("repro").contains("static_assert(7!=7"), "{}", ran.stderr);
}
