//! What a run keeps of its failure, so that a later one can tell whether it has met the same.

use serde::{Deserialize, Serialize};

use super::{Control, Expectation, Kind};

/// The fields are those of format 1, in its order. Names are no part of it, as a result has other ones than its input.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedFailure {
    kind: Kind,
    text: String,
    description: Option<String>,
    frames: Vec<String>,
    unused_subject: Option<String>,
    unused_errors: Vec<String>,
    unused_target: String,
    control: Option<Control>,
}

impl SavedFailure {
    pub fn of(expectation: &Expectation) -> SavedFailure {
        let signature = &expectation.failure.signature;
        SavedFailure {
            kind: signature.kind,
            text: signature.text.clone(),
            description: Some(signature.to_string()),
            frames: signature.frames.clone(),
            unused_subject: None,
            unused_errors: Vec::new(),
            unused_target: String::new(),
            control: expectation.guards.control.clone(),
        }
    }

    pub fn description(&self) -> &str {
        self.description.as_ref().unwrap_or(&self.text)
    }

    pub fn control(&self) -> Option<&Control> {
        self.control.as_ref()
    }

    /// Whether the verdicts of a run that held this one still count.
    pub fn is_same_test(&self, now: &SavedFailure) -> bool {
        self.kind == now.kind && self.text == now.text && self.frames == now.frames && self.control == now.control
    }

    /// The first release held only the start of a message or of a frame's name, and took libc's frames for GCC's.
    pub fn is_same_bug(&self, now: &SavedFailure) -> bool {
        let same_place = match (self.frames.first(), now.frames.first()) {
            (Some(old), Some(new)) => new.starts_with(old) || old.starts_with("__"),
            _ => true,
        };
        self.kind == now.kind && (now.text.starts_with(&self.text) || self.kind == Kind::Hang) && same_place
    }
}
