use std::cell::RefCell;
use std::sync::Arc;

use super::*;
use crate::oracle::Finished;
use crate::process::Exit;

const CRASH: &str = "a.cc:1:1: internal compiler error: in f, at a.cc:1\nmake: *** [Makefile:2: a.o] Error 1\n";

fn bundle(listing: &str) -> (Bundle, Symptom) {
    (Bundle::new(Snapshot::from_listing(listing), Default::default()), Symptom::default())
}

/// `fails` stands in for make, and gets the listing of each tree. A build that fails prints `output`.
fn search_with<T>(
    output: &str,
    (original, result): (&str, Option<&str>),
    fails: impl Fn(&str) -> bool,
    ask: impl Fn(&Search) -> T,
) -> T {
    let (original, result) = (bundle(original), result.map(bundle));
    let paths = UserPaths::new(&original.0, None);
    let problem = Problem { original, result, has_names: true, party: None, rate: None, good_compiler: None, paths };
    let build = |tree: &Snapshot, _: &_, _| {
        let run = if fails(&tree.listing()) { (Exit::Code(2), output.into()) } else { (Exit::SUCCESS, Vec::new()) };
        Ok(Arc::new(Finished::unwatched(run)))
    };
    ask(&Search::new(&problem, &build).unwrap())
}

fn search<T>(original: &str, result: Option<&str>, fails: impl Fn(&str) -> bool, ask: impl Fn(&Search) -> T) -> T {
    search_with(CRASH, (original, result), fails, ask)
}

fn advice(search: &Search) -> Option<String> {
    search.change().unwrap().map(|found| found.advice)
}

fn advices(candidates: Vec<Candidate>) -> Vec<String> {
    candidates.into_iter().map(|candidate| candidate.advice).collect()
}

const ONE_FILE: &str = "//--- Makefile\na.o:\n\tclang++ -O3 -c a.cc\n//--- a.cc\n";

#[test]
fn what_mends_only_the_result_is_not_shown() {
    let (original, result) = (format!("{ONE_FILE}int f() {{}}\nint big() {{}}\n"), format!("{ONE_FILE}int f() {{}}\n"));
    let fails = |tree: &str| {
        let mends_the_result = ["-fno-vectorize", "-O2", "-O1", "optnone"].iter().any(|it| tree.contains(it));
        !tree.contains("-O0") && (tree.contains("big") || !mends_the_result)
    };
    let add = |flag| Some(format!("add {flag} at the end of the command that compiles a.cc"));
    assert_eq!(search(&original, Some(&result), fails, advice), add("-O0"));
    assert_eq!(search(&result, None, fails, advice), add("-fno-vectorize"));
}

#[test]
fn no_flag_is_offered_that_switches_a_warning_off() {
    let warning = "a.cc:1:1: error: 'x' is not set [-Werror=maybe-uninitialized]\nmake: *** [a.o] Error 1\n";
    assert_eq!(search_with(warning, (ONE_FILE, None), |tree| !tree.contains("-O0"), advice), None);
}

#[test]
fn a_build_that_passes_by_chance_proves_nothing() {
    for seed in 0..20 {
        let (random, original) = (RefCell::new(fastrand::Rng::with_seed(seed)), format!("{ONE_FILE}int f() {{}}\n"));
        let fails = |tree: &str| !tree.contains("optnone") && !tree.contains("-O0") && random.borrow_mut().bool();
        let found = search(&original, None, fails, advice).unwrap();
        assert!(found.starts_with("leave the function `f` unoptimised") || found.contains("-O0"), "{seed}: {found}");
    }
}

