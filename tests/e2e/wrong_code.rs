//! Programs that a compiler has built wrongly.

use crate::support::{Ran, Workdir};

/// GCC 12 takes this for a rotation, which it is not for a count above 7 (PR 106523). `mix(152, 19)` should be 4.
pub const MIX: &str = "\
unsigned char mix(unsigned char byte, unsigned count) {
  unsigned wide = byte;
  return (wide << count) | (wide >> (-count & 7));
}
";
/// `known` stands in for a function that is miscompiled.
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
         //--- r/cell.c\nint width(int x) {{ return 2 * x; }}\n{MIX}\
         //--- r/row.c\nunsigned char mix(unsigned char, unsigned);\n\
         int marks(const char *row) {{ return mix(*row, 3) + mix(*row, 19); }}\n\
         //--- r/main.c\nint marks(const char *);\nint main(void) {{ return marks(\"\\230\") != 200; }}\n"
    ));
    let ran = reduce(&dir, &["archives", "shorten-run", "unused-objects", "unused-files"], &["--report", "r.html"]);
    let ran = ran.exits(0).says("object:    cell.o\n").says("function:  mix (cell.c:2)\n").says("tree-forwprop");
    assert!(ran.stderr.contains("-fdisable-tree-forwprop") && !ran.stderr.contains("has timed"), "{ran:?}");
    assert!(dir.read("r.html").contains("mix (cell.c:2)"));
    assert!(dir.read("r/cell.c").contains("int main") && !dir.path("r/row.c").exists(), "{:?}", dir.files("r"));
    dir.sh("make -s -C r").exits(2);
    dir.sh("make -s -B -C r CC='gcc-12 -O2 -O0'").exits(0);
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
    let ran = ran.says("known (a.c:1), known (b.c:1)");
    assert!(!ran.stderr.contains("innocent (") && !ran.stderr.contains("harmless ("), "{ran:?}");
}

#[test]
fn a_failing_test_becomes_main_and_ends_where_it_first_goes_wrong() {
    // A member cannot be called directly. The second turn of the loop is the first that differs.
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp: test.o cell.o log.o runner.o\n\tg++-12 test.o cell.o log.o runner.o -o app\n\
         %.o: %.cc\n\tg++-12 -O2 -c $< -o $@\n\
         //--- r/cell.h\nstruct Cell {{ unsigned char mix(unsigned char, unsigned); }};\n\
         struct Log {{ Log(); int total(int); }};\n//--- r/cell.cc\n#include \"cell.h\"\n{}\
         //--- r/log.cc\n#include \"cell.h\"\nLog::Log() {{}}\nint Log::total(int count) {{ return count; }}\n\
         //--- r/runner.cc\nint failures;\nvoid Sheet_Near(), Sheet_Far();\n#if 0\nint wmain() {{\n#else\nint main() {{\n#endif\n\
         Sheet_Near(); Sheet_Far(); return failures; }}\n\
         //--- r/test.cc\n#include \"cell.h\"\nextern int failures;\n#define TEST_F(suite, name) \
         struct name : suite {{ void run(); }}; void suite##_##name() {{ name().run(); }} void name::run()\n\
         #define EXPECT_EQ(a, b) if ((a) != (b)) failures++, __builtin_printf(\"FAILED Sheet.Far\\n\")\n\
         struct Sheet {{\n  Cell cell;\n  Log journal;\n}};\n\
         TEST_F(Sheet, Near) {{\n  EXPECT_EQ(cell.mix(152, 3), 196);\n  EXPECT_EQ(cell.mix(152, 0), 152);\n  EXPECT_EQ(cell.mix(0, 1), 0);\n}}\n\
         TEST_F(Sheet, Far) {{\n  int high = 0;\n  for (int count = 3; count < 20; count += 16)\n\
         if (cell.mix(152, count) > 99) high++;\n  EXPECT_EQ(journal.total(high), 1);\n}}\n",
        MIX.replace("char mix", "char Cell::mix")
    ));
    reduce(&dir, &["shorten-run", "unused-objects", "unused-files"], &[]).exits(0).says("Cell::mix");
    let result = dir.read("r/test.cc");
    assert!(
        result.contains("int main") && result.contains("== 2) _exit(1)") && !result.contains("journal"),
        "{result}"
    );
    assert!(!dir.path("r/log.cc").exists() && !dir.path("r/runner.cc").exists(), "{:?}", dir.files("r"));
    dir.sh("make -s -C r").exits(2);
    dir.sh("g++-12 r/*.cc && ./a.out").exits(0);
}

