//! Removes a base class, or moves its members into the derived class.

use syntax::words::is_qualifier;
use syntax::{Decl, DeclKind, Span};

use crate::analysis::{Bundle, File};
use crate::passes::Hints;
use crate::rewrite::{Rewriter, declarations_named};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let declared = declarations_named(bundle);
    for (file, class) in declared.values().flatten().filter(|(_, decl)| decl.kind == DeclKind::Class) {
        let (source, Some(colon), Some(body)) = (file.source(), class.colon(), class.body()) else { continue };
        let bases = source.split(colon + 1..body);
        for (position, base) in bases.iter().enumerate() {
            let without = || {
                let mut rewriter = Rewriter::default();
                rewriter.replace_bytes(
                    file,
                    if bases.len() == 1 { source.bytes(colon..body) } else { source.item_with_comma(&bases, position) },
                    b"",
                );
                rewriter
            };
            hints.push(without().finish());

            // A member has much the same effect as a base, and frees the class from its names.
            let start = base.clone().find(|at| !is_qualifier(source.at(*at))).unwrap_or(base.start);
            let Some(name) = source.top_level(start..base.end).filter(|at| source.is_name(*at)).last() else {
                continue;
            };
            let definitions = declared
                .get(source.at(name))
                .into_iter()
                .flatten()
                .filter(|(_, decl)| decl.kind == DeclKind::Class && !decl.specializes);
            for (home, definition) in
                definitions.filter(|(_, decl)| decl.body().is_some() && !std::ptr::eq(*decl, *class)).take(1)
            {
                let mut rewriter = Rewriter::default();
                collapse(&mut rewriter, (file, class), (home, definition), (bases.clone(), position), name);
                let inside = definition.span().filter(|at| home.source().at(*at) == source.at(name)).count();
                if bundle.occurrences(source.name(name)) as usize <= inside + 1 {
                    rewriter.remove(home, definition.span());
                }
                hints.push(rewriter.finish()).alone();
            }
        }
    }
}

/// Gives the class the members and the bases of its base.
fn collapse<'a>(
    rewriter: &mut Rewriter<'a>,
    (file, class): (&'a File, &Decl),
    (home, base): (&'a File, &Decl),
    (bases, position): (Vec<Span>, usize),
    name: usize,
) -> Option<()> {
    let (source, (colon, body), their_body) = (file.source(), class.colon().zip(class.body())?, base.body()?);
    let given: Vec<_> = source
        .closer(name + 1, b"<")
        .into_iter()
        .flat_map(|_| source.items(name + 1))
        .map(|item| source.text(item).to_vec())
        .collect();
    let mut names = super::aliases::bind(home, base, &given);
    names.push((source.at(name), source.at(class.name_token()?).to_vec()));
    match base.colon() {
        Some(theirs) => rewriter.replace(
            file,
            bases[position].clone(),
            &Rewriter::substituted(home, theirs + 1..their_body, &names),
        ),
        None if bases.len() == 1 => rewriter.remove(file, colon..body),
        None => rewriter.replace_bytes(file, source.item_with_comma(&bases, position), b""),
    }
    let members = Rewriter::substituted(home, their_body + 1..home.source().skip(their_body) - 1, &names);
    rewriter.replace(file, body..body + 1, &[b"{ ", &members[..]].concat());
    Some(())
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_base_goes_or_gives_its_members() {
        check(propose, "struct C : A, B {};", "struct C : B {};");
        check(propose, "template <class T> struct A { T a; }; struct B : A<int> {};", "struct B { int a; };");
    }
}
