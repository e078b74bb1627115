//! The syntax tree from tree-sitter, as a flat list.

use std::cell::RefCell;
use std::num::NonZeroU16;
use std::ops::Range;
use std::sync::LazyLock;

use include_graph::Scan;
use tree_sitter::{Language, Parser};

use super::words::words_in;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_cpp::LANGUAGE.into());

thread_local! {
    static PARSER: RefCell<Option<Parser>> = {
        let mut parser = Parser::new();
        RefCell::new(parser.set_language(&LANGUAGE).ok().map(|()| parser))
    };
}

pub struct Node {
    kind: u16,
    field: Option<NonZeroU16>,
    pub range: Range<usize>,
    pub parent: usize,
    /// The index after its last descendant.
    end: usize,
}

impl Node {
    pub fn kind(&self) -> &'static str {
        LANGUAGE.node_kind_for_id(self.kind).unwrap_or("ERROR")
    }

    pub fn is_statement(&self) -> bool {
        self.kind().ends_with("_statement") || self.kind() == "for_range_loop"
    }
}

#[derive(Default)]
pub struct Tree {
    /// The named nodes, each before its descendants.
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Deeper nodes are left out: hints on each of them would take quadratic time.
    const DEEPEST: usize = 200;

    /// Parses a range of the text.
    pub fn parse(text: &[u8], scan: &Scan, range: Range<usize>) -> Tree {
        let from = range.start;
        let code = plain_code(&text[..range.end], scan, from);
        let Some(parsed) = PARSER.with_borrow_mut(|parser| parser.as_mut()?.parse(&code, None)) else {
            return Tree::default();
        };
        let mut tree = Tree::default();
        // For each level of the cursor, the nearest named node at or above it.
        let (mut cursor, mut path) = (parsed.walk(), Vec::<usize>::new());
        loop {
            let (node, parent) = (cursor.node(), path.last().copied().unwrap_or(0));
            path.push(if node.is_named() { tree.nodes.len() } else { parent });
            if node.is_named() {
                tree.nodes.push(Node {
                    kind: node.kind_id(),
                    field: cursor.field_id(),
                    range: from + node.start_byte()..from + node.end_byte(),
                    parent,
                    end: 0,
                });
            }
            if path.len() < Self::DEEPEST && cursor.goto_first_child() {
                continue;
            }
            loop {
                let end = tree.nodes.len();
                if let Some(left) = path.pop().and_then(|index| tree.nodes.get_mut(index)) {
                    left.end = end;
                }
                if cursor.goto_next_sibling() {
                    break;
                } else if !cursor.goto_parent() {
                    return tree;
                }
            }
        }
    }

    /// The first child that has this role in the grammar, such as `body` or `condition`.
    pub fn field(&self, of: usize, role: &str) -> Option<usize> {
        let wanted = LANGUAGE.field_id_for_name(role)?;
        self.children(of).find(|child| self.nodes[*child].field == Some(wanted))
    }

    /// The nodes around this one, from its parent outwards.
    pub fn ancestors(&self, of: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(of), |index| (*index > 0).then_some(self.nodes[*index].parent)).skip(1)
    }

    pub fn descendants(&self, of: usize) -> Range<usize> {
        of + 1..self.nodes[of].end
    }

    pub fn children(&self, of: usize) -> impl Iterator<Item = usize> {
        let next = |index: &usize| self.nodes.get(*index).map(|node| node.end);
        std::iter::successors(Some(of + 1), next).take_while(move |index| *index < self.nodes[of].end)
    }
}

/// The grammar knows no modules, and trips over directives inside declarations.
fn plain_code(text: &[u8], scan: &Scan, from: usize) -> Vec<u8> {
    let mut code = text[from..].to_vec();
    let directives = scan.directives.iter().map(|directive| &directive.range);
    let modules =
        scan.module.iter().map(|module| &module.range).chain(&scan.global_fragment).chain(&scan.private_fragment);
    let exports = words_in(&text[from..])
        .filter(|(_, word)| *word == b"export")
        .map(|(at, word)| from + at..from + at + word.len());
    let bom = text.starts_with(base::BOM).then_some(0..base::BOM.len());
    let hidden = directives.chain(scan.references.iter().map(|reference| &reference.range)).chain(modules).cloned();
    for range in hidden.chain(exports).chain(bom).filter(|range| range.start >= from && range.end <= text.len()) {
        code[range.start - from..range.end - from].fill(b' ');
    }
    code
}
