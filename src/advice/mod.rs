//! Hints from outside: other programs and language models. They work beside the tests, and are not trusted.

#[cfg(feature = "llm")]
mod chat;
mod clang_delta;
mod command;
pub mod format;
#[cfg(feature = "llm")]
mod llm;
#[cfg(feature = "llm")]
mod proxy;

use std::path::Path;

use anyhow::Result;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::oracle::Report;
use crate::process::Cancel;

#[cfg(feature = "llm")]
pub use chat::Endpoint;
pub use clang_delta::ClangDelta;
pub use command::Provider;
#[cfg(feature = "llm")]
pub use llm::Llm;

/// When an adviser is asked.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// At the start, as the bundle shrinks, and when the search has stalled.
    Throughout,
    /// Once for each state on which the search stalls.
    WhenStalled,
    /// Whenever the search stalls, for as long as it [has more](Adviser::has_more).
    #[cfg_attr(not(feature = "llm"), expect(dead_code))]
    Repeatedly,
}

pub trait Adviser: Send + Sync {
    /// The name of the pass that offers its hints.
    fn name(&self) -> &'static str;

    fn timing(&self) -> Timing;

    fn has_more(&self, bundle: &Bundle) -> bool;

    /// May work in `folder`, which does not exist yet. What it finds wrong with single hints goes to `notes`.
    fn advise(&self, bundle: &Bundle, folder: &Path, cancel: &Cancel, notes: &mut Vec<String>) -> Result<Vec<Edit>>;

    /// Tells how a test of its hints went.
    fn hear(&self, _success: bool, _report: &Report) {}
}

/// The folder of the tree from which outside programs name files: the bundle's own, if there is just one.
fn home(bundle: &Bundle) -> &[u8] {
    match bundle.snapshot.roots() {
        [only] if only.is_folder => &only.path,
        _ => &[],
    }
}
