//! Replaces an expression by a literal or by one of its operands.

use syntax::Node;

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};

fn is_compound(node: &Node) -> bool {
    node.kind().ends_with("_expression") && node.kind() != "lambda_default_capture"
}

fn is_operand(node: &Node) -> bool {
    is_compound(node)
        || matches!(
            node.kind(),
            "identifier" | "qualified_identifier" | "this" | "template_function" | "number_literal"
        )
}

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let parent = tree.nodes[node.parent].kind();
            let is_value = matches!(
                parent,
                "argument_list" | "binary_expression" | "return_statement" | "condition_clause" | "initializer_list"
            );
            let is_literal = node.kind().ends_with("_literal") && node.kind() != "compound_literal"
                || matches!(node.kind(), "true" | "false" | "null");
            let is_callee = parent == "call_expression" && index == node.parent + 1;
            let stands_alone = parent == "expression_statement";
            if node.range.len() > 1
                && !is_callee
                && !stands_alone
                && (is_compound(node) || is_literal || (is_value && is_operand(node)))
            {
                hints
                    .replace(file, node.range.clone(), if node.kind() == "true" { "1" } else { "0" })
                    .odds(if is_literal { odds::SURE } else { odds::USUAL });
                if node.range.len() > 2
                    && matches!(parent, "argument_list" | "return_statement" | "init_declarator")
                    && !is_literal
                {
                    hints.replace(file, node.range.clone(), "{}").odds(odds::UNLIKELY);
                }
            }
            if !is_compound(node) || is_callee {
                continue;
            }
            let parts = tree.children(index).flat_map(|child| match tree.nodes[child].kind() {
                "argument_list" | "subscript_argument_list" | "initializer_list" => tree.children(child).collect(),
                // The object of a member call, and not a function without its call.
                "field_expression" if node.kind() == "call_expression" => tree.children(child).take(1).collect(),
                _ if node.kind() == "call_expression" && child == index + 1 => Vec::new(),
                _ => vec![child],
            });
            for part in parts.map(|part| &tree.nodes[part]).filter(|part| is_operand(part)) {
                hints.replace(file, node.range.clone(), &file.text()[part.range.clone()]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn an_expression_gives_way_to_an_operand_or_a_literal() {
        check(propose, "int a = f(b + c);", "int a = b + c;");
        check(propose, "int a = f(b + c);", "int a = f(0);");
        check(propose, "int a = o.m(1);", "int a = o;");
    }
}
