//! Removes a template's parameter with its arguments.

use std::collections::BTreeSet;

use syntax::{Decl, Span};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named, template_parameters, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (uses, declared) = (uses_of(bundle), declarations_named(bundle));
    for (name, decls) in &declared {
        let is_member_outside = |(file, decl): &&(&File, &Decl)| {
            decl.qualifier(file.source()).is_some_and(|owner| file.source().at(owner) == *name)
        };
        let headed = decls
            .iter()
            .filter(|(_, decl)| !decl.specializes)
            .chain(declared.values().flatten().filter(is_member_outside));
        let headers: Vec<_> =
            headed.filter_map(|(file, decl)| Some((*file, *decl, decl.template_header(file.source())?))).collect();
        let Some((home, _, first)) = headers.first() else { continue };
        let lists: Vec<_> = uses
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(file, at)| file.source().closer(at + 1, b"<").is_some())
            .map(|(file, at)| (*file, at + 1))
            .collect();
        for (position, parameter) in template_parameters(home.source(), *first).into_iter().enumerate().rev() {
            let mentions = |(file, decl, open): &(&File, &Decl, usize)| {
                let own = template_parameters(file.source(), *open).get(position).and_then(|parameter| parameter.name);
                own.map_or(Vec::new(), |own| {
                    (own + 1..decl.span().end).filter(|at| file.source().at(*at) == file.source().at(own)).collect()
                })
            };
            let used = headers.iter().any(|header| !mentions(header).is_empty());
            let given = lists
                .iter()
                .filter_map(|(file, open)| Some(file.source().text(file.source().items(*open).get(position)?.clone())));
            let fallback: &[u8] = if parameter.is_type { b"int" } else { b"0" };
            let candidates =
                given.chain(parameter.default.map(|default| home.source().text(default))).chain([fallback]);
            let mut seen = BTreeSet::new();
            for (rank, argument) in
                candidates.filter(|text| seen.insert(*text)).take(if used { 3 } else { 1 }).enumerate()
            {
                let mut rewriter = Rewriter::default();
                for header @ (file, _, open) in &headers {
                    let source = file.source();
                    for at in mentions(header) {
                        rewriter.replace(file, at..at + 1 + usize::from(source.at(at + 1) == b"..."), argument);
                    }
                    drop_items(&mut rewriter, file, *open, position..position + 1, true);
                }
                let last = if parameter.is_pack { usize::MAX } else { position + 1 };
                let stays_template = home.source().items(*first).len() > 1;
                for (file, open) in &lists {
                    if stays_template {
                        drop_items(&mut rewriter, file, *open, position..last, false);
                    } else {
                        rewriter.remove(file, *open..file.source().skip(*open));
                        let keyword = open.wrapping_sub(2);
                        if file.source().at(keyword) == b"template" {
                            rewriter.remove(file, keyword..keyword + 1);
                        }
                    }
                }
                for (file, decl) in decls.iter().filter(|(_, decl)| decl.specializes && !stays_template) {
                    rewriter.remove(file, decl.span());
                }
                hints
                    .push(rewriter.finish())
                    .odds(if used { odds::USUAL } else { odds::LIKELY } / (rank + 1) as f32)
                    .alone();
            }
        }
    }
}

/// A header without parameters goes as a whole.
fn drop_items<'a>(rewriter: &mut Rewriter<'a>, file: &'a File, open: usize, positions: Span, is_header: bool) {
    let (source, items) = (file.source(), file.source().items(open));
    if is_header && items.len() == 1 {
        return rewriter.remove(file, open - 1..source.skip(open));
    }
    for position in positions.start..positions.end.min(items.len()) {
        rewriter.replace_bytes(file, source.item_with_comma(&items, position), b"");
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_parameter_gives_way_to_its_argument() {
        check(
            propose,
            "template <class T, int N> struct A { T a[N]; }; A<long, 2> b;",
            "template <class T> struct A { T a[2]; }; A<long> b;",
        );
    }
}
