//! Removes all declarations that the failure does not need, in one step.
//!
//! The first candidates are guesses that keep very little, and the next keeps all that the failure's places and the
//! entry points need. Each error says what to put back. If the code compiles and the bug is gone, a binary search
//! finds the part that it needs. Every candidate of that search is closed under dependencies, so it compiles, and
//! each that passes is a reduction.

mod guesses;
mod removal;
mod repair;
mod suspects;

use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, Part};
use crate::analysis::diagnostics::Diagnostic;
use crate::edit::Edit;
use crate::passes::{Hints, Repair, odds};
use crate::sync::lock;
use guesses::next_guess;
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
    /// How many binary searches have ended.
    searches: u32,
    stage: Stage,
}

enum Stage {
    /// The candidate is `kept` alone, which is the guess of this number.
    Guess(usize),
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

impl Bisection {
    /// How many suspects to try next. A bug that has needed one of a kind mostly needs more of it, so both ends of that
    /// kind come first.
    fn next_count(&self, fruitful_kind: Option<usize>) -> usize {
        let around = fruitful_kind.into_iter().flat_map(|kind| [kind, kind.saturating_sub(1)]);
        let mut ends = around.filter_map(|kind| self.boundaries.get(kind)).chain(&self.boundaries);
        let end = ends.find(|end| (self.too_few + 1..self.enough).contains(end));
        end.copied().unwrap_or(self.too_few.midpoint(self.enough))
    }
}

impl Repair for Slicer {
    fn next(&mut self, base: &Bundle, failed: Option<(&Bundle, &[Diagnostic])>) -> Option<Edit> {
        let state = self.state.get_or_insert_with(|| State::new(base));
        if let Some((tried, errors)) = failed {
            state.repairs.keep_what_helped(&mut state.kept, base, errors);
            let kept = if matches!(state.stage, Stage::Bisecting(_)) { Some(&state.kept) } else { None };
            if !state.repairs.mend(&mut state.trying, kept, base, tried, errors) {
                state.advance(base, false)?;
            }
        }
        Some(state.repairs.edit(base, &state.trying))
    }

    fn after_success(&mut self, base: &Bundle) -> Option<Edit> {
        let state = self.state.as_mut()?;
        state.repairs.keep_what_helped(&mut state.kept, base, &[]);
        state.advance(base, true)?;
        Some(state.repairs.edit(base, &state.trying))
    }
}

/// The next guess from the one of this number on, or else all that is live.
fn opening(bundle: &Bundle, first: usize, failed: Option<&Closure>) -> (Closure, Stage) {
    match next_guess(bundle, first, failed) {
        Some((number, guess)) => (guess, Stage::Guess(number)),
        None => (bundle.dependencies().live.clone(), Stage::Whole(None)),
    }
}

impl State {
    fn new(bundle: &Bundle) -> State {
        let first = lock(&bundle.context.lessons).failed_guesses;
        let (kept, stage) = opening(bundle, first, None);
        State { trying: kept.clone(), kept, repairs: Repairs::default(), has_won: false, searches: 0, stage }
    }

    /// Chooses the next candidate, given the verdict on the last one. `None` ends the slice.
    fn advance(&mut self, bundle: &Bundle, passed: bool) -> Option<()> {
        self.repairs.start_anew(passed);
        self.has_won |= passed;
        match &mut self.stage {
            Stage::Guess(_) | Stage::Whole(_) if passed => return None,
            Stage::Guess(number) => {
                let next = *number + 1;
                lock(&bundle.context.lessons).failed_guesses = next;
                (self.kept, self.stage) = opening(bundle, next, Some(&self.kept));
                self.repairs = Repairs::default();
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
            search.trying = search.next_count(lock(&bundle.context.lessons).fruitful_kind);
            self.trying.add(bundle, search.suspects[..search.trying].iter().copied());
            return Some(());
        }

        // Without any success, the search has only come to its last suspect. That is seldom right twice in a row.
        self.searches += 1;
        if !self.has_won && self.searches > 1 {
            return None;
        }
        search.suspects.truncate(search.enough);
        let needed = search.suspects.pop()?;
        let mut lessons = lock(&bundle.context.lessons);
        lessons.needed.insert((self.kept.index.entry(needed.decl).keys.loose, needed.is_body));
        lessons.fruitful_kind =
            search.boundaries.iter().position(|end| search.enough <= *end).or(lessons.fruitful_kind);
        drop(lessons);
        self.kept.add(bundle, [needed]);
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
