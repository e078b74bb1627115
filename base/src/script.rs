//! Splits a line of sh into simple commands.

use std::ops::Range;

use bstr::{BString, ByteSlice};

pub struct ShellWord {
    /// Unquoted. Whatever the shell would expand is left as written.
    pub text: BString,
    pub range: Range<usize>,
    /// Whether it has a parameter, substitution, glob or tilde.
    pub expands: bool,
    substitutes: bool,
}

/// What follows a simple command.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum End {
    #[default]
    Line,
    Operator,
    Open,
    Close,
}

#[derive(Default)]
pub struct SimpleCommand {
    /// All the text between the operators around it.
    pub range: Range<usize>,
    pub words: Vec<ShellWord>,
    /// Its redirections and command substitutions, in order.
    pub side_effects: Vec<Range<usize>>,
    pub redirected: bool,
    /// Whether a quote is left open.
    pub unterminated: bool,
    pub end: End,
}

/// Whether this is a reserved word that may stand before a command.
pub fn is_keyword(word: &[u8]) -> bool {
    matches!(word, b"if" | b"then" | b"elif" | b"else" | b"fi" | b"while" | b"until" | b"do" | b"done")
        || matches!(word, b"{" | b"}" | b"!")
}

/// There is always at least one command, which may have no words. In a recipe, lines may start with `@`, `-` or `+`.
pub fn split(script: &[u8], recipe: bool) -> Vec<SimpleCommand> {
    let (mut commands, mut command) = (Vec::new(), SimpleCommand::default());
    let (mut at, mut in_prefix) = (0, recipe);
    let mut redirection = None;
    while let Some(&byte) = script.get(at) {
        let rest = &script[at..];
        if matches!(byte, b' ' | b'\t') || (in_prefix && matches!(byte, b'@' | b'-' | b'+')) {
            at += 1;
            continue;
        }
        in_prefix = recipe && byte == b'\n';
        match rest {
            [b'\\', b'\n', ..] => at += 2,
            [b'#', ..] => at += rest.find_byte(b'\n').unwrap_or(rest.len()),
            [b'<' | b'>', after, ..] | [b'&', after @ b'>', ..] => {
                redirection.get_or_insert(at);
                command.redirected = true;
                at += 1 + usize::from(b"<>&|".contains(after));
            }
            [b'<' | b'>'] => {
                command.unterminated = true;
                at += 1;
            }
            [b'\n' | b';' | b'&' | b'|' | b'(' | b')', ..] => {
                command.side_effects.extend(redirection.take().map(|start| start..at));
                command.range.end = at;
                command.end = match byte {
                    b'\n' => End::Line,
                    b'(' => End::Open,
                    b')' => End::Close,
                    _ => End::Operator,
                };
                at += 1 + usize::from(rest.starts_with(b"&&") || rest.starts_with(b"||"));
                commands.push(std::mem::replace(&mut command, SimpleCommand { range: at..at, ..Default::default() }));
            }
            _ => {
                let word = word_at(script, at, &mut command.unterminated);
                at = word.range.end;
                let is_descriptor = matches!(script.get(at), Some(b'<' | b'>'))
                    && script[word.range.clone()].iter().all(u8::is_ascii_digit);
                if let Some(start) = redirection.take() {
                    command.side_effects.push(start..at);
                } else if !is_descriptor {
                    command.side_effects.extend(word.substitutes.then(|| word.range.clone()));
                    command.words.push(word);
                }
            }
        }
    }
    command.side_effects.extend(redirection.map(|start| start..script.len()));
    command.range.end = script.len();
    commands.push(command);
    commands
}

fn word_at(script: &[u8], start: usize, unterminated: &mut bool) -> ShellWord {
    let (mut text, mut at, mut end) = (Vec::new(), start, start);
    let (mut in_quotes, mut expands, mut substitutes) = (false, script[start] == b'~', false);
    loop {
        let rest = &script[at..];
        let plain =
            rest.iter().take_while(|byte| matches!(byte, b'+'..=b':' | b'=' | b'A'..=b'Z' | b'_' | b'a'..=b'z'));
        let plain = plain.count();
        let mut or_rest = |length: Option<usize>| {
            *unterminated |= length.is_none();
            length.unwrap_or(rest.len())
        };
        let (value, length) = match rest {
            [] => break,
            _ if plain > 0 => (&rest[..plain], plain),
            [b'\\', b'\n', ..] => {
                // Left out of the range if the word ends here, so that deleting the word keeps the layout.
                at += 2;
                continue;
            }
            [b'\\', next, ..] if !in_quotes || b"$`\"\\".contains(next) => (&rest[1..2], 2),
            [b'"', ..] => {
                in_quotes = !in_quotes;
                (&rest[..0], 1)
            }
            [b'\'', inside @ ..] if !in_quotes => {
                let close = inside.find_byte(b'\'');
                (&inside[..close.unwrap_or(inside.len())], or_rest(close.map(|close| close + 2)))
            }
            [b'`', ..] | [b'$', b'(' | b'{', ..] => {
                let length = or_rest(match rest {
                    [b'`', inside @ ..] => inside.find_byte(b'`').map(|close| close + 2),
                    _ => substitution_length(rest),
                });
                (expands, substitutes) = (true, true);
                (&rest[..length], length)
            }
            [byte, ..] if !in_quotes && b" \t\n;&|()<>".contains(byte) => break,
            [byte, ..] => {
                expands |= *byte == b'$' || (!in_quotes && b"*?[{".contains(byte));
                (&rest[..1], 1)
            }
        };
        text.extend_from_slice(value);
        at += length;
        end = at;
    }
    *unterminated |= in_quotes;
    ShellWord { text: text.into(), range: start..end, expands, substitutes }
}

/// The length of the `$(...)` or `${...}` that `text` starts with, unless it is left open.
fn substitution_length(text: &[u8]) -> Option<usize> {
    let (open, close) = if text[1] == b'(' { (b'(', b')') } else { (b'{', b'}') };
    let mut depth = 0;
    for (at, byte) in text.iter().enumerate().skip(1) {
        depth += i32::from(*byte == open) - i32::from(*byte == close);
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}
