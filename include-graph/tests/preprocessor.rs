//! The graph against the real preprocessors.

use std::collections::BTreeMap;
use std::process::Command;

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::{Observations, PREPROCESS_FLAGS, Resolver, SearchPath, scan};

const FILES: [(&str, &str); 7] = [
    (
        "main.cc",
        "#define H <é.h>\n#include H\n#include <next.h>\n#if 0\n#include <dead.h>\n#endif\n#include \"late.h\"\n",
    ),
    ("late.h", "#define AGAIN <é.h>\n#include AGAIN\n"),
    ("forced.h", "#define TWICE(x) x x\nTWICE(;)\n"),
    ("a/é.h", "#ifndef G\n#define G\n#endif\n"),
    ("a/next.h", "#include_next <next.h>\n"),
    ("a/dead.h", ""),
    ("b/next.h", "int b;\n"),
];

fn edges(observations: &Observations) -> Vec<String> {
    let search_paths = [SearchPath { quoted: vec![], angled: vec!["a".into(), "b".into()] }];
    let find = |path: &[u8]| FILES.iter().map(|file| file.0).find(|name| name.as_bytes() == path);
    let resolver = Resolver { search_paths: &search_paths, observations, find };
    let mut edges = Vec::new();
    for (name, text) in FILES {
        for reference in scan(text.as_bytes()).references {
            let found = resolver.resolve(name.as_bytes(), text.as_bytes(), &reference);
            edges.extend(found.iter().map(|to| format!("{name} > {to}")));
        }
    }
    edges
}

fn observe(compiler: &str, files: &[(&str, &str)]) -> Observations {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(dir.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    let mut command = Command::new(compiler);
    command.args(PREPROCESS_FLAGS).args(["-Ia", "-Ib", "-include", "forced.h", "main.cc"]).current_dir(&dir);
    let output = command.output().unwrap();
    assert!(output.status.success());
    let scans: BTreeMap<_, _> =
        files.iter().map(|(name, text)| (name.as_bytes(), (text.as_bytes(), scan(text.as_bytes())))).collect();
    let locate =
        |name: &[u8]| Some(BString::from(path::join(b"", name))).filter(|path| scans.contains_key(path.as_slice()));
    let mut observations = Observations::read(bstr::ByteSlice::lines(&output.stdout[..]), locate);
    observations.bind(|path| scans.get(path).map(|(text, scan)| (*text, scan)));
    observations
}

#[test]
fn the_preprocessor_shows_computed_skipped_and_dead_includes() {
    for compiler in ["clang++-19", "g++"] {
        let observations = observe(compiler, &FILES);
        let expected =
            ["main.cc > a/é.h", "main.cc > a/next.h", "main.cc > late.h", "late.h > a/é.h", "a/next.h > b/next.h"];
        assert_eq!(edges(&observations), expected, "{compiler}");
        assert!(observations.expansion(b"forced.h").unwrap().ends_with_str("\n; ;\n"));
        let main = observations.get(b"main.cc").unwrap();
        assert!(main.any_live(3..4));
        assert!(!main.any_live(4..7));
    }
}

#[test]
fn an_include_that_has_left_its_dead_branch_counts_again() {
    let observations = observe("g++", &FILES);
    let search_paths = [SearchPath { quoted: vec![], angled: vec!["a".into()] }];
    let resolver = Resolver {
        search_paths: &search_paths,
        observations: &observations,
        find: |path: &[u8]| Some(BString::from(path)),
    };
    let edited = b"#include <dead.h>\n";
    assert_eq!(resolver.resolve(b"main.cc", edited, &scan(edited).references[0]), ["a/dead.h"]);
}

#[test]
fn the_choice_of_a_file_by_a_macro_is_spelled_out_in_each_includer() {
    let files = [
        ("main.cc", "#include \"one.h\"\n#define NAME <y.h>\n#include \"chooser.h\"\n"),
        ("one.h", "#define NAME <x.h>\n#include \"chooser.h\"\n"),
        ("chooser.h", "#include NAME\n#undef NAME\n"),
        ("a/x.h", "int x;\n"),
        ("a/y.h", "int y;\n"),
        ("forced.h", ""),
    ];
    for compiler in ["clang++-19", "g++"] {
        let expansion = observe(compiler, &files).expansion(b"one.h").unwrap();
        assert_eq!(expansion.as_bstr(), "#define NAME <x.h>\n#include <x.h>\n#undef NAME\n", "{compiler}");
    }
}

#[test]
fn without_it_the_scan_finds_every_literal_include() {
    let expected = ["main.cc > a/next.h", "main.cc > a/dead.h", "main.cc > late.h", "a/next.h > b/next.h"];
    assert_eq!(edges(&Observations::default()), expected);
}
