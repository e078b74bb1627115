//! What an import is asked to do.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::BString;

use crate::failure::Symptom;

/// The remedy for whatever cannot be read from a file.
pub const WATCH_INSTEAD: &str = "let modshrink watch the real build: modshrink import -o DIR -- COMMAND";

pub enum Source {
    /// A file or folder that lists commands.
    Listing(PathBuf),
    /// The user's own build command.
    Command(Vec<OsString>),
}

pub struct Request {
    pub source: Source,
    pub target: Option<String>,
    pub directory: Option<PathBuf>,
    pub compiler: Option<BString>,
    pub symptom: Symptom,
    /// Whether programs with LeakSanitizer go unwatched, as that fails under ptrace.
    pub spares_leak_checks: bool,
}
