//! What a failure is, apart from the place in the input where it happens.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use serde::{Deserialize, Serialize};
use toolchain::crash::{self, Cause, Crash, Frame};
use toolchain::diagnostics::{self, Diagnostic, without_colour};
use toolchain::link;

use super::subject::Subject;
use crate::process::Exit;

/// Saved runs hold the index of a variant, so new ones go at the end.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// A compiler's failed assertion, or `UNREACHABLE`.
    Assertion,
    Crash,
    /// GCC's report of any crash.
    InternalError,
    Diagnostic,
    Link,
    Hang,
    /// A command failed, and no compiler complained.
    WrongCode,
    /// The output matches the user's regular expression.
    Pattern,
    Sanitizer,
    /// GCC's `sorry, unimplemented`.
    Unimplemented,
    /// A command ran out of memory.
    Memory,
    /// A fatal error of LLVM.
    BackEnd,
}

impl Kind {
    /// Whether invalid code fails in the same way.
    pub fn needs_control(self) -> bool {
        matches!(self, Kind::Diagnostic | Kind::Link | Kind::WrongCode)
    }

    pub fn is_crash(self) -> bool {
        matches!(self, Kind::Assertion | Kind::Crash | Kind::InternalError | Kind::Sanitizer | Kind::BackEnd)
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Signature {
    pub kind: Kind,
    /// The message without the input's names and numbers.
    pub text: String,
    /// The message as it was first seen.
    wording: Option<String>,
    /// The program that has failed, unless that is the compiler proper.
    pub tool: Option<String>,
    /// The pass of the optimiser or the back end in which it has crashed.
    pub pass: Option<String>,
    /// The keys of the frames that identify a crash, innermost first.
    pub frames: Vec<String>,
    /// The frames of the crash as they are shown to people.
    pub(super) places: Vec<Frame>,
    /// Whether a compiler has crashed without saying where.
    pub lacks_a_place: bool,
    /// The first is held. The others are further symbols that the link misses, which may go.
    pub(super) subjects: Vec<Subject>,
    /// All errors, in the form of `text`. No other may appear.
    pub(super) errors: BTreeSet<String>,
}

/// How `timeout` reports that it had to end a command.
const TIMED_OUT: [&str; 2] = ["Error 124", "Error 137"];
const DUPLICATE_SYMBOL: &str = "duplicate symbol";

fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("our own patterns are valid")
}

/// The first target that make gave up on, and how its command ended.
pub fn failed_target(output: &[u8]) -> Option<(String, String)> {
    // The command's own output may have ended without a newline.
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"make(?:\[[0-9]+\])?: \*\*\* \[(?:.*?:[0-9]+: |<builtin>: )?(.*)\] (.*?)(?: \(core dumped\))?$")
    });
    output.lines().filter(|line| line.contains_str(": *** [")).find_map(|line| {
        let line = line.to_str_lossy();
        let found = LINE.captures(&line)?;
        Some((found[1].into(), found[2].into()))
    })
}

/// A message without names, numbers and guesses at the spelling.
fn without_names(message: &str) -> String {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(^|[ (])(?:[`'][^']*'|"[^"]*"|0x[0-9a-f]+|-?[0-9]+(?:st|nd|rd|th)?)"#));
    let blanked = VARYING.replace_all(message, "${1}_").replace(" (aka _)", "").replace(" {aka _}", "");
    blanked.split("; did you mean").next().unwrap_or_default().trim().into()
}

/// A message without names, numbers, paths and the words of the code's author. A path without quotes is known by its
/// start or by its ending.
pub(super) fn shape(message: &str) -> String {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(^|[ (])(?:\.{0,2}/[^\s,;)]*[^\s,;:.)]|[^\s('\x22`]+\.(?:[pg]c[mh]|\w+map|[acho]|so|cc|[ch](?:pp|xx)m?)\b)",
        )
    });
    static OWN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(static.assert(?:ion)? failed(?: due to requirement _)?|_ is (?:deprecated|unavailable))(?::| _).*")
    });
    OWN_WORDS.replace(&without_names(&PATH.replace_all(message, "${1}_")), "${1}").into()
}

pub(super) fn errors_in(output: &[u8]) -> Vec<Diagnostic> {
    let mut errors = diagnostics::parse(output);
    errors.retain(|error| !crash::is_echo(error));
    errors
}

impl Signature {
    /// What to tell a user whose compiler or tool has failed without a word that we can read.
    pub const ONLY_A_STATUS: &str = "a command fails with no message by which that could be told from any other failure; \
                                     name words of its output with --signature REGEX, or reduce with a test of your own";

