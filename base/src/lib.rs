//! The readings of bytes that all other crates share: paths, shell words and C++ tokens. Nothing here does I/O.

pub mod lex;
pub mod path;
pub mod script;
pub mod shell;

/// The parts of a text that blank space separates.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
