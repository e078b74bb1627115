//! Replaces an expression by a variable in scope. Unlike a literal, that is not folded away.

use syntax::Storage;

use super::survey::Survey;
use crate::analysis::Bundle;
use crate::passes::Hints;

/// Each expression is tried with this many variables, the nearest first.
const MAX_STAND_INS: usize = 3;
/// They are looked for among this many declarations before it, as all pairs would take quadratic time.
const NEIGHBOURS: usize = 16;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    for (file, region) in super::regions(bundle) {
        let (source, tree) = (file.source(), region.tree(file));
        let own: Vec<_> = survey
            .entities
            .iter()
            .filter(|entity| entity.file().id == file.id && entity.storage() != Storage::Member)
            .collect();
        for node in tree.nodes.iter().rev().filter(|node| node.kind().ends_with("_expression")) {
            let span = source.span_of(&node.range);
            if tree.nodes[node.parent].kind() == "expression_statement" {
                continue;
            }
            let earlier = &own[..own.partition_point(|entity| entity.variable().item.end <= span.start)];
            let visible =
                earlier.iter().rev().take(NEIGHBOURS).filter(|entity| entity.is_visible_at((file, span.start)));
            for entity in visible.take(MAX_STAND_INS) {
                hints.replace_tokens(file, span.clone(), entity.name());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn only_a_variable_in_scope_stands_in() {
        check(propose, "int f(int a) { return g(b + c); }", "int f(int a) { return g(a); }");
        check_none(propose, "void f(int a) {} int b = g(c + 1);");
    }
}
