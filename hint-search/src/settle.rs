//! What follows from the outcome of a trial.

use super::culprits::Answer;
use super::fold::{Proven, rebase_batch, rebase_over};
use super::memory::Moment;
use super::{Attempt, Notice, Origin, Outcome, Problem, Rebased, Search, Ticket, Trial};

/// A test is restarted when the state has become this many times smaller than the one it began on.
const OUTDATED_RATIO: u64 = 4;

type Failure<'a, P> = (&'a <P as Problem>::State, &'a <P as Problem>::Evidence);

impl<P: Problem> Search<P> {
    /// Takes the outcome of a test. One that was cancelled is ignored.
    pub fn report(&mut self, ticket: Ticket, outcome: Outcome, evidence: &P::Evidence) {
        let Some(trial) = self.running.remove(&ticket) else { return };
        if outcome == Outcome::Checked {
            return self.add_to_pool(trial);
        }
        let success = outcome.shows_the_bug();
        if !matches!(outcome, Outcome::Unknown | Outcome::Unguarded) {
            self.memory.verdicts.insert(P::key(&trial.candidate), success);
        }
        if outcome == Outcome::Boring {
            self.memory.sound.insert(P::key(&trial.candidate));
        }
        match &trial.origin {
            Origin::Hints(attempt) => {
                self.notices.push(Notice::Tried { pass: attempt.pass, hints: attempt.ids.len(), success });
                if outcome.is_tested() {
                    self.pool.count(attempt, success);
                }
            }
            Origin::Probe(probing) => self.notices.push(Notice::Tried { pass: probing.pass, hints: 1, success }),
            Origin::Fold(_) => self.assumptions.folds.count(success),
            Origin::Pool(_) | Origin::Check => {}
        }
        self.settle(trial, outcome, Some(evidence));
    }

    pub(super) fn settle(&mut self, trial: Trial<P>, outcome: Outcome, evidence: Option<&P::Evidence>) {
        let passed = outcome.shows_the_bug();
        match &trial.origin {
            Origin::Probe(probing) => {
                let answer = match outcome {
                    Outcome::Interesting | Outcome::Unguarded => Answer::Fails,
                    Outcome::Boring => Answer::Passes,
                    Outcome::Invalid | Outcome::Rejected | Outcome::Checked | Outcome::Unknown => Answer::CannotTell,
                };
                if !passed {
                    self.raise_doubt(self.schedule.passes[probing.pass].policy.prior);
                }
                self.answer(*probing, answer, evidence.map(|why| (&trial.candidate, why)));
                if passed && probing.is_a_result && P::size(&trial.candidate) < trial.started.size {
                    self.count_win(*probing, trial.started.size - P::size(&trial.candidate));
                    self.succeed(trial, outcome);
                }
                return;
            }
            Origin::Hints(attempt) => self.learn(attempt, passed, evidence.is_some()),
            Origin::Pool(_) if !passed && outcome.is_tested() => self.raise_doubt(0.5),
            Origin::Fold(_) | Origin::Pool(_) => {}
            Origin::Check => return self.settle_check(trial, passed),
        }
        if passed {
            return self.succeed(trial, outcome);
        }
        let lone_hint = match &trial.origin {
            Origin::Hints(Attempt { ids, halved: false, .. }) if ids.len() == 1 => Some(ids[0]),
            _ => None,
        };
        self.fail(trial.origin, trial.started, Some((trial.base, evidence.map(|why| (&trial.candidate, why)))));
        if let (Some(id), Some(why), false) = (lone_hint, evidence, outcome == Outcome::Unknown) {
            self.memory.obstacles.insert(id, self.problem.obstacles(&self.current, &trial.candidate, why));
            if outcome == Outcome::Boring {
                self.memory.lost_the_bug.insert(id);
            }
        }
    }

    fn learn(&mut self, attempt: &Attempt, passed: bool, was_tested: bool) {
        if !was_tested {
            return self.infer(attempt, passed);
        }
        if !passed {
            self.raise_doubt(self.schedule.passes[attempt.pass].rate(attempt.kind));
        }
        self.schedule.passes[attempt.pass].stats_mut(attempt.kind).count(passed);
        // An attempt from a pool has been taken for a success already.
        if !(attempt.is_checked && passed) {
            self.adapt_to_verdict(attempt, passed);
        }
    }

    /// Changes how many hints of the pass the next test takes, and which.
    pub(super) fn adapt_to_verdict(&mut self, attempt: &Attempt, passed: bool) {
        let stats = self.schedule.passes[attempt.pass].stats_mut(attempt.kind);
        if self.settings.has_spare_workers() {
            stats.adapt_stride_to_density(attempt.ids.len(), passed, self.settings.workers);
        } else {
            stats.adapt_stride(attempt.ids.len(), passed, self.memory.is_in_a_half(attempt.ids[0]));
        }
        self.schedule.touch(attempt.pass);
        self.infer(attempt, passed);
    }

