//! Converts between names and the way that a map spells them.

use crate::lexer::splice_length;

/// Spells `name` as a string literal.
///
/// Only quotes, backslashes and control characters are escaped: newer versions of Clang take a literal's bytes as
/// they stand, so a needless escape would name another file there.
pub fn quote(name: &[u8]) -> Vec<u8> {
    let mut literal = Vec::with_capacity(name.len() + 2);
    literal.push(b'"');
    for &byte in name {
        match byte {
            b'"' | b'\\' => literal.extend([b'\\', byte]),
            // Three octal digits end an escape, whereas a hexadecimal one would swallow a digit that follows.
            _ if byte.is_ascii_control() && byte != b'\t' => literal.extend(format!("\\{byte:03o}").bytes()),
            _ => literal.push(byte),
        }
    }
    literal.push(b'"');
    literal
}

/// Spells one part of a module's id: bare if it is an identifier and no keyword, and quoted otherwise.
pub fn spell_module_name(name: &[u8]) -> Vec<u8> {
    let is_plain_word = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_plain_word && is_identifier(name) { name.to_vec() } else { quote(name) }
}

/// Whether a word is neither a number nor a keyword.
pub(crate) fn is_identifier(word: &[u8]) -> bool {
    word.first().is_some_and(|first| !first.is_ascii_digit()) && !is_keyword(word)
}

/// Whether the module map language reserves a word.
pub fn is_keyword(word: &[u8]) -> bool {
    matches!(
        word,
        b"config_macros"
            | b"conflict"
            | b"exclude"
            | b"explicit"
            | b"export"
            | b"export_as"
            | b"extern"
            | b"framework"
            | b"header"
            | b"link"
            | b"module"
            | b"private"
            | b"requires"
            | b"textual"
            | b"umbrella"
            | b"use"
    )
}

/// The value of a string literal; `None` if `literal` is none, or lacks its closing quote.
pub(crate) fn unquote(literal: &[u8]) -> Option<Vec<u8>> {
    let mut rest = literal.strip_prefix(b"\"")?;
    let mut value = Vec::with_capacity(rest.len());
    loop {
        rest = match rest {
            [] => return None,
            [b'"', ..] => return Some(value),
            [b'\\', escape @ ..] => match splice_length(rest) {
                Some(splice) => &rest[splice..],
                None => unescape(escape, &mut value)?,
            },
            [byte, after @ ..] => {
                value.push(*byte);
                after
            }
        };
    }
}

/// Appends the meaning of the escape whose backslash came just before `escape`, and returns what follows it.
fn unescape<'a>(escape: &'a [u8], value: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (&letter, after) = escape.split_first()?;
    let starts_hexadecimal = after.first().is_some_and(u8::is_ascii_hexdigit);
    let (code, rest) = match letter {
        b'0'..=b'7' => leading_number(escape, 8, 3),
        b'x' if starts_hexadecimal => leading_number(after, 16, usize::MAX),
        b'u' | b'U' if starts_hexadecimal => {
            let (code, rest) = leading_number(after, 16, if letter == b'u' { 4 } else { 8 });
            let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            value.extend(character.encode_utf8(&mut [0; 4]).bytes());
            return Some(rest);
        }
        b'a' => (0x07, after),
        b'b' => (0x08, after),
        b't' => (0x09, after),
        b'n' => (0x0A, after),
        b'v' => (0x0B, after),
        b'f' => (0x0C, after),
        b'r' => (0x0D, after),
        b'e' | b'E' => (0x1B, after),
        _ => (letter.into(), after),
    };
    value.push(code as u8);
    Some(rest)
}

fn leading_number(text: &[u8], radix: u32, most_digits: usize) -> (u32, &[u8]) {
    let digits = text.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    let (number, length) =
        digits.fold((0u32, 0), |(number, length), digit| (number.wrapping_mul(radix).wrapping_add(digit), length + 1));
    (number, &text[length..])
}
