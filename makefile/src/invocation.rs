//! The command line of one run of make.

use bstr::{BString, ByteSlice};

use crate::model::Command;
use crate::path;
use crate::session::Session;

pub fn is_make(program: &[u8]) -> bool {
    matches!(path::split(program).1, b"make" | b"gmake")
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Invocation {
    pub dir: BString,
    /// Relative to `dir`.
    pub makefiles: Vec<BString>,
    pub goals: Vec<BString>,
    pub overrides: Vec<(BString, BString)>,
    pub environment: Vec<(BString, BString)>,
}

impl Invocation {
    /// The run of make that `command` starts, if any.
    pub fn started_by(&self, command: &Command, session: &Session) -> Option<Self> {
        let assignment = |word: &[u8]| {
            let (name, value) = word.split_once_str("=")?;
            Some((name.strip_suffix(b":").unwrap_or(name).into(), value.into()))
        };
        let start = command.words.iter().position(|word| !word.text.contains(&b'=') && word.text != "env")?;
        if !is_make(&command.words[start].text) {
            return None;
        }
        let mut child = Self { dir: command.dir.clone(), overrides: self.overrides.clone(), ..Self::default() };
        child.environment.extend(command.words[..start].iter().filter_map(|word| assignment(&word.text)));
        let mut words = command.words[start + 1..].iter().map(|word| word.text.as_slice()).peekable();
        while let Some(word) = words.next() {
            let mut operand = |short: &str, long: &str| {
                let joined = word.strip_prefix(short.as_bytes()).or(word.strip_prefix(long.as_bytes()))?;
                if joined.is_empty() { words.next() } else { Some(joined.strip_prefix(b"=").unwrap_or(joined)) }
            };
            if let Some(dir) = operand("-C", "--directory") {
                child.dir = path::join(&child.dir, dir);
            } else if let Some(file) = operand("-f", "--file") {
                child.makefiles.push(file.into());
            } else if matches!(word, b"-I" | b"-o" | b"-W") {
                words.next();
            } else if word.starts_with(b"-") {
                words.next_if(|next| matches!(word, b"-j" | b"-l") && next.iter().all(u8::is_ascii_digit));
            } else if let Some(assignment) = assignment(word) {
                child.overrides.retain(|(name, _)| *name != assignment.0);
                child.overrides.push(assignment);
            } else {
                child.goals.push(word.into());
            }
        }
        if child.makefiles.is_empty() {
            let exists = |name: &&str| session.exists(&child.dir, name.as_bytes());
            let name = ["GNUmakefile", "makefile"].into_iter().find(exists).unwrap_or("Makefile");
            child.makefiles.push(name.into());
        }
        Some(child)
    }
}
