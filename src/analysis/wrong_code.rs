//! What the runs of a miscompiled program have told about it.

use crate::workspace::TreePath;

pub struct WrongCode {
    pub way_to_fail: WayToFail,
    /// The plainest comes first.
    pub calls: Vec<DirectCall>,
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
}

impl WayToFail {
    /// The lines that fail if the condition holds.
    pub fn check(self, condition: &str) -> String {
        match self {
            WayToFail::Status(status) => format!("  if ({condition}) return {status};\n"),
            WayToFail::Assert => format!("  assert(!({condition}));\n"),
            WayToFail::Abort => format!("  if ({condition}) __builtin_abort();\n"),
            WayToFail::Output => format!("  __builtin_printf(\"%d\\n\", {condition});\n"),
        }
    }
}