    pub(super) const OWN_ASSERT: &str = "its own assert";

    pub(super) fn new(kind: Kind, text: impl Into<String>) -> Signature {
        Signature {
            kind,
            text: text.into(),
            wording: None,
            tool: None,
            pass: None,
            frames: Vec::new(),
            places: Vec::new(),
            lacks_a_place: false,
            subjects: Vec::new(),
            errors: BTreeSet::new(),
        }
    }

    fn worded(kind: Kind, message: &str) -> Signature {
        // A path in the message of a crash is that of the compiler's own source.
        let text = if kind.is_crash() { without_names(message) } else { shape(message) };
        Signature { wording: Some(message.into()), ..Signature::new(kind, text) }
    }

    fn with_errors(self, errors: &[Diagnostic]) -> Signature {
        Signature { errors: errors.iter().map(|error| shape(&error.message.to_str_lossy())).collect(), ..self }
    }

    /// Reads what make or a compiler printed. `None` if that shows no failed command.
    pub fn of(output: &[u8]) -> Option<Signature> {
        let text = crash::plain_text(output);
        let ending = failed_target(&without_colour(output)).map(|(_, ending)| ending);
        let mut errors = errors_in(output);
        let signature = if let Some(crash) = Crash::read(&text, ending.as_deref()) {
            // A crash may be worded as an error, which is no error of the code.
            let start = crash.message.split(": ").next().unwrap_or_default();
            errors.retain(|error| !error.is_internal && (start.is_empty() || !error.message.contains_str(start)));
            Signature::of_crash(crash)
        } else if let Some(signature) = Signature::of_link(&text) {
            signature
        } else if let Some(condition) = crash::failed_assert_of_a_program(&text) {
            let wording = Some(format!("its assert({condition})"));
            Signature { wording, ..Signature::new(Kind::WrongCode, Signature::OWN_ASSERT) }
        } else if errors.iter().all(|error| error.line == 0)
            && let Some(phrase) = link::phrase_of_first_error(&text)
        {
            Signature::new(Kind::Link, phrase)
        } else if let Some(first) = errors.first() {
            let kind = if crash::is_unimplemented(first, &text) { Kind::Unimplemented } else { Kind::Diagnostic };
            let subjects = first
                .quoted()
                .find(|text| !text.starts_with(b"#"))
                .and_then(Subject::of_diagnostic)
                .into_iter()
                .collect();
            Signature { subjects, ..Signature::worded(kind, &first.message.to_str_lossy()) }
        } else {
            let ending = ending?;
            if TIMED_OUT.contains(&ending.as_str()) {
                Signature::new(Kind::Hang, "")
            } else {
                Signature::new(Kind::WrongCode, ending)
            }
        };
        let pass = if signature.kind.is_crash() { crash::running_pass(&text).map(String::from) } else { None };
        Some(Signature { tool: crash::failing_tool(&text).map(String::from), pass, ..signature.with_errors(&errors) })
    }

    fn of_crash(crash: Crash) -> Signature {
        let kind = match crash.cause {
            Cause::Assertion => Kind::Assertion,
            Cause::BackEnd => Kind::BackEnd,
            Cause::Signal => Kind::Crash,
            Cause::InternalError => Kind::InternalError,
            Cause::Sanitizer => Kind::Sanitizer,
            Cause::OutOfMemory => Kind::Memory,
        };
        let plain = if crash.is_verbatim {
            Signature::new(kind, &crash.message)
        } else {
            Signature::worded(kind, &crash.message)
        };
        let frames = crash.frames.iter().map(Frame::key).collect();
        Signature { frames, lacks_a_place: crash.lacks_a_place(), places: crash.frames, ..plain }
    }

    fn of_link(text: &str) -> Option<Signature> {
        let errors = link::errors(text);
        let first = errors.first()?;
        let text = if first.is_duplicate { DUPLICATE_SYMBOL } else { "undefined symbol" };
        Some(Signature {
            wording: Some(format!("{text} {}", first.symbol)),
            subjects: errors.iter().map(Subject::of_link_error).collect(),
            ..Signature::new(Kind::Link, text)
        })
    }

    /// `None` unless the output matches.
    pub(super) fn matching(regex: &regex::bytes::Regex, output: &[u8]) -> Option<Signature> {
        if !regex.is_match(&without_colour(output)) {
            return None;
        }
        Some(Signature::new(Kind::Pattern, regex.as_str()).with_errors(&errors_in(output)))
    }

