//! Joins neighbouring blocks of one namespace. A library leaves hundreds of them, with a declaration or two in each.

use syntax::{Decl, DeclKind, Source};

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle.sources() {
        let source = file.source();
        let blocks = || source.decls.iter().filter(|decl| decl.kind == DeclKind::Namespace && decl.body().is_some());
        let mut edit = Edit::default();
        for first in blocks() {
            let Some(second) = block_at(source, first.span().end, first.span().end) else { continue };
            if let Some(seam) = seam(file, first, second) {
                cut(&mut edit, file, seam);
            }
        }
        hints.push(edit);
    }
}

/// The block of a namespace that has this token, and starts or ends at `edge`.
fn block_at(source: &Source, token: usize, edge: usize) -> Option<&Decl> {
    let decl = &source.decls[source.decl_at(token)?];
    let is_at_edge = decl.span().start == edge || decl.span().end == edge;
    (decl.kind == DeclKind::Namespace && is_at_edge).then_some(decl)
}

/// The bytes that close one block and open the next, with those of the inner blocks that then meet.
fn seam(file: &File, first: &Decl, second: &Decl) -> Option<std::ops::Range<usize>> {
    let source = file.source();
    let (close, open) = (first.span().end - 1, second.body()?);
    let bytes = source.bytes(close..open + 1);
    let is_alike = source.spelling(first.span().start..first.body()?) == source.spelling(second.span().start..open);
    // An include between the blocks would move into the namespace.
    let has_a_directive = file.blob.scan().directives.iter().any(|line| bytes.contains(&line.range.start));
    if !is_alike || has_a_directive || first.span().end > second.span().start {
        return None;
    }
    let inner = block_at(source, close - 1, close).zip(block_at(source, open + 1, open + 1));
    let is_whole = |inner: &std::ops::Range<usize>| inner.start < bytes.start && bytes.end < inner.end;
    Some(inner.and_then(|(last, next)| seam(file, last, next)).filter(is_whole).unwrap_or(bytes))
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn blocks_that_meet_become_one() {
        check(
            propose,
            "namespace n { namespace m { int a; } } namespace n { namespace m { int b; } int c; } namespace n { int d; }",
            "namespace n { namespace m { int a; int b; } int c; int d; }",
        );
    }

    #[test]
    fn other_blocks_stay_apart() {
        check_none(propose, "namespace n { int a; } namespace m { int b; }");
        check_none(propose, "namespace n { int a; } export namespace n { int b; }");
        check_none(propose, "namespace n { int a; }\n#include <new>\nnamespace n { int b; }");
    }
}
