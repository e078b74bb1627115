//! Formats sources and maps. Only blank space changes.

use bstr::ByteSlice;
use modulemap::TokenKind;
use syntax::words::{is_builtin_type, is_keyword};
use syntax::{DeclKind, Source};

use crate::analysis::{Bundle, Class, File};
use crate::passes::Hints;

const WIDTH: usize = 80;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    for file in bundle.files() {
        let text = match file.class {
            Class::Cpp => Formatter { file, source: file.source(), out: Vec::new(), indent: 0 }.run(),
            Class::ModuleMap => format_map(file),
            _ => continue,
        };
        if text != file.text() {
            hints.replace(file, 0..file.text().len(), text);
        }
    }
}

fn format_map(map: &File) -> Vec<u8> {
    let parsed = map.blob.module_map();
    let starts_line = |at: usize| {
        parsed.modules.iter().any(|module| {
            module.range.start == at
                || (module.members.len() > 1 && module.members.iter().any(|member| member.range.start == at))
        })
    };
    let closes_block = |at: usize| {
        parsed.modules.iter().enumerate().any(|(index, module)| {
            module.range.end == at + 1
                && (module.members.len() > 1 || parsed.modules.iter().any(|inner| inner.parent == Some(index)))
        })
    };
    let (mut out, mut depth, mut after_comment): (Vec<u8>, usize, _) = (Vec::new(), 0, false);
    for token in modulemap::tokens(map.text()).into_iter().filter(|token| token.kind != TokenKind::Blank) {
        let (at, text) = (token.range.start, &map.text()[token.range]);
        depth = depth.saturating_sub(usize::from(text == b"}"));
        if !out.is_empty() && (starts_line(at) || closes_block(at) || after_comment) {
            out.extend([&b"\n"[..], &b"  ".repeat(depth)].concat());
        } else if !matches!(text, b"." | b"," | b"]") && !matches!(out.last(), None | Some(b'.' | b'[' | b'!')) {
            out.push(b' ');
        }
        out.extend(text);
        depth += usize::from(text == b"{");
        after_comment = token.kind == TokenKind::Comment;
    }
    out.extend((!out.is_empty()).then_some(b'\n'));
    out
}

/// Changes only the blank space between tokens.
struct Formatter<'a> {
    file: &'a File,
    source: &'a Source,
    out: Vec<u8>,
    indent: usize,
}

