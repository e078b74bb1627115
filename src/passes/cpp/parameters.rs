//! Removes a function's parameter with its arguments.

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle) {
        let most = decls
            .iter()
            .filter_map(|(file, decl)| Some(file.source().items(decl.parameters()?).len()))
            .max()
            .unwrap_or(0);
        for position in (0..most).rev() {
            let mut rewriter = Rewriter::default();
            rewriter.remove_argument(uses.get(name).map_or(&[], Vec::as_slice), position);
            let used = decls.iter().any(|(file, decl)| {
                let source = file.source();
                let own =
                    decl.parameters().and_then(|open| source.declared_in(source.items(open).get(position)?.clone()));
                own.is_some_and(|own| (own + 1..decl.span().end).any(|at| source.at(at) == source.at(own)))
            });
            hints.push(rewriter.finish()).odds(if used { odds::LAST_RESORT } else { odds::USUAL }).salt(used.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_constructor_loses_its_argument_after_the_variable() {
        check(propose, "struct A { A(int, long); }; A a(1, 2);", "struct A { A(long); }; A a(2);");
    }
}
