use crate::analysis::Bundle;
use crate::passes::Hints;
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
            for (file, at) in uses.get(name).into_iter().flatten() {
                let source = file.source();
                let mut open = source.closer(at + 1, b"<").unwrap_or(*at) + 1;
                // A constructor's arguments follow the variable's name.
                open += usize::from(
                    source.is_name(open)
                        && source.decl_at(open).is_none_or(|decl| source.decls[decl].parameters() != Some(open + 1)),
                );
                let items = source.closer(open, b"(").map(|_| source.items(open)).unwrap_or_default();
                if position < items.len() {
                    rewriter.replace_bytes(file, source.item_with_comma(&items, position), b"");
                }
            }
            let used = decls.iter().any(|(file, decl)| {
                let source = file.source();
                let own =
                    decl.parameters().and_then(|open| source.declared_in(source.items(open).get(position)?.clone()));
                own.is_some_and(|own| (own + 1..decl.span().end).any(|at| source.at(at) == source.at(own)))
            });
            hints.push(rewriter.finish()).odds(if used { 0.05 } else { 1.0 }).salt(used.into());
        }
    }
}
