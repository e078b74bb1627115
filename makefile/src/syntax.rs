//! Flattens the tree of makefile-lossless into statements.

use std::ops::Range;

use bstr::ByteSlice;
use makefile_lossless::{Lang, Makefile, MakefileVariant, SyntaxKind};

use crate::text::{Place, Snippet};

type Node = rowan::SyntaxNode<Lang>;

pub(crate) enum Statement {
    Assignment(Assignment),
    Rule(RuleHead),
    Recipe(RecipeLine),
    If(Condition),
    Else(Option<Condition>),
    Endif,
    Include {
        names: Snippet,
        optional: bool,
    },
    /// No names means all variables.
    Export(Snippet),
    Unexport(Snippet),
    Undefine(Snippet),
    Vpath(Snippet),
    Expression(Snippet),
    Unknown(Snippet),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Recursive,
    Simple,
    Append,
    IfUnset,
    Shell,
}

pub(crate) struct Assignment {
    pub whole: Snippet,
    pub targets: Option<Snippet>,
    pub name: Snippet,
    pub operator: Operator,
    pub value: Snippet,
    pub overrides: bool,
    pub exported: bool,
    pub private: bool,
}

pub(crate) struct RuleHead {
    pub whole: Snippet,
    pub targets: Snippet,
    pub target_pattern: Option<Snippet>,
    pub prerequisites: Snippet,
    pub prerequisites_end: usize,
    pub double_colon: bool,
    pub grouped: bool,
    pub recipe: Vec<Snippet>,
}

#[derive(Clone)]
pub(crate) struct RecipeLine {
    pub whole: Snippet,
    pub command: Snippet,
}

pub(crate) struct Condition {
    pub negated: bool,
    /// `ifeq` or `ifneq`, as opposed to `ifdef` or `ifndef`.
    pub compares: bool,
    pub operands: Snippet,
}

pub(crate) struct Parser<'a> {
    source: &'a Snippet,
    /// The length of a byte order mark, which the tree does not cover.
    offset: usize,
    pub statements: Vec<Statement>,
    pub comments: Vec<Snippet>,
}

pub(crate) fn parse(source: &Snippet) -> Parser<'_> {
    let offset = base::bom_length(&source.contents);
    // Only ranges are taken from the tree, so any stand-in of the same length makes the input valid UTF-8.
    let ascii: Vec<u8> = source.contents[offset..].iter().map(|&b| if b.is_ascii() { b } else { b'_' }).collect();
    let tree = Makefile::parse_with_variant(&ascii.to_str_lossy(), MakefileVariant::GNUMake);
    let mut parser = Parser { source, offset, statements: Vec::new(), comments: Vec::new() };
    parser.visit(&tree.syntax_node());
    parser
}

