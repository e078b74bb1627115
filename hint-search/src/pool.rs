//! Small edits of several passes that share one test.
//!
//! Once a cheap check has found no error in a candidate, the edits of many passes nearly always keep the bug. Such an
//! edit waits here for others, and all are tested together. A pool that fails is halved.

use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::{Proven, rebase_over};
use super::memory::PassStats;
use super::schedule::HintKind;
use super::{Attempt, Notice, Origin, Problem, Rebased, Search, Ticket, Trial};

/// The chance that a checked edit passes its test, until the run has measured that for its pass.
const PRIOR: f32 = 0.6;
/// Two edits of this chance cost as much in a pool as alone.
const MIN_CHANCE: f32 = 0.65;
/// An edit that takes this share of the state makes every later test cheaper, so it does not wait.
const BIG_SHARE: f64 = 0.05;
/// A pool waits for no more tests of other edits than these, as its own may clear the way for them.
const PATIENCE: u32 = 4;

/// An edit in which the check has found no error, moved to the current state.
pub(super) struct Checked<P: Problem> {
    attempt: Attempt,
    edit: P::Edit,
    gain: u64,
}

impl<P: Problem> Checked<P> {
    pub fn pass(&self) -> usize {
        self.attempt.pass
    }
}

pub(super) struct Pool<P: Problem> {
    waiting: Vec<Checked<P>>,
    /// How many other tests have ended since the first of those has come.
    waited: u32,
    /// The halves of pools that have failed.
    halves: Vec<Vec<Checked<P>>>,
    /// How often checked edits pass, by their passes.
    stats: FxHashMap<(usize, HintKind), PassStats>,
    /// The hints of failed tests. The check cannot tell which of them are to blame.
    suspects: FxHashSet<u64>,
}

impl<P: Problem> Pool<P> {
    pub fn new() -> Self {
        Pool {
            waiting: Vec::new(),
            waited: 0,
            halves: Vec::new(),
            stats: FxHashMap::default(),
            suspects: FxHashSet::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.halves.iter().all(Vec::is_empty)
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
        self.halves.clear();
    }

    pub fn passes(&self) -> impl Iterator<Item = usize> {
        self.halves.iter().flatten().chain(&self.waiting).map(Checked::pass)
    }

    fn chance(&self, attempt: &Attempt) -> f32 {
        self.stats.get(&(attempt.pass, attempt.kind)).map_or(PRIOR, |stats| stats.rate(PRIOR))
    }

    /// Takes the verdict of a test in which these hints have had no company.
    pub fn count(&mut self, attempt: &Attempt, passed: bool) {
        self.waited += 1;
        self.stats.entry((attempt.pass, attempt.kind)).or_default().count(passed);
        if !passed {
            self.suspects.extend(&attempt.ids);
        }
    }
}

impl<P: Problem> Search<P> {
    /// Whether a running trial needs no test of its own if the check finds no error in it. The caller then reports
    /// [`Checked`](super::Outcome::Checked).
    pub fn may_share_a_test(&self, ticket: Ticket) -> bool {
        let Some(Trial { origin: Origin::Hints(attempt), candidate, .. }) = self.running.get(&ticket) else {
            return false;
        };
        let is_big = (P::size(candidate) as f64) < self.now.size as f64 * (1.0 - BIG_SHARE);
        self.settings.pool
            && !self.settings.has_spare_workers()
            && !self.is_polishing
            && !self.problem.is_preparing()
            && !is_big
            && !attempt.is_checked
            && self.pool.chance(attempt) >= MIN_CHANCE
            && !attempt.ids.iter().any(|id| self.pool.suspects.contains(id))
    }

    pub(super) fn add_to_pool(&mut self, trial: Trial<P>) {
        let gain = trial.started.size.saturating_sub(P::size(&trial.candidate));
        let Origin::Hints(attempt) = trial.origin else { return };
        if attempt.halved {
            return;
        }
        self.adapt_to_verdict(&attempt, true);
        let mut batch = vec![Checked { attempt: Attempt { is_checked: true, ..attempt }, edit: trial.edit, gain }];
        self.rebase_checked(&mut batch, trial.base);
        if self.pool.waiting.is_empty() {
            self.pool.waited = 0;
        }
        self.pool.waiting.extend(batch);
    }

    /// The next test of pooled edits, if one is due. `is_last` says that no other edit is to come.
    pub(super) fn take_pool(&mut self, is_last: bool) -> Option<(Origin<P>, P::Edit)> {
        self.pool.halves.retain(|half| !half.is_empty());
        let chance: f32 = self.pool.waiting.iter().map(|checked| self.pool.chance(&checked.attempt)).product();
        let is_due = is_last || chance < MIN_CHANCE || self.pool.waited >= PATIENCE;
        let mut batch = match self.pool.halves.pop() {
            Some(half) => half,
            None if is_due && !self.pool.waiting.is_empty() => std::mem::take(&mut self.pool.waiting),
            None => return None,
        };
        batch.sort_by_key(|checked| std::cmp::Reverse(checked.gain));
        let (edit, taken) = P::merge(&Vec::from_iter(batch.iter().map(|checked| &checked.edit)));
        let mut joined = Vec::new();
        for (checked, is_taken) in batch.into_iter().zip(taken) {
            if is_taken || joined.is_empty() {
                joined.push(checked);
            } else {
                self.release(checked.attempt.pass, &checked.attempt.ids);
            }
        }
        if joined.len() > 1 {
            return Some((Origin::Pool(joined), edit));
        }
        joined.pop().map(|alone| (Origin::Hints(alone.attempt), alone.edit))
    }

    /// Gives each pass of a pool that has passed the credit for it.
    pub(super) fn prove(&mut self, batch: Vec<Checked<P>>) -> Vec<Proven<P>> {
        let mut proven = Vec::new();
        for Checked { attempt, edit, gain } in batch {
            self.pool.stats.entry((attempt.pass, attempt.kind)).or_default().count(true);
            self.schedule.passes[attempt.pass].stats_mut(attempt.kind).count(true);
            self.notices.push(Notice::Tried { pass: attempt.pass, hints: attempt.ids.len(), success: true });
            proven.push(Proven { pass: attempt.pass, ids: attempt.ids, edit, gain, rests: false });
        }
        proven
    }

    /// Takes a pool that has failed or was cancelled. Its edits were made for this place in the log.
    pub(super) fn halve_pool(&mut self, mut batch: Vec<Checked<P>>, base: usize) {
        self.rebase_checked(&mut batch, base);
        let smaller_gains = batch.split_off(batch.len().div_ceil(2));
        self.pool.halves.extend([smaller_gains, batch]);
    }

    /// Moves all pooled edits over the steps since this place in the log.
    pub(super) fn rebase_pool(&mut self, base: usize) {
        let (mut waiting, mut halves) = (std::mem::take(&mut self.pool.waiting), std::mem::take(&mut self.pool.halves));
        for batch in halves.iter_mut().chain([&mut waiting]) {
            self.rebase_checked(batch, base);
        }
        (self.pool.waiting, self.pool.halves) = (waiting, halves);
    }

    fn rebase_checked(&mut self, batch: &mut Vec<Checked<P>>, base: usize) {
        for checked in std::mem::take(batch) {
            match rebase_over::<P>(&checked.edit, self.since(base)) {
                Rebased::Whole(edit) => batch.push(Checked { edit, ..checked }),
                Rebased::Partial(_) | Rebased::Done => self.release(checked.attempt.pass, &checked.attempt.ids),
            }
        }
    }
}
