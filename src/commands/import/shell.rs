//! The simple commands in a shell script or a build log. Nothing is run.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base::path;
use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

use super::command::Listed;
use crate::platform;

/// What Ninja, `sh -x` and a pasted prompt put before a command.
static PREFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:\[[ 0-9/%]+\]|\++|\$)\s").expect("the pattern is valid"));
static FOLDER_CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)^(?:g?make|ninja)\S*: (Entering|Leaving) directory [`'](.*)'").expect("the pattern is valid")
});

struct Reader {
    /// The current folder is the last. A subshell or a sub-make adds one.
    folders: Vec<Vec<u8>>,
    variables: BTreeMap<BString, BString>,
    found: Vec<Listed>,
}

enum Piece {
    Word(BString),
    Operator(u8),
}

/// In a script `cd` lasts. In a log, each line has had a shell of its own.
pub fn commands(text: &[u8], dir: &[u8], is_script: bool) -> Vec<Listed> {
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).replace("\r\n", "\n").replace("\\\n", "");
    let mut reader = Reader { folders: vec![dir.to_vec()], variables: BTreeMap::new(), found: Vec::new() };
    for line in crate::analysis::diagnostics::without_colour(&text).lines() {
        match FOLDER_CHANGE.captures(line) {
            Some(change) if &change[1] == b"Entering" => reader.folders.push(path::join(reader.dir(), &change[2])),
            Some(_) => reader.leave(),
            None => {
                let before = reader.folders.clone();
                reader.read_line(PREFIX.find(line).map_or(line, |prefix| &line[prefix.end()..]));
                if !is_script || reader.folders.len() != before.len() {
                    reader.folders = before;
                }
            }
        }
    }
    reader.found
}

fn is_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

pub fn assignment(word: &[u8]) -> Option<(&[u8], &[u8])> {
    word.split_once_str("=").filter(|(name, _)| !name.is_empty() && name.iter().all(is_name))
}

impl Reader {
    fn dir(&self) -> &[u8] {
        self.folders.last().map_or(&[], Vec::as_slice)
    }

    fn leave(&mut self) {
        self.folders.truncate(self.folders.len().max(2) - 1);
    }

    fn read_line(&mut self, mut rest: &[u8]) {
        let (mut words, mut redirected) = (Vec::new(), false);
        loop {
            rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with(b"#") {
                return self.finish(words);
            }
            // A quote that is never closed shows that the line is a message.
            let Some(pieces) = self.take(&mut rest, words.iter().all(|word| sets_a_variable(word))) else { return };
            for piece in pieces {
                match piece {
                    Piece::Word(_) if std::mem::take(&mut redirected) => {}
                    Piece::Word(word) => words.push(word),
                    Piece::Operator(b'<' | b'>') => redirected = true,
                    Piece::Operator(b'&') if redirected => {}
                    Piece::Operator(operator) => {
                        self.finish(std::mem::take(&mut words));
                        match operator {
                            b'(' => self.folders.push(self.dir().to_vec()),
                            b')' => self.leave(),
                            _ => {}
                        }
                    }
                }
            }
        }
    }

    /// One operator, or the words that one word of the text expands to.
    fn take(&self, rest: &mut &[u8], may_assign: bool) -> Option<Vec<Piece>> {
        const OPERATORS: &[u8] = b";&|()<>";
        if let [b'0'..=b'9', b'>', ..] = rest {
            *rest = &rest[1..];
        }
        if OPERATORS.contains(&rest[0]) {
            return Some(vec![Piece::Operator(*rest.split_off_first()?)]);
        }
        let splits = !(may_assign && assignment(rest).is_some());
        let (mut words, mut word, mut quote) = (Vec::new(), None::<BString>, None);
        while let Some(&byte) =
            rest.first().filter(|byte| quote.is_some() || !(byte.is_ascii_whitespace() || OPERATORS.contains(byte)))
        {
            *rest = &rest[1..];
            let text: Vec<u8> = match (quote, byte) {
                (Some(open), _) if open == byte => {
                    quote = None;
                    Vec::new()
                }
                (None, b'\'' | b'"') => {
                    quote = Some(byte);
                    Vec::new()
                }
                (None, b'\\') => vec![*rest.split_off_first()?],
                (Some(b'"'), b'\\') if rest.first().is_some_and(|next| b"\"\\$`".contains(next)) => {
                    vec![*rest.split_off_first()?]
                }
                (Some(b'"'), b'$') => self.expand(rest),
                (None, b'$') if splits => {
                    for byte in self.expand(rest) {
                        if byte.is_ascii_whitespace() {
                            words.extend(word.take())
                        } else {
                            word.get_or_insert_default().push(byte)
                        }
                    }
                    continue;
                }
                (None, b'$') => self.expand(rest),
                _ => vec![byte],
            };
            word.get_or_insert_default().extend(text);
        }
        quote.is_none().then(|| words.into_iter().chain(word).map(Piece::Word).collect())
    }

    /// What follows a `$`. A command in it is not run, and stays as it is written.
    fn expand(&self, rest: &mut &[u8]) -> Vec<u8> {
        let closer = match rest.first() {
            Some(b'{') => rest.find_byte(b'}'),
            Some(b'(') => rest.find_byte(b')'),
            _ => None,
        };
        let (written, after) =
            rest.split_at(closer.map_or(rest.iter().take_while(|byte| is_name(byte)).count(), |at| at + 1));
        *rest = after;
        let (name, default) = match written {
            b"(pwd)" | b"PWD" | b"{PWD}" => return self.dir().to_vec(),
            [] | [b'(', ..] => return [b"$", written].concat(),
            [b'{', inner @ .., b'}'] => inner.split_once_str(":-").unwrap_or((inner, b"")),
            name => (name, &b""[..]),
        };
        let inherited = || {
            std::env::vars_os()
                .find(|(known, _)| platform::bytes(known) == name)
                .map(|(_, value)| platform::bytes(&value).into())
        };
        self.variables.get(name.as_bstr()).cloned().or_else(inherited).map_or(default.to_vec(), Into::into)
    }

    fn finish(&mut self, words: Vec<BString>) {
        if words.iter().all(|word| sets_a_variable(word)) {
            self.variables.extend(
                words.iter().filter_map(|word| assignment(word)).map(|(name, value)| (name.into(), value.into())),
            );
        } else if let ([command, folder], Some(current)) = (&words[..], self.folders.last_mut())
            && command == "cd"
        {
            if !folder.contains_str("$(") {
                *current = path::join(current, folder);
            }
        } else {
            self.found.push(Listed { dir: self.dir().to_vec(), words });
        }
    }
}

