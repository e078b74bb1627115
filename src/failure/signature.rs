//! What a failure is, apart from where it happens and what things are called.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use serde::{Deserialize, Serialize};
use syntax::words::{is_keyword, words_in};

use super::stack;
use crate::analysis::diagnostics::{self, without_colour};
use crate::process::Exit;

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// Also `UNREACHABLE`, and a fatal error of the back end.
    Assertion,
    Crash,
    /// GCC's.
    InternalError,
    Diagnostic,
    Link,
    Hang,
    /// A command failed, and no compiler complained.
    WrongCode,
    /// The user's regular expression.
    Pattern,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub kind: Kind,
    pub text: String,
    /// `text` as it was first seen, with its names.
    wording: Option<String>,
    pub frames: Vec<String>,
    /// The name that an error is about. It may change, but only by being renamed.
    pub(super) subject: Option<String>,
    /// All errors, in the form of `text`. No other may appear.
    pub(super) errors: BTreeSet<String>,
}

/// Errors in which the driver only says that something else has failed.
const ECHOES: [&str; 5] =
    ["frontend command failed", "unable to execute command", "command failed", "ld returned", "too many errors"];
/// With which `timeout` reports that it had to end a command.
const TIMED_OUT: [&str; 2] = ["Error 124", "Error 137"];
const SIGNALS: [(u8, &str); 6] = [
    (4, "Illegal instruction"),
    (5, "Trace/breakpoint trap"),
    (6, "Aborted"),
    (7, "Bus error"),
    (8, "Floating point exception"),
    (11, "Segmentation fault"),
];

pub(super) fn pattern(text: &'static str) -> Regex {
    Regex::new(text).expect("our own patterns are valid")
}

macro_rules! find {
    ($pattern:literal, $text:expr) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern($pattern));
        PATTERN.captures($text)
    }};
}

/// The first target that make gave up on, and how its command ended.
pub fn failed_target(output: &[u8]) -> Option<(String, String)> {
    let line = output.lines().find(|line| line.starts_with(b"make") && line.contains_str(": *** ["))?.to_str_lossy();
    let found = find!(r"\*\*\* \[(?:.*?:[0-9]+: |<builtin>: )?(.*)\] (.*?)(?: \(core dumped\))?$", &line)?;
    Some((found[1].into(), found[2].into()))
}

