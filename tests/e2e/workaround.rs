//! `modshrink workaround`, and the one that `catch` ends with.

use crate::support::Workdir;
use crate::verdicts::case;
use crate::wrong_code::MIX;

#[test]
fn wrong_code_gets_one_flag_on_one_command_and_no_file_changes() {
    let dir = Workdir::with_files(&format!(
        "//--- r/Makefile\nrun: app\n\t./app\napp: main.o cell.o\n\tgcc-12 main.o cell.o -o app\n\
         %.o: %.c\n\tgcc-12 -O2 -c $< -o $@ $($*)\n//--- r/cell.c\n{MIX}\
         //--- r/main.c\nunsigned char mix(unsigned char, unsigned);\nint main(void) {{ return mix(152, 19) != 4; }}\n"
    ));
    let before = dir.files("r");
    let said = dir.modshrink(&["workaround", "r"]).exits(0).stdout;
    let flag = said.split(' ').find(|word| word.starts_with("-fno-")).expect(&said);
    assert!(said.contains("the command that compiles cell.c\n") && said.contains("run of the program"), "{said}");
    assert_eq!(dir.files("r"), before);
    dir.sh(&format!("! make -C r && make -B -C r cell={flag}")).exits(0);
}

#[test]
fn one_function_is_left_unoptimised_by_a_patch_that_keeps_the_files_bytes() {
    let dir = Workdir::with_files("//--- r/Makefile\nrun:\n\tclang-19 -O1 'a b.c' -o app\n\t./app\n");
    let code = b"// caf\xe9\r\nint probe(void) { int x = 3; return __builtin_constant_p(x); }\r\nint main(void) { return probe(); }";
    dir.write("r/a b.c", code);
    let said = dir.modshrink(&["workaround", "r"]).exits(0).stdout;
    assert!(
        said.starts_with(
            "workaround: leave the function `probe` unoptimised with __attribute__((optnone)), at a b.c:2\n"
        ),
        "{said}"
    );
    dir.sh("cd r && patch -p1 --binary < ../r.private/workaround.patch && make").exits(0);
    assert_eq!(std::fs::read(dir.path("r/a b.c")).unwrap().len(), code.len() + "__attribute__((optnone)) ".len());
}

#[test]
fn an_error_of_the_code_is_not_hidden_and_a_bug_without_a_workaround_gets_one_line() {
    for (recipe, code, line) in [
        (
            "clang++-22 -O2 a.cc && ./a.out",
            "int main(int n, char **) { n += 2147483646; return n + 1 > n; }",
            "no workaround is offered, as it would only hide an error in the code\n",
        ),
        ("clang++-19 -O2 -c a.cc", "#pragma clang __debug parser_crash\nerror", "no workaround was found\n"),
    ] {
        let dir = Workdir::with_files(&format!("//--- r/Makefile\nall:\n\t{recipe}\n//--- r/a.cc\n{code}\n"));
        assert_eq!(dir.modshrink(&["workaround", "r"]).exits(1).stdout, line);
    }
    Workdir::new().modshrink(&["workaround", "r"]).exits(1).says("there is no r;");
}

#[test]
fn catch_ends_with_a_patch_and_the_users_own_names_which_stay_private() {
    let dir = case("inline-follows-itself");
    let catch = ["catch", "-o", "out", "--", "sh", "b.sh"];
    dir.modshrink(&catch)
        .exits(1)
        .says("modshrink: workaround: make ")
        .says("the failed command succeeds on your unreduced code");
    let declarations = dir.read("out.private/declarations.txt");
    assert!(declarations.contains("/g.h:5: n::f\n"), "{declarations}");
    assert!(!dir.squeezed("out").contains("workaround") && !dir.path("out.private/repro.orig").exists());

    let said = dir.modshrink(&["workaround", "out"]).exits(0).stdout;
    let patch = said.lines().find_map(|line| line.strip_prefix("to edit the code: ")).expect(&said);
    dir.sh(&format!("{patch} && sh b.sh && {patch} -R")).exits(0);
    // What is left of a report that has been removed is not in the way of the next.
    dir.sh("rm -r out; $MODSHRINK catch --no-reduce -o out -- sh b.sh").exits(1).says("To finish the report");
    assert!(dir.path("out.private/repro").exists() && dir.path("out.private/earlier/workaround.patch").exists());
}

#[test]
fn the_first_names_and_the_verdict_last_from_one_run_to_the_next() {
    let dir = Workdir::with_files(
        "//--- r/Makefile\na.o:\n\tg++-12 -std=c++20 -fmodules-ts -c a.cc\n\
         //--- r/a.cc\nexport module a;\nint unused;\nexport struct Hooks { int (*on_start)() = [] { return 1; }; };\n",
    );
    dir.sh("$MODSHRINK r && $MODSHRINK --seed 1 r && ! grep Hooks r/a.cc; $MODSHRINK workaround r || true").exits(0);
    assert_eq!(dir.read("r.private/declarations.txt"), "a.cc:3: Hooks\na.cc:3: Hooks::on_start\n");
}

#[test]
fn a_preprocessed_file_has_the_commands_of_its_test_and_the_places_of_its_markers() {
    let dir = Workdir::with_files(
        "//--- a.ii\n# 40 \"src/hooks.h\"\nint unused;\nstruct Hooks { int start; };\n\
         int size = sizeof(Hooks::start);\n#pragma clang __debug parser_crash\n",
    );
    let test =
        "grep -q sizeof a.ii && clang++-19 -c a.ii 2>&1 | grep -q 'Stack dump' && grep -q '::' a.ii && g++ -c a.ii";
    dir.modshrink(&["-c", test, "a.ii"]).exits(0);
    dir.modshrink(&["workaround", "a.ii"]);
    let declarations = dir.read("a.ii.private/declarations.txt");
    assert!(
        declarations.contains("src/hooks.h:41: Hooks::start\n") && !declarations.contains("unused"),
        "{declarations}"
    );
}
