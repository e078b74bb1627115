//! Puts declarations into their modules, and steps over what is no declaration.

use std::ops::Range;

use crate::cursor::Cursor;
use crate::grammar;
use crate::lexer::{TokenKind, tokens};
use crate::syntax::{Module, ModuleMap};

/// Parses a module map, in linear time. What is not understood is listed in [`ModuleMap::skipped`].
pub fn parse(text: &[u8]) -> ModuleMap {
    let mut tokens = tokens(text);
    let comments = tokens.iter().filter(|token| token.kind == TokenKind::Comment).map(|token| token.range.clone());
    let map = ModuleMap { comments: comments.collect(), ..ModuleMap::default() };
    tokens.retain(|token| !matches!(token.kind, TokenKind::Blank | TokenKind::Comment));

    let mut parser = Parser { cursor: Cursor::new(text, &tokens), map, open: Vec::new() };
    parser.declarations(text.len());
    parser.map
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    map: ModuleMap,
    /// The open modules, outermost first. With a stack of our own, deep nesting cannot overflow the call stack.
    open: Vec<OpenModule>,
}

/// A module whose closing brace is still to come.
struct OpenModule {
    index: usize,
    /// Skipped opening braces, whose partners must not end the module.
    stray_braces: usize,
}

impl Parser<'_> {
    fn declarations(&mut self, text_end: usize) {
        let mut map_end = 0;
        while let Some(start) = self.cursor.next_start() {
            if self.cursor.attempt(grammar::contents_pragma).is_some() {
                self.map.comments.retain(|comment| comment.start < start);
                self.map.skipped.push(start..text_end);
                break;
            }
            if self.member().or_else(|| self.module_head()).or_else(|| self.closing_brace()).is_none() {
                self.skip_token();
            }
            map_end = self.cursor.consumed_end();
        }
        for unclosed in &self.open {
            close(&mut self.map.modules[unclosed.index], map_end..map_end);
        }
    }

    fn member(&mut self) -> Option<()> {
        let owner = self.open.last()?.index;
        self.map.modules[owner].members.push(self.cursor.attempt(grammar::member)?);
        Some(())
    }

    fn module_head(&mut self) -> Option<()> {
        let mut module = self.cursor.attempt(grammar::module_head)?;
        module.parent = self.open.last().map(|parent| parent.index);
        if module.body.is_some() {
            self.open.push(OpenModule { index: self.map.modules.len(), stray_braces: 0 });
        }
        self.map.modules.push(module);
        Some(())
    }

    fn closing_brace(&mut self) -> Option<()> {
        let index = self.open.last().filter(|innermost| innermost.stray_braces == 0)?.index;
        close(&mut self.map.modules[index], self.cursor.exactly("}")?);
        self.open.pop();
        Some(())
    }

    fn skip_token(&mut self) {
        let previous_end = self.cursor.consumed_end();
        let Some((token, depth_change)) = (self.cursor.exactly("{").map(|brace| (brace, 1)))
            .or_else(|| self.cursor.exactly("}").map(|brace| (brace, -1)))
            .or_else(|| self.cursor.any().map(|other| (other, 0)))
        else {
            return;
        };
        if let Some(innermost) = self.open.last_mut() {
            innermost.stray_braces = innermost.stray_braces.saturating_add_signed(depth_change);
        }
        match self.map.skipped.last_mut() {
            Some(run) if run.end == previous_end => run.end = token.end,
            _ => self.map.skipped.push(token),
        }
    }
}

fn close(module: &mut Module, brace: Range<usize>) {
    module.range.end = brace.end;
    if let Some(body) = &mut module.body {
        body.end = brace.start;
    }
}