/// A message without names, numbers and afterthoughts.
fn shape(message: &str) -> String {
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(^|[ (])(?:[`'][^']*'|"[^"]*"|0x[0-9a-f]+|[0-9]+(?:st|nd|rd|th)?)"#));
    let blanked = VARYING.replace_all(message, "${1}_").replace(" (aka _)", "");
    blanked.split("; ").next().unwrap_or_default().trim().into()
}

fn subject(quoted: &[u8]) -> Option<String> {
    let outermost = quoted.split(|byte| matches!(byte, b'<' | b'(' | b'@')).next()?;
    words_in(outermost)
        .map(|(_, word)| word)
        .filter(|word| !is_keyword(word))
        .last()
        .map(|word| word.to_str_lossy().into())
}

fn signal_in(text: &str, ending: Option<&str>) -> Option<&'static str> {
    let driver = find!(r"(?m)(?:failed with exit code|unable to execute command:) (.*?)(?: \(.*)?$", text);
    let said = driver.as_ref().map(|found| &found[1]).or(ending)?;
    let status = said.trim_start_matches("Error ").parse::<u8>().ok();
    SIGNALS.iter().find(|(number, name)| said == *name || status == Some(128 + number)).map(|(_, name)| *name)
}

impl Signature {
    /// Reads what make or a compiler printed. `None` if that shows no failed command.
    pub fn of(output: &[u8]) -> Option<Signature> {
        let output = without_colour(output);
        let ending = failed_target(&output).map(|(_, ending)| ending);
        // Quoted source lines are indented, and may hold any words.
        let lines = output.lines().filter(|line| !line.starts_with(b" ") || line.trim_start().starts_with(b"#"));
        let text = &bstr::join("\n", lines).to_str_lossy().into_owned();
        let errors = errors_in(&output);
        let known = errors.iter().map(|error| shape(&error.message.to_str_lossy())).collect();
        let new = |kind, text| {
            Some(Signature { kind, text, wording: None, frames: Vec::new(), subject: None, errors: known })
        };

        if let Some(found) = find!(r"Assertion [`'](.*)' failed|Assertion failed: (.*), (?:function|file) ", text) {
            new(Kind::Assertion, found.get(1).or(found.get(2))?.as_str().into())
        } else if let Some(found) = find!(r"(?m)^(?:(.*)\n)?UNREACHABLE executed(?: at (?:.*/)?(.*):[0-9]+)?", text) {
            let part = |index| found.get(index).map_or("", |part| part.as_str());
            new(Kind::Assertion, format!("UNREACHABLE in {}: {}", part(2), shape(part(1))))
        } else if let Some(found) = find!(r"(?:LLVM ERROR|error in backend): ([^:\n]*)", text) {
            new(Kind::Assertion, shape(&found[1]))
        } else if let Some(found) = find!(r"(?m)internal compiler error: (.*?)(?:,? at [^ ]+:[0-9]+)?$", text) {
            Some(Signature { frames: stack::top_frames(text), ..new(Kind::InternalError, shape(&found[1]))? })
        } else if text.contains("Stack dump:") || signal_in(text, ending.as_deref()).is_some() {
            let (signal, frames) = (signal_in(text, ending.as_deref()).unwrap_or("a signal"), stack::top_frames(text));
            let activity = stack::activity(text).filter(|_| frames.is_empty());
            let text = activity.map_or(signal.into(), |activity| format!("{signal}, at: {}", shape(activity)));
            let wording = activity.map(|activity| format!("{signal}, at: {activity}"));
            Some(Signature { frames, wording, ..new(Kind::Crash, text)? })
        } else if let Some(found) = find!(
            r"(undefined|multiple|duplicate) (?:reference to|definition of|(?:hidden )?symbol:?) [`']?([^'\n]*)",
            text
        ) {
            let text = if &found[1] == "undefined" { "undefined symbol" } else { "duplicate symbol" };
            Some(Signature {
                wording: Some(format!("{text} {}", &found[2])),
                subject: subject(found[2].as_bytes()),
                ..new(Kind::Link, text.into())?
            })
        } else if let Some(first) = errors.first() {
            let subject = first.quoted().next().and_then(subject);
            Some(Signature {
                subject,
                wording: Some(first.message.to_string()),
                ..new(Kind::Diagnostic, shape(&first.message.to_str_lossy()))?
            })
        } else {
            let ending = ending?;
            new(if TIMED_OUT.contains(&ending.as_str()) { Kind::Hang } else { Kind::WrongCode }, ending)
        }
    }

    /// `None` unless the output matches.
    pub(super) fn matching(regex: &regex::bytes::Regex, output: &[u8]) -> Option<Signature> {
        let errors = errors_in(output).iter().map(|error| shape(&error.message.to_str_lossy())).collect();
        let signature = Signature {
            kind: Kind::Pattern,
            text: regex.to_string(),
            wording: None,
            frames: Vec::new(),
            subject: None,
            errors,
        };
        regex.is_match(&without_colour(output)).then_some(signature)
    }

    /// The same for a program that need not have run under make. `None` if it has succeeded.
    pub fn of_run((exit, output): &(Exit, Vec<u8>)) -> Option<Signature> {
        let ending = match *exit {
            Exit::SUCCESS => return None,
            Exit::Code(code) => format!("Error {code}"),
            Exit::Signal(signal) => format!("Error {}", 128 + signal),
        };
        Signature::of(&[output, format!("\nmake: *** [program] {ending}\n").as_bytes()].concat())
    }

    /// Whether a run shows this failure, and no error that it did not have.
    pub fn is_shown_by(&self, run: &(Exit, Vec<u8>)) -> bool {
        Signature::of_run(run).is_some_and(|other| self.covers(&other) && self.subject == other.subject)
    }

    /// Whether the compiler dies after errors of the code's own, so that a mended one still fails.
    pub fn crashes_on_invalid_code(&self) -> bool {
        matches!(self.kind, Kind::Assertion | Kind::Crash) && !self.errors.is_empty()
    }

    /// In its own words, with its innermost named frame only.
    pub fn headline(&self) -> String {
        let frames = self.frames.iter().filter(|frame| !frame.starts_with('+')).take(1).cloned().collect();
        format!("{:#}", Signature { frames, ..self.clone() })
    }

    /// The same, whatever the error's subject is called.
    pub(super) fn covers(&self, other: &Signature) -> bool {
        let same_text = self.text == other.text || self.kind == Kind::Hang;
        self.kind == other.kind && same_text && self.frames == other.frames && other.errors.is_subset(&self.errors)
    }
}

fn errors_in(output: &[u8]) -> Vec<diagnostics::Diagnostic> {
    let mut errors = diagnostics::parse(output);
    errors.retain(|error| error.line > 0 || !ECHOES.iter().any(|echo| error.message.contains_str(echo)));
    errors
}

/// `{:#}` shows the names that it was first seen with.
impl std::fmt::Display for Signature {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let text = self.wording.as_ref().filter(|_| out.alternate()).unwrap_or(&self.text);
        match self.kind {
            Kind::Assertion => write!(out, "assertion: {text}"),
            Kind::Crash => write!(out, "crash: {text}"),
            Kind::InternalError => write!(out, "internal compiler error: {text}"),
            Kind::Diagnostic => write!(out, "error: {text}"),
            Kind::Link => write!(out, "link error: {text}"),
            Kind::Hang => write!(out, "hang"),
            Kind::WrongCode => write!(out, "a command fails: {text}"),
            Kind::Pattern => write!(out, "output that matches {text}"),
        }?;
        if self.frames.is_empty() { Ok(()) } else { write!(out, ", in {}", self.frames.join(" < ")) }
    }
}
