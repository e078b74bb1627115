//! A lexer for the C family that accepts any bytes.

use std::ops::Range;

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or character literal.
    Literal,
    /// `>>` counts as two tokens, so that template brackets pair up.
    Punctuation,
    Comment,
    /// A whole preprocessor line with its continuations, without its last newline.
    Directive,
}

/// A token's kind and place. Offsets have 32 bits, as a big bundle has millions of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Longer operators come first, as the first that matches is taken.
const OPERATORS: [&[u8]; 25] = [
    b"...", b"<=>", b"<<=", b"->*", b"::", b"->", b"&&", b"||", b"==", b"!=", b"<=", b">=", b"<<", b"++", b"--", b"+=",
    b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b"##", b".*",
];

/// The tokens of `text`, in order. Only blank space and a byte order mark lie between them.
pub fn lex(text: &[u8]) -> impl Iterator<Item = Token> {
    let mut at = crate::bom_length(text);
    let mut line_start = true;
    std::iter::from_fn(move || {
        while text.get(at)?.is_ascii_whitespace() {
            line_start |= text[at] == b'\n';
            at += 1;
        }
        let start = at;
        let (kind, end) = match text[at] {
            b'#' if line_start => (TokenKind::Directive, directive_end(text, at)),
            _ => token_at(text, at),
        };
        at = end;
        line_start &= kind == TokenKind::Comment;
        Some(Token { kind, start: start as u32, end: end as u32 })
    })
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The kind and the end of the token that starts at `at`.
fn token_at(text: &[u8], at: usize) -> (TokenKind, usize) {
    let rest = &text[at..];
    match rest {
        [b'/', b'/', ..] => (TokenKind::Comment, line_end(text, at)),
        [b'/', b'*', ..] => (TokenKind::Comment, past(text, at + 2, b"*/")),
        [b'"' | b'\'', ..] => match quoted_end(text, at) {
            Some(end) => (TokenKind::Literal, end),
            None => (TokenKind::Punctuation, at + 1),
        },
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_end(text, at)),
        [first, ..] if is_word_byte(*first) => word_or_literal(text, at),
        [_, next, ..] if next.is_ascii_punctuation() => {
            let length = OPERATORS.iter().find(|operator| rest.starts_with(operator)).map_or(1, |found| found.len());
            (TokenKind::Punctuation, at + length)
        }
        _ => (TokenKind::Punctuation, at + 1),
    }
}

fn word_or_literal(text: &[u8], at: usize) -> (TokenKind, usize) {
    let end = at + text[at..].iter().take_while(|byte| is_word_byte(**byte)).count();
    let literal = match (&text[at..end], text.get(end)) {
        (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => raw_string_end(text, end),
        (b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => quoted_end(text, end),
        _ => None,
    };
    match literal {
        Some(literal_end) => (TokenKind::Literal, literal_end),
        None => (TokenKind::Word, end),
    }
}

/// The offset after the next `closer`, or the end of the text.
fn past(text: &[u8], from: usize, closer: &[u8]) -> usize {
    memchr::memmem::find(&text[from..], closer).map_or(text.len(), |found| from + found + closer.len())
}

fn raw_string_end(text: &[u8], quote: usize) -> Option<usize> {
    const MAX_DELIMITER_BYTES: usize = 16;
    let length = text[quote + 1..].iter().take(MAX_DELIMITER_BYTES + 1).position(|byte| *byte == b'(')?;
    let closer = [b")", &text[quote + 1..quote + 1 + length], b"\""].concat();
    Some(past(text, quote + length + 2, &closer))
}

/// `None` for a quote that its line never closes, as in prose.
fn quoted_end(text: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += if text[at + 1..].starts_with(b"\r\n") { 3 } else { 2 },
            byte if byte == text[open] => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn number_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(&byte) = text.get(at) {
        let exponent_sign = matches!(byte, b'+' | b'-') && matches!(text[at - 1], b'e' | b'E' | b'p' | b'P');
        let separator = byte == b'\'' && text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric);
        if !(is_word_byte(byte) || byte == b'.' || exponent_sign || separator) {
            break;
        }
        at += 1;
    }
    at
}

/// The end of the logical line, before its line ending.
fn line_end(text: &[u8], start: usize) -> usize {
    for newline in memchr::memchr_iter(b'\n', &text[start..]) {
        let line = &text[start..start + newline];
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !line.ends_with(b"\\") {
            return start + line.len();
        }
    }
    text.len()
}

fn directive_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    let mut end = line_end(text, start);
    // A block comment may carry the directive on to later lines.
    while let Some(found) = memchr::memchr3(b'/', b'"', b'\'', &text[at..end]) {
        at = token_at(text, at + found).1;
        if at > end {
            end = line_end(text, at);
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        lex(text.as_bytes()).map(|token| &text[token.range()]).collect()
    }

    #[test]
    fn literals_hide_what_they_hold() {
        assert_eq!(
            split(r#"R"x(a)" //)x" '"' 1'000e+3 u8"\"""#),
            [r#"R"x(a)" //)x""#, "'\"'", "1'000e+3", r#"u8"\"""#]
        );
    }

    #[test]
    fn directives_take_continuations_and_comments() {
        assert_eq!(
            split("\u{feff}#define A \\\r\n 1 /* x\n y */\r\nb # c"),
            ["#define A \\\r\n 1 /* x\n y */", "b", "#", "c"]
        );
    }

    #[test]
    fn closing_angles_stay_apart() {
        assert_eq!(split("a<b<c>>::d"), ["a", "<", "b", "<", "c", ">", ">", "::", "d"]);
    }

    #[test]
    fn tokens_cover_all_but_blank_space() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = b"R\"'()/*\\\n\r #a1.<:\xff\0";
        for _ in 0..5000 {
            let text: Vec<u8> = (0..random.usize(..40)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let mut at = 0;
            for token in lex(&text) {
                assert!(text[at..token.start as usize].iter().all(u8::is_ascii_whitespace));
                assert!(token.end > token.start);
                at = token.end as usize;
            }
            assert!(text[at..].iter().all(u8::is_ascii_whitespace));
        }
    }
}
