//! Moves a definition to the place of its first declaration, which is then no longer needed.

use syntax::DeclKind;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    for mut decls in declarations_named(bundle).into_values() {
        decls.retain(|(_, decl)| !decl.specializes);
        let [(first_file, first), (second_file, second)] = decls[..] else { continue };
        let mut pair = [(first_file, first), (second_file, second)];
        pair.sort_by_key(|(_, decl)| decl.body().is_some());
        let [(file, declaration), (home, definition)] = pair;
        let (None, Some(body)) = (declaration.body(), definition.body()) else { continue };
        let theirs = home.source();
        let mut rewriter = Rewriter::default();
        match (declaration.parameters(), definition.parameters()) {
            // The declaration has the head that fits its scope, and the definition has the names of the parameters.
            (Some(open), Some(their_open)) => {
                rewriter.replace(file, open..declaration.span().end, theirs.text(their_open..theirs.skip(body)));
            }
            _ if declaration.kind == DeclKind::Class && definition.kind == DeclKind::Class => {
                rewriter.replace(file, declaration.span(), theirs.text(definition.span()));
            }
            _ => continue,
        }
        rewriter.remove(home, definition.span());
        hints.push(rewriter.finish()).alone();
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_definition_takes_the_place_of_its_declaration() {
        check(
            propose,
            "int f(int); int a = f(1); int f(int b) { return b; }",
            "int f(int b) { return b; } int a = f(1);",
        );
        check(propose, "struct A { void f(); }; void A::f() { g(); }", "struct A { void f() { g(); } };");
        check(propose, "struct A; A *p; struct A { int a; };", "struct A { int a; }; A *p;");
    }
}
