//! Writing words into a Makefile.

use base::shell;
use bstr::{BString, ByteSlice};

/// Quotes an argument for a recipe line. A word with a newline cannot be written there.
pub fn quote_in_recipe(word: &[u8]) -> BString {
    shell::quote(word).replace("$", "$$").into()
}

/// Escapes a name for a list of targets or prerequisites. None if no spelling works in both.
pub fn quote_target(name: &[u8]) -> Option<BString> {
    // Make would see a home folder, an archive member or a grouped target, or drop the space.
    if matches!(name, [] | [b'~', ..] | [.., b')' | b'&' | b' ']) {
        return None;
    }
    let mut quoted = BString::default();
    for &byte in name {
        match byte {
            b'%' | b';' | b'=' | b'|' | b'\\' | b'*' | b'?' | b'[' | b'(' | ..b' ' => return None,
            b' ' | b'#' | b':' => quoted.push(b'\\'),
            b'$' => quoted.push(b'$'),
            _ => {}
        }
        quoted.push(byte);
    }
    Some(quoted)
}
