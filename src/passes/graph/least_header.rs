//! Drops the user's code, and includes only the header in which the compiler has failed.
//!
//! It needs neither expanded macros nor edges, so it comes first, and also serves a bug that lives in the preprocessor.

use decl_graph::{body_tokens, is_sliced};
use rustc_hash::FxHashSet;
use syntax::DeclKind;

use crate::analysis::diagnostics::locate;
use crate::analysis::{Bundle, File, FileId};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{cut, is_balanced, spell_include};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // A failure in an instantiation needs the code that has asked for it.
    let Some(failure) = bundle.failure().filter(|failure| failure.stack.is_empty()) else { return };
    let Some((header, offset)) = locate(bundle, failure) else { return };
    let reach = bundle.reach();
    if bundle.focus().complete || bundle.own_code().contains(header, offset) || reach.includers[header].is_empty() {
        return;
    }
    let (mut edit, mut without_code) = (Edit::default(), Edit::default());
    for file in bundle.sources().filter(|file| bundle.own_code().range_in(file.id) == Some(0..file.text().len())) {
        include_only(bundle, file, header, &mut edit);
        drop_code(file, &mut edit);
        drop_code(file, &mut without_code);
    }
    let bytes = |files: &[FileId]| files.iter().map(|file| bundle.file(*file).blob.nonblank).sum::<u64>();
    let (kept, all) = (bytes(&reach.closure([header], |_| true)), bundle.snapshot.size().nonblank);
    let cost = bundle.costs().of_share(kept as f64 / all.max(1) as f64);
    hints.push(edit).frees(all.saturating_sub(kept)).cost(cost).known_as(&bundle.file(header).path).alone();
    // Where the header needs those before it, the slice still keeps far less without the user's code.
    if !without_code.is_empty() {
        hints.push(without_code).frees(all.saturating_sub(kept) / 4).cost(cost).known_as("code").alone();
    }
}

/// The first include that leads to the header names it instead, and the other includes of libraries go.
fn include_only(bundle: &Bundle, file: &File, header: FileId, edit: &mut Edit) {
    let reach = bundle.reach();
    let mut reached = FxHashSet::default();
    for (reference, targets) in file.blob.scan().references.iter().zip(&reach.targets[file.id]) {
        if reference.import || targets.iter().any(|target| bundle.own_code().contains(*target, 0)) {
            continue;
        }
        let had_header = reached.contains(&header);
        reached.extend(reach.closure(targets.iter().copied(), |_| true));
        if !had_header && reached.contains(&header) {
            edit.replace(&file.path, reference.operand.clone(), spell_include(&file.path, &bundle.file(header).path));
        } else {
            cut(edit, file, reference.range.clone());
        }
    }
}

/// A link needs `main`, so that keeps an empty body.
fn drop_code(file: &File, edit: &mut Edit) {
    let source = file.source();
    let in_namespace =
        |parent: Option<usize>| parent.is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace);
    for decl in source.decls.iter().filter(|decl| in_namespace(decl.parent()) && is_sliced(source, decl)) {
        if decl.body().is_some() && decl.name_token().is_some_and(|name| source.at(name) == b"main") {
            edit.replace(&file.path, source.bytes(body_tokens(decl)), "{}");
        } else if is_balanced(file, source.bytes(decl.span())) {
            cut(edit, file, source.bytes(decl.span()));
        }
    }
}
