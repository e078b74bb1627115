//! Programs that a compiler has built wrongly.

use crate::support::{Ran, Workdir};

/// GCC 12's `strlen` pass takes the copy for one of a whole byte (PR 110914).
const INITIAL: &str = "\
char initial(const char *cell, unsigned long size) {
  char letter = 0;
  __builtin_memcpy(&letter, cell, size ? 1 : 0);
  return letter;
}
";
/// These two stand in for a miscompile that takes the optimisation of both.
const PROBE: &str = "\
static int known(int x) { return __builtin_constant_p(x); }
int innocent(int x) { return x + 1; }
int probe(void) { return known(3); }
";

/// Runs no pass but the named ones.
fn reduce(dir: &Workdir, passes: &[&str], options: &[&str]) -> Ran {
    let table = dir.modshrink(&["--list-passes"]).stdout;
    let names = table.lines().filter_map(|row| row.split(' ').next());
    let others = Vec::from_iter(names.filter(|name| !passes.contains(name))).join(",");
    dir.modshrink(&[&["-n", "2", "--without", &others], options, &["r"]].concat())
}

#[test]
fn a_miscompile_in_a_library_is_located_and_called_directly() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nCC = gcc-12 -O2\nrun: app\n\t./app\napp: main.o libtext.a\n\t$(CC) main.o libtext.a -o app\n\
         libtext.a: cell.o row.o\n\tar rc libtext.a cell.o row.o\n%.o: %.c\n\t$(CC) -c $< -o $@\n\
         //--- r/cell.c\nint width(int x) {{ return 2 * x; }}\n{INITIAL}\
         //--- r/row.c\nchar initial(const char *, unsigned long);\n\
         int marks(const char *row) {{ return !!initial(row, 1) + !!initial(row + 1, 0); }}\n\
         //--- r/main.c\nint marks(const char *);\nint main(void) {{ return marks(\"x|\") != 1; }}\n"
    ));
    let ran = reduce(&dir, &["archives", "shorten-run", "unused-objects", "unused-files"], &["--report", "r.html"]);
    let ran = ran.exits(0).says("object:    cell.o\n").says("function:  initial (cell.c:2)\n").says("tree-strlen");
    assert!(ran.stderr.contains("-fdisable-tree-strlen") && !ran.stderr.contains("has timed"), "{ran:?}");
    assert!(dir.read("r.html").contains("initial (cell.c:2)"));
    assert!(dir.read("r/cell.c").contains("int main") && !dir.path("r/row.c").exists(), "{:?}", dir.files("r"));
    dir.sh("make -s -C r").exits(2);
    dir.sh("make -s -B -C r CC='gcc-12 -O2 -fno-optimize-strlen'").exits(0);
}

#[test]
fn two_objects_of_clang_are_found_together_behind_a_shared_library() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nCC = clang-19 -O2 -fPIC\nrun: app\n\t./app\n\
         app: main.o b.o liba.so\n\t$(CC) main.o b.o ./liba.so -o app\n\
         liba.so: a.o\n\t$(CC) -shared a.o -o liba.so\n%.o: %.c\n\t$(CC) -c $< -o $@\n//--- r/a.c\n{PROBE}//--- r/b.c\n{}\
         //--- r/main.c\nint probe(void), other(void);\nint main(void) {{ return probe() && other(); }}\n",
        PROBE.replace("probe", "other").replace("innocent", "harmless")
    ));
    let ran = reduce(&dir, &[], &[]).exits(0).says("objects:   b.o, a.o\n").says("-opt-bisect-limit=");
    let ran = ran.says("probe (a.c:3)").says("other (b.c:3)");
    assert!(!ran.stderr.contains("innocent (") && !ran.stderr.contains("harmless ("), "{ran:?}");
}

