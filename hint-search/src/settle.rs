//! What follows from the outcome of a trial.

use super::fold::{Proven, rebase_batch, rebase_over};
use super::memory::Moment;
use super::{Attempt, Notice, Origin, Outcome, Problem, Rebased, RunningRepair, Search, Ticket, Trial};

/// A test is restarted when the state has become this many times smaller than the one it began on.
const OUTDATED_RATIO: u64 = 4;

type Failure<'a, P> = (&'a <P as Problem>::State, &'a <P as Problem>::Evidence);

impl<P: Problem> Search<P> {
    /// Takes the outcome of a test. One that was cancelled is ignored.
    pub fn report(&mut self, ticket: Ticket, outcome: Outcome, evidence: &P::Evidence) {
        let Some(trial) = self.running.remove(&ticket) else { return };
        let success = outcome == Outcome::Interesting;
        if outcome != Outcome::Unknown {
            self.memory.verdicts.insert(P::key(&trial.candidate), success);
        }
        if let Origin::Hints(attempt) = &trial.origin {
            self.notices.push(Notice::Tried { pass: attempt.pass, hints: attempt.ids.len(), success });
        }
        self.settle(trial, outcome, Some(evidence));
    }

    pub(super) fn settle(&mut self, mut trial: Trial<P>, outcome: Outcome, evidence: Option<&P::Evidence>) {
        let mut passed = outcome == Outcome::Interesting;
        if let Origin::Hints(attempt) = &mut trial.origin {
            if let Some(RunningRepair { repair, base, .. }) = &mut attempt.repair {
                passed &= P::size(&trial.candidate) < trial.started.size;
                let next = match evidence {
                    _ if passed => repair.after_success(base),
                    Some(evidence) => repair.next(base, Some((&trial.candidate, evidence))),
                    None => None,
                };
                if let Some(edit) = next {
                    // The repair keeps its hint, and a step that it has won lands on its own.
                    let won = Attempt::new(attempt.pass, attempt.kind);
                    self.follow_ups.push_back((std::mem::replace(attempt, won), edit));
                    if passed {
                        self.succeed(trial);
                    }
                    return;
                }
            }
            self.learn(attempt, passed, evidence.is_some());
        }
        if passed {
            self.succeed(trial)
        } else {
            self.fail(trial.origin, trial.started, Some((trial.base, evidence.map(|why| (&trial.candidate, why)))))
        }
    }

    fn learn(&mut self, attempt: &Attempt<P>, passed: bool, was_tested: bool) {
        if was_tested {
            let stats = self.schedule.passes[attempt.pass].stats_mut(attempt.kind);
            stats.count(passed);
            stats.adapt_stride(attempt.ids.len(), passed, self.memory.is_in_a_half(attempt.ids[0]));
        }
        if !attempt.halved {
            self.memory.infer(&attempt.ids, passed, &self.busy, self.now);
        }
    }

    /// `tested` holds the trial's place in the log and its evidence, if it came as far as a verdict.
    pub(super) fn fail(&mut self, origin: Origin<P>, when: Moment, tested: Option<(usize, Option<Failure<P>>)>) {
        match origin {
            Origin::Fold(mut batch) if batch.len() > 1 => {
                self.move_to_present(&mut batch, tested.map_or(self.log_end(), |(base, _)| base));
                if batch.len() > 1 { self.folds.bisect(batch) } else { self.folds.add(batch) }
            }
            // Its hints may still work one by one, or in another form on the new state.
            Origin::Fold(batch) => {
                for proven in batch.iter() {
                    self.release(proven.pass, &proven.ids);
                }
            }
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
    fn split(&mut self, attempt: &Attempt<P>, evidence: Option<Failure<P>>) {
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

    fn succeed(&mut self, trial: Trial<P>) {
        let gain = trial.started.size as i64 - P::size(&trial.candidate) as i64;
        let is_fold = matches!(trial.origin, Origin::Fold(_));
        let mut batch = match trial.origin {
            Origin::Fold(batch) => batch,
            Origin::Hints(Attempt { pass, ids, halved, repair, .. }) => {
                let ids = if halved { Vec::new() } else { ids };
                let rests = repair.is_some() || self.is_polishing;
                vec![Proven { pass, ids, edit: trial.edit, gain: gain.max(0) as u64, rests }]
            }
        };
        let stale = trial.base != self.log_end();
        // Taking a small step now would make a bigger one stale that is being tested.
        let may_wait = !is_fold && !self.is_polishing;
        if stale || (may_wait && self.gain_to_wait_for().is_some_and(|bigger| bigger > gain)) {
            self.move_to_present(&mut batch, trial.base);
            return self.folds.add(batch);
        }
        let (mut unshared, mut shares) = (gain, batch.iter().map(|proven| proven.gain.max(1) as i128).sum::<i128>());
        for proven in &batch {
            let bytes = (i128::from(unshared) * proven.gain.max(1) as i128 / shares) as i64;
            (unshared, shares) = (unshared - bytes, shares - proven.gain.max(1) as i128);
            self.notices.push(Notice::Gained { pass: proven.pass, bytes });
            self.release(proven.pass, &proven.ids);
        }
        self.advance(trial.candidate, trial.steps);
        for id in batch.iter().filter(|proven| proven.rests).flat_map(|proven| &proven.ids) {
            self.memory.fail(*id, self.now).failures = 0;
        }
    }

    /// The greatest gain of a running test that is likely to pass: a fold, the hint of a serial pass, or all
    /// hints of a pass that mostly succeeds.
    pub(super) fn gain_to_wait_for(&self) -> Option<i64> {
        let is_likely = |trial: &&Trial<P>| match &trial.origin {
            Origin::Fold(_) => true,
            Origin::Hints(attempt) => {
                let pass = &self.schedule.passes[attempt.pass];
                pass.policy.serial || (pass.policy.all_at_once && pass.rate(attempt.kind) > 0.5)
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

    fn advance(&mut self, state: P::State, steps: Vec<P::Edit>) {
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
        self.log.extend(steps);
        if self.settings.cancel || self.is_polishing {
            self.cancel_useless_trials();
        }
        self.trim_log();
    }

    fn cancel_useless_trials(&mut self) {
        let useless = |trial: &Trial<P>| {
            let began_on = match &trial.origin {
                Origin::Hints(Attempt { repair: Some(RunningRepair { base, .. }), pass, .. })
                    if !self.schedule.passes[*pass].policy.serial =>
                {
                    P::size(base)
                }
                _ => trial.started.size,
            };
            let overtaken = began_on > self.now.size * OUTDATED_RATIO && P::size(&trial.candidate) > self.now.size;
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
        let repair_base = |attempt: &Attempt<P>| attempt.repair.as_ref().map(|repair| repair.log_place);
        let running = self.running.values().map(|trial| match &trial.origin {
            Origin::Hints(attempt) => repair_base(attempt).unwrap_or(trial.base),
            Origin::Fold(_) => trial.base,
        });
        let waiting = self.follow_ups.iter().filter_map(|(attempt, _)| repair_base(attempt));
        let oldest = running.chain(waiting).min().unwrap_or(self.log_end());
        self.log.drain(..oldest - self.log_start);
        self.log_start = oldest;
    }
}