    fn infer(&mut self, attempt: &Attempt, passed: bool) {
        if self.settings.infer && !attempt.halved && !self.settings.has_spare_workers() {
            self.memory.infer(&attempt.ids, passed, &self.busy, self.now);
        }
    }

    /// `tested` holds the trial's place in the log and its evidence, if it came as far as a verdict.
    pub(super) fn fail(&mut self, origin: Origin<P>, when: Moment, tested: Option<(usize, Option<Failure<P>>)>) {
        match origin {
            Origin::Fold(mut batch) if batch.len() > 1 && self.settings.has_spare_workers() => {
                self.move_to_present(&mut batch, tested.map_or(self.log_end(), |(base, _)| base));
                self.folds.divide(batch);
            }
            // The greatest gain gets a test of its own, and the other hints go back to their binary search.
            Origin::Fold(mut batch) if batch.len() > 1 => {
                let others = batch.split_off(1);
                self.memory.halve(&Vec::from_iter(others.iter().flat_map(|proven| &proven.ids).copied()));
                for proven in others {
                    self.release(proven.pass, &proven.ids);
                }
                self.move_to_present(&mut batch, tested.map_or(self.log_end(), |(base, _)| base));
                self.folds.add(batch);
            }
            // Its hints may still work one by one, or in another form on the new state.
            Origin::Fold(batch) => {
                for proven in batch.iter() {
                    self.release(proven.pass, &proven.ids);
                }
            }
            Origin::Pool(batch) => self.halve_pool(batch, tested.map_or(self.log_end(), |(base, _)| base)),
            Origin::Probe(probing) => self.answer(probing, Answer::CannotTell, None),
            Origin::Check => {}
            Origin::Hints(attempt) if attempt.halved => {}
            Origin::Hints(attempt) => {
                self.release(attempt.pass, &attempt.ids);
                match attempt.ids[..] {
                    [id] => _ = self.memory.fail(id, when),
                    _ => self.split(&attempt, tested.and_then(|(_, evidence)| evidence)),
                }
            }
        }
    }

    /// Sets apart the hints that the test complained about, or else halves the lot.
    fn split(&mut self, attempt: &Attempt, evidence: Option<Failure<P>>) {
        let complaints = match evidence {
            Some((candidate, why)) if self.settings.blame => self.problem.complaints(candidate, why),
            _ => Default::default(),
        };
        let (mut blamed, mut cleared) = (Vec::new(), Vec::new());
        for (id, names) in attempt.ids.iter().zip(&attempt.names) {
            if names.iter().any(|name| complaints.contains(name)) { blamed.push(*id) } else { cleared.push(*id) }
        }
        if blamed.is_empty() || cleared.is_empty() {
            return self.memory.halve(&attempt.ids);
        }
        for id in blamed {
            self.memory.fail(id, self.now).blamed = true;
        }
        self.memory.regroup(&cleared);
        self.schedule.passes[attempt.pass].stats_mut(attempt.kind).allow(cleared.len());
    }

    fn succeed(&mut self, trial: Trial<P>, outcome: Outcome) {
        let gain = trial.started.size as i64 - P::size(&trial.candidate) as i64;
        let is_fold = matches!(trial.origin, Origin::Fold(_));
        let mut batch = match trial.origin {
            Origin::Check => return,
            Origin::Fold(batch) => batch,
            Origin::Pool(batch) => self.prove(batch),
            Origin::Hints(Attempt { pass, ids, halved, .. }) => {
                let ids = if halved { Vec::new() } else { ids };
                vec![Proven { pass, ids, edit: trial.edit, gain: gain.max(0) as u64, rests: self.is_polishing }]
            }
            Origin::Probe(probing) => {
                vec![Proven { pass: probing.pass, ids: Vec::new(), edit: trial.edit, gain: gain as u64, rests: false }]
            }
        };
        let stale = trial.base != self.log_end();
        // Taking a small step now would make a bigger one stale that is being tested.
        let may_wait = !is_fold && !self.is_polishing;
        if stale || (may_wait && self.gain_to_wait_for().is_some_and(|bigger| bigger > gain)) {
            self.note_success(trial.started, &trial.candidate, outcome);
            self.move_to_present(&mut batch, trial.base);
            return self.folds.add(batch);
        }
        if outcome == Outcome::Unguarded {
            return self.assume_guards_hold(batch, trial.candidate, trial.steps);
        }
        self.confirm();
        let gains = self.share_gain(&batch, gain);
        self.notices.extend(gains);
        self.advance(trial.candidate, trial.steps);
        for id in batch.iter().filter(|proven| proven.rests).flat_map(|proven| &proven.ids) {
            self.memory.fail(*id, self.now).failures = 0;
        }
    }

