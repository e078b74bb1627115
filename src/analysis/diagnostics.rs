//! What a test's compilers have said, in terms of the bundle's files and names.

use base::path;
use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use syntax::words::{is_keyword, words_in};
use syntax::{Name, name_of};

use super::{Bundle, FileId};
use crate::oracle::{Compilation, Reason, Report, Verdict};
use crate::process::Exit;
pub use toolchain::diagnostics::{Diagnostic, parse, without_colour};

/// A hash of the message without what it quotes, which changes as the code does.
pub fn shape(error: &Diagnostic) -> Name {
    let unquoted = error.message.split_str("'").step_by(2).take(3).flatten();
    name_of(&unquoted.copied().filter(u8::is_ascii_alphabetic).collect::<Vec<_>>())
}

/// A hash that tells one error from another, but not from the same one at another place.
pub fn identity(error: &Diagnostic) -> Name {
    shape(error) ^ error.quoted().next().and_then(last_name).unwrap_or(0)
}

/// The file and the offset that a diagnostic points to.
pub fn locate(bundle: &Bundle, line: &Diagnostic) -> Option<(FileId, usize)> {
    if line.line == 0 {
        return None;
    }
    let dirs = bundle.build().steps.last().map(|step| &step.dir[..]).into_iter().chain([&[][..]]);
    let find = |name: &[u8]| dirs.clone().find_map(|dir| bundle.find(&path::join(dir, name)));
    let by_suffix = || {
        let suffix = [b"/", &path::join(b"", &line.file)[..]].concat();
        bundle.files().iter().find(|file| file.path.ends_with(&suffix)).map(|file| file.id)
    };
    // A module records the whole path that a file had in the folder of its build.
    let in_a_copy = || {
        let whole = path::join(b"", &line.file);
        if !whole.starts_with(b"/") || toolchain::is_own_header(&whole) {
            return None;
        }
        whole.find_iter("/").find_map(|slash| find(&whole[slash + 1..]))
    };
    let file = find(&line.file).or_else(by_suffix).or_else(in_a_copy)?;
    let text = bundle.file(file).text();
    let line_start = if line.line == 1 { 0 } else { memchr::memchr_iter(b'\n', text).nth(line.line - 2)? + 1 };
    // GCC counts the columns that a terminal shows, and Clang counts bytes.
    let rest = &text[line_start..];
    let is_gcc = bundle.build().steps.iter().any(|step| step.action.toolchain == Some(toolchain::Toolchain::Gcc));
    let skipped = if is_gcc {
        toolchain::diagnostics::gcc_column_offset(rest, line.column)
    } else {
        line.column.saturating_sub(1)
    };
    Some((file, line_start + skipped.min(rest.len())))
}

/// What the compilers of a test have printed: as it was watched, or else as its output and logs have it.
pub(super) fn outputs(report: &Report) -> impl Iterator<Item = &Vec<u8>> {
    let watched = report.compilations().filter(|command| !command.cached).map(|command| &command.diagnostics);
    let unwatched = report.runs.iter().filter(|run| run.compilations.is_empty());
    watched.chain(unwatched.flat_map(|run| [&run.output, &run.logs]))
}

pub fn errors_of(report: &Report) -> Vec<Diagnostic> {
    outputs(report).flat_map(|text| parse(text)).collect()
}

pub(super) fn compilers_succeed(report: &Report) -> bool {
    // Where compilers are not watched, as on a farm, only their errors tell.
    report.compilations().all(|command| command.exit == Exit::SUCCESS)
        && errors_of(report).is_empty()
        && !report.runs.iter().any(|run| toolchain::crash::is_reported(&run.output))
}

/// The warnings of a test's first build. Those of the control come later.
pub fn warnings_of(report: &Report) -> Vec<Diagnostic> {
    let Some(run) = report.runs.first() else { return Vec::new() };
    let watched = run.compilations.iter().map(|command| &command.diagnostics);
    watched.chain([&run.output, &run.logs]).flat_map(|text| toolchain::diagnostics::warnings(text)).collect()
}

