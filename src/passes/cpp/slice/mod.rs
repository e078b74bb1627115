//! Removes all declarations that the failure does not need, in one step.
//!
//! The first candidate keeps only what the failure's own places need, and the second also what the entry points
//! need. Each error says what to put back. If the code compiles and the bug is gone, a binary search finds the part
//! that it needs. Every candidate of that search is closed under dependencies, so it compiles, and each that passes
//! is a reduction.

mod removal;
mod repair;
mod suspects;

use std::sync::Arc;

use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, Part};
use crate::analysis::diagnostics::Diagnostic;
use crate::edit::Edit;
use crate::passes::{Hints, Repair, odds};
use crate::sync::lock;
pub use repair::Repairs;
use suspects::suspects;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // Where macros hide the declarations, a slice needs many repairs, so it waits for the other passes.
    let (dead_bytes, odds) = match bundle.known_dependencies() {
        Some(dependencies) => (dependencies.dead_bytes, odds::USUAL),
        None if bundle.context.focus_level > 0 => (bundle.library().bytes, odds::VERY_UNLIKELY),
        None => return,
    };
    if dead_bytes == 0 {
        return;
    }
    // A test compiles only what stays.
    let size = bundle.snapshot.size().nonblank;
    let whole = bundle.costs().steps.iter().copied().max().unwrap_or(1);
    let cost = (whole as f64 * size.saturating_sub(dead_bytes) as f64 / size as f64) as u64;
    let slicer = Slicer { state: None };
    hints.push(Edit::default()).repair(slicer).frees(dead_bytes).cost(cost.max(whole / 8)).odds(odds).salt(dead_bytes);
}

struct Slicer {
    /// It is made when the first candidate is asked for.
    state: Option<State>,
}

struct State {
    /// What every candidate keeps.
    kept: Closure,
    /// What the running candidate keeps.
    trying: Closure,
    repairs: Repairs,
    /// Set once a candidate has passed.
    has_won: bool,
    stage: Stage,
}

enum Stage {
    /// The candidate is `kept` alone, without the entry points.
    Seeds,
    /// The candidate is `kept` alone. The list holds the parts that the bug may need besides, if it is known yet.
    Whole(Option<Vec<Part>>),
    Bisecting(Bisection),
}

/// The bug shows with the first `enough` suspects, and not with the first `too_few`.
struct Bisection {
    suspects: Vec<Part>,
    too_few: usize,
    enough: usize,
    trying: usize,
    /// Where the kinds of suspects end. Those are tried before any middle.
    boundaries: Vec<usize>,
}

impl Repair for Slicer {
    fn next(&mut self, base: &Bundle, failed: Option<(&Bundle, &[Diagnostic])>) -> Option<Edit> {
        let state = self.state.get_or_insert_with(|| State::new(base));
        if let Some((tried, errors)) = failed {
            state.repairs.keep_what_helped(&mut state.kept, &state.trying, base, errors);
            if !state.repairs.mend(&mut state.trying, &state.kept, base, tried, errors) {
                state.advance(base, false)?;
            }
        }
        Some(state.repairs.edit(base, &state.trying))
    }

    fn after_success(&mut self, base: &Bundle) -> Option<Edit> {
        let state = self.state.as_mut()?;
        state.repairs.keep_what_helped(&mut state.kept, &state.trying, base, &[]);
        state.advance(base, true)?;
        Some(state.repairs.edit(base, &state.trying))
    }
}

impl State {
    fn new(bundle: &Bundle) -> State {
        let (dependencies, lessons) = (bundle.dependencies(), lock(&bundle.context.lessons).clone());
        let (mut kept, mut stage) = (dependencies.live.clone(), Stage::Whole(None));
        if !lessons.needs_entry_points && !dependencies.seeds.is_empty() {
            let mut seeds = Closure::new(bundle, Arc::clone(&kept.index), &lessons, true);
            seeds.add(bundle, dependencies.seeds.iter().copied());
            if seeds.parts().len() < kept.parts().len() {
                (kept, stage) = (seeds, Stage::Seeds);
            }
        }
        State { trying: kept.clone(), kept, repairs: Repairs::default(), has_won: false, stage }
    }

    /// Chooses the next candidate, given the verdict on the last one. `None` ends the slice.
    fn advance(&mut self, bundle: &Bundle, passed: bool) -> Option<()> {
        self.repairs.start_anew();
        self.has_won |= passed;
        match &mut self.stage {
            Stage::Seeds | Stage::Whole(_) if passed => return None,
            Stage::Seeds => {
                lock(&bundle.context.lessons).needs_entry_points = true;
                self.kept = bundle.dependencies().live.clone();
                self.stage = Stage::Whole(None);
            }
            Stage::Whole(known) => {
                let (mut suspects, boundaries) = match known.take() {
                    Some(suspects) => (suspects, Vec::new()),
                    None => suspects(bundle, &self.kept),
                };
                suspects.retain(|part| !self.kept.is_live(*part));
                let enough = suspects.len();
                self.stage = Stage::Bisecting(Bisection { suspects, too_few: 0, enough, trying: 0, boundaries });
            }
            Stage::Bisecting(search) if passed => search.enough = search.trying,
            Stage::Bisecting(search) => search.too_few = search.trying,
        }

        self.trying = self.kept.clone();
        let Stage::Bisecting(search) = &mut self.stage else { return Some(()) };
        if search.enough > search.too_few + 1 {
            let boundary = search.boundaries.iter().find(|end| (search.too_few + 1..search.enough).contains(end));
            search.trying = boundary.copied().unwrap_or(search.too_few.midpoint(search.enough));
            self.trying.add(bundle, search.suspects[..search.trying].iter().copied());
            return Some(());
        }

        search.suspects.truncate(search.enough);
        let needed = search.suspects.pop()?;
        lock(&bundle.context.lessons).needed.insert((self.kept.index.entry(needed.decl).keys.loose, needed.is_body));
        self.kept.add(bundle, [needed]);
        self.repairs.restore(&self.kept);
        // After a success, a new slice of the smaller bundle has better facts, and lacks the other suspects anyway.
        if self.has_won || search.suspects.iter().all(|part| self.kept.is_live(*part)) {
            return None;
        }
        self.trying = self.kept.clone();
        self.stage = Stage::Whole(Some(std::mem::take(&mut search.suspects)));
        Some(())
    }
}

#[cfg(test)]
mod tests;
