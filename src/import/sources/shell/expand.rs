//! The expansion of one shell word.

use base::path;
use base::script::{self, PieceKind, assignment};
use bstr::{BString, ByteSlice};

use super::{Shell, Unknown, Value};
use crate::platform;

/// The value of a variable in our own environment.
pub fn inherited(name: &[u8]) -> Option<BString> {
    assignment(&[name, b"="].concat())?;
    std::env::var_os(platform::os(name)).map(|value| platform::bytes(&value).into())
}

impl Shell {
    /// The words that a written one becomes. The value of an assignment `is_split` neither by blanks nor by globs.
    pub(super) fn expand(&mut self, written: &[u8], is_split: bool) -> Result<Vec<BString>, Unknown> {
        let with_home;
        let written = match written {
            [b'~'] | [b'~', b'/', ..] => {
                with_home = [b"\"$HOME\"", &written[1..]].concat();
                &with_home
            }
            _ => written,
        };
        let mut words = Vec::new();
        let mut word: Option<BString> = None;
        let mut has_pattern = false;
        for piece in script::pieces(written) {
            let value = match piece.kind {
                PieceKind::Literal | PieceKind::Pattern => {
                    has_pattern |= piece.kind == PieceKind::Pattern;
                    word.get_or_insert_default().extend(piece.text);
                    continue;
                }
                PieceKind::Parameter if piece.text == b"$" && piece.quoted => "$".into(),
                PieceKind::Parameter => self.parameter(piece.text)?,
                PieceKind::Substitution => self.substitution(piece.text)?,
            };
            if piece.quoted || !is_split {
                word.get_or_insert_default().extend(value.iter());
                continue;
            }
            has_pattern |= value.find_byteset(b"*?[").is_some();
            for byte in value.iter() {
                if byte.is_ascii_whitespace() {
                    words.extend(word.take());
                } else {
                    word.get_or_insert_default().push(*byte);
                }
            }
        }
        words.extend(word);
        // No file is named like a flag, so the shell leaves a pattern in one as it is.
        let is_glob = |word: &&BString| {
            !word.starts_with(b"-")
                && !matches!(&word[..], b"[" | b"[[" | b"{}")
                && word.find_byteset(b"*?[{").is_some()
        };
        match words.iter().find(is_glob) {
            Some(glob) if has_pattern && is_split => Err(Unknown(format!("the glob {glob}"))),
            _ if written == b"\"$@\"" => Ok(Vec::new()),
            _ => Ok(words),
        }
    }

    /// The script is taken to run without arguments.
    fn parameter(&mut self, written: &[u8]) -> Value {
        let inner = written[1..].strip_prefix(b"{").and_then(|rest| rest.strip_suffix(b"}")).unwrap_or(&written[1..]);
        let unknown = || Unknown(format!("the expansion {}", written.as_bstr()));
        let (name, default) = match inner.split_once_str("-") {
            Some((name, default)) => (name.strip_suffix(b":").unwrap_or(name), Some(default)),
            None => (inner, None),
        };
        let value = match name {
            b"0" | b"BASH_SOURCE" | b"BASH_SOURCE[0]" => return self.script.clone().ok_or_else(unknown),
            b"PWD" => return self.scope.dir.clone(),
            b"@" | b"*" => None,
            [b'1'..=b'9'] if default.is_some() => None,
            [b'0'..=b'9', ..] => return Err(unknown()),
            _ if assignment(&[name, b"="].concat()).is_none_or(|(whole, _)| whole != name) => return Err(unknown()),
            _ => match (self.scope.variables.get(name.as_bstr()), &self.scope.sourced) {
                (Some(value), _) => Some(value.clone()?),
                (None, Some(source)) => return Err(source.clone()),
                (None, None) => inherited(name),
            },
        };
        match (value, default) {
            (Some(value), _) if !value.is_empty() => Ok(value),
            (_, Some(default)) => {
                let parts = base::words(default).map(|part| self.expand(part, false).map(bstr::concat));
                Ok(bstr::join(" ", parts.collect::<Result<Vec<_>, _>>()?).into())
            }
            _ => Ok(BString::default()),
        }
    }

    /// Only the idioms that name a folder or a temporary file are known.
    fn substitution(&mut self, written: &[u8]) -> Value {
        let unknown = || Unknown(format!("the output of {}", written.as_bstr()));
        let inner = written.strip_prefix(b"$").unwrap_or(written);
        let inner = inner.get(1..inner.len() - 1).ok_or_else(unknown)?;
        let mut words = Vec::new();
        for word in script::split(inner, false).into_iter().flat_map(|command| command.words) {
            words.extend(self.expand(&inner[word.range], true)?);
        }
        let words: Vec<&[u8]> = words.iter().map(|word| &word[..]).filter(|word| *word != b"--").collect();
        let dir = self.scope.dir.clone()?;
        let value = match words[..] {
            [b"pwd"] => dir.to_vec(),
            [b"dirname", file] if file.contains(&b'/') => path::parent(file).to_vec(),
            [b"dirname", _] => b".".to_vec(),
            [b"cd", name, b"pwd"] | [b"realpath", name] | [b"readlink", b"-f", name] => path::join(&dir, name),
            [b"mktemp", ref options @ ..] => {
                // Outputs are redirected, so the name only has to differ from all others.
                self.temporary_files += 1;
                let suffix = options.iter().find_map(|option| {
                    option.strip_prefix(b"--suffix=").or_else(|| Some(option.rsplit_once_str("XXX")?.1))
                });
                [&dir[..], format!("/tmp.{}", self.temporary_files).as_bytes(), suffix.unwrap_or_default()].concat()
            }
            // Automake looks for each source in this way.
            [b"test", b"-f", file, b"echo", folder] => {
                if platform::path(&path::join(&dir, file)).is_file() {
                    Vec::new()
                } else {
                    folder.to_vec()
                }
            }
            _ => return Err(unknown()),
        };
        Ok(value.into())
    }
}
