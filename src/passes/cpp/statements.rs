use crate::analysis::Bundle;
use crate::passes::Hints;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut unwrapped = Vec::new();
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let (kind, in_block) =
                (node.kind(), matches!(tree.nodes[node.parent].kind(), "compound_statement" | "case_statement"));
            if (in_block && kind != "comment") || matches!(kind, "else_clause" | "catch_clause") {
                hints.remove(file, node.range.clone());
            }
            if !kind.ends_with("_statement")
                || kind == "expression_statement"
                || (kind == "compound_statement" && !in_block)
            {
                continue;
            }
            // Its parts, also those of its condition and its `else`, each as a statement of its own.
            let parts = tree.children(index).flat_map(|child| match tree.nodes[child].kind() {
                "condition_clause" | "else_clause" | "parenthesized_expression" => tree.children(child).collect(),
                _ => vec![child],
            });
            for part in parts.map(|part| &tree.nodes[part]).filter(|_| kind != "compound_statement") {
                let text = &file.text()[part.range.clone()];
                let text = if part.kind() == "compound_statement" && in_block {
                    text.get(1..text.len().saturating_sub(1)).unwrap_or(text)
                } else {
                    text
                };
                let end: &[u8] = if part.kind().ends_with("_statement") || text.ends_with(b";") { b"" } else { b";" };
                unwrapped.push((file, node.range.clone(), [text, end].concat()));
            }
            if kind == "compound_statement" && node.range.len() >= 2 {
                unwrapped.push((
                    file,
                    node.range.clone(),
                    file.text()[node.range.start + 1..node.range.end - 1].to_vec(),
                ));
            }
        }
    }
    for (file, range, text) in unwrapped {
        hints.replace(file, range, text).odds(1.2);
    }
}