#[test]
fn catch_takes_a_test_with_its_folder_arguments_variables_and_data() {
    let dir = Workdir::with_files(&format!(
        "//--- p/b.sh\nset -e\nmkdir build\ncd build\ngcc-12 -O2 -c ../cell.c ../main.c\ngcc-12 cell.o main.o -o app\n\
         cd ../tests\nMODE=r ../build/app --secret '../data/a row'\n//--- p/tests/notes\n//--- p/data/a row\nx\n//--- p/cell.c\n{MIX}\
         //--- p/main.c\n#include <stdio.h>\n#include <stdlib.h>\nunsigned char mix(unsigned char, unsigned);\n\
         int main(int count, char **words) {{\n  char row[9] = {{0}};\n\
         fgets(row, 9, fopen(words[count - 1], getenv(\"MODE\")));\n  return mix(152, row[0] - 'e') != 4;\n}}\n"
    ));
    let ran = dir.sh("cd p; $MODSHRINK catch -n 2 -o ../bug -- sh b.sh").exits(1);
    ran.says("this is a bug of the compiler").says("function:  mix (").says("bug.md");
    assert!(dir.read("bug/report.html").contains("tree-forwprop") && !dir.read("bug/report.html").contains("mix ("));
    assert!(dir.squeezed("bug/repro").len() < 400, "{:?}", dir.files("bug/repro"));
    assert!(!dir.read("bug/repro/Makefile").contains("secret"), "{}", dir.read("bug/repro/Makefile"));
    dir.sh("make -s -C bug/repro").exits(2);
}

#[test]
fn a_difference_in_output_is_held_if_it_repeats() {
    let files = format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tgcc-12 -O2 cell.c main.c -o app\n//--- r/cell.c\n{MIX}\
         //--- r/main.c\n#include <stdio.h>\n#include <unistd.h>\nunsigned char mix(unsigned char, unsigned);\n\
         int main(void) {{\n  puts(\"unimportant\");\n  printf(\"%d\\n\", mix(152, 19));\n}}\n"
    );
    let dir = Workdir::with_files(&files);
    reduce(&dir, &["lines"], &["--compare-output"]).exits(0).says("function:  mix (cell.c:1)");
    assert!(!dir.read("r/main.c").contains("unimportant"));
    let output = |level: &str| dir.sh(&format!("gcc-12 {level} r/*.c -o app && ./app")).exits(0).stdout;
    assert_ne!(output("-O0"), output("-O2"));

    for (old, new, refusal) in [
        ("puts(\"unimportant\")", "printf(\"%d\", getpid())", "differs from run to run"),
        ("152, 19", "152, 3", "no bug shows"),
    ] {
        reduce(&Workdir::with_files(&files.replace(old, new)), &[], &["--compare-output"]).exits(1).says(refusal);
    }
}

#[test]
fn a_step_that_only_a_sanitizer_rejects_is_taken_back_and_a_loop_is_cut_short() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tgcc-12 -O2 cell.c main.c -o app\n//--- r/cell.c\n{MIX}\
         //--- r/main.c\nunsigned char mix(unsigned char, unsigned);\nint unused;\n// A gap.\n// modshrink: off\n\
         volatile int shift = 40, turns = 1;\nint main(void) {{\n// modshrink: on\nshift = 1;\nturns = 0;\n// A gap.\n\
         // modshrink: off\nwhile (turns) continue;\nshift = 1 << shift;\nreturn mix(152, 19) != 4;\n}}\n// modshrink: on\n"
    ));
    reduce(&dir, &["lines"], &["--keep", "cell.c", "--stats", "s.json"]).exits(0);
    let result = dir.read("r/main.c");
    assert!(result.contains("shift = 1;\nturns = 0;") && !result.contains("unused"), "{result}");
    assert_eq!(dir.json("s.json")["timeouts"], 0, "only the program is ended, and not its whole test");
}

#[test]
fn no_step_lets_the_program_fail_by_chance() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tgcc-12 -O2 cell.c main.c -o app\n//--- r/cell.c\n{MIX}\
         //--- r/main.c\nint unused;\n// A gap.\n// modshrink: off\n#include <sys/random.h>\n\
         unsigned char mix(unsigned char, unsigned), coin[3];\nint main(void) {{\nif (getrandom(coin, 3, 0) != 3) return 0;\n\
         // modshrink: on\ncoin[0] = 1;\ncoin[1] = 1;\ncoin[2] = 1;\n// A gap.\n\
         // modshrink: off\nreturn coin[0] & coin[1] & coin[2] & (mix(152, 19) != 4);\n}}\n// modshrink: on\n"
    ));
    reduce(&dir, &["lines"], &["--keep", "cell.c"]).exits(0);
    let result = dir.read("r/main.c");
    assert!(result.matches("] = 1;").count() == 3 && !result.contains("unused"), "{result}");
}

