//! The edit that leaves only the parts in a closure.

use std::ops::Range;

use bstr::ByteSlice;
use decl_graph::{Closure, Removal};
use include_graph::{Directive, DirectiveKind};
use rustc_hash::FxHashSet;
use syntax::DeclKind;

use super::scaffolding::needless_directives;
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::rewrite::{cut, is_balanced};

pub fn removal(bundle: &Bundle, closure: &Closure) -> Edit {
    let edit = removal_of_code(bundle, closure);
    if !takes_directives(bundle) {
        return edit;
    }
    // A directive in a body that is replaced goes with that.
    let mut all = vec![edit];
    for (file, directive) in needless_directives(bundle, closure) {
        cut(all.push_mut(Edit::default()), file, directive);
    }
    Edit::merge(&Vec::from_iter(&all)).0
}

/// Whether includes and macros go with the code that they have served.
pub fn takes_directives(bundle: &Bundle) -> bool {
    bundle.context.lessons.keeps_directives != Some(true) && !bundle.focus().complete
}

pub fn removal_of_code(bundle: &Bundle, closure: &Closure) -> Edit {
    let (mut edit, braces) = (Edit::default(), macros_with_a_lone_brace(bundle));
    for Removal { file, tokens, text } in closure.removals() {
        let file = bundle.file(file);
        let (source, range) = (file.source(), file.source().bytes(tokens.clone()));
        if text.is_empty() {
            let mut start = tokens.start;
            for end in tokens.clone().filter(|at| braces.contains(source.at(*at))).chain([tokens.end]) {
                cut_around_directives(&mut edit, file, source.bytes(start..end));
                start = end + 1;
            }
        } else if is_balanced(file, range.clone()) {
            edit.replace(&file.path, range, text);
        }
    }
    edit
}

/// Such a macro opens or closes a namespace. The outline may take it for a part of the declaration beside it.
fn macros_with_a_lone_brace(bundle: &Bundle) -> FxHashSet<&[u8]> {
    let mut names = FxHashSet::default();
    for file in bundle.sources() {
        for directive in &file.blob.scan().directives {
            let definition = &file.text()[directive.operand.clone()];
            if definition.find_iter("{").count() != definition.find_iter("}").count() {
                let is_plain = |name: &&[u8]| definition.get(name.len()) != Some(&b'(');
                names.extend(directive.defined_macro(file.text()).filter(is_plain));
            }
        }
    }
    names
}

/// Such a pragma belongs to a statement, and is an error without it.
fn is_a_pragma_in_a_function(file: &File, directive: &Directive) -> bool {
    let source = file.source();
    let next = source.token_at(directive.range.start);
    let around = source.decl_at(next).map(|decl| &source.decls[decl]);
    directive.kind(file.text()) == DirectiveKind::Pragma
        && around.is_some_and(|decl| decl.kind == DeclKind::Function && decl.body().is_some_and(|body| body < next))
}

fn cut_around_directives(edit: &mut Edit, file: &File, range: Range<usize>) {
    let directives = &file.blob.scan().directives;
    let following = &directives[directives.partition_point(|line| line.range.start < range.start)..];
    let mut start = range.start;
    for directive in following.iter().take_while(|line| line.range.start < range.end) {
        if is_a_pragma_in_a_function(file, directive) {
            continue;
        }
        let line_start = file.text()[..directive.range.start].rfind_byte(b'\n').unwrap_or(0);
        if start < line_start {
            edit.remove(&file.path, start..line_start);
        }
        start = directive.range.end + 1 + usize::from(file.text().get(directive.range.end) == Some(&b'\r'));
    }
    if start < range.end {
        cut(edit, file, start..range.end);
    }
}
