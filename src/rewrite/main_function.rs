//! Gives a program another `main`.

use bstr::ByteSlice;
use syntax::{Decl, DeclKind};

use crate::analysis::{Bundle, File};
use crate::edit::Edit;

/// The blocks after a macro's call, such as `TEST(a, b) { ... }`, by which test frameworks define their tests.
pub(super) fn test_blocks(file: &File) -> impl Iterator<Item = &Decl> {
    let source = file.source();
    let is_in_a_namespace = |decl: &Decl| decl.parent().is_none_or(|it| source.decls[it].kind == DeclKind::Namespace);
    let is_a_test = move |decl: &Decl| {
        let name = decl.name_token().map_or(&[][..], |at| source.at(at));
        decl.is_macro_call(source) && regex::bytes::regex!("TEST|SCENARIO").is_match(name)
    };
    source.decls.iter().filter(move |decl| is_a_test(decl) && decl.body().is_some() && is_in_a_namespace(decl))
}

/// Puts this text at the end of a source, and removes each old `main` and all tests.
pub fn with_new_main(bundle: &Bundle, source: &File, main: &[u8]) -> Edit {
    let (mut edit, mut gone) = (Edit::default(), Vec::new());
    for file in bundle.root_sources() {
        if file.id != source.id && test_blocks(file).next().is_some() {
            // An empty file compiles at once, where the framework's header alone takes seconds.
            edit.remove(&file.path, 0..file.text().len());
        } else {
            gone.extend(test_blocks(file).chain(file.definition_of_main()).map(|decl| (file, decl)));
        }
    }
    for (file, decl) in gone {
        let whole = file.source().bytes(decl.span());
        // Each branch of an `#if` may give it another head. It then stays as a function that is never emitted.
        let has_directives = file.blob.scan().directives.iter().any(|line| whole.contains(&line.range.start));
        match decl.name_token().filter(|at| has_directives && file.source().at(*at) == b"main") {
            Some(name) => edit.replace(&file.path, file.source().bytes(name..name + 1), "static inline old_main_"),
            None => edit.remove(&file.path, whole),
        }
    }
    let header: &[u8] = if main.contains_str("  assert(") { b"#include <assert.h>\n" } else { b"" };
    edit.replace(&source.path, source.text().len()..source.text().len(), [b"\n", header, main].concat());
    edit
}