#[test]
fn the_checks_that_pass_go_first_and_their_library_with_them() {
    let filler = String::from_iter((0..1000).map(|number| format!("inline int get{number}() {{ return 1; }}\n")));
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tg++-12 -O2 -isystem sys cell.cc main.cc -o app\n\
         //--- r/sys/lib.h\nnamespace lib {{\n{filler}struct Text {{ int size = 0; }};\n}}\n\
         //--- r/cell.h\n#include <lib.h>\nstruct Cell {{\n  Cell();\n  unsigned char mix(unsigned char, unsigned);\n  lib::Text name;\n}};\n\
         //--- r/cell.cc\n#include \"cell.h\"\nCell::Cell() {{ name.size = lib::get7(); }}\n{}\
         //--- r/main.cc\n#include \"cell.h\"\nint main() {{\n  Cell cell;\n  bool right = cell.name.size == 1;\n\
         right &= cell.mix(152, 19) == 4;\n  right &= cell.name.size > 0;\n  return !right;\n}}\n",
        MIX.replace("char mix", "char Cell::mix")
    ));
    reduce(&dir, &["prune", "unreached-code"], &[]).exits(0);
    assert!(!dir.path("r/sys/lib.h").exists() && !dir.read("r/cell.h").contains("name"), "{:?}", dir.files("r"));
    dir.sh("make -s -C r").exits(2);
    dir.sh("g++-12 r/*.cc && ./a.out").exits(0);
}

#[test]
fn a_defaulted_constructor_is_named_like_any_function() {
    let dir = Workdir::with_files(
        "//--- r/Makefile\nrun: app\n\t./app\napp:\n\tclang++-19 -O2 a.cc -o app\n//--- r/a.cc\n\
         struct Cell {\n  Cell();\n  int size = 3, is_known = __builtin_constant_p(size);\n};\n\
         Cell::Cell() = default;\nint main() { return Cell().is_known; }\n",
    );
    reduce(&dir, &[], &[]).exits(0).says("function:  Cell::Cell (a.cc:5)");
}

#[test]
fn an_imported_program_loses_its_name() {
    let dir = Workdir::with_files(&format!(
        "//--- a.c\n__attribute__((noipa)) {MIX}int main(void) {{ return mix(152, 19) != 4; }}\n"
    ));
    dir.modshrink(&["import", "-o", "r", "--", "sh", "-c", "gcc-12 -O2 a.c -o payroll && ./payroll"]).exits(0);
    reduce(&dir, &["rename", "rename-files", "last-names"], &["--allow-invalid"]).exits(0);
    assert!(!dir.read("r/Makefile").contains("payroll"), "{:?}", dir.files("r"));
}
