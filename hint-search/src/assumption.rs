//! Steps that are taken without a whole test, as they nearly always pass and the next success proves it at no cost.
//!
//! One kind is a fold, whose parts have passed one by one. The other is a candidate that shows the bug, and that a cheap
//! check finds valid, so that its guards can wait. The next whole test covers all such steps. If that fails, the
//! search goes back to the last state that has passed one, and only that state is ever shown to the caller.

use rustc_hash::FxHashSet;
use tuning::assumptions::{MIN_CHANCE, PRIOR};

use super::fold::Proven;
use super::memory::{Moment, PassStats};
use super::{Notice, Origin, Outcome, Problem, Search, Ticket, Trial};

/// What is needed to go back to the last state that has passed a test.
pub(super) struct Assumption<P: Problem> {
    pub tested: P::State,
    tested_at: Moment,
    /// The parts of the first step, which were made for that state.
    first: Vec<Proven<P>>,
    /// How many have been taken since that state.
    steps: u32,
    /// The hints of the steps that have had no guards. `None` if there is no such step, as a probe has no hints.
    unguarded: Option<Vec<u64>>,
    /// They are passed on once the folds have proved right.
    gains: Vec<Notice>,
    /// The odds that the current state is not interesting. Each test that might have passed and has not raises them.
    doubt: f32,
}

impl<P: Problem> Assumption<P> {
    /// Takes a later state that has passed a test as the one to go back to.
    fn rest_on(&mut self, tested: P::State, tested_at: Moment, now: Moment) {
        (self.tested, self.tested_at, self.first) = (tested, tested_at, Vec::new());
        self.steps = (now.epoch - tested_at.epoch) as u32;
    }
}

pub(super) struct Assumptions<P: Problem> {
    pub open: Option<Assumption<P>>,
    pub folds: PassStats,
    /// Set after a fold has failed, until a test has passed.
    pub is_wary: bool,
    /// How often the guards have held for the steps that had none.
    guards: PassStats,
    /// The hints of such steps that have been taken back.
    suspects: FxHashSet<u64>,
    /// The key of the state that the search has last gone back to.
    gone_back_to: Option<u128>,
}

impl<P: Problem> Assumptions<P> {
    pub fn new() -> Self {
        Assumptions {
            open: None,
            folds: PassStats::default(),
            is_wary: false,
            guards: PassStats::default(),
            suspects: FxHashSet::default(),
            gone_back_to: None,
        }
    }

    fn count(&mut self, closed: &Assumption<P>, was_right: bool) {
        if closed.unguarded.is_none() { self.folds.count(was_right) } else { self.guards.count(was_right) }
    }
}

impl<P: Problem> Search<P> {
    pub(super) fn may_assume(&self, trial: &Trial<P>) -> bool {
        let is_a_fold = matches!(trial.origin, Origin::Fold(_));
        is_a_fold && self.settings.assume && !self.is_polishing && self.may_rely_on(&self.assumptions.folds)
    }

    /// Whether this is a time for assumptions, and those with these statistics have mostly been right.
    fn may_rely_on(&self, stats: &PassStats) -> bool {
        let must_be_sure = self.assumptions.is_wary || !self.problem.allows_assumptions();
        !must_be_sure && stats.rate(PRIOR) >= MIN_CHANCE
    }

    fn max_unguarded_steps(&self) -> u32 {
        (self.settings.unguarded_steps as f32 / self.settings.caution()) as u32
    }

    pub(super) fn assume(&mut self, trial: Trial<P>) {
        let Origin::Fold(batch) = trial.origin else { return };
        self.problem.inherit(&self.current, &trial.candidate, &trial.steps);
        let chance = self.assumptions.folds.rate(PRIOR);
        self.open_assumption(batch, &trial.candidate).doubt += (1.0 - chance) / chance;
        self.advance(trial.candidate, trial.steps);
    }

    /// Whether a running trial may do without its guards if a cheap check finds it valid. The caller then reports
    /// [`Outcome::Unguarded`] in the place of a success.
    pub fn may_skip_guards(&self, ticket: Ticket) -> bool {
        let Assumptions { open, guards, suspects, .. } = &self.assumptions;
        let is_trusted = match self.running.get(&ticket).map(|trial| &trial.origin) {
            None | Some(Origin::Check) => false,
            Some(Origin::Hints(attempt)) => !attempt.ids.iter().any(|id| suspects.contains(id)),
            Some(Origin::Probe(_) | Origin::Fold(_)) => true,
        };
        let has_room = open.as_ref().map_or(0, |open| open.steps) < self.max_unguarded_steps();
        is_trusted && has_room && self.may_rely_on(guards)
    }

