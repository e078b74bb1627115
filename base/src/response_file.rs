//! The `@file` arguments of Clang and GCC.

use std::ops::Range;

use bstr::BString;

/// Splits a response file in the GNU way: quotes group, and a backslash escapes any byte, even within quotes.
pub fn words(text: &[u8]) -> Vec<BString> {
    split(text).into_iter().map(|(word, _)| word).collect()
}

/// Puts the words of each `@file` in its place, as compilers do: also within such files, and not in a circle.
///
/// `read` gives the words of a file. An argument whose file it does not find stays as it is.
pub fn expand<W: AsRef<[u8]>>(words: Vec<W>, read: &mut impl FnMut(&[u8]) -> Option<Vec<W>>) -> Vec<W> {
    let mut expanded = Vec::new();
    expand_into(words, read, &mut Vec::new(), &mut expanded);
    expanded
}

/// `open` holds the names of the files that are being read.
fn expand_into<W: AsRef<[u8]>>(
    words: Vec<W>,
    read: &mut impl FnMut(&[u8]) -> Option<Vec<W>>,
    open: &mut Vec<BString>,
    expanded: &mut Vec<W>,
) {
    const MAX_DEPTH: usize = 32;
    for word in words {
        if let Some(name) = word.as_ref().strip_prefix(b"@")
            && open.len() < MAX_DEPTH
            && open.iter().all(|outer| outer != name)
            && let Some(inner) = read(name)
        {
            open.push(name.into());
            expand_into(inner, read, open, expanded);
            open.pop();
        } else {
            expanded.push(word);
        }
    }
}

/// The words of a response file, each with the range in which it is written.
pub fn split(text: &[u8]) -> Vec<(BString, Range<usize>)> {
    let mut words = Vec::new();
    let mut at = crate::bom_length(text);
    while at < text.len() {
        let start = at;
        let mut word = BString::default();
        let mut quote = None;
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

#[cfg(test)]
mod tests {
    #[test]
    fn files_nest_and_a_circle_ends() {
        let mut read = |name: &[u8]| match name {
            b"a" => Some(vec!["1", "@b"]),
            b"b" => Some(vec!["2", "@a"]),
            _ => None,
        };
        assert_eq!(super::expand(vec!["@a", "@gone", "@b"], &mut read), ["1", "2", "@a", "@gone", "2", "1", "@b"]);
    }
}
