//! Edits for a program that a compiler has built wrongly. They take away what leads to the wrong code.

pub mod direct_call;
pub mod early_exit;
pub mod plain_run;
pub mod range_loops;
pub mod test_body;
pub mod unused_objects;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::{Hints, Proposal};

/// A new `main` frees nearly all that the old one has used. The one of rank 1 is tried first.
fn offer_new_main<'a>(bundle: &Bundle, hints: &'a mut Hints, edit: Edit, rank: u64) -> &'a mut Proposal {
    hints.push(edit).frees(bundle.snapshot.size().nonblank / rank).alone()
}
