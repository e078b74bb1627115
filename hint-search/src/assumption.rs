//! Folds that are taken without a test. Their parts have passed one by one, so the whole nearly always does, and the
//! next success proves it at no cost.

use super::fold::Proven;
use super::memory::{Moment, PassStats};
use super::{Notice, Origin, Problem, Search, Trial};

/// The chance that a fold passes, until the run has measured it.
const PRIOR: f32 = 0.9;
/// Below this chance, going back would cost more than the tests that are saved.
const MIN_CHANCE: f32 = 0.7;

/// What is needed to go back to the last state that has passed a test.
pub(super) struct Assumption<P: Problem> {
    pub tested: P::State,
    tested_at: Moment,
    /// The parts of the first fold, which were made for that state.
    first: Vec<Proven<P>>,
    /// They are passed on once the folds have proved right.
    gains: Vec<Notice>,
    /// The odds that the current state is not interesting. Each test that might have passed and has not raises them.
    doubt: f32,
}

pub(super) struct Assumptions<P: Problem> {
    pub open: Option<Assumption<P>>,
    pub folds: PassStats,
    /// Set after a fold has failed, until a test has passed.
    pub is_wary: bool,
}

impl<P: Problem> Assumptions<P> {
    pub fn new() -> Self {
        Assumptions { open: None, folds: PassStats::default(), is_wary: false }
    }
}

impl<P: Problem> Search<P> {
    pub(super) fn may_assume(&self, trial: &Trial<P>) -> bool {
        self.settings.assume
            && matches!(trial.origin, Origin::Fold(_))
            && !self.assumptions.is_wary
            && !self.is_polishing
            && self.assumptions.folds.rate(PRIOR) >= MIN_CHANCE
            && !self.problem.is_preparing()
    }

    pub(super) fn assume(&mut self, trial: Trial<P>) {
        let Origin::Fold(batch) = trial.origin else { return };
        self.problem.inherit(&self.current, &trial.candidate, &trial.steps);
        let gains = self.share_gain(&batch, self.now.size as i64 - P::size(&trial.candidate) as i64);
        let chance = self.assumptions.folds.rate(PRIOR);
        let (tested, tested_at) = (self.current.clone(), self.now);
        let open = self.assumptions.open.get_or_insert(Assumption {
            tested,
            tested_at,
            first: batch,
            gains: Vec::new(),
            doubt: 0.0,
        });
        open.gains.extend(gains);
        open.doubt += (1.0 - chance) / chance;
        self.advance(trial.candidate, trial.steps);
    }

    /// Counts a failed test of the current state's offspring, which had this chance.
    pub(super) fn raise_doubt(&mut self, chance: f32) {
        if let Some(open) = &mut self.assumptions.open {
            open.doubt /= (1.0 - chance).max(0.1);
        }
    }

    /// Whether the current state needs a test of its own now. `is_idle` says that there is nothing else to test.
    pub(super) fn needs_check(&self, is_idle: bool) -> bool {
        let Some(open) = &self.assumptions.open else { return false };
        let is_checking = |trial: &Trial<P>| matches!(trial.origin, Origin::Check) && trial.base == self.log_end();
        (is_idle || open.doubt >= 1.0 || self.settings.has_spare_workers()) && !self.running.values().any(is_checking)
    }

    /// Takes a success that has yet to be folded in. It speaks for the state that it began on, and is one to go back to.
    pub(super) fn note_success(&mut self, started: Moment, candidate: &P::State) {
        let Some(open) = &mut self.assumptions.open else { return };
        if started.epoch == self.now.epoch {
            open.doubt = 0.0;
        } else if started.epoch > open.tested_at.epoch && P::rank(candidate) < P::rank(&open.tested) {
            (open.tested, open.first) = (candidate.clone(), Vec::new());
            open.tested_at = Moment { size: P::size(candidate), ..started };
        }
    }

    /// The current state has passed a test, or is about to give way to one that has.
    pub(super) fn confirm(&mut self) {
        self.assumptions.is_wary = false;
        if let Some(open) = self.assumptions.open.take() {
            self.assumptions.folds.count(true);
            self.notices.extend(open.gains);
        }
    }

    /// Takes the outcome of the test of an assumed state.
    pub(super) fn settle_check(&mut self, trial: Trial<P>, passed: bool) {
        let is_current = trial.base == self.log_end();
        let Some(open) = self.assumptions.open.as_mut().filter(|open| open.tested_at.epoch < trial.started.epoch)
        else {
            return;
        };
        if !passed {
            self.retract();
        } else if is_current {
            self.confirm();
            self.refresh();
        } else {
            // Later folds have been assumed meanwhile. If they are wrong, their hints are tested anew.
            (open.tested, open.tested_at, open.first) = (trial.candidate, trial.started, Vec::new());
            self.notices.append(&mut open.gains);
            self.assumptions.folds.count(true);
        }
    }

    /// Goes back to the last state that has passed a test, and forgets the failures since.
    fn retract(&mut self) {
        let Some(open) = self.assumptions.open.take() else { return };
        self.assumptions.folds.count(false);
        self.assumptions.is_wary = true;
        self.drop_all_trials();
        self.memory.forget_failures_after(open.tested_at);
        self.memory.epochs += 1;
        self.now = Moment { epoch: self.memory.epochs, size: open.tested_at.size };
        self.current = self.problem.view(&open.tested);
        self.schedule.outdate();
        self.busy.extend(open.first.iter().flat_map(|proven| &proven.ids));
        self.folds.add(open.first);
    }
}
