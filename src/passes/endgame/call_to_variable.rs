//! Makes a variable of a function without parameters. Its only expression becomes the value, and calls become reads.

use syntax::DeclKind;

use super::void_functions::result_type;
use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle) {
        let mut rewriter = Rewriter::default();
        let mut is_changed = false;
        for (file, function) in decls.into_iter().filter(|(_, decl)| decl.kind == DeclKind::Function) {
            let source = file.source();
            let (Some(open), Some(result)) = (function.parameters(), result_type(source, function)) else { continue };
            let statements = function.body().map(|body| source.statements(body)).unwrap_or_default();
            if source.at(open + 1) != b")" || statements.len() > 1 {
                continue;
            }
            let rest = match statements.first() {
                Some(only) => {
                    let start = only.start + usize::from(source.at(only.start) == b"return");
                    [b" = ", source.text(start..only.end)].concat()
                }
                None => b";".to_vec(),
            };
            rewriter.replace(file, open..function.span().end, &rest);
            if source.text(result.clone()) == b"void" {
                rewriter.replace(file, result, b"int");
            }
            is_changed = true;
        }
        if !is_changed {
            continue;
        }
        for (file, at) in uses.get(name).into_iter().flatten() {
            let open = file.source().closer(at + 1, b"<").unwrap_or(*at) + 1;
            if file.source().closer(open, b"(") == Some(open + 1) {
                rewriter.remove(file, open..open + 2);
            }
        }
        hints.push(rewriter.finish()).alone();
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_call_becomes_a_read_and_a_body_a_value() {
        let before = "A f(); void g() { h(n::f()); }";
        check(propose, before, "A f; void g() { h(n::f); }");
        check(propose, before, "A f(); int g = h(n::f());");
        check_none(propose, "struct A { A(); int f(int); void g() { a; b; } };");
    }
}