    pub(super) fn assume_guards_hold(&mut self, batch: Vec<Proven<P>>, candidate: P::State, steps: Vec<P::Edit>) {
        let hints: Vec<u64> = batch.iter().flat_map(|proven| &proven.ids).copied().collect();
        let most = self.max_unguarded_steps();
        let open = self.open_assumption(batch, &candidate);
        open.unguarded.get_or_insert_default().extend(hints);
        // The bug is known to show. Failures say nothing against the state until tests have their guards again.
        open.doubt = if open.steps < most { 0.0 } else { (1.0 - PRIOR) / PRIOR };
        self.advance(candidate, steps);
    }

    /// Adds a step to the open assumption, or opens one.
    fn open_assumption(&mut self, batch: Vec<Proven<P>>, candidate: &P::State) -> &mut Assumption<P> {
        let gains = self.share_gain(&batch, self.now.size as i64 - P::size(candidate) as i64);
        let (tested, tested_at) = (self.current.clone(), self.now);
        let open = self.assumptions.open.get_or_insert(Assumption {
            tested,
            tested_at,
            first: batch,
            steps: 0,
            unguarded: None,
            gains: Vec::new(),
            doubt: 0.0,
        });
        open.gains.extend(gains);
        open.steps += 1;
        open
    }

    /// Counts a failed test of the current state's offspring, which had this chance.
    pub(super) fn raise_doubt(&mut self, chance: f32) {
        if let Some(open) = &mut self.assumptions.open {
            open.doubt /= (1.0 - chance).max(0.1);
        }
    }

    /// Whether the current state has become so doubtful that its test comes before any other.
    pub(super) fn needs_check(&self) -> bool {
        let doubt = self.assumptions.open.as_ref().map_or(0.0, |open| open.doubt);
        let is_checking = self.running.values().any(|trial| matches!(trial.origin, Origin::Check));
        doubt * self.settings.caution() >= 1.0 && !is_checking
    }

    /// A test of the current state, if that is assumed and has none running.
    pub(super) fn check(&self) -> Option<(Origin<P>, P::Edit)> {
        let is_its_test = |trial: &Trial<P>| matches!(trial.origin, Origin::Check) && trial.base == self.log_end();
        if self.assumptions.open.is_none() || self.running.values().any(is_its_test) {
            return None;
        }
        Some((Origin::Check, P::merge(&[]).0))
    }

    /// Takes a success that has yet to be folded in. It speaks for the state that it began on, and is one to go back to.
    pub(super) fn note_success(&mut self, started: Moment, candidate: &P::State, outcome: Outcome) {
        if outcome != Outcome::Interesting {
            return;
        }
        let Some(open) = &mut self.assumptions.open else { return };
        if started.epoch == self.now.epoch {
            open.doubt = 0.0;
        } else if started.epoch > open.tested_at.epoch && P::rank(candidate) < P::rank(&open.tested) {
            open.rest_on(candidate.clone(), Moment { size: P::size(candidate), ..started }, self.now);
        }
    }

    /// The current state has passed a test, or is about to give way to one that has.
    pub(super) fn confirm(&mut self) {
        self.assumptions.is_wary = false;
        if let Some(open) = self.assumptions.open.take() {
            self.assumptions.count(&open, true);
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
            open.rest_on(trial.candidate, trial.started, self.now);
            self.notices.append(&mut open.gains);
            self.assumptions.folds.count(true);
        }
    }

    /// Goes back to the last state that has passed a test.
    fn retract(&mut self) {
        let Some(open) = self.assumptions.open.take() else { return };
        self.drop_all_trials();
        let tested = self.problem.go_back_to(&open.tested);
        let is_a_repeat = self.assumptions.gone_back_to.replace(P::key(&tested)) == Some(P::key(&tested));
        let has_a_guard_learned = self.settings.tiered_guards && open.unguarded.is_some() && !is_a_repeat;
        if !has_a_guard_learned {
            self.assumptions.count(&open, false);
            self.assumptions.suspects.extend(open.unguarded.iter().flatten());
            self.assumptions.is_wary = true;
        }
        // After a first tier that has passed, the same steps but one will be taken again, so their failures still hold.
        if !has_a_guard_learned || self.problem.is_preparing() {
            self.memory.forget_failures_after(open.tested_at);
        }
        self.move_to(tested);
        self.busy.extend(open.first.iter().flat_map(|proven| &proven.ids));
        self.folds.add(open.first);
    }
}
