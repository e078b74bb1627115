//! What a run keeps of its failure, so that a later one can tell whether it has met the same.

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Across, Control, Expectation, Kind, Signature};
use crate::workspace::Digest;

/// Names are no part of it, as a result has other ones than its input.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedFailure {
    /// The fingerprint of the options under which it was found.
    pub options: Digest,
    kind: Kind,
    text: String,
    pub description: String,
    frames: Vec<String>,
    /// The tool, the pass and the architecture. Format 1 lacks them.
    place: Option<(Option<String>, Option<String>, Option<BString>)>,
    pub control: Option<Control>,
}

/// How the test has built an input that has no Makefile, so that `export` and `versions` can do the same.
#[derive(Serialize, Deserialize)]
pub struct SeenCommands {
    /// The path by which the commands know the input.
    pub input: Vec<u8>,
    pub makefile: Vec<u8>,
}

impl SeenCommands {
    pub const NAME: &str = "commands";
}

#[derive(Deserialize)]
struct Format1 {
    options: Digest,
    kind: Kind,
    text: String,
    description: Option<String>,
    frames: Vec<String>,
    _subject_errors_and_target: (Option<String>, Vec<String>, String),
    control: Option<Control>,
}

impl SavedFailure {
    pub const NAME: &str = "signature";
    pub const FORMAT: u32 = 2;

    pub fn of(expectation: &Expectation, options: Digest) -> SavedFailure {
        let signature = &expectation.failure.signature;
        SavedFailure {
            options,
            kind: signature.kind,
            text: signature.text.clone(),
            description: signature.to_string(),
            frames: signature.frames.clone(),
            place: Some((signature.tool.clone(), signature.pass.clone(), expectation.failure.architecture.clone())),
            control: expectation.control().cloned(),
        }
    }

    pub fn decode(format: u32, bytes: &[u8]) -> Option<SavedFailure> {
        if format == Self::FORMAT {
            return postcard::from_bytes(bytes).ok();
        }
        let Format1 { options, kind, text, description, frames, control, .. } = postcard::from_bytes(bytes).ok()?;
        let description = description.unwrap_or(text.clone());
        Some(SavedFailure { options, kind, text, description, frames, place: None, control })
    }

    pub fn signature(&self) -> Signature {
        let (tool, pass, _) = self.place.clone().unwrap_or_default();
        let mut signature = Signature::new(self.kind, &self.text);
        (signature.tool, signature.pass, signature.frames) = (tool, pass, self.frames.clone());
        signature
    }

    /// Whether the verdicts of a run that held this one still count. Those of format 1 came from a laxer test.
    pub fn is_same_test(&self, now: &SavedFailure) -> bool {
        self.place.is_some() && self.is_same_bug(now) && self.control == now.control
    }

    pub fn is_same_bug(&self, now: &SavedFailure) -> bool {
        if let (Some((.., old_architecture)), Some((.., architecture))) = (&self.place, &now.place) {
            return old_architecture == architecture && self.signature().is_same(&now.signature(), Across::Sources);
        }
        // Format 1 may hold only the start of a message or of a frame's name, or libc's frames for GCC's. It calls an
        // error of the back end an assertion, and one that it could not read wrong code.
        let same_place = match (self.frames.first(), now.frames.first()) {
            (Some(old), Some(new)) => new.starts_with(old) || old.starts_with("__"),
            _ => true,
        };
        let same_kind = self.kind == now.kind || (self.kind, now.kind) == (Kind::Assertion, Kind::BackEnd);
        (same_kind && (now.text.starts_with(&self.text) || self.kind == Kind::Hang) && same_place)
            || (self.kind, now.kind) == (Kind::WrongCode, Kind::Diagnostic)
    }
}
