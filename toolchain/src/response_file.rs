//! The `@file` arguments of Clang and GCC.

use std::ops::Range;

use bstr::BString;

/// Splits a response file in the GNU way: quotes group, and a backslash escapes any byte, even within quotes.
pub fn response_file_words(text: &[u8]) -> Vec<BString> {
    split(text).into_iter().map(|(word, _)| word).collect()
}

pub fn split(text: &[u8]) -> Vec<(BString, Range<usize>)> {
    let mut words = Vec::new();
    let mut at = base::bom_length(text);
    while at < text.len() {
        let (start, mut word, mut quote) = (at, BString::default(), None);
        while let Some(&byte) = text.get(at).filter(|byte| quote.is_some() || !byte.is_ascii_whitespace()) {
            match byte {
                b'\\' if at + 1 < text.len() => {
                    at += 1;
                    word.push(text[at]);
                }
                _ if quote == Some(byte) => quote = None,
                b'"' | b'\'' if quote.is_none() => quote = Some(byte),
                _ => word.push(byte),
            }
            at += 1;
        }
        if at > start {
            words.push((word, start..at));
        }
        at += 1;
    }
    words
}
