//! Removes all declarations that the failure does not need, in one step.
//!
//! `slice` guesses what the failure needs, and `shortcut` also replaces the user's code by the least use of a
//! declaration that the compiler has named. Where their code compiles and the bug is gone, `binary-reduction` finds the
//! part that is missing.
//!
//! The guesses are all that is live, that with stubs for the functions off the way to the roots, and the roots alone. A test
//! compiles only what a guess keeps, so its failures are cheap. Between slices, `bodies`, `constraints` and `values` cut
//! what keeps the most alive.

mod guess;
pub mod reduction;
mod removal;
mod repair;
mod scaffolding;
pub mod shortcut;
mod suspects;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hash};

use decl_graph::{Calls, Closure};
use rustc_hash::FxBuildHasher;
use tuning::slices::{RETRY_SHRINKAGE, RIPE_SHARE};

use crate::analysis::Bundle;
use crate::analysis::dependencies::Dependencies;
use crate::edit::Edit;
use crate::passes::{Hints, Proposal, odds};
use guess::{Guess, IfWrong};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some((dependencies, odds)) = dependencies(bundle) else { return };
    let live_bytes = dependencies.live.size();
    let (dead_bytes, needed) = (dependencies.dead_bytes, bundle.context.lessons.needed.len());
    if dead_bytes > 0 {
        let guess = Guess::new(dependencies.live.clone(), IfWrong::Search);
        // Dead code loses nothing by waiting, and one test then takes more of it.
        let ripeness = (dead_bytes as f32 / (RIPE_SHARE * (live_bytes + dead_bytes) as f32)).min(1.0);
        push(bundle, hints, live_bytes, guess).odds(odds * ripeness).known_as(dead_bytes);
    }
    if !has_a_library(bundle, dependencies) {
        return;
    }
    if let Some(chosen) = dependencies.chosen(bundle).filter(|chosen| chosen.size() < live_bytes) {
        push(bundle, hints, chosen.size(), Guess::new(chosen, IfWrong::Wait)).odds(odds).known_as(("chosen", needed));
    }
    // These are bolder, so their chance is measured apart.
    if let Some(hint) =
        push_once(bundle, hints, ("shallow", needed), Edit::default(), || dependencies.shallow().clone())
    {
        hint.in_bulk().odds(odds * odds::DOUBTFUL);
    }
    if !dependencies.seeds.is_empty()
        && let Some(hint) = push_once(bundle, hints, ("seeds", needed), Edit::default(), || seeds_alone(dependencies))
    {
        hint.in_bulk().odds(odds * odds::UNLIKELY);
    }
}

/// The dependencies, and the odds that they deserve. Where macros hide the declarations, a slice needs many repairs,
/// so it waits for the other passes.
fn dependencies(bundle: &Bundle) -> Option<(&Dependencies, f32)> {
    match bundle.known_dependencies() {
        Some(dependencies) => Some((dependencies, odds::USUAL)),
        None if bundle.context.phase.width() > 0 && bundle.fits_a_graph() => {
            let has_no_better_way = bundle.context.lessons.is_expansion_hopeless();
            Some((bundle.dependencies(), if has_no_better_way { odds::USUAL } else { odds::VERY_UNLIKELY }))
        }
        None => None,
    }
}

/// Whether the fine passes cannot see all the code yet, or most of it is not the user's own.
fn has_a_library(bundle: &Bundle, dependencies: &Dependencies) -> bool {
    !bundle.focus().complete || bundle.library().bytes * 2 > dependencies.live.size() + dependencies.dead_bytes
}

/// What the failure points to, without any code that leads there.
fn seeds_alone(dependencies: &Dependencies) -> Closure {
    let mut closure = dependencies.empty_closure(Calls::Uninstantiated);
    closure.add(dependencies.seeds.iter().copied());
    closure
}

/// Adds a guess, unless one with this key has been wrong or it keeps all that is live. One that did not compile gets
/// another try once the bundle is far smaller.
fn push_once<'a>(
    bundle: &Bundle,
    hints: &'a mut Hints,
    key: impl Hash,
    addition: Edit,
    slice: impl FnOnce() -> Closure,
) -> Option<&'a mut Proposal> {
    let key = FxBuildHasher.hash_one(key);
    let (lessons, size) = (&bundle.context.lessons, bundle.snapshot.size().nonblank);
    let was_broken_lately = lessons.broken_guesses.get(&key).is_some_and(|then| size * RETRY_SHRINKAGE > *then);
    if was_broken_lately || lessons.wrong_guesses.contains(&key) {
        return None;
    }
    let closure = slice();
    let kept = closure.size();
    if kept >= bundle.dependencies().live.size() {
        return None;
    }
    Some(push(bundle, hints, kept, Guess::new(closure, IfWrong::Forget(key)).with(addition)).known_as(key))
}

/// Adds a hint for a slice that keeps this many bytes of declarations.
fn push<'a>(
    bundle: &Bundle,
    hints: &'a mut Hints,
    kept: u64,
    slice: impl super::Inquiry + 'static,
) -> &'a mut Proposal {
    let dependencies = bundle.dependencies();
    let all = dependencies.live.size() + dependencies.dead_bytes;
    let cost = bundle.costs().of_share(kept as f64 / all.max(1) as f64);
    hints.push(Edit::default()).inquiry(slice).frees(all.saturating_sub(kept)).cost(cost)
}
