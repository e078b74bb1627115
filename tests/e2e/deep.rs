//! Bugs that lie inside a library. A toy one stands in, with a failed assertion as the bug.

use rayon::prelude::*;

use crate::support::Workdir;

const LIBRARY: &str = "\
namespace lib {
template <class T> struct Identity { using type = T; };
template <class T> struct Traits { using value = typename Identity<T>::type; static constexpr int width = 4; };
template <class T> struct Cell { static_assert(sizeof(T) == 0, \"boom\"); T content; };
struct Size { int count; Size(int count) : count(count) {} };
inline bool operator<(Size left, Size right) { return left.count < right.count; }
template <class T> struct Row {
  using value = typename Traits<T>::value;
  template <class U> int fill(U first);
  int clear() { return 0; }
};
template <class T> template <class V> int Row<T>::fill(V first) { return Size(first) < 3 ? sizeof(Cell<value>) : 0; }
template <class T> int make(T first) noexcept(Traits<T>::width > 2) { return Row<T>().fill(first); }
";

/// `Row::fill` needs a converting constructor and an operator, neither of which it names.
fn toy_library(compiler: &str) -> Workdir {
    let unrelated = (0..400).map(|number| {
        format!(
            "template <class T> struct Other{number} : Traits<T> {{ int fill(T) {{ return {number}; }} }};\n\
             inline bool operator<(Other{number}<int>, Size) {{ return Other{number}<int>().fill(1); }}\n"
        )
    });
    Workdir::with_files(&format!(
        "//--- repro/sys/lib.h\n#ifndef LIB_H\n#define LIB_H\n{LIBRARY}{}}}\n#endif\n\
         //--- repro/main.cc\n#include <lib.h>\nint main() {{ return lib::make(1); }}\n\
         //--- repro/Makefile\nmain.o:\n\t{compiler} -std=c++17 -isystem sys -c main.cc -o main.o\n\
         //--- test.sh\n#!/bin/sh\nLC_ALL=C make -s -C repro > log 2>&1\n\
         grep -q 'static assertion failed.*boom' log && [ $(grep -c error: log) = 1 ]\n",
        unrelated.collect::<String>()
    ))
}

fn reduce(dir: &Workdir, more: &[&str]) -> serde_json::Value {
    reduce_with_workers("1", dir, more)
}

fn reduce_with_workers(workers: &str, dir: &Workdir, more: &[&str]) -> serde_json::Value {
    let options = ["-n", workers, "--stopping-threshold", "0.98", "--stats", "stats.json"];
    dir.modshrink(&[&options, more, &["./test.sh", "repro"]].concat()).exits(0);
    assert!(dir.passes_test("repro"));
    dir.json("stats.json")
}

fn successes(stats: &serde_json::Value, pass: &str) -> u64 {
    stats["passes"][pass]["successes"].as_u64().unwrap()
}

#[test]
fn a_library_goes_in_a_few_tests_with_each_compiler() {
    for compiler in ["clang++-19", "g++"] {
        let dir = toy_library(compiler);
        let stats = reduce(&dir, &[]);
        assert!(!dir.squeezed("repro").contains("Other"), "{compiler}");
        assert!(successes(&stats, "slice") > 0, "{compiler}");
        assert!(stats["tests"].as_u64().unwrap() < 25, "{compiler}: {stats}");
    }
}

#[test]
fn a_library_goes_without_clangs_facts_too() {
    let dir = toy_library("g++");
    let stats = reduce(&dir, &["--without", "facts"]);
    assert!(successes(&stats, "slice") > 0, "{stats}");
    assert!(stats["tests"].as_u64().unwrap() < 40, "{stats}");
}

#[test]
fn a_slice_finds_what_the_bug_needs_and_nothing_names() {
    let dir = toy_library("g++");
    dir.write("test.sh", dir.read("test.sh") + "[ $? = 0 ] && grep -rq 'return 277;' repro\n");
    let stats = reduce(&dir, &[]);
    assert!(successes(&stats, "binary-reduction") > 0, "{stats}");
    assert!(stats["tests"].as_u64().unwrap() < 60, "{stats}");
}

#[test]
fn a_library_in_header_modules_is_sliced_by_several_workers() {
    let dir = toy_library("clang++-19");
    let cxx = "clang++-19 -std=c++17 -fmodules -fno-implicit-modules -fmodule-map-file=sys/lib.cppmap -isystem sys";
    dir.write("repro/sys/rows.h", "#include <lib.h>\ntemplate <class T> int rows(T t) { return lib::make(t); }\n");
    dir.write(
        "repro/sys/lib.cppmap",
        "module lib { header \"lib.h\" export * }\nmodule rows { header \"rows.h\" export * }\n",
    );
    dir.write("repro/main.cc", "#include <rows.h>\nint main() { return rows(1); }\n");
    let module =
        |name| format!("{cxx} -fmodule-name={name} -xc++ -Xclang -emit-module -c sys/lib.cppmap -o {name}.pcm");
    let (rows, lib) = (module("rows"), module("lib"));
    dir.write(
        "repro/Makefile",
        format!(
            "main.o: rows.pcm\n\t{cxx} -fmodule-file=rows.pcm -c main.cc -o main.o\n\
             rows.pcm: lib.pcm\n\t{rows} -fmodule-file=lib.pcm\nlib.pcm:\n\t{lib}\n"
        ),
    );
    // The bug needs both modules, and a function that nothing names.
    let needs =
        "[ $? = 0 ] && [ -e repro/lib.pcm -a -e repro/rows.pcm ] && grep -rq --include=*.h 'return 277;' repro\n";
    dir.write("test.sh", dir.read("test.sh") + needs);
    let stats = reduce_with_workers("4", &dir, &[]);
    assert!(successes(&stats, "binary-reduction") > 0, "{stats}");
    assert!(dir.squeezed("repro").matches("structOther").count() <= 8, "{stats}");
}

#[test]
fn a_long_source_hides_neither_another_source_nor_a_function_far_from_the_failure() {
    let dir = toy_library("g++");
    let functions: String =
        (0..900).map(|number| format!("int own{number}(int x) {{ return x + {number}; }}\n")).collect();
    dir.write("repro/long.cc", format!("#include <lib.h>\n{functions}"));
    dir.write(
        "repro/Makefile",
        dir.read("repro/Makefile").replace("main.o:", "main.o:\n\tg++ -isystem sys -c long.cc"),
    );
    dir.write("test.sh", dir.read("test.sh") + "[ $? = 0 ] && grep -q 'return x + 31;' repro/long.cc\n");
    let stats = reduce(&dir, &[]);
    assert!(successes(&stats, "binary-reduction") > 0, "{stats}");
    assert!(stats["tests"].as_u64().unwrap() < 80, "{stats}");
}

#[test]
fn a_use_of_a_library_becomes_the_type_that_the_compiler_prints() {
    for compiler in ["clang++-19", "g++"] {
        let dir = toy_library(compiler);
        dir.write("repro/main.cc", "#include <lib.h>\nstatic_assert(sizeof(lib::Row<char>::value) != 1, \"boom\");\n");
        dir.write("test.sh", dir.read("test.sh") + "[ $? = 0 ] && grep -q 'sizeof(.*) != 1' repro/main.cc\n");
        let stats = reduce(&dir, &["--without", "slice,values,guessed-values,types,expressions"]);
        assert!(successes(&stats, "cut-library") > 0, "{compiler}: {stats}");
        assert!(dir.squeezed("repro").contains("sizeof(char)"), "{compiler}");
    }
}

#[test]
fn only_the_re_exports_that_an_importer_names_stay() {
    let dir = toy_library("clang++-19");
    let list: String = (0..400).map(|number| format!("using lib::Other{number};\n")).collect();
    dir.write(
        "repro/lib.cppm",
        format!("module;\n#include <lib.h>\nexport module lib;\nexport namespace lib {{\n{list}using lib::operator<;\nusing lib::make;\n}}\n"),
    );
    dir.write("repro/main.cc", "import lib;\nint main() { return lib::make(1); }\n");
    dir.write(
        "repro/Makefile",
        "main.o: lib.pcm\n\tclang++-19 -std=c++20 -fmodule-file=lib=lib.pcm -c main.cc -o main.o\n\
         lib.pcm:\n\tclang++-19 -std=c++20 -isystem sys --precompile lib.cppm -o lib.pcm\n",
    );
    let stats = reduce(&dir, &[]);
    assert!(successes(&stats, "slice") > 0, "{stats}");
    assert!(stats["tests"].as_u64().unwrap() < 30, "{stats}");
}

#[test]
fn a_modules_private_folders_serve_its_importers_reading() {
    let dir = toy_library("clang++-19");
    dir.write("repro/lib.cppm", "module;\n#include <lib.h>\nexport module lib;\nexport using lib::make;\n");
    dir.write("repro/main.cc", "import lib;\nint main() { return make(1); }\n");
    dir.write(
        "repro/Makefile",
        "main.o: lib.pcm\n\tclang++-19 -std=c++20 -fmodule-file=lib=lib.pcm -c main.cc -o main.o\n\
         lib.pcm:\n\tclang++-19 -std=c++20 -I sys --precompile lib.cppm -o lib.pcm\n",
    );
    let ran = dir.modshrink(&["-n", "1", "--stats", "stats.json", "./test.sh", "repro"]).exits(0);
    assert!(dir.json("stats.json")["screened"].as_u64().unwrap() > 10, "{}", ran.stderr);
}

#[test]
fn the_users_code_gives_way_to_the_class_that_gcc_has_logged() {
    let dir = toy_library("g++");
    let chain: String = (1..12)
        .map(|link| format!("template <class T> int call{link}() {{ return call{}<T>(); }}\n", link - 1))
        .collect();
    let culprit = "template <class Derived> struct Base { friend Derived; };\ntemplate <class T> int call0() { return sizeof(Base<T>); }\n";
    dir.write("repro/sys/deep.h", format!("#include <lib.h>\nnamespace lib {{\n{culprit}{chain}}}\n"));
    dir.write(
        "repro/lib.cc",
        "module;\n#include <deep.h>\nexport module lib;\nexport template <class T> int run(T) { return lib::call11<T>(); }\n",
    );
    dir.write("repro/main.cc", "import lib;\nint main() { return run(1); }\n");
    let command = "g++-12 -std=c++20 -fmodules-ts -isystem sys -c";
    dir.write(
        "repro/Makefile",
        format!("main.o: lib.o\n\t{command} main.cc -o main.o\nlib.o:\n\t{command} lib.cc -o lib.o\n"),
    );
    dir.modshrink(&["-n", "1", "--stopping-threshold", "0.99", "--stats", "stats.json", "repro"]).exits(0);
    assert!(dir.read("repro/lib.cc").contains("using ::lib::Base;"), "{}", dir.read("repro/lib.cc"));
    let stats = dir.json("stats.json");
    assert!(successes(&stats, "shortcut") > 0 && stats["tests"].as_u64().unwrap() < 25, "{stats}");
}

#[test]
fn a_run_says_why_it_has_no_edges() {
    let dir = toy_library("g++");
    dir.write(
        "repro/main.cc",
        "#ifdef __clang__\n#include <missing.h>\n#endif\n".to_owned() + &dir.read("repro/main.cc"),
    );
    dir.modshrink(&["-n", "1", "--stopping-threshold", "0.9", "./test.sh", "repro"])
        .exits(0)
        .says("slices go by names alone")
        .says("cannot read repro/main.cc: 'missing.h' file not found");
}

#[test]
fn each_command_is_read_with_its_own_flags_and_target() {
    for (command, width) in [
        ("clang++-19 --target=armv7-none-eabi -isystem inc -c", "32"),
        ("clang++-19 --target=x86_64-linux-gnu -m32 -isystem inc -c", "32"),
        ("clang-19 -cc1 -triple aarch64-linux-gnu -internal-isystem inc -emit-obj", "64"),
    ] {
        let dir = Workdir::with_files(&format!(
            "//--- repro/inc/word.h\nusing Word = void *;\n\
             //--- repro/u.cc\n#include <word.h>\nconstexpr int width = sizeof(Word) * BITS;\nint first = width;\n\
             //--- repro/v.cc\nint second;\n//--- log\n\
             //--- repro/Makefile\napp: u.o v.o\n\tclang++-19 u.o v.o -o app\n\
             u.o:\n\t{command} -DBITS=8 u.cc -o u.o\nv.o:\n\tclang++-19 -DBITS=9 -c v.cc -o v.o\n"
        ));
        let hints = dir.modshrink(&["hints", "repro", "--pass", "values", "--log", "log"]).exits(0).stdout;
        assert!(hints.contains(&format!("\"text\":\"{width}\"")), "{command}: {hints}");
    }
}

/// Ordinary uses of the installed standard library, each with the header that it needs.
const USES: [(&str, &str); 4] = [
    ("map", "std::map<int, long> m; m[1] = 2; return m.begin()->first;"),
    ("variant", "std::variant<int, char> v = 'a'; return std::visit([](auto x) { return int(x); }, v);"),
    ("algorithm", "int a[] = {2, 1}; std::ranges::sort(a); return a[0];"),
    ("memory", "auto p = std::make_shared<int>(1); return *p;"),
];

#[test]
fn the_first_slice_of_real_headers_compiles_and_links() {
    USES.par_iter().zip(["g++", "clang++-19", "g++", "clang++-19"]).for_each(|((header, body), compiler)| {
        let dir = Workdir::with_files(&format!(
            "//--- a.cc\n#include <{header}>\nint main() {{ {body} }}\n//--- log\n\
             //--- repro/Makefile\napp:\n\t{compiler} -std=c++20 -w main.ii -o app\n"
        ));
        dir.sh(&format!("{compiler} -std=c++20 -E -P a.cc -o repro/main.ii")).exits(0);
        let hints = dir.modshrink(&["hints", "repro", "--pass", "slice", "--log", "log"]).exits(0).stdout;
        let before = dir.files("repro");
        let sliced =
            crate::passes::apply(before.clone(), &serde_json::from_str(hints.lines().next().unwrap()).unwrap());
        assert!(sliced["main.ii"].len() * 2 < before["main.ii"].len(), "{header}: {}", sliced["main.ii"].len());
        dir.write("repro/main.ii", &sliced["main.ii"]);
        dir.sh("make -s -C repro").exits(0);
    });
}
