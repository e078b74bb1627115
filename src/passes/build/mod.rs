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
pub mod join_headers;
pub mod make_clutter;
pub mod merge_modules;
pub mod prebuilt_path;
pub mod precompile;
pub mod prune_maps;
pub mod remove_file;
pub mod remove_module;
pub mod remove_target;
pub mod unimported_headers;
pub mod unused_files;

use tuning::build::FEW_STEPS;

use crate::analysis::Bundle;

/// Whether a pass may take time for each step of the build: while those are no more than `limit`, once the bundle is
/// small, or after a stall.
fn may_try_each_step(bundle: &Bundle, limit: usize) -> bool {
    bundle.build().steps.len() <= limit || bundle.focus().complete || bundle.context.phase.width() > 0
}

/// The part of a list of steps that is due.
fn due_steps<'a>(bundle: &Bundle, steps: &'a [usize]) -> &'a [usize] {
    const MOST: usize = 4 * FEW_STEPS;
    if may_try_each_step(bundle, MOST) { steps } else { &steps[..steps.len().min(MOST)] }
}
