//! Successes that were found side by side, waiting to be joined into one candidate.

use super::problem::{Problem, Rebased};

/// An edit that passed a test on an earlier state, moved to the current one.
pub struct Proven<P: Problem> {
    pub pass: usize,
    pub ids: Vec<u64>,
    pub edit: P::Edit,
    pub gain: u64,
    /// Set if its hints will be offered again, and should wait as if they had failed.
    pub rests: bool,
}

/// They become one candidate.
pub struct Folds<P: Problem> {
    arrivals: Vec<Proven<P>>,
}

impl<P: Problem> Folds<P> {
    pub fn new() -> Self {
        Folds { arrivals: Vec::new() }
    }

    pub fn add(&mut self, proven: impl IntoIterator<Item = Proven<P>>) {
        self.arrivals.extend(proven);
    }

    /// What the arrivals gain together.
    pub fn gain(&self) -> u64 {
        self.arrivals.iter().map(|proven| proven.gain).sum()
    }

    pub fn passes(&self) -> impl Iterator<Item = usize> {
        self.arrivals.iter().map(|proven| proven.pass)
    }

    /// All arrivals, the one with the greatest gain first.
    pub fn take(&mut self) -> Option<Vec<Proven<P>>> {
        self.arrivals.sort_by_key(|proven| std::cmp::Reverse(proven.gain));
        (!self.arrivals.is_empty()).then(|| std::mem::take(&mut self.arrivals))
    }

    /// Moves the arrivals over `done`, and returns those that it has settled or collides with.
    pub fn rebase(&mut self, done: &[P::Edit]) -> Vec<Proven<P>> {
        rebase_batch(&mut self.arrivals, done)
    }
}

/// Moves one batch over `done`, and returns the edits that did not survive.
pub fn rebase_batch<P: Problem>(batch: &mut Vec<Proven<P>>, done: &[P::Edit]) -> Vec<Proven<P>> {
    let lost = |proven: &mut Proven<P>| match rebase_over::<P>(&proven.edit, done) {
        Rebased::Whole(edit) => {
            proven.edit = edit;
            false
        }
        // Most of a big step is better than none of it, and the test decides.
        Rebased::Partial(edit) if proven.gain > 4096 => {
            proven.edit = edit;
            false
        }
        _ => true,
    };
    batch.extract_if(.., lost).collect()
}

pub fn rebase_over<P: Problem>(edit: &P::Edit, done: &[P::Edit]) -> Rebased<P::Edit> {
    let (mut edit, mut whole) = (edit.clone(), true);
    for step in done {
        edit = match P::rebase(&edit, step) {
            Rebased::Whole(edit) => edit,
            Rebased::Partial(edit) => {
                whole = false;
                edit
            }
            Rebased::Done => return Rebased::Done,
        };
    }
    if whole { Rebased::Whole(edit) } else { Rebased::Partial(edit) }
}