impl Parser<'_> {
    /// The recursion is bounded by the parser's own limit on nesting.
    fn visit(&mut self, node: &Node) {
        let statement = match node.kind() {
            SyntaxKind::ROOT | SyntaxKind::CONDITIONAL | SyntaxKind::BLANK_LINE | SyntaxKind::PREREQUISITES => None,
            SyntaxKind::RULE => Some(self.rule(node)),
            SyntaxKind::VARIABLE if is_target_specific(node) => None,
            SyntaxKind::VARIABLE => Some(self.variable(node, None)),
            SyntaxKind::RECIPE => return self.statements.push(Statement::Recipe(self.recipe_line(node))),
            SyntaxKind::CONDITIONAL_IF => Some(Statement::If(self.condition(self.line(node)))),
            SyntaxKind::CONDITIONAL_ELSE => {
                let rest = first_word(&self.line(node)).1;
                Some(Statement::Else((!rest.range.is_empty()).then(|| self.condition(rest))))
            }
            SyntaxKind::CONDITIONAL_ENDIF => Some(Statement::Endif),
            SyntaxKind::INCLUDE => {
                let (keyword, names) = first_word(&self.line(node));
                Some(Statement::Include { names, optional: keyword.bytes() != b"include" })
            }
            SyntaxKind::VPATH => Some(Statement::Vpath(first_word(&self.line(node)).1)),
            SyntaxKind::EXPRESSION_STATEMENT => Some(Statement::Expression(self.line(node))),
            SyntaxKind::ERROR | SyntaxKind::LOAD => return self.statements.push(Statement::Unknown(self.whole(node))),
            _ => return,
        };
        self.statements.extend(statement);
        for child in node.children_with_tokens() {
            match child.as_node() {
                Some(child) => self.visit(child),
                None if child.kind() == SyntaxKind::COMMENT => {
                    self.comments.push(self.source.at(self.range(child.text_range())).trimmed());
                }
                None => {}
            }
        }
    }

    fn range(&self, range: rowan::TextRange) -> Range<usize> {
        usize::from(range.start()) + self.offset..usize::from(range.end()) + self.offset
    }

    fn whole(&self, node: &Node) -> Snippet {
        self.source.at(self.range(node.text_range()))
    }

    /// A one-line node without its comment and newline.
    fn line(&self, node: &Node) -> Snippet {
        let whole = self.range(node.text_range());
        let end = self.child(node, SyntaxKind::COMMENT).map_or(whole.end, |comment| comment.range.start);
        self.source.at(whole.start..end).trimmed()
    }

    fn child(&self, node: &Node, kind: SyntaxKind) -> Option<Snippet> {
        let child = node.children_with_tokens().find(|child| child.kind() == kind)?;
        Some(self.source.at(self.range(child.text_range())))
    }

    fn condition(&self, line: Snippet) -> Condition {
        let (keyword, operands) = first_word(&line);
        Condition { negated: keyword.bytes().starts_with(b"ifn"), compares: keyword.bytes().ends_with(b"eq"), operands }
    }

    fn recipe_line(&self, node: &Node) -> RecipeLine {
        let whole = self.whole(node);
        let end = whole.range.start + without_newline(whole.bytes()).len();
        let command = whole.at(end.min(whole.range.start + 1)..end).placed(Place::Recipe);
        // After `;`, the newline belongs to the rule.
        let whole = if whole.bytes().starts_with(b";") { whole.at(whole.range.start..end) } else { whole };
        RecipeLine { whole, command }
    }

    fn rule(&self, node: &Node) -> Statement {
        let (Some(targets), Some(colon)) =
            (self.child(node, SyntaxKind::TARGETS), self.child(node, SyntaxKind::OPERATOR))
        else {
            return Statement::Unknown(self.whole(node));
        };
        if self.child(node, SyntaxKind::NEWLINE).is_some_and(|newline| newline.range.start < colon.range.start) {
            // The parser recovered from an error by joining lines.
            return Statement::Unknown(self.whole(node));
        }
        if let Some(variable) = node.children().find(is_target_specific) {
            return self.variable(&variable, Some(targets));
        }
        let list = node.children().find(|child| child.kind() == SyntaxKind::PREREQUISITES);
        let prerequisites = list.as_ref().map_or(colon.at(colon.range.end..colon.range.end), |list| self.line(list));
        let prerequisites_end = list
            .iter()
            .flat_map(Node::children_with_tokens)
            .take_while(|child| child.as_token().is_none_or(|token| token.text() != "|"))
            .filter(|child| child.kind() == SyntaxKind::PREREQUISITE)
            .last()
            .map(|last| self.range(last.text_range()).end)
            .unwrap_or_else(|| self.source.contents[..prerequisites.range.start].trim_ascii_end().len());

        let mut end = None;
        let mut recipe = Vec::new();
        for child in node.children_with_tokens() {
            let before = recipe.len();
            if let Some(child) = child.as_node() {
                self.collect_recipe(child, &mut recipe);
            }
            if recipe.len() > before
                || (end.is_none()
                    && child.kind() == SyntaxKind::NEWLINE
                    && self.range(child.text_range()).start >= prerequisites.range.end)
            {
                end = Some(self.range(child.text_range()).end);
            }
        }
        let whole = self.whole(node);
        Statement::Rule(RuleHead {
            whole: whole.at(self.line_start(whole.range.start)..end.unwrap_or(whole.range.end)),
            targets,
            target_pattern: self.child(node, SyntaxKind::TARGET_PATTERN),
            prerequisites,
            prerequisites_end,
            double_colon: colon.bytes().ends_with(b"::"),
            grouped: colon.bytes().starts_with(b"&"),
            recipe,
        })
    }

    fn collect_recipe(&self, node: &Node, lines: &mut Vec<Snippet>) {
        match node.kind() {
            SyntaxKind::RECIPE => lines.push(self.recipe_line(node).whole),
            SyntaxKind::CONDITIONAL => {
                for child in node.children() {
                    self.collect_recipe(&child, lines);
                }
            }
            _ => {}
        }
    }

    /// Steps back over indentation, which would otherwise be left to the next line by a deletion.
    fn line_start(&self, offset: usize) -> usize {
        offset - self.source.contents[..offset].iter().rev().take_while(|byte| b" \t".contains(byte)).count()
    }

    fn variable(&self, node: &Node, targets: Option<Snippet>) -> Statement {
        let whole = self.whole(node);
        let operator = self.child(node, SyntaxKind::OPERATOR);
        let is_head = |kind| !matches!(kind, SyntaxKind::OPERATOR | SyntaxKind::COMMENT | SyntaxKind::NEWLINE);
        let mut head = match &operator {
            Some(operator) => whole.at(whole.range.start..operator.range.start).trimmed(),
            None => self.line(node),
        };
        let [mut overrides, mut exported, mut define, mut private] = [false; 4];
        while !define {
            let (keyword, rest) = first_word(&head);
            match keyword.bytes() {
                _ if rest.range.is_empty() && operator.is_some() => break,
                b"override" => overrides = true,
                b"export" => exported = true,
                b"define" => define = true,
                b"unexport" if operator.is_none() => return Statement::Unexport(rest),
                b"undefine" if operator.is_none() => return Statement::Undefine(rest),
                b"private" => private = true,
                b"unexport" => {}
                _ => break,
            }
            head = rest;
        }
        if operator.is_none() && !define {
            return if exported { Statement::Export(head) } else { Statement::Unknown(whole) };
        }
        let mut value_start = operator.as_ref().map_or(whole.range.start, |operator| operator.range.end);
        if define && let Some(stop) = node.children_with_tokens().find(|child| !is_head(child.kind())) {
            value_start = self.range(stop.text_range()).start;
            head = head.at(head.range.start..value_start.clamp(head.range.start, head.range.end)).trimmed();
        }
        let value = node.children().filter(|child| child.kind() == SyntaxKind::EXPR).last();
        let value = value.map(|value| self.range(value.text_range())).filter(|value| value.start >= value_start);
        let value = whole.at(value.unwrap_or(value_start..value_start));
        let value = if define {
            value
                .at(value.range.start..value.range.start + without_newline(value.bytes()).len())
                .placed(Place::Enclosed)
        } else {
            skip_blanks(&value)
        };
        let start = targets.as_ref().map_or(whole.range.start, |targets| targets.range.start);
        let operator = match operator.as_ref().map(Snippet::bytes) {
            Some(b":=" | b"::=" | b":::=") => Operator::Simple,
            Some(b"+=") => Operator::Append,
            Some(b"?=") => Operator::IfUnset,
            Some(b"!=") => Operator::Shell,
            _ => Operator::Recursive,
        };
        let whole = whole.at(self.line_start(start)..whole.range.end);
        Statement::Assignment(Assignment { whole, targets, name: head, operator, value, overrides, exported, private })
    }
}

fn is_target_specific(node: &Node) -> bool {
    node.kind() == SyntaxKind::VARIABLE && node.parent().is_some_and(|parent| parent.kind() == SyntaxKind::RULE)
}

fn without_newline(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// Splits a keyword from the rest of its line.
fn first_word(line: &Snippet) -> (Snippet, Snippet) {
    let end = line.bytes().find_byteset(b" \t\\(").map_or(line.range.end, |at| line.range.start + at);
    (line.at(line.range.start..end), skip_blanks(&line.at(end..line.range.end)))
}

pub(crate) fn skip_blanks(text: &Snippet) -> Snippet {
    let mut rest = text.bytes();
    while let [b' ' | b'\t', after @ ..] | [b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..] = rest {
        rest = after;
    }
    text.at(text.range.end - rest.len()..text.range.end)
}
