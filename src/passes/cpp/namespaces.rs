//! Unwraps a namespace, and drops it from qualified names.

use std::collections::BTreeMap;

use syntax::DeclKind;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::Rewriter;

/// The edit touches every file, so a larger bundle gets it only once the other passes have stalled.
const MAX_BUNDLE_BYTES: u64 = 300_000;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut by_name: BTreeMap<&[u8], Rewriter> = BTreeMap::new();
    if bundle.snapshot.size().nonblank > MAX_BUNDLE_BYTES && !bundle.focus().complete {
        return;
    }
    for file in bundle.sources() {
        let source = file.source();
        for decl in source.decls.iter().filter(|decl| decl.kind == DeclKind::Namespace) {
            let Some(body) = decl.body() else { continue };
            let mut own = Rewriter::default();
            let rewriter = decl.name_token().map_or(&mut own, |name| by_name.entry(source.at(name)).or_default());
            // An exported namespace leaves a block, so that its content stays exported.
            if source.at(decl.span().start) == b"export" && decl.head() > decl.span().start {
                rewriter.remove(file, decl.head()..body);
            } else if let Some(name) = decl.name_token().filter(|name| source.before(*name) == b"::") {
                rewriter.remove(file, name - 1..name + 1);
            } else {
                let exports = source.at(decl.head()) == b"export";
                let inside = source.decls.iter().filter(|inner| {
                    exports && inner.parent().is_some_and(|parent| source.decls[parent].span() == decl.span())
                });
                for inner in inside {
                    rewriter.replace(file, inner.span().start..inner.span().start, b"export ");
                }
                rewriter.remove(file, decl.span().start..body + 1);
                rewriter.remove(file, decl.span().end - 1..decl.span().end);
            }
            hints.push(own.finish());
        }
    }
    for file in bundle.sources() {
        let source = file.source();
        for at in (0..source.len()).filter(|at| source.is_word(*at)) {
            let Some(rewriter) = by_name.get_mut(source.at(at)) else { continue };
            let decl = source.decl_at(at).map(|decl| &source.decls[decl]);
            match decl.filter(|decl| {
                matches!(decl.kind, DeclKind::Directive | DeclKind::Using) && source.at(decl.head()) == b"using"
            }) {
                Some(using) if using.span().end <= at + 4 => rewriter.remove(file, using.span()),
                _ if source.at(at + 1) == b"::" => rewriter.remove(file, at..at + 2),
                _ => {}
            }
        }
    }
    for (name, rewriter) in by_name {
        hints.push(rewriter.finish()).known_as(name);
    }
}

#[cfg(test)]
mod tests {
    use crate::passes::check::check;

    #[test]
    fn a_namespace_goes_with_its_qualifiers() {
        check(super::propose, "namespace n { int a; } int b = n::a;", "int a; int b = a;");
    }
}
