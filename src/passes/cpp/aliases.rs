//! Replaces an alias or a constant by its meaning, and an empty class by its base.

use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named, template_parameters, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle) {
        for (home, decl) in decls.iter().filter(|(_, decl)| !decl.specializes).take(3) {
            let Some(meaning) = meaning(home.source(), decl) else { continue };
            let parent = decl
                .parent()
                .map(|parent| &home.source().decls[parent])
                .filter(|parent| parent.kind == DeclKind::Class);
            // A member's meaning holds as written only inside its class.
            let in_scope = |file: &File, at: usize| {
                parent.is_none_or(|class| decls.len() == 1 || (file.id == home.id && class.span().contains(&at)))
            };
            let is_use =
                |(file, at): &&(&File, usize)| in_scope(file, *at) && !(file.id == home.id && decl.span().contains(at));
            let mut rewriter = Rewriter::default();
            let mut count = 0;
            for (file, at) in uses.get(name).into_iter().flatten().rev().filter(is_use) {
                let source = file.source();
                let (mut end, mut given) = (at + 1, Vec::new());
                if decl.template_header(home.source()).is_some()
                    && let Some(close) = source.closer(at + 1, b"<")
                {
                    end = close + 1;
                    given.extend(source.items(at + 1).into_iter().map(|item| rewriter.text(file, item)));
                }
                let mut text = Rewriter::substituted(home, meaning.clone(), &bind(home, decl, &given));
                let start = source.chain_start(*at);
                let keeps_typename = source.at(end) == b"::" && source.at(start) == b"typename";
                let is_base = source.decl_at(*at).is_some_and(|user| source.decls[user].kind == DeclKind::Class);
                if (keeps_typename || is_base)
                    && let Some(plain) = text.strip_prefix(b"typename ")
                {
                    text = plain.to_vec();
                }
                // What the alias names is found from its namespace, so a use keeps that qualifier.
                let named_beside = parent.is_none()
                    && home.source().is_name(meaning.start)
                    && home.source().at(meaning.start + 1) != b"::";
                rewriter.replace(
                    file,
                    if named_beside { *at } else { start + usize::from(keeps_typename) }..end,
                    &text,
                );
                count += 1;
            }
            rewriter.remove(home, decl.span());
            if count > 0 {
                hints
                    .push(rewriter.finish())
                    .odds(if decl.kind == DeclKind::Alias { odds::USUAL } else { odds::DOUBTFUL })
                    .alone();
            }
        }
    }
}

/// The tokens that may stand for the declared name.
fn meaning(source: &Source, decl: &Decl) -> Option<Span> {
    let (name, end) = (decl.name_token()?, decl.span().end - 1);
    match decl.kind {
        DeclKind::Alias if source.at(decl.head()) == b"typedef" => (name + 1 == end).then_some(decl.head() + 1..name),
        DeclKind::Alias | DeclKind::Variable => source.find(name..end, b"=").map(|equals| equals + 1..end),
        DeclKind::Class => {
            let (colon, body) = (decl.colon()?, decl.body()?);
            let base = (colon + 1..body).find(|at| !syntax::words::is_qualifier(source.at(*at)))?;
            (source.skip(body) == body + 2 && source.split(base..body).len() == 1).then_some(base..body)
        }
        _ => None,
    }
}

/// Each template parameter of the declaration with its argument or its default.
pub(super) fn bind<'a>(home: &'a File, decl: &Decl, given: &[Vec<u8>]) -> Vec<(&'a [u8], Vec<u8>)> {
    let source = home.source();
    let mut bound = Vec::new();
    for (place, parameter) in
        decl.template_header(source).into_iter().flat_map(|open| template_parameters(source, open)).enumerate()
    {
        let argument = match (parameter.is_pack, given.get(place), parameter.default) {
            (true, ..) => Some(given.get(place..).unwrap_or_default().join(&b", "[..])),
            (_, Some(argument), _) => Some(argument.clone()),
            (_, _, default) => default.map(|default| Rewriter::substituted(home, default, &bound)),
        };
        bound.extend(parameter.name.map(|name| source.at(name)).zip(argument));
    }
    bound
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_name_gives_way_to_its_meaning() {
        check(
            propose,
            "template <class T, class U = T> using P = Pair<T, U>; P<P<int>> a;",
            "Pair<Pair<int, int>, Pair<int, int>> a;",
        );
        check(propose, "typedef unsigned long L; L a;", "unsigned long a;");
        check(propose, "struct B : public A {}; B b;", "A b;");
    }
}
