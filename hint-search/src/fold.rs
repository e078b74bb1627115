//! Successes that were found side by side, waiting to be joined into one candidate.

use tuning::schedule::{FOLD_PARTS, MIN_PARTIAL_GAIN};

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

pub struct Folds<P: Problem> {
    /// They become one candidate.
    arrivals: Vec<Proven<P>>,
    /// What they gain together, until they change.
    joint_gain: Option<u64>,
    /// The parts of a failed fold, each of which becomes a candidate of its own.
    parts: Vec<Vec<Proven<P>>>,
}

impl<P: Problem> Folds<P> {
    pub fn new() -> Self {
        Folds { arrivals: Vec::new(), joint_gain: None, parts: Vec::new() }
    }

    pub fn add(&mut self, proven: impl IntoIterator<Item = Proven<P>>) {
        self.arrivals.extend(proven);
        self.joint_gain = None;
    }

    /// Divides a failed fold by its passes, as edits of one pass seldom get in each other's way.
    pub fn divide(&mut self, mut batch: Vec<Proven<P>>) {
        let is_mixed = batch.iter().any(|proven| proven.pass != batch[0].pass);
        let length = batch.len().div_ceil(FOLD_PARTS);
        while let Some(pass) = batch.first().map(|proven| proven.pass) {
            let part = match is_mixed {
                true => batch.extract_if(.., |proven| proven.pass == pass).collect(),
                false => batch.drain(..length.min(batch.len())).collect(),
            };
            self.parts.push(part);
        }
        self.parts.sort_by_key(|part| part.iter().map(|proven| proven.gain).sum::<u64>());
    }

    /// The part that gains the most.
    pub fn take_part(&mut self) -> Option<Vec<Proven<P>>> {
        self.parts.retain(|part| !part.is_empty());
        self.parts.pop()
    }

    /// What the arrivals gain together. `gain_of` tells that for an edit.
    pub fn gain(&mut self, gain_of: impl FnOnce(&P::Edit) -> u64) -> u64 {
        let sum = self.arrivals.iter().map(|proven| proven.gain).sum();
        if self.arrivals.len() < 2 {
            return sum;
        }
        let edits = Vec::from_iter(self.arrivals.iter().map(|proven| &proven.edit));
        *self.joint_gain.get_or_insert_with(|| gain_of(&P::merge(&edits).0).max(sum))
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
        self.joint_gain = None;
        self.parts.iter_mut().chain([&mut self.arrivals]).flat_map(|batch| rebase_batch(batch, done)).collect()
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
        Rebased::Partial(edit) if proven.gain > MIN_PARTIAL_GAIN => {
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
