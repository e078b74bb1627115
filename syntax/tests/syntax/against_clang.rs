//! Each declaration that Clang lists outside functions is in the outline, with the same kind and name.
//!
//! `OUTLINE_FILE=a.ii cargo test -p syntax against_clang` checks any preprocessed file as well.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use syntax::{DeclKind, Source};

const CLANG: &str = "clang++-19";

/// A line and a column, both from 1.
type Position = (usize, usize);

fn kind_of(node: &str) -> Option<DeclKind> {
    match node {
        "Function" | "CXXMethod" | "CXXConstructor" | "CXXDestructor" | "CXXConversion" => Some(DeclKind::Function),
        "Record" | "CXXRecord" | "ClassTemplatePartialSpecialization" => Some(DeclKind::Class),
        "Enum" => Some(DeclKind::Enum),
        "Typedef" | "TypeAlias" => Some(DeclKind::Alias),
        "Var" | "Field" | "Concept" => Some(DeclKind::Variable),
        _ => None,
    }
}

fn holds_declarations(node: &str) -> bool {
    matches!(node, "TranslationUnit" | "Namespace" | "LinkageSpec" | "Friend" | "ClassTemplateSpecialization")
        || node.ends_with("Template")
        || kind_of(node) == Some(DeclKind::Class)
}

/// Reads one word of the dump as a place. The line is left out where it is that of the place before.
fn read_place(word: &str, last: &mut Position) -> bool {
    let mut parts = word.trim_matches(['<', '>', ',']).rsplit(':');
    let Some(Ok(column)) = parts.next().map(str::parse) else { return false };
    match parts.next() {
        Some("col") => last.1 = column,
        Some(line) if line.parse::<usize>().is_ok() => *last = (line.parse().unwrap(), column),
        _ => return false,
    }
    true
}

/// The kinds of Clang's declarations, by the places of their names.
fn declarations(dump: &str) -> BTreeMap<Position, DeclKind> {
    let mut found = BTreeMap::new();
    let mut last = (0, 0);
    // For each level of the dump, whether it and all levels above it are scopes.
    let mut in_scope: Vec<bool> = Vec::new();
    for line in dump.lines() {
        let text = line.trim_start_matches(['|', '`', '-', ' ']);
        in_scope.truncate((line.len() - text.len()) / 2);
        let words: Vec<&str> = text.split(['\'', '"']).next().unwrap().split(' ').collect();
        let places = words.iter().filter(|word| read_place(word, &mut last)).count();
        let node = words[0].strip_suffix("Decl").unwrap_or_default();
        let is_listed = in_scope.last() != Some(&false);
        if let Some(kind) = kind_of(node)
            && is_listed
            && places > 1
            && !words.contains(&"implicit")
        {
            found.entry(last).or_insert(kind);
        }
        in_scope.push(is_listed && holds_declarations(node));
    }
    found
}

/// The number of Clang's named declarations, and the lines of those that the outline lacks.
fn compare(file: &Path) -> (usize, Vec<String>) {
    let is_c = file.extension().is_some_and(|extension| extension == "i");
    let language = if is_c { ["-xc", "-std=gnu11"] } else { ["-xc++", "-std=c++20"] };
    let flags = ["-fsyntax-only", "-Wno-everything", "-fno-color-diagnostics", "-Xclang", "-ast-dump"];
    let dump = Command::new(CLANG).args(language).args(flags).arg(file).output().unwrap();
    assert!(dump.status.success(), "{}", dump.stderr.as_bstr());

    let text = std::fs::read(file).unwrap();
    let source = Source::parse(text[..].into());
    let line_starts: Vec<usize> = [0].into_iter().chain(text.find_iter("\n").map(|end| end + 1)).collect();
    let (mut count, mut missed) = (0, Vec::new());
    for ((line, column), kind) in declarations(&dump.stdout.to_str_lossy()) {
        let mut name = source.token_at(line_starts[line - 1] + column - 1);
        name += usize::from(source.at(name) == b"~");
        // A class that is only mentioned, as in `struct a *b;`, is declared to Clang but is nothing to remove.
        let is_mentioned = kind == DeclKind::Class
            && (source.is_name(name + 1) || matches!(source.at(name + 1), b"*" | b"&" | b">" | b"," | b")"));
        if is_mentioned || !(source.is_name(name) || source.at(name) == b"operator") {
            continue;
        }
        count += 1;
        let is_found = source.decl_at(name).map(|index| &source.decls[index]).is_some_and(|decl| {
            let is_further_name = decl.name_token() != Some(name) && decl.names(&source).contains(&source.name(name));
            (decl.name_token() == Some(name) && decl.kind == kind) || (is_further_name && kind != DeclKind::Function)
        });
        if !is_found {
            let shown = text[line_starts[line - 1]..].lines().next().unwrap().trim();
            missed.push(format!("{line}: {kind:?} {} in {}", source.at(name).as_bstr(), shown.as_bstr()));
        }
    }
    (count, missed)
}

#[test]
fn the_outline_has_the_declarations_of_both_standard_libraries() {
    let folder = tempfile::tempdir().unwrap();
    let (unit, preprocessed) = (folder.path().join("unit.cc"), folder.path().join("unit.ii"));
    std::fs::write(&unit, "#include <csignal>\n#include <limits>\n#include <utility>\n").unwrap();
    for library in ["-stdlib=libstdc++", "-stdlib=libc++"] {
        let mut preprocess = Command::new(CLANG);
        preprocess.args(["-std=c++20", library, "-E", "-P", "-o"]).arg(&preprocessed).arg(&unit);
        assert!(preprocess.status().unwrap().success());
        let (count, missed) = compare(&preprocessed);
        assert!(count > 1000, "{library}: {count}");
        assert!(missed.is_empty(), "{library}:\n{}", missed.join("\n"));
    }
    if let Some(file) = std::env::var_os("OUTLINE_FILE") {
        let (count, missed) = compare(file.as_ref());
        println!("{count} declarations");
        assert!(missed.is_empty(), "{} are missed:\n{}", missed.len(), missed.join("\n"));
    }
}