    /// Releases the hints of a step, and divides what it has gained among their passes.
    pub(super) fn share_gain(&mut self, batch: &[Proven<P>], gain: i64) -> Vec<Notice> {
        let mut notices = Vec::new();
        let (mut unshared, mut shares) = (gain, batch.iter().map(|proven| proven.gain.max(1) as i128).sum::<i128>());
        for proven in batch {
            let bytes = (i128::from(unshared) * proven.gain.max(1) as i128 / shares) as i64;
            (unshared, shares) = (unshared - bytes, shares - proven.gain.max(1) as i128);
            notices.push(Notice::Gained { pass: proven.pass, bytes });
            self.release(proven.pass, &proven.ids);
        }
        notices
    }

    /// The greatest gain of a running test that is likely to pass: a fold, an inquiry's first probe, or all
    /// hints of a pass that mostly succeeds.
    pub(super) fn gain_to_wait_for(&self) -> Option<i64> {
        let is_likely = |trial: &&Trial<P>| match &trial.origin {
            Origin::Fold(_) => true,
            Origin::Pool(_) | Origin::Check => false,
            Origin::Hints(attempt) => {
                let pass = &self.schedule.passes[attempt.pass];
                pass.policy.all_at_once && pass.rate(attempt.kind) > 0.5
            }
            Origin::Probe(probing) => {
                probing.is_first && probing.is_a_result && self.schedule.passes[probing.pass].policy.prior > 0.5
            }
        };
        let fresh = self.running.values().filter(|trial| trial.base == self.log_end());
        fresh.filter(is_likely).map(|trial| self.now.size as i64 - P::size(&trial.candidate) as i64).max()
    }

    fn move_to_present(&mut self, batch: &mut Vec<Proven<P>>, base: usize) {
        for lost in rebase_batch(batch, self.since(base)) {
            self.release(lost.pass, &lost.ids);
        }
    }

    pub(super) fn advance(&mut self, state: P::State, steps: Vec<P::Edit>) {
        self.memory.epochs += 1;
        self.now = Moment { epoch: self.memory.epochs, size: P::size(&state) };
        self.current = state;
        if !self.settings.remember && !self.is_polishing {
            self.memory.marks.retain(|_, mark| mark.failed_at.is_none());
        }
        self.schedule.outdate();
        for lost in self.folds.rebase(&steps) {
            self.release(lost.pass, &lost.ids);
        }
        let base = self.log_end();
        self.log.extend(steps);
        self.rebase_pool(base);
        if self.settings.cancel || self.is_polishing {
            self.drop_overtaken_inquiries(OUTDATED_RATIO);
            self.cancel_useless_trials();
        }
        self.trim_log();
    }

    fn cancel_useless_trials(&mut self) {
        let useless = |trial: &Trial<P>| {
            if let Origin::Check = trial.origin {
                return self.assumptions.open.is_none();
            }
            let overtaken =
                trial.started.size > self.now.size * OUTDATED_RATIO && P::size(&trial.candidate) > self.now.size;
            // An edit of the polish suits only the state that it was made for: two may hand out the same name.
            self.is_polishing
                || overtaken
                || matches!(rebase_over::<P>(&trial.edit, self.since(trial.base)), Rebased::Done)
        };
        let tickets: Vec<_> =
            self.running.iter().filter(|(_, trial)| useless(trial)).map(|(ticket, _)| *ticket).collect();
        for (ticket, trial) in
            tickets.into_iter().filter_map(|ticket| self.running.remove_entry(&ticket)).collect::<Vec<_>>()
        {
            self.notices.push(Notice::Cancel(ticket));
            match trial.origin {
                // A state that is merely smaller than the probe may keep what that has removed.
                Origin::Probe(probing) => {
                    let is_done = matches!(rebase_over::<P>(&trial.edit, self.since(trial.base)), Rebased::Done);
                    self.answer(probing, if is_done { Answer::Fails } else { Answer::CannotTell }, None);
                }
                Origin::Pool(batch) => self.halve_pool(batch, trial.base),
                Origin::Check => {}
                Origin::Hints(attempt) if attempt.halved => {}
                Origin::Hints(attempt) => self.release(attempt.pass, &attempt.ids),
                Origin::Fold(mut batch) => {
                    self.move_to_present(&mut batch, trial.base);
                    self.folds.add(batch);
                }
            }
        }
    }

    fn trim_log(&mut self) {
        let running = self.running.values().map(|trial| trial.base);
        let waiting = self.inquiries.iter().map(|(_, running)| running.log_place);
        let oldest = running.chain(waiting).min().unwrap_or(self.log_end());
        self.log.drain(..oldest - self.log_start);
        self.log_start = oldest;
    }
}
