//! Drops what only decorates a declaration: qualifiers, attributes, initialisers and parameter names.

use syntax::words::{is_attribute, is_qualifier};
use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut everywhere: std::collections::BTreeMap<&[u8], (usize, Rewriter)> = Default::default();
    let mut found: Vec<(f32, &File, Span, &str)> = Vec::new();
    for (file, region) in bundle.cpp_regions() {
        let (source, tokens) = (file.source(), region.tokens(file));
        for at in tokens.clone().rev() {
            let Some((span, text)) = decoration(source, at) else { continue };
            let (count, rewriter) = everywhere.entry(source.at(at)).or_default();
            rewriter.replace(file, span.clone(), text.as_bytes());
            *count += 1;
            found.push((if source.at(at) == b"export" { odds::DOUBTFUL } else { odds::USUAL }, file, span, text));
        }
        for decl in source.decls.iter().rev().filter(|decl| tokens.contains(&decl.span().start)) {
            found.extend(optional_parts(source, decl).into_iter().map(|span| (odds::USUAL, file, span, "")));
            found.extend(unused_names(source, decl).map(|name| (odds::VERY_LIKELY, file, name..name + 1, "")));
        }
    }
    // Declarations must agree on these, so one alone often cannot go.
    for (_, rewriter) in everywhere.into_values().filter(|(count, _)| *count > 1) {
        hints.push(rewriter.finish()).alone();
    }
    found.sort_by_key(|(odds, ..)| std::cmp::Reverse(odds.to_bits()));
    for (odds, file, span, text) in found {
        hints.replace_tokens(file, span, text).odds(odds);
    }
}

/// What starts at this token and only decorates the code around it, with what takes its place.
fn decoration(source: &Source, at: usize) -> Option<(Span, &'static str)> {
    let word = source.at(at);
    let in_header = matches!(source.before(at), b"<" | b",")
        && matches!(source.at(at + 1 + usize::from(source.is_name(at + 1))), b"," | b">" | b"=" | b"...");
    let end = match word {
        b"typename" if in_header => return Some((at..at + 1, "class")),
        b"export" if source.at(at + 1) == b"module" => return None,
        b"public" | b"private" | b"protected" if source.at(at + 1) == b":" => at + 2,
        b"noexcept" | b"explicit" => source.closer(at + 1, b"(").unwrap_or(at) + 1,
        b"[" if source.at(at + 1) == b"[" => source.skip(at),
        b"&" | b"&&" | b"*" if matches!(source.at(at + 1), b")" | b"," | b">") => at + 1,
        b"::" if source.is_name(at.wrapping_sub(1)) && source.before(at - 1) != b"::" => {
            return Some((at - 1..at + 1, ""));
        }
        _ if is_attribute(word) => source.closer(at + 1, b"(")? + 1,
        _ if is_qualifier(word) => at + 1,
        _ => return None,
    };
    Some((at..end, ""))
}

/// Initialisers, default arguments and constraints.
fn optional_parts(source: &Source, decl: &Decl) -> Vec<Span> {
    let from_equals = |item: Span| source.find(item.clone(), b"=").map(|equals| equals..item.end);
    let list = if decl.kind == DeclKind::Enum { decl.body() } else { decl.parameters() };
    let lists = decl.template_header(source).into_iter().chain(list);
    let mut parts: Vec<_> = lists.flat_map(|open| source.items(open)).filter_map(from_equals).collect();
    let end = decl.colon().or(decl.body()).unwrap_or(decl.span().end - 1);
    match (decl.kind, decl.parameters()) {
        (DeclKind::Variable, _) => parts.extend(from_equals(decl.head()..decl.span().end - 1)),
        (DeclKind::Function, Some(open)) => {
            parts.extend(
                [&b"="[..], b"requires", b"->"]
                    .into_iter()
                    .filter_map(|word| Some(source.find(source.skip(open)..end, word)?..end)),
            );
            parts.extend(decl.colon().zip(decl.body()).map(|(colon, body)| colon..body));
        }
        _ => {}
    }
    parts.extend(source.find(decl.span().start..decl.head(), b"requires").map(|start| start..decl.head()));
    parts
}

fn unused_names<'a>(source: &'a Source, decl: &'a Decl) -> impl Iterator<Item = usize> {
    let lists = decl.template_header(source).into_iter().chain(decl.parameters());
    let names = lists.flat_map(|open| source.items(open)).filter_map(|item| source.declared_in(item));
    names.filter(|name| (name + 1..decl.span().end).all(|at| source.at(at) != source.at(*name)))
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn decorations_go_alone_or_everywhere() {
        check(propose, "const int a = 1; const int b = 2;", "int a = 1; int b = 2;");
        check(propose, "[[nodiscard]] int f(int a = 1);", "[[nodiscard]] int f(int a);");
    }
}
