//! What an expert would still remove, or put back.

use crate::support::Workdir;

#[test]
fn names_inside_a_mangled_name_are_renamed() {
    let dir = Workdir::with_files(
        "//--- r/a.cppm\nexport module a;\nnamespace { struct Payroll {}; }\nexport template <class T> void audit() {}\nvoid f() { audit<Payroll>(); }\n\
         //--- r/main.cc\nimport a;\nnamespace { struct Payroll {}; }\nvoid g() { audit<Payroll>(); }\n\
         //--- r/Makefile\nmain.o: a.pcm\n\tclang++-22 -std=c++20 -fprebuilt-module-path=. -c main.cc\na.pcm:\n\tclang++-22 -std=c++20 --precompile a.cppm\n",
    );
    dir.modshrink(&["--allow-invalid", "--without", "tokens,brackets,seams,lines", "r"]).exits(0);
    assert!(!dir.squeezed("r").contains("Payroll") && !dir.squeezed("r").contains("audit"));
    dir.sh("make -s -C r").exits(2).says("same mangled name");
}

#[test]
fn a_script_ends_on_valid_code_that_is_no_larger_than_the_input() {
    let dir = Workdir::with_files("//--- a.cc\nint unused;\nint main() { return 0; }\n//--- b.cc\nint main(){}");
    dir.modshrink(&["-c", "g++ a.cc", "a.cc"]).exits(0).says("only polish is left");
    assert_eq!(dir.read("a.cc"), "int main() {}\n");
    dir.modshrink(&["-c", "g++ -Werror=pedantic b.cc", "b.cc"]).exits(0);
    assert_eq!(dir.read("b.cc"), "int main(){}");
}

#[test]
fn declarations_that_nothing_names_are_searched_side_by_side() {
    let dir = Workdir::new();
    let line =
        |number: u32| format!("int {}{number}(int);\n", if number.is_multiple_of(197) { "keep" } else { "spare" });
    dir.write("a.h", (0..1600).map(line).collect::<String>());
    let options = ["-n", "32", "--lock-step", "--stopping-threshold", "0.95", "--stats", "s.json"];
    dir.modshrink(&[&options[..], &["-c", "[ $(grep -c keep a.h) = 9 ]", "a.h"]].concat()).exits(0);
    let stats = dir.json("s.json");
    assert_eq!(stats["passes"]["binary-reduction"]["tries"], 0);
    assert!(stats["rounds"].as_u64().unwrap() <= 12, "{stats}");
}

#[test]
fn many_workers_in_lock_step_need_few_rounds() {
    let dir = Workdir::new();
    dir.write(
        "a.txt",
        (0..600).map(|n| format!("{}{n}\n", if n % 97 == 0 { "keep" } else { "line" })).collect::<String>(),
    );
    dir.modshrink(&["-n", "32", "--lock-step", "--stats", "s.json", "-c", "[ $(grep -c keep a.txt) = 7 ]", "a.txt"])
        .exits(0);
    let [rounds, tests] = ["rounds", "tests"].map(|key| dir.json("s.json")[key].as_u64().unwrap());
    assert!(rounds <= 25 && tests > 4 * rounds, "{tests} tests in {rounds} rounds");
}
