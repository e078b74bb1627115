//! Replaces calls by the function's body or value.

use syntax::{Decl, DeclKind};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for (name, decls) in declarations_named(bundle)
        .into_iter()
        .filter(|(_, decls)| decls.iter().all(|(_, decl)| decl.kind == DeclKind::Function))
    {
        let Some((home, function)) = decls.iter().find(|(_, decl)| decl.body().is_some()) else { continue };
        let in_declaration =
            |file: &File, at: usize| decls.iter().any(|(home, decl)| home.id == file.id && decl.span().contains(&at));
        let calls: Vec<_> =
            uses.get(name).into_iter().flatten().filter(|(file, at)| !in_declaration(file, *at)).collect();
        let mut everywhere = Rewriter::default();
        if !calls.is_empty()
            && calls.iter().rev().all(|(file, at)| inline(&mut everywhere, (home, function), file, *at).is_some())
        {
            for (file, decl) in decls.iter() {
                everywhere.remove(file, decl.span());
            }
            hints.push(everywhere.finish()).alone();
        }
        // With more calls, inlining one of them frees nothing.
        if calls.len() > 3 {
            continue;
        }
        for (file, at) in &calls {
            let mut here = Rewriter::default();
            inline(&mut here, (home, function), file, *at);
            hints.push(here.finish()).odds(odds::UNLIKELY).alone();
        }
    }
}

fn inline<'a>(
    rewriter: &mut Rewriter<'a>,
    (home, function): (&File, &Decl),
    file: &'a File,
    name: usize,
) -> Option<()> {
    let (theirs, source) = (home.source(), file.source());
    let open = source.closer(name + 1, b"<").unwrap_or(name) + 1;
    let end = source.closer(open, b"(")? + 1;
    let texts = |open: usize| source.items(open).into_iter().map(|item| rewriter.text(file, item)).collect::<Vec<_>>();
    let mut names = super::aliases::bind(home, function, &if open > name + 1 { texts(name + 1) } else { Vec::new() });
    let parameters = theirs.items(function.parameters()?).into_iter().map(|item| theirs.declared_in(item));
    names.extend(
        parameters.zip(texts(open)).filter_map(|(parameter, argument)| Some((theirs.at(parameter?), argument))),
    );

    let body = function.body()? + 1..theirs.skip(function.body()?) - 1;
    let single = theirs.find(body.clone(), b";") == Some(body.end.wrapping_sub(1));
    let mut start = source.chain_start(name);
    let is_member_call = matches!(source.before(start), b"." | b"->");
    while matches!(source.before(start), b"." | b"->") {
        let mut object = start.checked_sub(2)?;
        while let Some(open) = source.partner(object).filter(|open| *open < object) {
            object = open.checked_sub(1)?;
        }
        start = source.chain_start(object);
    }
    let is_statement = source.at(end) == b";" && matches!(source.before(start), b";" | b"{" | b"}");
    if single {
        let value = body.start + usize::from(theirs.at(body.start) == b"return")..body.end - 1;
        // The value of a member function is often a call of the next one, on the same object.
        let goes_on = is_member_call
            && theirs.is_name(value.start)
            && theirs.decls.iter().any(|member| {
                member.parent() == function.parent() && member.name(theirs) == Some(theirs.name(value.start))
            });
        rewriter.replace(file, if goes_on { name } else { start }..end, &Rewriter::substituted(home, value, &names));
    } else if is_statement {
        let statements = body.start..theirs.find(body.clone(), b"return").unwrap_or(body.end);
        rewriter.replace(file, start..end + 1, &Rewriter::substituted(home, statements, &names));
    } else {
        return None;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_call_gives_way_to_the_body() {
        check(propose, "void f(int a) { g(a); h(); } void k() { f(1); }", "void k() { g(1); h(); }");
        check(propose, "int (f)(int a) { return a; } int b = f(2);", "int b = 2;");
    }
}
