//! Replaces a loop, a condition or a call by all of its parts, and an expression by one that lies deep in it.

use syntax::Tree;

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};

/// An expression gives way to those that lie up to this many levels below its operands.
const MAX_DEPTH: usize = 3;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in super::regions(bundle) {
        let code = Code { file, tree: region.tree(file) };
        for (index, node) in code.tree.nodes.iter().enumerate().rev() {
            match node.kind() {
                "for_statement" | "while_statement" | "do_statement" | "if_statement" | "switch_statement" => {
                    code.offer_control(index, hints);
                }
                "call_expression" => code.offer_arguments(index, hints),
                _ => {}
            }
            code.offer_inner_expressions(index, hints);
        }
    }
}

struct Code<'a> {
    file: &'a File,
    tree: &'a Tree,
}

impl Code<'_> {
    fn kind(&self, node: usize) -> &'static str {
        self.tree.nodes[node].kind()
    }

    fn text(&self, node: usize) -> &[u8] {
        &self.file.text()[self.tree.nodes[node].range.clone()]
    }

    fn parent_kind(&self, node: usize) -> &'static str {
        self.kind(self.tree.nodes[node].parent)
    }

    fn replace(&self, hints: &mut Hints, node: usize, text: &[u8], odds: f32) {
        hints.replace(self.file, self.tree.nodes[node].range.clone(), text).odds(odds);
    }

    /// Replaces a statement by several, in braces where only one may stand.
    fn replace_statement(&self, hints: &mut Hints, node: usize, statements: &[u8]) {
        let is_in_block = matches!(self.parent_kind(node), "compound_statement" | "case_statement");
        let text = if is_in_block { statements.to_vec() } else { [b"{", statements, b"}"].concat() };
        self.replace(hints, node, &text, odds::USUAL);
    }

    /// A part of a control statement as plain statements. A jump would have nowhere to go.
    fn as_statements(&self, node: usize) -> Vec<u8> {
        match self.kind(node) {
            "break_statement" | "continue_statement" | "comment" => Vec::new(),
            "compound_statement" | "else_clause" | "condition_clause" | "parenthesized_expression" => {
                self.tree.children(node).flat_map(|child| self.as_statements(child)).collect()
            }
            "case_statement" => {
                let label = self.tree.field(node, "value");
                let statements = self.tree.children(node).filter(|child| Some(*child) != label);
                statements.flat_map(|child| self.as_statements(child)).collect()
            }
            kind if kind.ends_with("_statement") || self.text(node).ends_with(b";") => {
                [self.text(node), b"\n"].concat()
            }
            _ => [self.text(node), b";\n"].concat(),
        }
    }

    fn offer_control(&self, node: usize, hints: &mut Hints) {
        let all: Vec<u8> = self.tree.children(node).flat_map(|child| self.as_statements(child)).collect();
        self.replace_statement(hints, node, all.trim_ascii_end());
        let Some(body) = self.tree.field(node, "body").or(self.tree.field(node, "consequence")) else { return };
        self.replace(hints, body, b";", odds::USUAL);
        if self.kind(node) == "if_statement" {
            return;
        }
        if let Some(condition) = self.tree.field(node, "condition") {
            let (open, close): (&[u8], &[u8]) =
                if self.kind(node) == "for_statement" { (b"(", b")") } else { (b"", b"") };
            let once = [b"if ", open, self.text(condition), close, b" ", self.text(body)].concat();
            self.replace(hints, node, &once, odds::USUAL);
        }
        if self.kind(node) == "for_statement" {
            for clause in self.tree.children(node).filter(|child| *child != body) {
                self.replace(hints, clause, if self.text(clause).ends_with(b";") { b";" } else { b"" }, odds::LIKELY);
            }
        }
    }

    fn offer_arguments(&self, call: usize, hints: &mut Hints) {
        let Some(list) = self.tree.field(call, "arguments") else { return };
        if self.tree.children(list).count() < 2 {
            return;
        }
        if self.parent_kind(call) == "expression_statement" {
            let all: Vec<u8> = self.tree.children(list).flat_map(|argument| self.as_statements(argument)).collect();
            self.replace_statement(hints, self.tree.nodes[call].parent, all.trim_ascii_end());
        } else {
            self.replace(hints, call, self.text(list), odds::DOUBTFUL);
        }
    }

    /// The pass `expressions` offers the operands themselves, and may be stuck where only a deeper one fits.
    fn offer_inner_expressions(&self, node: usize, hints: &mut Hints) {
        let is_expression =
            |node: &usize| self.kind(*node).ends_with("_expression") || self.kind(*node) == "identifier";
        if !is_expression(&node) {
            return;
        }
        let mut level: Vec<usize> = self.tree.children(node).collect();
        for _ in 0..MAX_DEPTH {
            level = level.into_iter().flat_map(|outer| self.tree.children(outer)).collect();
            for inner in level.iter().copied().filter(is_expression) {
                let is_callee = self.parent_kind(inner) == "call_expression";
                if !is_callee && self.kind(inner) != "parenthesized_expression" {
                    self.replace(hints, node, self.text(inner), odds::UNLIKELY);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_loop_gives_way_to_its_parts() {
        let before = "void f() { for (int i = 0; i < n; i++) { g(i); break; } }";
        check(propose, before, "void f() { int i = 0; i < n; i++; g(i); }");
        check(propose, before, "void f() { if (i < n) { g(i); break; } }");
        check(propose, before, "void f() { for (; i < n; i++) { g(i); break; } }");
    }

    #[test]
    fn a_condition_gives_way_to_its_parts() {
        check(propose, "void f() { while (c) if (a) g(); else h(); }", "void f() { while (c) { a; g(); h(); } }");
        check(propose, "void f() { switch (a) { case 1: g(); break; default: h(); } }", "void f() { a; g(); h(); }");
    }

    #[test]
    fn a_call_gives_way_to_its_arguments() {
        check(propose, "void f() { g(a++, b()); }", "void f() { a++; b(); }");
        check(propose, "int c = g(a++, b());", "int c = (a++, b());");
        check(propose, "int c = *(p + a / b);", "int c = a / b;");
    }
}
