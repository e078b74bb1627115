//! The tokenizer for sh: splits a script into simple commands, and those into words.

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

/// A stretch of a word that the shell treats in one way.
pub struct Piece<'a> {
    /// Literal text comes without its quotes. Anything else is as written.
    pub text: &'a [u8],
    pub kind: PieceKind,
    pub quoted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PieceKind {
    Literal,
    /// An unquoted `*`, `?`, `[` or `{`.
    Pattern,
    /// `$NAME`, `${...}`, or a `$` that starts neither.
    Parameter,
    /// `$(...)`, or a command in backquotes.
    Substitution,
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

/// The name and the value in `NAME=value`.
pub fn assignment(word: &[u8]) -> Option<(&[u8], &[u8])> {
    word.split_once_str("=").filter(|(name, _)| !name.is_empty() && name.iter().all(is_in_name))
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The pieces of one word, as it is written.
pub fn pieces(word: &[u8]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    scan_word(word, 0, &mut false, |piece| pieces.push(piece));
    pieces
}

/// There is always at least one command, which may have no words. In a recipe, lines may start with `@`, `-` or `+`.
pub fn split(script: &[u8], recipe: bool) -> Vec<SimpleCommand> {
    let mut commands = Vec::new();
    let mut command = SimpleCommand::default();
    let mut at = 0;
    let mut in_prefix = recipe;
    let mut redirection = None;
    let mut here_document_ends: Vec<BString> = Vec::new();
    while let Some(&byte) = script.get(at) {
        let rest = &script[at..];
        let is_a_prefix = in_prefix && matches!(byte, b'@' | b'-' | b'+');
        if matches!(byte, b' ' | b'\t') || is_a_prefix {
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
                at += if rest.starts_with(b"<<<") { 3 } else { 1 + usize::from(b"<>&|".contains(after)) };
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
                if byte == b'\n' {
                    for end in here_document_ends.drain(..) {
                        at += here_document_length(&script[at..], &end);
                    }
                }
                commands.push(std::mem::replace(&mut command, SimpleCommand { range: at..at, ..Default::default() }));
            }
            _ => {
                let word = word_at(script, at, &mut command.unterminated);
                at = word.range.end;
                let is_descriptor = matches!(script.get(at), Some(b'<' | b'>'))
                    && script[word.range.clone()].iter().all(u8::is_ascii_digit);
                if let Some(start) = redirection.take() {
                    command.side_effects.push(start..at);
                    if !recipe && script[start..].starts_with(b"<<") && !script[start..].starts_with(b"<<<") {
                        here_document_ends.push(word.text.strip_prefix(b"-").unwrap_or(&word.text).into());
                    }
                } else if !is_descriptor {
                    if word.substitutes {
                        command.side_effects.push(word.range.clone());
                    }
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

/// The length of the lines up to and with the one that is `end`.
fn here_document_length(text: &[u8], end: &[u8]) -> usize {
    let mut length = 0;
    for line in text.lines_with_terminator() {
        length += line.len();
        if line.trim_ascii() == end {
            break;
        }
    }
    length
}

fn word_at(script: &[u8], start: usize, unterminated: &mut bool) -> ShellWord {
    let mut text = Vec::new();
    let mut expands = script[start] == b'~';
    let mut substitutes = false;
    let end = scan_word(script, start, unterminated, |piece| {
        text.extend_from_slice(piece.text);
        expands |= piece.kind != PieceKind::Literal;
        // `${a:-$(b)}` runs a command too.
        substitutes |= piece.kind == PieceKind::Substitution
            || (piece.kind == PieceKind::Parameter && piece.text.starts_with(b"${"));
    });
    ShellWord { text: text.into(), range: start..end, expands, substitutes }
}

/// Reports each piece of the word at `start`, and returns where the word ends.
fn scan_word<'a>(script: &'a [u8], start: usize, unterminated: &mut bool, mut found: impl FnMut(Piece<'a>)) -> usize {
    use PieceKind::*;
    let mut at = start;
    let mut end = start;
    let mut in_quotes = false;
    loop {
        let rest = &script[at..];
        let plain =
            rest.iter().take_while(|byte| matches!(byte, b'+'..=b':' | b'=' | b'A'..=b'Z' | b'_' | b'a'..=b'z'));
        let plain = plain.count();
        let mut or_rest = |length: Option<usize>| {
            *unterminated |= length.is_none();
            length.unwrap_or(rest.len())
        };
        let as_written = |length: usize, kind| (Piece { text: &rest[..length], kind, quoted: in_quotes }, length);
        let quoted = |text| Piece { text, kind: Literal, quoted: true };
        let (piece, length) = match rest {
            [] => break,
            _ if plain > 0 => as_written(plain, Literal),
            [b'\\', b'\n', ..] => {
                // Left out of the range if the word ends here, so that deleting the word keeps the layout.
                at += 2;
                continue;
            }
            [b'\\', next, ..] if !in_quotes || b"$`\"\\".contains(next) => (quoted(&rest[1..2]), 2),
            [b'"', ..] => {
                in_quotes = !in_quotes;
                (quoted(&[]), 1)
            }
            [b'\'', inside @ ..] if !in_quotes => {
                let close = inside.find_byte(b'\'');
                (quoted(&inside[..close.unwrap_or(inside.len())]), or_rest(close.map(|close| close + 2)))
            }
            [b'`', inside @ ..] => as_written(or_rest(inside.find_byte(b'`').map(|close| close + 2)), Substitution),
            [b'$', b'(', ..] => as_written(or_rest(substitution_length(rest)), Substitution),
            [b'$', b'{', ..] => as_written(or_rest(substitution_length(rest)), Parameter),
            [b'$', b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'!', ..] => as_written(2, Parameter),
            [b'$', name @ ..] => as_written(1 + name.iter().take_while(|byte| is_in_name(byte)).count(), Parameter),
            [byte, ..] if !in_quotes && b" \t\n;&|()<>".contains(byte) => break,
            [b'*' | b'?' | b'[' | b'{', ..] if !in_quotes => as_written(1, Pattern),
            _ => as_written(1, Literal),
        };
        found(piece);
        at += length;
        end = at;
    }
    *unterminated |= in_quotes;
    end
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
