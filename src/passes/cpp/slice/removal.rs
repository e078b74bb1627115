//! The edit that leaves only the parts in a closure.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use syntax::{DeclKind, Span};

use crate::analysis::dependencies::{Closure, DeclId, Part, body_tokens, has_body, is_sliced, nominated_namespace};
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::rewrite::{cut, is_balanced};

pub fn removal(bundle: &Bundle, closure: &Closure, dropped: &FxHashSet<Part>) -> Edit {
    let mut edit = Edit::default();
    let scaffolding = scaffolding(bundle, closure);
    for (file, _) in &closure.index.files {
        let file = bundle.file(*file);
        let source = file.source();
        let mut dead: Vec<Span> = Vec::new();
        let mut done = 0;
        for (place, decl) in source.decls.iter().enumerate() {
            if decl.span().start < done {
                continue;
            }
            let Some(id) = closure.index.id(file.id, place) else { continue };
            let is_wanted = closure.is_live(Part::head(id)) || scaffolding.contains(&id);
            if !is_wanted || dropped.contains(&Part::head(id)) {
                let joined = dead.pop_if(|last| last.end == decl.span().start);
                dead.push(joined.map_or(decl.span().start, |last| last.start)..decl.span().end);
                done = decl.span().end;
            } else if has_body(decl) && (!closure.is_live(Part::body(id)) || dropped.contains(&Part::body(id))) {
                let body = source.bytes(body_tokens(decl));
                if is_balanced(file, body.clone()) {
                    edit.replace(&file.path, body, ";");
                    done = decl.span().end;
                }
            }
        }
        for span in dead {
            cut_around_directives(&mut edit, file, source.bytes(span));
        }
    }
    edit
}

/// The namespace blocks and the directives that live code needs.
fn scaffolding(bundle: &Bundle, closure: &Closure) -> FxHashSet<DeclId> {
    let index = &closure.index;
    let mut kept = FxHashSet::default();
    let mut keep_with_blocks = |id: DeclId| {
        let (source, decl) = index.decl(bundle, id);
        kept.insert(id);
        for block in std::iter::successors(decl.parent(), |inner| source.decls[*inner].parent()) {
            if !index.id(index.entry(id).file, block).is_some_and(|block| kept.insert(block)) {
                break;
            }
        }
    };
    let mut inhabited = FxHashSet::default();
    for part in closure.parts() {
        keep_with_blocks(part.decl);
        inhabited.extend(index.enclosing(index.entry(part.decl).namespace));
    }
    let inhabited_names: FxHashSet<_> = inhabited.iter().map(|id| index.namespace(*id).name).collect();

    let mut opened = FxHashSet::default();
    for id in index.ids() {
        let (source, decl) = index.decl(bundle, id);
        let needed = if decl.kind == DeclKind::Namespace {
            // Only the first block says `inline`, and a directive or an alias needs a block before it.
            let namespace = index.entry(id).namespace;
            let name = index.namespace(namespace).name;
            let is_named =
                closure.has_seen(name) || (inhabited_names.contains(&name) && index.nominated.contains(&name));
            let is_inline = source.at(decl.head()) == b"inline" && inhabited.contains(&namespace);
            decl.name_token().is_some() && (is_named || is_inline) && opened.insert(namespace)
        } else if let Some(nominated) = nominated_namespace(source, decl) {
            inhabited_names.contains(&nominated)
        } else {
            !is_sliced(source, decl) && index.entry(id).class.is_none()
        };
        if needed {
            keep_with_blocks(id);
        }
    }
    kept
}

fn cut_around_directives(edit: &mut Edit, file: &File, range: Range<usize>) {
    let directives = &file.blob.scan().directives;
    let following = &directives[directives.partition_point(|line| line.range.start < range.start)..];
    let mut start = range.start;
    for directive in following.iter().take_while(|line| line.range.start < range.end) {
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
