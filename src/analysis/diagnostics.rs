//! The errors in a test's output, in the form that Clang and GCC share.

use bstr::{BString, ByteSlice};
use include_graph::path;
use rustc_hash::FxHashSet;

use super::{Bundle, FileId};
use crate::oracle::Report;
use crate::syntax::words::{is_keyword, words_in};
use crate::syntax::{Name, name_of};

#[derive(Debug, PartialEq)]
pub struct Diagnostic {
    /// As the compiler printed it; empty for an error of the driver.
    pub file: BString,
    pub line: usize,
    pub column: usize,
    pub message: BString,
    pub notes: Vec<Diagnostic>,
}

impl Diagnostic {
    /// What stands between quotes in the message, in order.
    pub fn quoted(&self) -> impl Iterator<Item = &[u8]> {
        self.message.split_str("'").skip(1).step_by(2)
    }

    /// The message without what it quotes, which changes as the code does.
    pub fn shape(&self) -> Name {
        name_of(
            &self
                .message
                .split_str("'")
                .step_by(2)
                .take(3)
                .flatten()
                .copied()
                .filter(u8::is_ascii_alphabetic)
                .collect::<Vec<_>>(),
        )
    }

    /// Tells one error from another, but not from the same one at another place.
    pub fn identity(&self) -> Name {
        self.shape() ^ self.quoted().next().map_or(0, name_of)
    }

    /// The file and the offset that it points to.
    pub fn locate(&self, bundle: &Bundle) -> Option<(FileId, usize)> {
        let dirs = bundle.build().steps.last().map(|step| &step.dir[..]).into_iter().chain([&[][..]]);
        let by_suffix =
            || bundle.files().iter().find(|file| file.path.ends_with(&path::join(b"", &self.file))).map(|file| file.id);
        let file = dirs
            .filter_map(|dir| bundle.find(&path::join(dir, &self.file)))
            .next()
            .or_else(by_suffix)
            .filter(|_| self.line > 0)?;
        let text = bundle.file(file).text();
        let line_start = if self.line == 1 { 0 } else { memchr::memchr_iter(b'\n', text).nth(self.line - 2)? + 1 };
        Some((file, text.len().min(line_start + self.column.saturating_sub(1))))
    }
}

/// The errors in `text`, each with the notes that follow it.
pub fn parse(text: &[u8]) -> Vec<Diagnostic> {
    const MOST: usize = 200;
    let (mut errors, mut in_error): (Vec<Diagnostic>, _) = (Vec::new(), false);
    for line in text.lines().filter(|line| !line.starts_with(b" ")) {
        let severities = ["fatal error: ", "error: ", "note: ", "warning: "].into_iter();
        let Some((at, severity)) = severities.filter_map(|severity| Some((line.find(severity)?, severity))).min()
        else {
            continue;
        };
        let place = without_colour(&line[..at]);
        let mut parts: Vec<_> = place.trim_end_with(|end| end == ':' || end == ' ').rsplitn_str(3, ":").collect();
        parts.reverse();
        let number = |index: usize| parts.get(index).and_then(|part| part.to_str().ok()?.parse().ok()).unwrap_or(0);
        let file = if number(1) > 0 { parts[0].into() } else { BString::default() };
        let message = without_colour(&line[at + severity.len()..]).replace("‘", "'").replace("’", "'").into();
        let found = Diagnostic { file, line: number(1), column: number(2), message, notes: Vec::new() };
        let full = errors.len() == MOST;
        match (severity, errors.last_mut()) {
            ("note: ", Some(error)) if in_error && error.notes.len() < MOST => error.notes.push(found),
            ("note: " | "warning: ", _) => in_error = false,
            _ if full => break,
            _ => {
                errors.push(found);
                in_error = true;
            }
        }
    }
    errors
}

pub fn without_colour(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split_str("\x1b[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.iter().position(u8::is_ascii_alphabetic).map_or(part, |end| &part[end + 1..]));
    [first].into_iter().chain(rest).flatten().copied().collect()
}

/// All errors of a test: from its compilers where they were watched, else from its output and logs.
pub fn errors_of(report: &Report) -> Vec<Diagnostic> {
    let watched = report.compilations().filter(|command| !command.cached).map(|command| &command.diagnostics);
    let unwatched =
        report.runs.iter().filter(|run| run.compilations.is_empty()).flat_map(|run| [&run.output, &run.logs]);
    watched.chain(unwatched).flat_map(|text| parse(text)).collect()
}

/// The errors that an edit has caused.
pub fn new_errors(report: &Report, expected: &[Name]) -> Vec<Diagnostic> {
    let mut errors = errors_of(report);
    errors
        .retain(|error| error.line > 0 && !expected.contains(&error.identity()) && !expected.contains(&error.shape()));
    errors
}

/// What errors miss, the files that they are in, and the declaration if they name nothing.
pub fn complaints(bundle: &Bundle, errors: &[Diagnostic]) -> FxHashSet<Name> {
    let last_word = |quoted: &[u8]| {
        words_in(quoted.split_str("<").next()?)
            .map(|(_, word)| word)
            .filter(|word| !is_keyword(word))
            .last()
            .map(name_of)
    };
    let missed = errors.iter().filter_map(|error| last_word(error.quoted().next()?));
    let mut names: FxHashSet<_> = missed.collect();
    for error in errors {
        names.extend(error.quoted().take(1).map(|file| name_of(path::file_name(file))));
        let Some((file, offset)) = error.locate(bundle) else { continue };
        let (file, source) = (bundle.file(file), bundle.file(file).source());
        let around = source.decl_at(source.token_at(offset)).filter(|_| error.quoted().next().is_none());
        names.extend(around.and_then(|decl| source.decls[decl].name(source)).into_iter().chain([name_of(&file.path)]));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_clang_and_gcc() {
        let text = "In file included from a.cc:1:\n\x1b[1m./a b.h:3:7: \x1b[0;31merror: \x1b[0mno member named 'x' in 'A'\n  3 | error: y\n\
            a.h:1:1: note: here\nb.h:2:1: warning: w\nb.h:2:1: note: other\nc.cc:9:2: fatal error: ‘n::B<int>’ is missing\nclang: error: failed\n";
        let errors = parse(text.as_bytes());
        let seen: Vec<_> =
            errors.iter().map(|error| (error.file.to_string(), error.line, error.column, error.notes.len())).collect();
        assert_eq!(seen, [("./a b.h".into(), 3, 7, 1), ("c.cc".into(), 9, 2, 0), (String::new(), 0, 0, 0)]);
        let bundle = Bundle::new(
            crate::workspace::Snapshot::from_listing("//--- a b.h\n\n\nint y = a.x;\n"),
            Default::default(),
        );
        let found = complaints(&bundle, &errors);
        assert_eq!(
            ["x", "B", "a b.h", "A", "y"].map(|word| found.contains(&name_of(word.as_bytes()))),
            [true, true, true, false, false]
        );
    }
}
