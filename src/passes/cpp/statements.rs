//! Removes a statement, or replaces it by one inside it.

use syntax::Tree;

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut unwrapped = Vec::new();
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let kind = node.kind();
            let in_block = matches!(tree.nodes[node.parent].kind(), "compound_statement" | "case_statement");
            let is_a_clause = matches!(kind, "else_clause" | "catch_clause");
            let stands_in_a_block = in_block && kind != "comment";
            if stands_in_a_block || is_a_clause {
                hints.remove(file, node.range.clone());
            }
            let is_a_body = kind == "compound_statement" && !in_block;
            if !node.is_statement() || kind == "expression_statement" || is_a_body {
                continue;
            }
            if kind == "compound_statement" {
                let inside = file.text().get(node.range.start + 1..node.range.end.saturating_sub(1));
                unwrapped.extend(inside.map(|inside| (file, node.range.clone(), inside.to_vec())));
                continue;
            }
            // Its parts, also those of its condition and its `else`, each as a statement of its own.
            let parts = tree.children(index).flat_map(|child| match tree.nodes[child].kind() {
                "condition_clause" | "else_clause" | "parenthesized_expression" => tree.children(child).collect(),
                _ => vec![child],
            });
            for part in parts.map(|part| &tree.nodes[part]) {
                let text = &file.text()[part.range.clone()];
                let text = if part.kind() == "compound_statement" && in_block {
                    text.get(1..text.len().saturating_sub(1)).unwrap_or(text)
                } else {
                    text
                };
                let end: &[u8] = if part.is_statement() || text.ends_with(b";") { b"" } else { b";" };
                unwrapped.push((file, node.range.clone(), [text, end].concat()));
            }
            // The statement in between may use what this one declares, as a loop's variable.
            for inner in inner_statements(tree, index).flat_map(|child| inner_statements(tree, child)) {
                unwrapped.push((file, node.range.clone(), file.text()[tree.nodes[inner].range.clone()].to_vec()));
            }
        }
    }
    for (file, range, text) in unwrapped {
        hints.replace(file, range, text).odds(odds::LIKELY);
    }
}

/// The statements that this one controls, where each is alone in its branch or body.
fn inner_statements(tree: &Tree, statement: usize) -> impl Iterator<Item = usize> {
    let branches = tree.children(statement).filter(|child| tree.nodes[*child].is_statement());
    branches.filter_map(|branch| {
        if tree.nodes[branch].kind() != "compound_statement" {
            return Some(branch);
        }
        let mut inside = tree.children(branch);
        let first = inside.next();
        if inside.next().is_none() { first } else { None }
    })
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_statement_gives_way_to_a_part() {
        check(propose, "void f() { if (a) { g(); h(); } else k(); }", "void f() { g(); h(); }");
        check(propose, "void f() { { g(); } }", "void f() { g(); }");
        check(propose, "void f() { for (int i : a) { if (i) g(); } }", "void f() { g(); }");
    }
}
