//! The readings of bytes that all other crates share: paths, shell words, response files and C++ tokens. Nothing here does I/O.

pub mod lex;
pub mod path;
pub mod response_file;
pub mod script;
pub mod shell;

/// The byte order mark of UTF-8, with which some editors start a file.
pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// The offset at which a text starts, after any byte order mark.
pub fn bom_length(text: &[u8]) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

pub fn without_bom(text: &[u8]) -> &[u8] {
    &text[bom_length(text)..]
}

/// The parts of a text that blank space separates.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
