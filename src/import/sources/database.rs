//! `compile_commands.json`.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::BString;
use serde::Deserialize;

use super::log;
use crate::import::command::{Listed, absolute};
use crate::platform;

#[derive(Deserialize)]
pub struct Entry {
    directory: BString,
    pub command: Option<BString>,
    arguments: Option<Vec<BString>>,
}

pub fn entries(text: &[u8]) -> Result<Vec<Entry>> {
    serde_json::from_slice(text).context("this is no compilation database; write it again")
}

pub fn commands(text: &[u8], home: &Path) -> Result<Vec<Listed>> {
    let mut commands = Vec::new();
    for entry in entries(text)? {
        let dir = absolute(platform::bytes(home), &entry.directory);
        let line = entry.command.unwrap_or_default();
        match entry.arguments {
            Some(words) => commands.push(Listed::new(&dir, words)),
            // Ninja copies its shell lines in, although the format has no operators.
            None if base::words(&line).any(|word| word == b"&&") => commands.extend(log::commands(&line, &dir)?),
            None => commands.push(Listed::new(&dir, words(&line))),
        }
    }
    Ok(commands)
}

/// The format knows only `"` and `\`, and expands nothing. Meson and others also write `'` as for a shell, so that
/// counts at the start of a word, and in `-DA='"text"'`.
fn words(line: &[u8]) -> Vec<BString> {
    let mut words = Vec::new();
    let mut word: Option<BString> = None;
    let mut quote = None;
    let mut has_single_quotes = false;
    let mut rest = line;
    while let Some(&byte) = rest.split_off_first() {
        match (quote, byte) {
            (None, _) if byte.is_ascii_whitespace() => {
                words.extend(word.take());
                has_single_quotes = false;
                continue;
            }
            (Some(open), _) if open == byte => quote = None,
            (None, b'"') => quote = Some(byte),
            (None, b'\'')
                if word.is_none() || has_single_quotes || (rest.starts_with(b"\"") && !rest.starts_with(b"\"'")) =>
            {
                quote = Some(byte);
                has_single_quotes = true;
            }
            (None | Some(b'"'), b'\\') => word.get_or_insert_default().extend(rest.split_off_first()),
            _ => word.get_or_insert_default().push(byte),
        }
        word.get_or_insert_default();
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_quotes_and_backslashes_are_special() {
        let line = br#"cc -DF(x)=$x;* -DC='c' "-DS=\"a b\"" a\ b '-DM="m n"' -DB='"b"' """#;
        let words = ["cc", "-DF(x)=$x;*", "-DC='c'", "-DS=\"a b\"", "a b", "-DM=\"m n\"", "-DB=\"b\"", ""];
        assert_eq!(super::words(line), words);
    }
}