fn sets_a_variable(word: &[u8]) -> bool {
    word == b"export" || assignment(word).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, is_script: bool) -> Vec<String> {
        let show = |command: Listed| format!("{}: {}", command.dir.as_bstr(), bstr::join("|", command.words).as_bstr());
        commands(text.as_bytes(), b"/w", is_script).into_iter().map(show).collect()
    }

    #[test]
    fn a_script_has_variables_and_folders() {
        let script = "\u{feff}#!/bin/sh\r\nF=\"-a  -b\"\r\nexport G=$F\ncd \"$(dirname $0)\"\ncd 'x y'\n\
            ${NO_SUCH:-cc} $G \"$F\" \\\n -I$PWD/i 2>&1 >log # why\n(cd z && cc 1); cc a\\ b";
        assert_eq!(read(script, true), ["/w/x y: cc|-a|-b|-a  -b|-I/w/x|y/i", "/w/x y/z: cc|1", "/w/x y: cc|a b"]);
    }

    #[test]
    fn a_log_has_prefixes_and_messages() {
        let log = "make[1]: Entering directory '/b'\n[1/2] cd s && cc 1\nit's wrong\n+ cc 2\nmake[1]: Leaving directory '/b'\ncc 3";
        assert_eq!(read(log, false), ["/b/s: cc|1", "/b: cc|2", "/w: cc|3"]);
    }

    #[test]
    fn quoted_words_come_back_and_nothing_panics() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let word: Vec<u8> =
                (0..random.usize(..12)).map(|_| *random.choice(b"a1 $(){}'\"\\;&|<>#=\xFF").unwrap()).collect();
            commands(&word, b"/", true);
            let found = commands(&[b"cc ", &base::shell::quote(&word)[..]].concat(), b"/", true);
            assert_eq!(found[0].words[1], word);
        }
    }
}
