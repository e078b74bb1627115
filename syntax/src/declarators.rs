//! Finds the name in a declarator, however many brackets and pointers stand around it.

use super::source::{Source, Span};
use super::words::{is_attribute, is_builtin_type, is_qualifier};

impl Source {
    /// The name that a parameter or a declarator introduces.
    pub fn declared_in(&self, item: Span) -> Option<usize> {
        declared(self, item.clone()).filter(|name| {
            let typed = (item.start..*name).any(|index| !matches!(self.at(index), b"const" | b"volatile" | b"::"));
            typed && self.before(*name) != b"::"
        })
    }
}

/// The last name before the value, which is the type's own if the item has no other.
pub(super) fn declared(source: &Source, item: Span) -> Option<usize> {
    let (mut index, mut end) = (item.start, item.end);
    let mut last = None;
    while index < end {
        match source.at(index) {
            b"=" | b":" | b";" => break,
            b"{" | b"[" if last.is_some() && source.at(index + 1) != b"[" => break,
            b"(" if is_nested_declarator(source, index) => {
                end = source.skip(index) - 1;
                index += 1;
                last = None;
                continue;
            }
            _ if source.is_name(index) => last = Some(index),
            _ => {}
        }
        index = source.skip(index);
    }
    last
}

/// Whether these brackets hold a declarator, and no parameters or operand.
fn may_hold_declarator(source: &Source, open: usize) -> bool {
    let before = source.before(open);
    let is_keyword = source.is_word(open.wrapping_sub(1)) && !source.is_name(open - 1);
    let takes_operand = is_attribute(before) || matches!(before, b"noexcept" | b"explicit");
    !takes_operand && (!is_keyword || is_builtin_type(before) || is_qualifier(before))
}

/// `(*name)`, `(&name)` or `(a::*name)`, where that cannot be the value of a variable.
pub(super) fn is_nested_declarator(source: &Source, open: usize) -> bool {
    let scope_end = source.chain_end(open + 1);
    let is_member = source.is_name(open + 1) && source.at(scope_end) == b"::" && source.at(scope_end + 1) == b"*";
    let is_pointer = matches!(source.at(open + 1), b"*" | b"&" | b"&&" | b"^");
    let is_no_value = matches!(source.at(source.skip(open)), b"(" | b"[") || is_builtin_type(source.before(open));
    (is_member || (is_pointer && is_no_value)) && may_hold_declarator(source, open)
}

/// The name and the `(` of the parameters, if these brackets hold a function's name: `(f)(int)` or `(*f(int))[2]`.
pub(super) fn parenthesized_function(source: &Source, mut open: usize) -> Option<(usize, usize)> {
    let close = source.partner(open)?;
    if !may_hold_declarator(source, open) {
        return None;
    }
    if !is_nested_declarator(source, open) {
        let end = source.chain_end(open + 1);
        let name = match source.find(open + 1..close, b"operator") {
            Some(operator) => operator,
            None if end == close => source.top_level(open + 1..close).filter(|at| source.is_name(*at)).last()?,
            None => return None,
        };
        return source.closer(close + 1, b"(").map(|_| (name, close + 1));
    }
    loop {
        let inside = open + 1..source.skip(open) - 1;
        let is_group = |at: &usize| source.closer(*at, b"(").is_some() && may_hold_declarator(source, *at);
        if let Some(operator) = source.find(inside.clone(), b"operator") {
            return Some((operator, source.find(source.skip(operator + 1)..inside.end, b"(")?));
        }
        open = source.top_level(inside).find(is_group)?;
        if source.is_name(open - 1) {
            return Some((open - 1, open));
        }
    }
}
