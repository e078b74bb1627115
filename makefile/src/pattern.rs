//! Make's words and `%` patterns.

pub(crate) use base::words;
use bstr::ByteSlice;

/// What `%` stands for, if `word` matches.
pub(crate) fn stem<'a>(pattern: &[u8], word: &'a [u8]) -> Option<&'a [u8]> {
    match pattern.find_byte(b'%') {
        Some(at) => word.strip_prefix(&pattern[..at])?.strip_suffix(&pattern[at + 1..]),
        None => (pattern == word).then_some(&[]),
    }
}

pub(crate) fn fill(pattern: &[u8], stem: &[u8]) -> Vec<u8> {
    match pattern.find_byte(b'%') {
        Some(at) => [&pattern[..at], stem, &pattern[at + 1..]].concat(),
        None => pattern.to_vec(),
    }
}

pub(crate) fn substitute(from: &[u8], to: &[u8], word: &[u8]) -> Vec<u8> {
    match stem(from, word) {
        Some(stem) if from.contains(&b'%') => fill(to, stem),
        Some(_) => to.to_vec(),
        None => word.to_vec(),
    }
}
