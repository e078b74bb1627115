//! Removes a name with all its declarations and the statements that use it.

use std::collections::BTreeSet;

use syntax::{DeclKind, Source, Span};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named, uses_of};

/// More names than this are not worth a try: one of them will be needed.
const MAX_NAMES: usize = 12;

/// What has to go with one use of a name.
enum Unit {
    Part(std::ops::Range<usize>),
    /// A declaration, which takes the uses of its own name along.
    Declaration(Span, Option<usize>),
}

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (declared, uses) = (declarations_named(bundle), uses_of(bundle));
    let locals = uses
        .iter()
        .filter(|(name, places)| !declared.contains_key(*name) && is_local_variable(places[0].0, places[0].1));
    let own = declared.iter().filter(|(_, decls)| decls[0].1.kind != DeclKind::Namespace).map(|(name, _)| name);
    for first in
        own.chain(locals.map(|(name, _)| name)).filter(|name| uses.get(**name).is_some_and(|places| places.len() > 1))
    {
        let mut names = BTreeSet::from([*first]);
        let mut open = vec![*first];
        let mut rewriter = Rewriter::default();
        while names.len() <= MAX_NAMES
            && let Some(name) = open.pop()
        {
            for (file, at) in uses.get(name).into_iter().flatten() {
                let source = file.source();
                match unit(source, *at) {
                    Some(Unit::Part(range)) => rewriter.replace_bytes(file, range, b""),
                    Some(Unit::Declaration(span, own)) => {
                        rewriter.remove(file, span);
                        let only_declaration = |word: &&[u8]| {
                            declared.get(word).is_none_or(|decls| {
                                decls.len() == 1 || decls[0].1.kind == DeclKind::Class && decls[0].1.name_token() == own
                            })
                        };
                        open.extend(
                            own.map(|own| source.at(own)).filter(only_declaration).filter(|word| names.insert(word)),
                        );
                    }
                    None => {}
                }
            }
        }
        if names.len() <= MAX_NAMES {
            hints
                .push(rewriter.finish())
                // Each further name and each further use is one more thing that may be needed.
                .odds(odds::LESS_LIKELY.powi(names.len() as i32 + uses[first].len().min(8) as i32 - 3))
                .alone();
        }
    }
}

fn is_local_variable(file: &File, at: usize) -> bool {
    let source = file.source();
    let in_body = source.decl_at(at).and_then(|decl| source.decls[decl].body()).is_some_and(|body| at > body);
    in_body
        && matches!(source.at(at + 1), b"=" | b";" | b"{" | b"(")
        && (source.is_word(at - 1) || matches!(source.before(at), b">" | b"*" | b"&"))
        && source.before(at) != b"return"
}

fn unit(source: &Source, at: usize) -> Option<Unit> {
    let decl = &source.decls[source.decl_at(at)?];
    let list = match (decl.kind, decl.colon(), decl.body()) {
        (DeclKind::Namespace, ..) => return None,
        (DeclKind::Function, _, Some(body)) if at > body => return Some(statement(source, body, at)),
        (_, Some(colon), Some(body)) if (colon..body).contains(&at) => Some((colon, source.split(colon + 1..body))),
        (DeclKind::Enum, _, Some(body)) if at > body => Some((body + 1, source.items(body))),
        _ => None,
    };
    Some(match list {
        Some((opener, items)) if items.len() == 1 => Unit::Part(source.bytes(opener..items[0].end)),
        Some((_, items)) => {
            Unit::Part(source.item_with_comma(&items, items.iter().position(|item| item.contains(&at))?))
        }
        None => Unit::Declaration(decl.span(), decl.name_token()),
    })
}

/// The innermost statement of a function's body that holds the token.
fn statement(source: &Source, mut block: usize, at: usize) -> Unit {
    loop {
        let (mut start, close) = (block + 1, source.skip(block) - 1);
        let mut inner = None;
        for index in source.top_level(start..close) {
            let is_block = source.at(index) == b"{"
                && matches!(source.before(index), b")" | b"else" | b"do" | b"try" | b";" | b"{" | b"}");
            if is_block && (index..source.skip(index)).contains(&at) {
                inner = Some(index);
                break;
            }
            let ends = (source.at(index) == b";" || (is_block && source.at(source.skip(index)) != b";"))
                && source.at(source.skip(index)) != b"else";
            if ends && source.skip(index) > at {
                let span = start..source.skip(index);
                let declares = source.at(start) != b"return"
                    && source.find(span.clone(), b"(").is_none_or(|open| source.find(start..open, b"=").is_some());
                return Unit::Declaration(
                    span.clone(),
                    source.declared_in(span).filter(|name| declares && !matches!(source.before(*name), b"." | b"->")),
                );
            } else if ends {
                start = source.skip(index);
            }
        }
        match inner {
            Some(inner) => block = inner,
            None => return Unit::Part(source.bytes(start.min(at)..close.max(at + 1))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_name_takes_its_users_along() {
        check(propose, "int a; int f() { int b = a; g(b); return 1; }", "int f() { return 1; }");
    }
}
