//! What an import is asked to do.

use std::path::PathBuf;

use bstr::BString;

use super::Recording;
use crate::failure::Symptom;

/// The remedy for whatever cannot be read from a file.
pub const WATCH_INSTEAD: &str = "let modshrink watch the real build: modshrink import -o DIR -- COMMAND";

pub enum Source {
    /// A file or folder that lists commands.
    Listing(PathBuf),
    /// The user's own build.
    Watched(Box<Recording>),
}

pub struct Request {
    pub target: Option<String>,
    pub directory: Option<PathBuf>,
    pub compiler: Option<BString>,
    pub symptom: Symptom,
}
