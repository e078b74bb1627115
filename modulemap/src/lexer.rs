//! Splits a map into tokens. Clang uses its C lexer for this, so comments, strings and line splices are C's.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TokenKind {
    /// Blank space, line splices, or the byte order mark.
    Blank,
    /// An unclosed block comment runs to the end of the text.
    Comment,
    /// A keyword, an identifier or a number.
    Word,
    /// An unclosed string runs to the end of its line.
    String,
    /// Any other single byte.
    Punctuation,
}

/// Splits `text` into non-empty tokens that cover it, with no gap or overlap.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut start = base::bom_length(text);
    if start > 0 {
        tokens.push(Token { kind: TokenKind::Blank, range: 0..start });
    }
    while start < text.len() {
        let (kind, length) = first_token(&text[start..]);
        tokens.push(Token { kind, range: start..start + length });
        start += length;
    }
    tokens
}

fn first_token(rest: &[u8]) -> (TokenKind, usize) {
    match rest {
        [b'/', b'/', ..] => (TokenKind::Comment, line_comment_length(rest)),
        [b'/', b'*', ..] => (TokenKind::Comment, block_comment_length(rest)),
        [b'"', ..] => (TokenKind::String, string_length(rest)),
        [first, ..] if is_word_byte(*first) => {
            (TokenKind::Word, rest.iter().take_while(|&&byte| is_word_byte(byte)).count())
        }
        _ => match blank_length(rest) {
            0 => (TokenKind::Punctuation, 1),
            length => (TokenKind::Blank, length),
        },
    }
}

/// Bytes outside ASCII count, so that no token ends within a UTF-8 sequence.
fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn blank_length(rest: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match &rest[length..] {
            [b' ' | b'\t'..=b'\r' | 0, ..] => 1,
            other => match splice_length(other) {
                Some(splice) => splice,
                None => return length,
            },
        };
    }
}

fn line_comment_length(rest: &[u8]) -> usize {
    let mut length = 0;
    while !matches!(rest.get(length), None | Some(b'\n' | b'\r')) {
        length += splice_length(&rest[length..]).unwrap_or(1);
    }
    length
}

fn block_comment_length(rest: &[u8]) -> usize {
    rest[2..].windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |inside| inside + 4)
}

fn string_length(rest: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match &rest[length..] {
            [] | [b'\n' | b'\r', ..] => return length,
            [b'"', ..] => return length + 1,
            escape @ [b'\\', _, ..] => splice_length(escape).unwrap_or(2),
            _ => 1,
        };
    }
}

/// The length of the backslash and line break that `rest` starts with. Clang allows spaces between the two.
pub(crate) fn splice_length(rest: &[u8]) -> Option<usize> {
    let after = rest.strip_prefix(b"\\")?;
    let spaces = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match after[spaces..] {
        [b'\r', b'\n', ..] => Some(spaces + 3),
        [b'\r' | b'\n', ..] => Some(spaces + 2),
        _ => None,
    }
}
