//! What the runs of a miscompiled program have told about it.

use crate::workspace::{Digest, TreePath};

pub struct WrongCode {
    pub way_to_fail: WayToFail,
    /// The heads of the tests that may be the one which has failed.
    pub failing_tests: Vec<Vec<u8>>,
    /// Those with the guilty functions.
    pub files: Vec<TreePath>,
    /// The last parts of their names.
    pub functions: Vec<Vec<u8>>,
    /// The plainest comes first.
    pub calls: Vec<DirectCall>,
    /// Versions of the program that end where the good and the bad build part ways. The smallest comes first.
    pub early_ends: Vec<Vec<NewText>>,
}

pub struct NewText {
    pub path: TreePath,
    /// The content that it replaces.
    pub old: Digest,
    pub new: Vec<u8>,
}

/// A `main` that calls the miscompiled code by itself.
pub struct DirectCall {
    /// The file at whose end it belongs.
    pub source: TreePath,
    pub main: String,
}

/// How a new `main` has to end so that it fails as the input does.
#[derive(Clone, Copy)]
pub enum WayToFail {
    Status(u8),
    Assert,
    Abort,
    Output,
    /// No check can stand in for it.
    Crash,
}

impl WayToFail {
    /// The lines that fail if the condition holds.
    pub fn check(self, condition: &str) -> String {
        match self {
            WayToFail::Status(status) => format!("  if ({condition}) return {status};\n"),
            WayToFail::Assert => format!("  assert(!({condition}));\n"),
            WayToFail::Abort => format!("  if ({condition}) __builtin_abort();\n"),
            WayToFail::Crash => String::new(),
            WayToFail::Output => format!("  __builtin_printf(\"%d\\n\", {condition});\n"),
        }
    }
}
