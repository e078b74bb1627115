//! Bugs that lie inside a library. A toy one stands in, with a failed assertion as the bug.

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
    let options = ["-n", "1", "--stopping-threshold", "0.98", "--stats", "stats.json"];
    dir.modshrink(&[&options, more, &["./test.sh", "repro"]].concat()).exits(0);
    assert!(dir.passes_test("repro"));
    dir.json("stats.json")
}

#[test]
fn a_library_goes_in_a_few_tests_with_each_compiler() {
    for compiler in ["clang++-19", "g++"] {
        let dir = toy_library(compiler);
        let stats = reduce(&dir, &[]);
        assert!(!dir.squeezed("repro").contains("Other"), "{compiler}");
        assert!(stats["passes"]["slice"]["successes"].as_u64() > Some(0), "{compiler}");
        assert!(stats["tests"].as_u64() < Some(25), "{compiler}: {stats}");
    }
}

#[test]
fn a_library_goes_without_clangs_facts_too() {
    let dir = toy_library("g++");
    let stats = reduce(&dir, &["--without", "facts"]);
    assert!(stats["tests"].as_u64() < Some(40), "{stats}");
}

#[test]
fn a_slice_finds_what_the_bug_needs_and_nothing_names() {
    let dir = toy_library("g++");
    dir.write("test.sh", dir.read("test.sh") + "[ $? = 0 ] && grep -rq 'return 277;' repro\n");
    let stats = reduce(&dir, &[]);
    assert!(dir.squeezed("repro").contains("return277;"));
    assert!(stats["tests"].as_u64() < Some(60), "{stats}");
}

#[test]
fn a_use_of_a_library_becomes_the_type_that_the_compiler_prints() {
    for compiler in ["clang++-19", "g++"] {
        let dir = toy_library(compiler);
        dir.write("repro/main.cc", "#include <lib.h>\nstatic_assert(sizeof(lib::Row<char>::value) != 1, \"boom\");\n");
        dir.write("test.sh", dir.read("test.sh") + "[ $? = 0 ] && grep -q 'sizeof(.*) != 1' repro/main.cc\n");
        let stats = reduce(&dir, &["--without", "slice,values,guessed-values,types,expressions"]);
        assert!(stats["passes"]["cut-library"]["successes"].as_u64() > Some(0), "{compiler}: {stats}");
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
    assert!(stats["passes"]["slice"]["successes"].as_u64() > Some(0), "{stats}");
    assert!(stats["tests"].as_u64() < Some(30), "{stats}");
}