#[test]
fn an_include_passes_only_what_cannot_change_its_meaning() {
    let original = "//--- Makefile\na.o: m.o\n\tg++ -fmodules-ts -isystem s -c a.cc\nm.o:\n\tg++ -fmodules-ts -isystem s -c m.cc\n\
        //--- s/map\n//--- s/set\n//--- s/list\n//--- own.h\n//--- config.h\n\
        //--- m.cc\nmodule;\n#include <list>\n#include <map>\n#define X\n#include \"config.h\"\nexport module m;\n\
        //--- a.cc\n#include \"config.h\"\n#include <map>\n#define Y\n#include <set>\nimport m;\nimport std;\n#include \"own.h\"\n";
    let mut moves = search(original, None, |_| true, |search| advices(search.moved_includes()));
    moves.sort();
    let expected = [
        "move `#include \"own.h\"` above `import std;` in a.cc",
        "move `#include <list>` below `#include <map>` in m.cc",
        "move `#include <set>` below `import std;` in a.cc",
    ];
    assert_eq!(moves, expected);
    let repeats = search(original, None, |_| true, |search| advices(search.repeated_includes()));
    assert_eq!(repeats, ["add `#include <list>` before the imports of a.cc"]);
}

#[test]
fn an_include_moves_with_its_comment_in_a_file_with_a_bom_and_crlf() {
    let listing = |code: &str| {
        format!(
            "//--- Makefile\na.o: m.o\n\tg++ -fmodules-ts -isystem s -c a.cc\nm.o:\n\tg++ -fmodules-ts -c m.cc\n\
             //--- a.cc\n\u{feff}{code}//--- m.cc\nexport module m;\n//--- s/map\n"
        )
    };
    let original = listing("import m; // run\r\n// Next.\r\n#include <map> // keys\r\n");
    let moved = listing("#include <map> // keys\r\nimport m; // run\r\n// Next.\r\n");
    let found = search(&original, None, |tree| tree != moved, advice);
    assert_eq!(found.unwrap(), "move `#include <map>` above `import m;` in a.cc");
}

#[test]
fn a_header_that_would_see_other_macros_stays_compiled() {
    let textual = |flag: &str, config: &str, header: &str| {
        let original = format!(
            "//--- Makefile\na.o: m.pcm\n\tclang++ {flag} -fmodule-file=m.pcm -c a.cc\n\
             m.pcm:\n\tclang++ -fmodule-name=m -xc++ -Xclang -emit-module -c m.cppmap -o m.pcm\n\
             //--- m.cppmap\nmodule m {{ header \"h.h\" }}\n//--- h.h\n{header}\n//--- config.h\n{config}\n\
             //--- a.cc\n#include \"config.h\"\n#include \"h.h\"\n"
        );
        search(&original, None, |_| true, |search| advices(search.edits_of_headers()))
    };
    let plain = "#ifndef H\n#define H\n#if __cplusplus > 1\nint size;\n#endif\n#endif";
    assert_eq!(textual("", "#pragma once\n#define OTHER", plain), ["make h.h a textual header in m.cppmap"]);
    for (flag, config, header) in [
        ("-DNDEBUG", "", plain),
        ("", "#define size length", plain),
        ("", "#pragma pack(1)", plain),
        ("", "", "#pragma once\n#ifdef BIG\n#endif"),
        ("", "", "struct Unguarded {};"),
    ] {
        assert!(textual(flag, config, header).is_empty(), "{flag} {config} {header}");
    }
}

#[test]
fn a_function_that_several_commands_compile_is_mended_in_its_header() {
    let original = "//--- Makefile\nrun: p\n\t./p\np: a.o b.o\n\tclang++ a.o b.o -o p\n%.o: %.cc\n\tclang++ -O2 -c $< -o $@\n\
        //--- a.cc\n#include \"f.h\"\n//--- b.cc\n#include \"f.h\"\n//--- f.h\ninline int f() {}\n";
    let fails = |tree: &str| !["-O0", "-fno-vectorize", "optnone"].iter().any(|change| tree.contains(change));
    let found = search_with("make: *** [run] Error 1\n", (original, None), fails, advice).unwrap();
    assert!(found.ends_with("at f.h:1"), "{found}");
}
