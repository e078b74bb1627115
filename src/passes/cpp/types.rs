//! Replaces a type by `int`, by `void` or by one of its arguments.

use std::collections::BTreeMap;

use syntax::words::is_builtin_type;

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // By text, as a type often has to stay the same in several places.
    let mut places: BTreeMap<&[u8], Vec<(&File, std::ops::Range<usize>)>> = BTreeMap::new();
    for (file, region) in bundle.cpp_regions() {
        let (source, tree) = (file.source(), region.tree(file));
        let declares = |at: usize| source.decl_at(at).is_some_and(|decl| source.decls[decl].name_token() == Some(at));
        let is_type = |kind: &str| {
            matches!(
                kind,
                "type_descriptor"
                    | "dependent_type"
                    | "decltype"
                    | "template_type"
                    | "type_identifier"
                    | "qualified_identifier"
            )
        };
        let mut types: Vec<_> = tree
            .nodes
            .iter()
            .filter(|node| is_type(node.kind()) && !is_type(tree.nodes[node.parent].kind()))
            .filter(|node| {
                let parent = tree.nodes[node.parent].kind();
                !parent.ends_with("_specifier")
                    && !parent.contains("type_parameter")
                    && !parent.ends_with("_expression")
                    && parent != "base_class_clause"
            })
            .map(|node| source.token_at(node.range.start)..source.token_at(node.range.end))
            .filter(|span| !span.clone().any(declares))
            .collect();
        let starts =
            region.tokens(file).filter(|at| is_builtin_type(source.at(*at)) && !is_builtin_type(source.before(*at)));
        types.extend(starts.map(|start| start..(start..).find(|at| !is_builtin_type(source.at(*at))).unwrap_or(start)));
        types.sort_by_key(|span| std::cmp::Reverse((span.start, span.end)));
        types.dedup();
        for span in types.into_iter().filter(|span| !span.is_empty()) {
            let text = source.text(span.clone());
            places.entry(text).or_default().push((file, span.clone()));
            // A function that returned `int` and no value would be one byte shorter, and draw a warning.
            if text.len() > 3 && text != b"void" {
                hints.replace_tokens(file, span.clone(), "int").odds(if is_builtin_type(text) {
                    odds::LIKELY
                } else {
                    odds::USUAL
                });
            }
            let is_result = source
                .decl_at(span.start)
                .and_then(|decl| source.decls[decl].parameters())
                .is_some_and(|open| span.end < open);
            if text.len() > 4 && is_result {
                hints.replace_tokens(file, span.clone(), "void").odds(odds::DOUBTFUL);
            }
            let lists = source.top_level(span.clone()).filter(|at| source.closer(*at, b"<").is_some());
            for argument in lists
                .flat_map(|open| source.items(open))
                .filter(|item| source.is_word(item.start) && source.text(item.clone()) != b"int")
            {
                hints.replace_tokens(file, span.clone(), source.text(argument)).odds(odds::LESS_LIKELY);
            }
        }
    }
    for (text, places) in
        places.into_iter().filter(|(text, places)| text.len() > 3 && places.len() > 1 && *text != b"void")
    {
        let mut rewriter = Rewriter::default();
        for (file, span) in places {
            rewriter.replace(file, span, b"int");
        }
        hints.push(rewriter.finish()).odds(if is_builtin_type(text) { odds::VERY_LIKELY } else { odds::USUAL }).alone();
        // Two types may have to differ, and one of them be `int` already.
        if text.len() > 4 && text.split(|byte| *byte == b' ').all(is_builtin_type) {
            let mut rewriter = Rewriter::default();
            for (file, region) in bundle.cpp_regions() {
                let source = file.source();
                let same = region.tokens(file).filter(|at| source.at(*at) == text);
                for at in same {
                    rewriter.replace(file, at..at + 1, b"long");
                }
            }
            hints.push(rewriter.finish()).alone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_type_gives_way_to_int_or_to_an_argument() {
        check(propose, "Box<Key> a;", "Key a;");
        check(propose, "Value a; Value b;", "int a; int b;");
    }
}