    /// The signature of any program, which need not have run under make. `None` if it has succeeded.
    pub fn of_run((exit, output): &(Exit, Vec<u8>)) -> Option<Signature> {
        let ending = match *exit {
            Exit::SUCCESS => return None,
            // Make's own last words would call this a command that was terminated.
            Exit::TIMED_OUT => return Some(Signature::new(Kind::Hang, "").with_errors(&errors_in(output))),
            Exit::Code(code) => format!("Error {code}"),
            Exit::Signal(signal) => format!("Error {}", 128 + signal),
        };
        Signature::of(&[output, format!("\nmake: *** [program] {ending}\n").as_bytes()].concat())
    }

    /// Whether make has printed a failure that is not that of a compiler or a linker.
    pub(super) fn is_of_a_program(printed: &[u8]) -> bool {
        let is_of_the_build =
            |found: &Signature| matches!(found.kind, Kind::Diagnostic | Kind::Link | Kind::InternalError);
        Signature::of(printed).is_some_and(|found| !is_of_the_build(&found)) && !crash::is_reported(printed)
    }

    /// Whether it says no more than that a command has failed.
    pub fn is_only_an_exit_status(&self) -> bool {
        self.kind == Kind::WrongCode && self.wording.is_none()
    }

    /// The names that its error quotes.
    pub fn quoted_names(&self) -> Vec<String> {
        Signature::names_quoted_in(self.wording.as_deref().unwrap_or_default())
    }

    pub(super) fn names_quoted_in(message: &str) -> Vec<String> {
        let quoted = message.split('\'').skip(1).step_by(2);
        let subjects =
            quoted.filter(|text| !text.starts_with('#')).filter_map(|text| Subject::of_diagnostic(text.as_bytes()));
        let mut names: Vec<_> = subjects.filter_map(|mut subject| subject.path.pop()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// For a sanitizer's report on the built program, whose frames are the input's own functions.
    pub fn forget_frames(&mut self) {
        self.frames.clear();
        self.places.clear();
    }

    /// Takes the frames that people see from another sighting of the same crash.
    pub fn take_frames(&mut self, other: &Signature) {
        self.places.clone_from(&other.places);
    }

    /// Takes the frames that people see from a run of the same crash with the symbolizer on.
    pub fn take_symbols(&mut self, run: &(Exit, Vec<u8>)) {
        if let Some(found) = Signature::of_run(run)
            && let (Some(ours), Some(theirs)) = (self.places.first(), found.places.first())
            && ours.offset_in_page == theirs.offset_in_page
        {
            self.places = found.places;
        }
    }

    /// The frames of a crash that have names, the innermost first.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.places.iter().filter_map(|frame| frame.name.as_deref())
    }

    /// Whether the compiler dies after errors of the code's own, so that a mended one still fails.
    pub fn crashes_on_invalid_code(&self) -> bool {
        self.kind.is_crash() && self.kind != Kind::Sanitizer && !self.errors.is_empty()
    }

    pub fn is_duplicate_symbol(&self) -> bool {
        self.kind == Kind::Link && self.text == DUPLICATE_SYMBOL
    }

    /// The failure in its own words, with its frames up to the first that has a name.
    pub fn headline(&self) -> String {
        let mut short = self.clone();
        short.places.truncate(self.places.iter().position(|frame| frame.name.is_some()).unwrap_or(0) + 1);
        format!("{short:#}")
    }
}

/// `{:#}` shows the names that it was first seen with.
impl std::fmt::Display for Signature {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = match &self.wording {
            Some(wording) if out.alternate() => wording,
            _ => &self.text,
        };
        match self.kind {
            Kind::Assertion => write!(out, "assertion: {text}"),
            Kind::BackEnd => write!(out, "error in backend: {text}"),
            Kind::Crash => write!(out, "crash: {text}"),
            Kind::InternalError => write!(out, "internal compiler error: {text}"),
            Kind::Diagnostic => write!(out, "error: {text}"),
            Kind::Unimplemented => write!(out, "sorry, unimplemented: {text}"),
            Kind::Link => write!(out, "link error: {text}"),
            Kind::Sanitizer => write!(out, "{text}"),
            Kind::Hang => write!(out, "hang"),
            Kind::Memory => write!(out, "too much memory"),
            Kind::WrongCode => write!(out, "a command fails: {text}"),
            Kind::Pattern => write!(out, "output that matches {text}"),
        }?;
        if let Some(tool) = &self.tool {
            write!(out, ", from {tool}")?;
        }
        for (index, frame) in self.places.iter().enumerate() {
            write!(out, "{}{frame}", if index == 0 { ", in " } else { " < " })?;
        }
        Ok(())
    }
}
