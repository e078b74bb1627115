//! Passes over files, modules, maps and the Makefile.

pub mod archives;
pub mod cheap_command;
pub mod drop_modules;
pub mod flags;
pub mod forced_include;
pub mod hollow_files;
pub mod includes;
pub mod inline_header;
pub mod inline_module;
pub mod inner_header;
pub mod join_headers;
pub mod long_build;
pub mod make_clutter;
pub mod merge_headers;
pub mod merge_modules;
pub mod prebuilt_path;
pub mod precompile;
pub mod prune_maps;
pub mod remove_file;
pub mod remove_module;
pub mod remove_target;
pub mod unimported_headers;
pub mod unused_files;

use crate::analysis::Bundle;

/// Passes that try pairs of modules, or rewrite the Makefile for each hint, wait until the build
/// has no more steps than this, or the search has stalled.
const FEW_STEPS: usize = 12;

/// Which part of its hints a pass with such a limit offers.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    /// Those within the limit.
    Usual,
    /// Those beyond it, for the pass `long-build`.
    Stalled,
}

impl Effort {
    /// Whether a pass that usually stops above `limit` steps is to work on this build.
    fn covers(self, bundle: &Bundle, limit: usize) -> bool {
        (bundle.build().steps.len() <= limit) == (self == Effort::Usual)
    }

    /// The part of a list that is due, where a pass usually takes the first few.
    fn share<T>(self, list: &[T]) -> &[T] {
        let (first, rest) = list.split_at(list.len().min(4 * FEW_STEPS));
        if self == Effort::Usual { first } else { rest }
    }
}
