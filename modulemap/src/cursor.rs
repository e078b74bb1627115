//! A position among a map's tokens, blanks and comments left out.

use std::ops::Range;

use crate::lexer::{Token, TokenKind};
use crate::spelling::{is_identifier, unquote};
use crate::syntax::Text;

/// Each method that returns an `Option` moves past what it returns, and stays in place if that is `None`.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a [u8],
    rest: &'a [Token],
    consumed_end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], tokens: &'a [Token]) -> Self {
        Self { text, rest: tokens, consumed_end: 0 }
    }

    /// Where the next token starts.
    pub fn next_start(&self) -> Option<usize> {
        self.rest.first().map(|token| token.range.start)
    }

    /// Where the last token that was consumed ends.
    pub fn consumed_end(&self) -> usize {
        self.consumed_end
    }

    /// Runs a rule of the grammar, and undoes its moves if it does not match.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let matched = rule(&mut ahead)?;
        *self = ahead;
        Some(matched)
    }

    /// Like [`Self::attempt`], but gives the range that the rule matched.
    pub fn span<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<Range<usize>> {
        let start = self.next_start()?;
        self.attempt(rule)?;
        Some(start..self.consumed_end)
    }

    pub fn any(&mut self) -> Option<Range<usize>> {
        self.take_if(|_, _| true)
    }

    /// A keyword or a punctuation mark.
    pub fn exactly(&mut self, expected: &str) -> Option<Range<usize>> {
        self.take_if(|_, spelling| spelling == expected.as_bytes())
    }

    pub fn number(&mut self) -> Option<Range<usize>> {
        self.take_if(|_, spelling| spelling.first().is_some_and(u8::is_ascii_digit))
    }

    pub fn identifier(&mut self) -> Option<Text> {
        let range = self.take_if(|kind, spelling| kind == TokenKind::Word && is_identifier(spelling))?;
        Some(Text { value: self.text[range.clone()].to_vec(), range })
    }

    pub fn string(&mut self) -> Option<Text> {
        self.attempt(|cursor| {
            let range = cursor.any()?;
            Some(Text { value: unquote(&cursor.text[range.clone()])?, range })
        })
    }

    fn take_if(&mut self, wanted: impl FnOnce(TokenKind, &[u8]) -> bool) -> Option<Range<usize>> {
        let (token, rest) = self.rest.split_first()?;
        if !wanted(token.kind, &self.text[token.range.clone()]) {
            return None;
        }
        self.rest = rest;
        self.consumed_end = token.range.end;
        Some(token.range.clone())
    }
}
