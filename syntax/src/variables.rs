//! The variables of a syntax tree, one for each declarator: globals, members, locals and parameters.

use std::ops::Range;

use super::declarators::declared;
use super::{Source, Span, Tree};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Storage {
    Global,
    Member,
    Local,
    Parameter,
}

/// Its positions are token indices.
#[derive(Clone, Debug)]
pub struct Variable {
    pub storage: Storage,
    pub name: usize,
    /// The whole declaration with its `;`, which other variables may share.
    pub declaration: Span,
    /// The type and the qualifiers that all variables of the declaration have.
    pub specifiers: Span,
    /// The name with its pointers and bounds.
    pub declarator: Span,
    /// The declarator with its value or its width.
    pub item: Span,
    /// What follows the `=`, or the brackets that hold the value.
    pub value: Option<Span>,
    /// The block, class or function that it belongs to, or the whole file.
    pub scope: Span,
}

impl Variable {
    /// Whether no other variable shares its declaration.
    pub fn is_alone(&self) -> bool {
        self.item.start == self.specifiers.end && self.item.end + 1 >= self.declaration.end
    }

    /// Whether its declaration also defines a class or an enumeration.
    pub fn defines_type(&self, source: &Source) -> bool {
        source.find(self.specifiers.clone(), b"{").is_some()
    }

    /// The bytes to remove so that it is no longer declared. A parameter's comma is not among them.
    pub fn removal(&self, source: &Source) -> Range<usize> {
        let Range { start, end } = self.item;
        if !self.is_alone() {
            source.bytes(if source.at(end) == b"," { start..end + 1 } else { start.saturating_sub(1)..end })
        } else if self.defines_type(source) {
            source.bytes(start..end)
        } else if source.before(self.declaration.start) == b"(" {
            // The head of a loop keeps its `;`.
            source.bytes(self.declaration.start..end)
        } else {
            source.bytes(
                self.declaration.start - usize::from(source.before(self.declaration.start) == b"export")
                    ..self.declaration.end,
            )
        }
    }
}

/// In source order.
pub fn variables(source: &Source, tree: &Tree) -> Vec<Variable> {
    let mut found = Vec::new();
    for (index, node) in tree.nodes.iter().enumerate() {
        let Some((storage, owner)) = storage_and_owner(tree, index) else { continue };
        let Some(first) = tree.field(index, "declarator") else { continue };
        let declaration = source.span_of(&node.range);
        let specifiers = declaration.start..source.token_at(tree.nodes[first].range.start);
        let end = declaration.end.saturating_sub(usize::from(source.before(declaration.end) == b";"));
        let scope = if storage == Storage::Global { 0..source.len() } else { source.span_of(&tree.nodes[owner].range) };
        for item in source.split(specifiers.end..end) {
            let Some(name) = declared(source, item.clone()) else { continue };
            let is_called = source.at(name + 1) == b"(";
            if (is_called && tree.nodes[first].kind() != "init_declarator")
                || source.find(item.clone(), b"operator").is_some()
            {
                continue;
            }
            let ends_declarator =
                |at: &usize| matches!(source.at(*at), b"=" | b":" | b"{") || (is_called && *at == name + 1);
            let declarator = item.start..source.top_level(item.clone()).find(ends_declarator).unwrap_or(item.end);
            let value = match source.at(declarator.end) {
                _ if declarator.end == item.end => None,
                b"{" | b"(" => Some(declarator.end..item.end),
                _ => source.find(declarator.end..item.end, b"=").map(|equals| equals + 1..item.end),
            };
            if declarator.contains(&name) && item.end <= end {
                found.push(Variable {
                    storage,
                    name,
                    declaration: declaration.clone(),
                    specifiers: specifiers.clone(),
                    declarator,
                    item,
                    value: value.filter(|value| !value.is_empty()),
                    scope: scope.clone(),
                });
            }
        }
    }
    found.sort_by_key(|variable| variable.name);
    found
}

/// How a node's variables are stored and which node is their scope, if it can declare any.
fn storage_and_owner(tree: &Tree, index: usize) -> Option<(Storage, usize)> {
    let kind = |index: usize| tree.nodes[index].kind();
    match kind(index) {
        "field_declaration" => Some((Storage::Member, tree.nodes[index].parent)),
        "declaration" => {
            let is_block = |outer: &usize| {
                tree.nodes[*outer].is_statement()
                    && !matches!(kind(*outer), "init_statement" | "labeled_statement" | "case_statement")
            };
            match tree.ancestors(index).find(is_block) {
                Some(block) => Some((Storage::Local, block)),
                None if tree.ancestors(index).any(|outer| kind(outer) == "field_declaration_list") => None,
                None => Some((Storage::Global, 0)),
            }
        }
        "parameter_declaration" | "optional_parameter_declaration"
            if kind(tree.nodes[index].parent) == "parameter_list" =>
        {
            let function = tree.ancestors(index).skip(1).find(|outer| !kind(*outer).ends_with("_declarator"))?;
            Some((Storage::Parameter, function))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn finds_each_declarator_with_its_parts() {
        let text = b"static int a = 1, *b[2]; struct S { int c : 3; void m(); }; void (*d)(int);\n\
            int f(long e) { S g{2}; for (int i(0);;); }";
        let source = Source::parse(text[..].into());
        let tree = Tree::parse(text, &include_graph::scan(text), 0..text.len());
        let shown = |variable: Variable| {
            let parts = [variable.specifiers, variable.declarator, variable.value.unwrap_or(0..0)];
            format!("{:?} {}", variable.storage, bstr::join("|", parts.map(|span| source.text(span))).as_bstr())
        };
        assert_eq!(
            variables(&source, &tree).into_iter().map(shown).collect::<Vec<_>>(),
            [
                "Global static int|a|1",
                "Global static int|*b[2]|",
                "Member int|c|",
                "Global void|(*d)(int)|",
                "Parameter long|e|",
                "Local S|g|{2}",
                "Local int|i|(0)",
            ]
        );
    }
}