/// The errors that an edit has caused. Where a control has run, those of the compiler before it are the bug's.
pub fn new_errors(report: &Report, expected: &[Name]) -> Vec<Diagnostic> {
    let mut errors =
        outputs(report).map(|text| parse(text)).filter(|errors| !errors.is_empty()).last().unwrap_or_default();
    // A control may reject broken code with the very words with which the bug rejects sound code.
    let failed = report.compilations().filter(|command| command.exit != Exit::SUCCESS);
    let are_the_controls = failed.map(|command| &command.program).collect::<FxHashSet<_>>().len() > 1;
    errors.retain(|error| error.line > 0 && (are_the_controls || !expected.contains(&identity(error))));
    errors
}

/// The symbols that a link has missed, as errors with no place.
pub fn missing_definitions(report: &Report) -> Vec<Diagnostic> {
    let errors = outputs(report).flat_map(|output| toolchain::link::errors(&toolchain::crash::plain_text(output)));
    let as_diagnostic = |error: toolchain::link::LinkError| Diagnostic {
        file: Default::default(),
        line: 0,
        column: 0,
        message: format!("undefined reference to '{}'", error.name).into(),
        is_internal: false,
        notes: Vec::new(),
        stack: Vec::new(),
    };
    errors.filter(|error| !error.is_duplicate).map(as_diagnostic).collect()
}

/// Whether a test has got past the place of the bug. After any other failure, nothing is known about the bug.
pub fn has_lost_the_bug(report: &Report, expected: &[Name]) -> bool {
    match report.verdict {
        Verdict::Boring(Reason::BugIsGone) => true,
        // One bug can bring another along, whose errors then come first.
        Verdict::Boring(Reason::OtherFailure) => {
            let errors = errors_of(report);
            let has_the_first = errors.iter().any(|error| expected.first() == Some(&identity(error)));
            !errors.is_empty() && !has_the_first && !has_failed_anew(report, expected)
        }
        Verdict::Boring(Reason::NotGiven) => !has_failed_anew(report, expected),
        _ => false,
    }
}

/// Whether a compiler that a script has run has failed with anything but the errors of the input.
fn has_failed_anew(report: &Report, expected: &[Name]) -> bool {
    // A crash or a failed link has no error in a source to compare, so it may be any.
    let has_broken_down = |output: &Vec<u8>| {
        toolchain::crash::is_reported(output)
            || !toolchain::link::errors(&toolchain::crash::plain_text(output)).is_empty()
    };
    let fails_in_silence =
        |command: &Compilation| command.exit != Exit::SUCCESS && parse(&command.diagnostics).is_empty();
    errors_of(report).iter().any(|error| !expected.contains(&identity(error)))
        || !new_errors(report, expected).is_empty()
        || outputs(report).any(has_broken_down)
        || report.compilations().any(fails_in_silence)
}

/// The step at which an interesting test has failed: the one that was watched to, or else the first that reads the place
/// of the error as its own source.
pub fn failing_step(bundle: &Bundle) -> Option<usize> {
    if let Some(failed) = bundle.report.get()?.compilations().find(|command| command.exit != Exit::SUCCESS) {
        return bundle.build().step_of(&failed.dir, &failed.words);
    }
    let (file, _) = locate(bundle, bundle.failure()?)?;
    bundle.reach().roots.iter().position(|roots| roots.contains(&file))
}

/// Where an interesting test has failed: its first error, or else the place of its crash.
pub fn failure_of(report: &Report) -> Option<Diagnostic> {
    if let Some(error) = errors_of(report).into_iter().find(|error| error.line > 0) {
        return Some(error);
    }
    let stack =
        outputs(report).map(|text| toolchain::diagnostics::crash_stack(text)).find(|stack| !stack.is_empty())?;
    Some(Diagnostic { stack: stack.clone(), ..stack[0].clone() })
}

