//! `modshrink determinism` on builds that differ for each kind of reason.

use serde_json::{Value, json};

use crate::support::{BROKEN_MODULES, Workdir, checkout};

fn first_finding(dir: &Workdir, flags: &[&str]) -> Value {
    let ran = dir.modshrink(&[&["determinism", "repro", "--json"], flags].concat()).exits(3);
    let mut verdict: Value = serde_json::from_str(&ran.stdout).unwrap();
    verdict["findings"][0]["inherited"] = verdict["inherited"].take();
    verdict["findings"][0].take()
}

fn with_one_command(command: &str, source: &str) -> Workdir {
    Workdir::with_files(&format!(
        "//--- repro/Makefile\na.o: a.cc\n\t{command} -c a.cc -o a.o\n//--- repro/a.cc\n{source}\n"
    ))
}

#[test]
fn lto_without_a_seed_differs_on_every_run() {
    let found = first_finding(&with_one_command("g++ -flto", "int f() { return 1; }"), &[]);
    assert_eq!(found["trigger"], "every-run", "{found}");
    assert!(found["section"].as_str().unwrap().starts_with(".gnu.lto"), "{found}");
    // With a seed, what is left is the folder, which GCC writes into the object.
    assert_eq!(
        first_finding(&with_one_command("g++ -flto -frandom-seed=1", "int f() { return 1; }"), &[])["factor"],
        "folder"
    );
}

#[test]
fn the_time_in_a_modular_header_is_found_and_reduced_to() {
    let dir = Workdir::with_files(&BROKEN_MODULES.replace(
        "-isystem sys",
        "-isystem sys -Xclang -fmodule-map-file-home-is-cwd -Xclang -fmodule-file-home-is-cwd",
    ));
    dir.write("repro/main.cc", "#include \"a.h\"\nconst char *f() { return built(); }\n");
    dir.write("repro/a.h", "inline const char *built() { return __TIME__; }\nint unrelated();\n");
    let found = first_finding(&dir, &["--reduce", "-n", "2", "--stopping-threshold", "0.6"]);
    assert_eq!(
        [&found["output"], &found["factor"], &found["inherited"]],
        [&json!("a.pcm"), &json!("time"), &json!(["main.o"])],
        "{found}"
    );
    assert!(found["block"].is_string(), "{found}");
    assert!(found["record"].is_string(), "{found}");
    assert!(dir.squeezed("repro").contains("__TIME__"));
    assert!(!dir.squeezed("repro").contains("main.cc"));
}

#[test]
fn pcms_that_record_their_folder_are_found_in_a_build_that_crashes() {
    let ran = Workdir::with_case("tiny-crash").modshrink(&["determinism", "repro"]).exits(3);
    assert!(ran.stdout.starts_with("lease.pcm differs with the folder."), "{ran:?}");
    ran.says("record: ").says("only inherit a difference: daemon.pcm, login.pcm, poller.pcm");
}

#[test]
fn a_container_keyed_by_pointers_is_found_and_named() {
    let dir = with_one_command("standin", "A B C D E F G H I J K L M N O P Q R S T U V W X Y Z a b c");
    dir.sh(&format!(
        "mkdir bin && g++ -std=c++20 {} -o bin/standin",
        checkout("fixtures/pointer-order/standin.cc").display()
    ))
    .exits(0);
    dir.sh("PATH=$PWD/bin:$PATH $MODSHRINK determinism repro").exits(3).says("a.o differs with the address layout");
    let flags = "--other-flag -freverse=values --other-flag -freverse=types --other-flag -O2";
    dir.sh(&format!("PATH=$PWD/bin:$PATH $MODSHRINK determinism repro --runs 1 {flags}"))
        .exits(3)
        .says("a.o differs with -freverse=types.");
}

#[test]
fn another_compiler_differs_in_code_and_not_in_its_version() {
    with_one_command("clang++-19", "int x = 1;")
        .modshrink(&["determinism", "repro", "--other-compiler", "clang++-22"])
        .exits(0);
    let found = first_finding(
        &with_one_command("clang++-19", "int g() { return 1; } int f() { return __clang_major__; }"),
        &["--other-compiler", "clang++-22"],
    );
    assert_eq!([&found["section"], &found["symbol"]], [".text", "_Z1fv"]);
    assert!(found["diff"].to_string().contains("mov"), "{found}");
}

#[test]
fn outputs_from_another_machine_are_compared() {
    let dir = with_one_command("clang++-19", "int x = 1;");
    dir.sh("cp -r repro same; cp -r repro other; echo 'int x = 2;' > other/a.cc; make -s -C same; make -s -C other; mkdir none").exits(0);
    dir.modshrink(&["determinism", "repro", "--other-dir", "same"]).exits(0);
    dir.modshrink(&["determinism", "repro", "--other-dir", "other"]).exits(3).says("symbol: x");
    dir.modshrink(&["determinism", "repro", "--other-dir", "none"]).exits(1).says("none of the outputs");
}
