//! Removes or empties the body of a function or a class.

use decl_graph::Part;
use syntax::{Decl, DeclKind};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, is_balanced};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut later = Vec::new();
    for file in bundle.sources() {
        let source = file.source();
        for (decl, body) in source.decls.iter().rev().filter_map(|decl| Some((decl, decl.body()?))) {
            let (start, end) = (decl.colon().unwrap_or(body), source.skip(body));
            if !is_balanced(file, source.bytes(start..end)) {
                continue;
            }
            let in_focus = bundle.focus().is_in_focus(file.id, source.start(body));
            if decl.kind == DeclKind::Function {
                let is_constant =
                    source.top_level(decl.head()..start).any(|at| matches!(source.at(at), b"constexpr" | b"consteval"));
                // Outside its class, a member cannot be declared again.
                let is_friend = source.find(decl.head()..start, b"friend").is_some();
                let hint = if decl.qualifier(source).is_some() {
                    hints.remove_tokens(file, decl.span())
                } else if is_friend && source.at(decl.head()) == b"[" {
                    // Only the definition of a friend may have attributes.
                    let mut rewriter = Rewriter::default();
                    rewriter.remove(file, decl.head()..source.skip(decl.head()));
                    rewriter.replace(file, start..decl.span().end, b";");
                    hints.push(rewriter.finish())
                } else {
                    hints.replace_tokens(file, start..decl.span().end, ";")
                };
                hint.odds(if decl.deduces_result(source) || is_needed(bundle, file, decl) {
                    odds::VERY_UNLIKELY
                } else if is_constant && bundle.known_dependencies().is_none() {
                    odds::LESS_LIKELY
                } else {
                    odds::USUAL
                });
            } else if decl.kind != DeclKind::Namespace && in_focus {
                later.push((file, start..end, ""));
            }
            if in_focus && end > body + 2 && decl.kind != DeclKind::Namespace {
                later.push((file, body..end, "{}"));
            }
        }
    }
    for (file, span, text) in later {
        hints.replace_tokens(file, span, text).odds(odds::DOUBTFUL);
    }
}

/// Whether a library's function is evaluated while the code is compiled, or lies on the way to the failure.
fn is_needed(bundle: &Bundle, file: &File, decl: &Decl) -> bool {
    let Some(dependencies) = bundle.known_dependencies() else { return false };
    let (graph, offset) = (dependencies.graph(), file.source().start(decl.head()));
    let is_needed = |id| {
        let shallow = dependencies.shallow();
        shallow.is_evaluated(id) || (shallow.is_live(Part::Body(id)) && !graph.is_constructor(id))
    };
    !bundle.own_code().contains(file.id, offset) && graph.at(file.id, offset).is_some_and(is_needed)
}

#[cfg(test)]
mod tests {
    use crate::passes::check::check;

    #[test]
    fn a_body_goes_and_a_definition_outside_its_class_goes_whole() {
        check(super::propose, "int f() { return 1; }", "int f();");
        check(super::propose, "struct A { int f(); }; int A::f() { return 1; }", "struct A { int f(); };");
    }
}