#[test]
fn a_failing_test_becomes_main_and_loses_its_framework() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun:\n\tg++-12 -O2 test.cc cell.cc runner.cc -o app\n\t./app\n//--- r/cell.cc\n{INITIAL}\
         //--- r/runner.cc\nint failures;\nvoid Cell_Full(), Cell_Empty();\n\
         int main() {{ Cell_Full(); Cell_Empty(); return failures; }}\n\
         //--- r/test.cc\nextern int failures;\n#define TEST(suite, name) void suite##_##name()\n\
         #define EXPECT_EQ(a, b) if ((a) != (b)) failures++, __builtin_printf(\"FAILED %s\\n\", __func__)\n\
         char initial(const char *, unsigned long);\nTEST(Cell, Full) {{ EXPECT_EQ(initial(\"x\", 1), 'x'); }}\n\
         TEST(Cell, Empty) {{ EXPECT_EQ(initial(\"x\", 0), 0); }}\n"
    ));
    reduce(&dir, &["shorten-run"], &[]).exits(0);
    assert!(dir.squeezed("r").contains(r#"intmain(){{if((initial("x",0))!=(0))return1;}}"#), "{:?}", dir.files("r"));
}

#[test]
fn catch_takes_a_test_with_its_folder_arguments_variables_and_data() {
    let dir = Workdir::with_files(&format!(
        "//--- p/b.sh\nset -e\nmkdir build\ncd build\ngcc-12 -O2 -c ../cell.c ../main.c\ngcc-12 cell.o main.o -o app\n\
         cd ../tests\nMODE=r ../build/app '../data/a row'\n//--- p/tests/notes\n//--- p/data/a row\nx\n//--- p/cell.c\n{INITIAL}\
         //--- p/main.c\n#include <stdio.h>\n#include <stdlib.h>\nchar initial(const char *, unsigned long);\n\
         int main(int count, char **words) {{\n  char row[9] = {{0}};\n\
         fgets(row, 9, fopen(words[count - 1], getenv(\"MODE\")));\n  return initial(row, row[0] != 'x') != 0;\n}}\n"
    ));
    let ran = dir.sh("cd p; $MODSHRINK catch -n 2 -o ../bug -- sh b.sh").exits(1);
    ran.says("this is a bug of the compiler").says("function:  initial (").says("bug.md");
    assert!(dir.read("bug/report.html").contains("tree-strlen") && !dir.read("bug/report.html").contains("initial"));
    assert!(dir.squeezed("bug/repro").len() < 400, "{:?}", dir.files("bug/repro"));
    dir.sh("make -s -C bug/repro").exits(2);
}

#[test]
fn a_difference_in_output_is_held_if_it_repeats() {
    let files = format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tgcc-12 -O2 cell.c main.c -o app\n//--- r/cell.c\n{INITIAL}\
         //--- r/main.c\n#include <stdio.h>\n#include <unistd.h>\nchar initial(const char *, unsigned long);\n\
         int main(void) {{\n  puts(\"unimportant\");\n  printf(\"%d\\n\", initial(\"x\", 0));\n}}\n"
    );
    let dir = Workdir::with_files(&files);
    reduce(&dir, &["lines"], &["--compare-output"]).exits(0).says("function:  initial (cell.c:1)");
    assert!(!dir.read("r/main.c").contains("unimportant"));
    let output = |level: &str| dir.sh(&format!("gcc-12 {level} r/*.c -o app && ./app")).exits(0).stdout;
    assert_ne!(output("-O0"), output("-O2"));

    for (old, new, refusal) in [
        ("puts(\"unimportant\")", "printf(\"%d\", getpid())", "differs from run to run"),
        ("\"x\", 0", "\"x\", 1", "no bug shows"),
    ] {
        reduce(&Workdir::with_files(&files.replace(old, new)), &[], &["--compare-output"]).exits(1).says(refusal);
    }
}

#[test]
fn a_step_that_only_a_sanitizer_rejects_is_taken_back_and_a_loop_is_cut_short() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tgcc-12 -O2 cell.c main.c -o app\n//--- r/cell.c\n{INITIAL}\
         //--- r/main.c\nchar initial(const char *, unsigned long);\nint unused;\n// modshrink: off\n\
         volatile int shift = 40, turns = 1;\nint main(void) {{\n// modshrink: on\nshift = 1;\nturns = 0;\n\
         // modshrink: off\nwhile (turns) continue;\nshift = 1 << shift;\nreturn initial(\"x\", 0) != 0;\n}}\n// modshrink: on\n"
    ));
    reduce(&dir, &["lines"], &["--keep", "cell.c", "--stats", "s.json"]).exits(0);
    let result = dir.read("r/main.c");
    assert!(result.contains("shift = 1;\nturns = 0;") && !result.contains("unused"), "{result}");
    assert_eq!(dir.json("s.json")["timeouts"], 0, "only the program is ended, and not its whole test");
}
