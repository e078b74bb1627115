//! Takes a build apart from the failing command downwards, one layer of files at a time.
//!
//! A file is exposed once no code above it is left that could need it. It may then lose its own code, and then its
//! includes, which exposes the next layer. Each test compiles one module and the hollow ones above it. All below are
//! cached, and the sweep takes those that nothing imports any more.

use std::ops::Range;

use rustc_hash::FxHashSet;
use syntax::DeclKind;

use super::culprit::Culprit;
use super::{bytes_with_includes, failing_step};
use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::Edit;
use crate::passes::{Hints, odds};
use crate::rewrite::{cut, forget_file};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(failing) = failing_step(bundle) else { return };
    let (step, reach, costs) = (&bundle.build().steps[failing], bundle.reach(), bundle.costs());
    if step.line().links() {
        return;
    }
    let is_source = |file: &File| reach.map_modules[failing].is_none() && reach.roots[failing].contains(&file.id);
    for file in bundle.files_of(Class::Cpp).filter(|file| reach.read[file.id] && costs.is_cheap(costs.files[file.id])) {
        let may_need_it = |(includer, _): &(FileId, usize)| {
            let includer = bundle.file(*includer);
            has_code(includer) && (!is_source(includer) || names_a_declaration(includer, file))
        };
        if reach.includers[file.id].iter().any(may_need_it) {
            continue;
        }
        // All that lies below may go once the rest of this layer has gone too.
        let share = bytes_with_includes(bundle, file.id) / (1 + reach.includers[file.id].len() as u64);
        let is_only_listed = reach.includers[file.id].is_empty() && !reach.listings[file.id].is_empty();
        if is_only_listed {
            hints
                .push(forget_file(bundle, file))
                .frees(share)
                .odds(odds::LIKELY)
                .cost(costs.files[file.id])
                .known_as(&file.path);
        }
        if has_code(file) {
            let odds = if is_only_listed { odds::DOUBTFUL } else { odds::USUAL };
            hints.push(without_code(file, b"")).frees(share).odds(odds).known_as(("code", &file.path));
        }
        if has_code(file) && is_source(file) && file.blob.scan().module.is_none() {
            offer_uses(bundle, file, share, hints);
        }
        if !has_code(file) || is_source(file) {
            offer_includes(bundle, file, hints);
        }
    }
}

/// A plain use of the culprit needs far fewer headers than the code that has led there.
fn offer_uses(bundle: &Bundle, source: &File, share: u64, hints: &mut Hints) {
    let Some(culprit) = Culprit::of(bundle) else { return };
    let has_one = culprit.statements.iter().any(|statement| bstr::ByteSlice::contains_str(source.text(), statement));
    if has_one {
        return;
    }
    for statement in culprit.statements.iter().rev() {
        let function = [b"void use_culprit() { ", &statement[..], b" }\n"].concat();
        hints.push(without_code(source, &function)).frees(share).odds(odds::LESS_LIKELY).known_as(statement).alone();
    }
}

fn offer_includes(bundle: &Bundle, file: &File, hints: &mut Hints) {
    let references = file.blob.scan().references.iter().zip(&bundle.reach().targets[file.id]);
    for (reference, targets) in references.filter(|(_, targets)| !targets.is_empty()) {
        let frees = bytes_with_includes(bundle, targets[0]) / bundle.reach().targets[file.id].len() as u64;
        let spelling = &file.text()[reference.operand.clone()];
        hints
            .remove(file, reference.range.clone())
            .frees(frees)
            .odds(odds::UNLIKELY)
            .known_as((&file.path, spelling))
            .salt(has_code(file).into());
    }
}

/// The stretches of code between the directives, the imports and the lines that declare a module.
fn code_ranges(file: &File) -> impl Iterator<Item = Range<usize>> {
    let (scan, source) = (file.blob.scan(), file.source());
    let mut lines: Vec<&Range<usize>> = scan.directives.iter().map(|line| &line.range).collect();
    lines.extend(scan.references.iter().filter(|reference| reference.import).map(|import| &import.range));
    lines.extend(scan.global_fragment.iter().chain(&scan.private_fragment));
    lines.extend(scan.module.iter().map(|module| &module.range));
    lines.sort_by_key(|line| line.start);
    let starts = [0].into_iter().chain(lines.clone().into_iter().map(|line| line.end));
    let ends = lines.into_iter().map(|line| line.start).chain([file.text().len()]);
    let tokens = starts.zip(ends).map(move |(start, end)| source.token_at(start)..source.token_at(end));
    tokens.filter(|tokens| !tokens.is_empty()).map(move |tokens| source.bytes(tokens))
}

fn has_code(file: &File) -> bool {
    code_ranges(file).next().is_some()
}

fn without_code(file: &File, replacement: &[u8]) -> Edit {
    let mut edit = Edit::default();
    for range in code_ranges(file) {
        cut(&mut edit, file, range);
    }
    if !replacement.is_empty() {
        edit.replace(&file.path, file.text().len()..file.text().len(), [b"\n", replacement].concat());
    }
    edit
}

fn names_a_declaration(user: &File, header: &File) -> bool {
    let used: FxHashSet<_> = user.source().name_counts().iter().map(|(name, _)| *name).collect();
    let source = header.source();
    let is_outermost = |decl: &&syntax::Decl| {
        decl.kind != DeclKind::Namespace
            && decl.parent().is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace)
    };
    source.decls.iter().filter(is_outermost).filter_map(|decl| decl.name(source)).any(|name| used.contains(&name))
}
