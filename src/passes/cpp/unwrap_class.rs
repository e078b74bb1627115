//! Moves the members out of a class that serves only as a scope.

use syntax::DeclKind;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle) {
        let [(home, class)] = decls[..] else { continue };
        let source = home.source();
        let Some(body) = class.body().filter(|body| class.kind == DeclKind::Class && source.skip(*body) > body + 2)
        else {
            continue;
        };
        let others: Vec<_> = uses
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(file, at)| file.id != home.id || Some(*at) != class.name_token())
            .collect();
        if others.iter().all(|(file, at)| file.source().at(at + 1) == b"::") {
            let mut rewriter = Rewriter::default();
            rewriter.remove(home, class.span().start..body + 1);
            rewriter.remove(home, source.skip(body) - 1..class.span().end);
            for (file, at) in others {
                rewriter.remove(file, *at..at + 2);
            }
            hints.push(rewriter.finish());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn members_leave_a_class_without_objects() {
        check(propose, "struct A { typedef int I; }; A::I a;", "typedef int I; I a;");
    }
}
