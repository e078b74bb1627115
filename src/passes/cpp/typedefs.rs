//! Replaces the typedef of an array or a function, whose name stands inside its declarator.

use syntax::words::is_qualifier;
use syntax::{DeclKind, Source};

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle) {
        let [(home, decl)] = decls[..] else { continue };
        let (source, end) = (home.source(), decl.span().end - 1);
        let is_typedef = decl.kind == DeclKind::Alias && source.at(decl.head()) == b"typedef";
        let Some(at) = decl.name_token().filter(|at| is_typedef && at + 1 < end) else { continue };
        let (before, after) = (source.text(decl.head() + 1..at), source.text(at + 1..end));
        let mut rewriter = Rewriter::default();
        rewriter.remove(home, decl.span());
        for (file, place) in
            uses.get(name).into_iter().flatten().filter(|(file, place)| (file.id, *place) != (home.id, at))
        {
            let declarator = place + 1..end_of_declarator(file.source(), place + 1);
            let inner = if declarator.is_empty() { &[][..] } else { file.source().text(declarator.clone()) };
            let binds_less_tightly = inner.first().is_some_and(|sign| b"*&".contains(sign)) && !after.starts_with(b")");
            let (open, close): (&[u8], &[u8]) = if binds_less_tightly { (b" (", b")") } else { (b" ", b"") };
            rewriter.replace(file, *place..declarator.end, &[before, open, inner, close, after].concat());
        }
        hints.push(rewriter.finish()).alone();
    }
}

/// The token after any pointers, references and qualifiers, and after the name that follows them.
fn end_of_declarator(source: &Source, mut at: usize) -> usize {
    while matches!(source.at(at), b"*" | b"&" | b"&&") || is_qualifier(source.at(at)) {
        at += 1;
    }
    at + usize::from(source.is_name(at))
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn the_declarator_goes_around_each_name() {
        check(
            propose,
            "typedef char A[6]; struct B { const A &x; A y; };",
            "struct B { const char (&x)[6]; char y[6]; };",
        );
        check(
            propose,
            "typedef int (*F)(int); F f; int n = sizeof(F);",
            "int (*f)(int); int n = sizeof(int (*)(int));",
        );
    }
}