impl Formatter<'_> {
    fn run(mut self) -> Vec<u8> {
        let (source, text) = (self.source, self.file.text());
        let mut own_lines: Vec<_> = self
            .file
            .blob
            .scan()
            .directives
            .iter()
            .map(|line| line.range.clone())
            .chain(source.comments.clone())
            .collect();
        own_lines.sort_by_key(|range| std::cmp::Reverse(range.start));
        // For each open bracket, whether its content has lines of its own.
        let mut blocks: Vec<bool> = Vec::new();
        for at in 0..=source.len() {
            while let Some(range) = own_lines.pop_if(|range| range.start < source.start(at)) {
                self.end_line();
                self.out.extend(text[range].trim_end());
                self.out.push(b'\n');
            }
            let (token, partner) = (source.at(at), source.partner(at));
            if partner.is_some_and(|open| open < at) && blocks.pop() == Some(true) {
                self.indent -= usize::from(!self.is_namespace(partner.unwrap_or(0)));
                self.end_line();
            }
            self.put(at);
            let in_block = blocks.last().is_none_or(|block| *block);
            if partner.is_some_and(|close| close > at) {
                let block = token == b"{" && self.needs_lines(at);
                self.indent += usize::from(block && !self.is_namespace(at));
                blocks.push(block);
                if block {
                    self.end_line();
                }
            } else if in_block && (token == b";" || self.ends_label(at) || (token == b"}" && self.ends_statement(at))) {
                self.end_line();
            }
        }
        self.end_line();
        self.out
    }

    fn is_namespace(&self, open: usize) -> bool {
        self.source
            .decl_at(open)
            .map(|decl| &self.source.decls[decl])
            .is_some_and(|decl| decl.kind == DeclKind::Namespace && decl.body() == Some(open))
    }

    fn needs_lines(&self, open: usize) -> bool {
        let (source, inside) = (self.source, open + 1..self.source.skip(open) - 1);
        let statements = inside.clone().filter(|at| source.at(*at) == b";").count();
        let is_scope = source.decl_at(open).map(|decl| &source.decls[decl]).is_some_and(|decl| {
            matches!(decl.kind, DeclKind::Class | DeclKind::Namespace) && decl.body() == Some(open)
        });
        let column = self.out.len() - self.out.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let length: usize = inside.clone().map(|at| source.at(at).len() + usize::from(self.wants_blank(at))).sum();
        !inside.is_empty() && (is_scope || statements > 1 || (statements == 1 && column + length > WIDTH))
    }

    fn ends_label(&self, at: usize) -> bool {
        self.source.at(at) == b":"
            && matches!(self.source.before(at), b"public" | b"private" | b"protected" | b"default")
            && self.source.before(at - 1) != b"module"
    }

    fn ends_statement(&self, close: usize) -> bool {
        let source = self.source;
        let ends_declaration = source.decl_at(close).is_some_and(|decl| source.decls[decl].span().end == close + 1);
        let after_condition = source
            .partner(close)
            .is_some_and(|open| matches!(source.before(open), b")" | b"else" | b";" | b"{" | b"}"));
        ends_declaration
            || (after_condition
                && (source.is_word(close + 1) || source.at(close + 1) == b"{")
                && !matches!(source.at(close + 1), b"else" | b"catch"))
    }

    /// Whether this is the `)` after which a controlled statement starts.
    fn ends_condition(&self, close: usize) -> bool {
        let open = self.source.opener(close, b")");
        open.is_some_and(|open| matches!(self.source.before(open), b"if" | b"for" | b"while" | b"switch"))
    }

    fn end_line(&mut self) {
        if self.out.last().is_some_and(|last| *last != b'\n') {
            self.out.push(b'\n');
        }
    }

    fn put(&mut self, at: usize) {
        if at == self.source.len() {
            return;
        } else if self.out.last().is_none_or(|last| *last == b'\n') {
            self.out.extend(b"  ".repeat(self.indent.saturating_sub(usize::from(self.ends_label(at + 1)))));
        } else if self.wants_blank(at) {
            self.out.push(b' ');
        }
        self.out.extend(self.source.at(at));
    }

    fn wants_blank(&self, at: usize) -> bool {
        let (source, last) = (self.source, at.wrapping_sub(1));
        let (before, token) = (source.at(last), source.at(at));
        let is_angle = |index: usize| matches!(source.at(index), b"<" | b">") && source.partner(index).is_some();
        let ends_value = |index: usize| {
            source.is_name(index)
                || matches!(source.at(index), b"]" | b"this")
                || (source.at(index) == b")" && !self.ends_condition(index))
                || matches!(source.kind(index), Some(base::lex::TokenKind::Number | base::lex::TokenKind::Literal))
        };
        let in_module_line = source
            .decl_at(at)
            .is_some_and(|decl| matches!(source.at(source.decls[decl].head()), b"import" | b"module"));
        let touched = source.end(last) == source.start(at);
        match (before, token) {
            _ if in_module_line => matches!(before, b"export" | b"import" | b"module") && token != b";",
            // Apart, they are two tokens; together, one.
            (b">", b">" | b">=") => !touched && !is_angle(at),
            _ if !before.is_empty()
                && base::lex::lex(&[before, token].concat())
                    .next()
                    .is_some_and(|joined| joined.end as usize > before.len()) =>
            {
                true
            }
            (_, b"," | b";" | b")" | b"]" | b"." | b".*" | b"->*")
            | (b"(" | b"[" | b"." | b"::" | b"~" | b"!" | b".*" | b"->*" | b"operator", _) => false,
            (b"," | b";", _) => true,
            _ if self.ends_condition(last) => true,
            (b"{", b"}") => false,
            (b"{", _) => source.find(at..source.skip(last), b";").is_some(),
            (_, b"}") => matches!(before, b";") || (before == b"}" && source.before(last) == b";"),
            (_, b"{") => {
                !(source.is_name(last) || is_angle(last))
                    || source.decl_at(at).is_some_and(|decl| source.decls[decl].body() == Some(at))
            }
            (b"->", _) => source.before(last) == b")" && !touched,
            (_, b"->") => before == b")" && !touched,
            (_, b":") => !self.ends_label(at),
            (b"template", _) => true,
            _ if is_angle(at) || (before == b"<" && is_angle(last)) => false,
            (_, b"(") if source.before(last) == b"operator" => false,
            (_, b"(" | b"[") => {
                matches!(before, b"if" | b"for" | b"while" | b"switch" | b"catch" | b"return" | b"requires")
                    || !(source.is_word(last) || matches!(before, b")" | b"]" | b"}" | b"*" | b"&") || is_angle(last))
            }
            (_, b"::") => !(source.is_name(last) || is_angle(last) || before == b")"),
            (_, b"...") => !(source.is_word(last) || is_angle(last) || matches!(before, b")" | b"&" | b"&&" | b"*")),
            (_, b"++" | b"--") => !ends_value(last),
            (b"*" | b"&" | b"&&", _) => {
                !touched
                    && ends_value(last.wrapping_sub(1))
                    && !is_builtin_type(source.before(last))
                    && !is_keyword(source.before(last))
                    && source.end(last - 1) < source.start(last)
            }
            (b"-" | b"+" | b"++" | b"--", _) => ends_value(last.wrapping_sub(1)),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    #[test]
    fn a_controlled_statement_stands_apart_from_its_condition() {
        let bundle = Bundle::new(
            Snapshot::from_listing("//--- a.c\nint a,*b;void f(){if(a)++a;while(a)*b=1;}"),
            Default::default(),
        );
        let file = bundle.file(0);
        let text = Formatter { file, source: file.source(), out: Vec::new(), indent: 0 }.run();
        assert_eq!(text.as_bstr(), "int a, *b;\nvoid f() {\n  if (a) ++a;\n  while (a) *b = 1;\n}\n");
    }
}
