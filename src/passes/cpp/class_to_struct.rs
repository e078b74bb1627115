//! Turns `class` into `struct`, without access labels.

use syntax::DeclKind;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named};

/// `struct` is the longer word, so this gains only where labels go with it. It also lets later
/// passes move code that was private.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for decls in declarations_named(bundle).into_values() {
        let mut rewriter = Rewriter::default();
        for (file, class) in decls.into_iter().filter(|(_, decl)| decl.kind == DeclKind::Class) {
            let source = file.source();
            let head = class.head()..class.body().unwrap_or(class.span().end);
            for at in source.top_level(head) {
                match source.at(at) {
                    b"class" => rewriter.replace(file, at..at + 1, b"struct"),
                    b"public" | b"private" | b"protected" => rewriter.remove(file, at..at + 1),
                    _ => {}
                }
            }
            let labels = source.decls.iter().filter(|decl| {
                decl.kind == DeclKind::Label
                    && decl.parent().is_some_and(|parent| source.decls[parent].span() == class.span())
            });
            for label in labels {
                rewriter.remove(file, label.span());
            }
        }
        hints.push(rewriter.finish());
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn all_declarations_of_a_class_change() {
        check(propose, "class A; class A : public B { public: int a; };", "struct A; struct A : B { int a; };");
    }
}
