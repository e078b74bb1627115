//! Makes a function return nothing, in all its declarations and `return` statements at once.

use syntax::words::{is_attribute, is_qualifier};
use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    for decls in declarations_named(bundle).into_values() {
        let (mut keeping_values, mut dropping_values) = (Rewriter::default(), Rewriter::default());
        for (file, function) in decls.into_iter().filter(|(_, decl)| decl.kind == DeclKind::Function) {
            let source = file.source();
            let Some(result) = result_type(source, function) else { continue };
            if source.text(result.clone()) == b"void" {
                continue;
            }
            keeping_values.replace(file, result.clone(), b"void ");
            dropping_values.replace(file, result, b"void ");
            let body = function.body().map_or(0..0, |open| open..source.skip(open));
            for keyword in body.clone().filter(|at| source.at(*at) == b"return") {
                let Some(end) = source.find(keyword..body.end, b";") else { continue };
                let is_in_block = matches!(source.before(keyword), b";" | b"{" | b"}");
                keeping_values.remove(file, keyword..keyword + 1);
                dropping_values.remove(file, keyword..end + usize::from(is_in_block));
            }
        }
        hints.push(dropping_values.finish()).alone();
        hints.push(keeping_values.finish()).odds(odds::LESS_LIKELY).alone();
    }
}

/// The tokens before a function's name that give its result. A constructor has none.
pub fn result_type(source: &Source, function: &Decl) -> Option<Span> {
    let end = source.chain_start(function.name_token()?);
    let describes = |at: &usize| {
        let word = source.at(*at);
        (is_qualifier(word) && !matches!(word, b"const" | b"volatile" | b"typename"))
            || is_attribute(word)
            || matches!(word, b"(" | b"[")
    };
    let start = source.top_level(function.head()..end).find(|at| !describes(at))?;
    if source.at(start) == b"~" { None } else { Some(start..end) }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn the_result_goes_with_or_without_its_expressions() {
        let before = "static A *f(); static A *f() { if (a) return g(); return 0; }";
        check(propose, before, "static void f(); static void f() { if (a) g(); 0; }");
        check(propose, before, "static void f(); static void f() { if (a); }");
        check_none(propose, "struct A { A(); ~A(); void f() { return; } };");
    }
}
