//! Gives a program another `main`.

use bstr::ByteSlice;
use syntax::{Decl, DeclKind};

use crate::analysis::{Bundle, Class, File};
use crate::edit::Edit;

/// The blocks after a macro's call, such as `TEST(a, b) { ... }`, by which test frameworks define their tests.
pub fn test_blocks(file: &File) -> impl Iterator<Item = &Decl> {
    let source = file.source();
    let is_in_a_namespace = |decl: &Decl| decl.parent().is_none_or(|it| source.decls[it].kind == DeclKind::Namespace);
    source
        .decls
        .iter()
        .filter(move |decl| decl.is_macro_call(source) && decl.body().is_some() && is_in_a_namespace(decl))
}

pub fn definition_of_main(file: &File) -> Option<&Decl> {
    let source = file.source();
    let mut functions = source.decls.iter().filter(|decl| decl.kind == DeclKind::Function && decl.depth == 0);
    functions.find(|decl| decl.body().is_some() && decl.name_token().is_some_and(|name| source.at(name) == b"main"))
}

/// Puts this text at the end of a source, and removes each old `main`. Where that comes from an installed test framework,
/// the tests go in its place.
pub fn with_new_main(bundle: &Bundle, source: &File, main: &[u8]) -> Edit {
    let sources = || bundle.files_of(Class::Cpp).filter(|file| bundle.reach().is_root(file.id));
    let mut gone: Vec<_> = sources().filter_map(|file| Some((file, definition_of_main(file)?))).collect();
    let has_a_main = !gone.is_empty();
    for file in sources().filter(|file| !has_a_main || file.id == source.id) {
        gone.extend(test_blocks(file).map(|block| (file, block)));
    }
    let mut edit = Edit::default();
    for (file, decl) in gone {
        edit.remove(&file.path, file.source().bytes(decl.span()));
    }
    let header: &[u8] = if main.contains_str("  assert(") { b"#include <assert.h>\n" } else { b"" };
    edit.replace(&source.path, source.text().len()..source.text().len(), [b"\n", header, main].concat());
    edit
}
