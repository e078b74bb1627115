//! The files that `-MD` writes.

use bstr::BString;

/// The prerequisites in a dependency file from Clang or GCC, in order, without GCC's lines about modules.
pub fn dependency_file_inputs(mut text: &[u8]) -> Vec<BString> {
    let mut inputs = Vec::new();
    let mut first_rule = true;
    while !text.is_empty() {
        let mut words = take_line(&mut text);
        let Some(colon) = words.iter().position(|word| word.ends_with(b":") || word.ends_with(b":|")) else { continue };
        // The first rule lists real files, and `.c++m` is also an extension of sources.
        let is_module = |word: &[u8]| {
            let name = word.strip_suffix(b":").unwrap_or(word);
            !first_rule && [&b".c++m"[..], b".c++-module", b".c++-header-unit"].iter().any(|end| name.ends_with(end))
        };
        if words[0] != ".PHONY:" && words[0] != "CXX_IMPORTS" && !is_module(&words[0]) && !words[colon].ends_with(b"|")
        {
            inputs.extend(words.drain(colon + 1..).take_while(|word| word != "|").filter(|word| !is_module(word)));
        }
        first_rule = false;
    }
    inputs
}

/// Removes a logical line from the front of `text`, and returns its words.
fn take_line(text: &mut &[u8]) -> Vec<BString> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    loop {
        let plain = text.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b'$'));
        let (plain, rest) = text.split_at(plain.unwrap_or(text.len()));
        word.extend_from_slice(plain);
        let backslashes = rest.iter().take_while(|&&byte| byte == b'\\').count();
        let (literal, length): (&[u8], usize) = match (backslashes, &rest[backslashes..]) {
            (0, [b'$', b'$', ..]) => (b"$", 2),
            (0, [b'$', ..]) => (b"$", 1),
            (0, []) => (b"", 0),
            (0, _) => (b"", 1),
            (1, [b'\n', ..]) => (b"", 2),
            (1, [b'\r', b'\n', ..]) => (b"", 3),
            // Backslashes before a blank are doubled, and one more escapes the blank.
            (_, [b' ' | b'\t', ..]) => {
                let end = backslashes + backslashes % 2;
                (&rest[end / 2..end], end)
            }
            (_, [b'#' | b':', ..]) => (&rest[1..=backslashes], backslashes + 1),
            _ => (&rest[..backslashes], backslashes),
        };
        *text = &rest[length..];
        word.extend_from_slice(literal);
        if literal.is_empty() && !word.is_empty() {
            words.push(std::mem::take(&mut word).into());
        }
        if matches!(rest, [] | [b'\n', ..]) {
            return words;
        }
    }
}