/// The name that a quoted type, function or expression ends in, apart from any arguments.
pub fn last_name(quoted: &[u8]) -> Option<Name> {
    let mut depth = 0;
    let mut outside = Vec::new();
    for (at, byte) in quoted.iter().enumerate() {
        if depth == 0 && outside.ends_with(b"operator") {
            let symbol = quoted[at..].trim_ascii_start();
            let token = base::lex::lex(symbol).next()?;
            let is_conversion =
                token.kind == base::lex::TokenKind::Word && !matches!(&symbol[token.range()], b"new" | b"delete");
            return Some(name_of(
                &[&b"operator"[..], if is_conversion { b"" } else { &symbol[token.range()] }].concat(),
            ));
        }
        match byte {
            b'<' | b'(' | b'[' => depth += 1,
            b'>' | b')' | b']' => depth -= 1,
            // GCC appends the module that a name comes from.
            b'@' if depth == 0 && !quoted[at..].contains_str("::") => break,
            _ => {}
        }
        outside.push(if depth == 0 { *byte } else { b' ' });
    }
    words_in(&outside).map(|(_, word)| word).filter(|word| !is_keyword(word)).last().map(name_of)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    #[test]
    fn a_missing_symbol_asks_for_the_definition_of_its_name() {
        let log = b"a.cc:(.text+0xd1): undefined reference to `n::Map<int, n::B<char> >::operator[](int&&)'\n\
            b.o: multiple definition of `g()'\n";
        let [error] = &missing_definitions(&Report::of_log(log.to_vec()))[..] else { panic!("one symbol is missing") };
        assert!(error.misses_a_definition());
        assert_eq!(error.quoted().next().and_then(last_name), Some(name_of(b"operator[")));
    }

    #[test]
    fn only_a_build_that_gets_past_the_bug_has_lost_it() {
        let expected: Vec<_> = parse(b"a.cc:1:1: error: no member 'x'\n").iter().map(identity).collect();
        let has_lost =
            |verdict, log: &str| has_lost_the_bug(&Report { verdict, ..Report::of_log(log.into()) }, &expected);
        assert!(has_lost(Verdict::Boring(Reason::BugIsGone), ""));
        assert!(!has_lost(Verdict::Boring(Reason::Rejected), ""));
        assert!(!has_lost(Verdict::Boring(Reason::OtherFailure), ""));
        assert!(!has_lost(Verdict::CannotTell(crate::oracle::NoAnswer::Cancelled), ""));
        assert!(has_lost(Verdict::of(false), ""));
        assert!(has_lost(Verdict::of(false), "a.cc:7:1: error: no member 'x'\n"));
        assert!(!has_lost(Verdict::of(false), "a.cc:7:1: error: no member 'y'\n"));
        assert!(!has_lost(Verdict::of(false), "clang++: error: unknown argument: '-q'\n"));
    }

    #[test]
    fn a_header_is_not_taken_for_one_whose_name_ends_alike() {
        let bundle = Bundle::new(Snapshot::from_listing("//--- r/data.h\nint x;\n"), Default::default());
        assert_eq!(locate(&bundle, &parse(b"a.h:1:5: error: e")[0]), None);
        assert_eq!(locate(&bundle, &parse(b"data.h:1:5: error: e")[0]), Some((0, 4)));
    }

    #[test]
    fn the_last_name_is_outside_all_arguments() {
        for (quoted, name) in [
            ("const n::A<B> &", "A"),
            ("void n::A<T>::f(B) [with T = C]", "f"),
            ("n::operator<<<A>", "operator<<"),
            ("A::operator bool", "operator"),
            ("operator new(sizetype, A*&)", "operatornew"),
            ("n::A@lib", "A"),
        ] {
            assert_eq!(last_name(quoted.as_bytes()), Some(name_of(name.as_bytes())), "{quoted}");
        }
    }
}
