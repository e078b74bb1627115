//! What follows from the outcome of a trial.

use tuning::schedule::OUTDATED_RATIO;

use super::culprits::Answer;
use super::fold::{Proven, rebase_batch, rebase_over};
use super::inquiry::Probing;
use super::memory::Moment;
use super::{Attempt, Notice, Origin, Outcome, Problem, Rebased, Search, Ticket, Trial};

impl<P: Problem> Search<P> {
    /// Takes the outcome of a test. One that was cancelled is ignored.
    pub fn report(&mut self, ticket: Ticket, outcome: Outcome, evidence: &P::Evidence) {
        let Some(trial) = self.running.remove(&ticket) else { return };
        self.memory.remember(P::key(&trial.candidate), outcome);
        let success = outcome.shows_the_bug();
        match &trial.origin {
            Origin::Hints(attempt) => {
                self.notices.push(Notice::Tried { pass: attempt.pass, hints: attempt.ids.len(), success });
                self.measure(attempt, success);
            }
            Origin::Probe(probing) => self.notices.push(Notice::Tried { pass: probing.pass, hints: 1, success }),
            Origin::Fold(_) => self.assumptions.folds.count(success),
            Origin::Check => {}
        }
        // A success of the polish ends all other trials, so the quickest must not win over an earlier, greater one.
        if success && self.is_polishing {
            self.held.insert(ticket, (trial, outcome));
        } else {
            self.settle(trial, outcome, Some(evidence));
        }
        self.settle_held_success();
    }

    fn settle_held_success(&mut self) {
        let Some(first) = self.held.first_entry() else { return };
        if self.running.range(..*first.key()).next().is_none() {
            let (trial, outcome) = first.remove();
            self.settle(trial, outcome, None);
        }
    }

    /// Adapts the chance of a pass to a test, and how many of its hints the next one takes.
    fn measure(&mut self, attempt: &Attempt, passed: bool) {
        if !passed {
            self.raise_doubt(self.schedule.passes[attempt.pass].rate(attempt.kind));
        }
        let stats = self.schedule.passes[attempt.pass].stats_mut(attempt.kind);
        stats.count(passed);
        // A step of a binary search says little about the hints at large, unless it is as long as the stride.
        let is_a_short_step = self.memory.is_in_a_half(attempt.ids[0]) && attempt.ids.len() < stats.stride();
        if !is_a_short_step {
            stats.adapt_stride(attempt.ids.len(), passed);
        }
        self.schedule.touch(attempt.pass);
    }

    /// `evidence` is `None` if the outcome has come from memory.
    pub(super) fn settle(&mut self, trial: Trial<P>, outcome: Outcome, evidence: Option<&P::Evidence>) {
        let passed = outcome.shows_the_bug();
        let mut lone_hint = None;
        match &trial.origin {
            Origin::Probe(probing) => return self.settle_probe(*probing, trial, outcome, evidence),
            Origin::Check => return self.settle_check(trial, passed),
            Origin::Hints(Attempt { ids, halved: false, .. }) => {
                if self.settings.infer {
                    self.memory.infer(ids, passed, &self.busy, self.now);
                }
                if let [id] = ids[..] {
                    lone_hint = Some(id);
                }
            }
            Origin::Hints(_) | Origin::Fold(_) => {}
        }
        if passed {
            return self.succeed(trial, outcome);
        }
        if let (Origin::Hints(attempt), Some(evidence)) = (&trial.origin, evidence)
            && self.set_blamed_hints_apart(attempt, &trial.candidate, evidence)
        {
            return;
        }
        self.fail(trial.origin, trial.started, trial.base);
        if let Some(id) = lone_hint
            && let Some(evidence) = evidence
            && outcome != Outcome::Unknown
        {
            self.memory.obstacles.insert(id, self.problem.obstacles(&self.current, &trial.candidate, evidence));
            if outcome == Outcome::Boring {
                self.memory.lost_the_bug.insert(id);
            }
        }
    }

    /// Lets the other hints of a failed run have another test together, which saves a binary search. Says whether the
    /// errors have told the two kinds apart.
    fn set_blamed_hints_apart(&mut self, attempt: &Attempt, candidate: &P::State, evidence: &P::Evidence) -> bool {
        if !self.settings.blame || attempt.halved || attempt.places.iter().all(Option::is_none) {
            return false;
        }
        let broken = P::broken_places(candidate, evidence);
        let (mut blamed, mut cleared) = (Vec::new(), Vec::new());
        for (id, place) in attempt.ids.iter().zip(&attempt.places) {
            if place.is_some_and(|place| broken.contains(&place)) { blamed.push(*id) } else { cleared.push(*id) }
        }
        if blamed.is_empty() || cleared.is_empty() {
            return false;
        }
        self.release(attempt.pass, &attempt.ids);
        for id in blamed {
            self.memory.fail(id, self.now).blamed = true;
        }
        self.memory.ungroup(&cleared);
        self.schedule.passes[attempt.pass].stats_mut(attempt.kind).allow(cleared.len());
        true
    }

    fn settle_probe(&mut self, probing: Probing, trial: Trial<P>, outcome: Outcome, evidence: Option<&P::Evidence>) {
        if !outcome.shows_the_bug() {
            self.raise_doubt(self.schedule.passes[probing.pass].policy.prior);
        }
        self.answer(probing, outcome.answer(), evidence.map(|evidence| (&trial.candidate, evidence)));
        let gain = trial.started.size.saturating_sub(P::size(&trial.candidate));
        if outcome.shows_the_bug() && probing.is_a_result && gain > 0 {
            self.count_win(probing, gain);
            self.succeed(trial, outcome);
        }
    }

    /// Takes a trial that gets no test, as its candidate cannot be made or would be no gain.
    pub(super) fn reject(&mut self, origin: Origin<P>) {
        self.fail(origin, self.now, self.log_end());
    }

    /// Takes a trial that was made at this moment, and at this place in the log.
    fn fail(&mut self, origin: Origin<P>, started: Moment, base: usize) {
        match origin {
            Origin::Fold(mut batch) if batch.len() > 1 => {
                self.move_to_present(&mut batch, base);
                self.folds.divide(batch);
            }
            // Its hints may still work one by one, or in another form on the new state.
            Origin::Fold(batch) => self.release_all(&batch),
            Origin::Probe(probing) => self.answer(probing, Answer::CannotTell, None),
            Origin::Check => {}
            // Its halves have tests of their own.
            Origin::Hints(attempt) if attempt.halved => {}
            Origin::Hints(attempt) => {
                self.release(attempt.pass, &attempt.ids);
                match attempt.ids[..] {
                    [id] => _ = self.memory.fail(id, started),
                    _ => self.memory.halve(&attempt.ids),
                }
            }
        }
    }

    fn succeed(&mut self, trial: Trial<P>, outcome: Outcome) {
        let gain = trial.started.size as i64 - P::size(&trial.candidate) as i64;
        let is_fold = matches!(trial.origin, Origin::Fold(_));
        let mut batch = match trial.origin {
            Origin::Check => return,
            Origin::Fold(batch) => batch,
            Origin::Hints(Attempt { pass, ids, halved, .. }) => {
                let ids = if halved { Vec::new() } else { ids };
                vec![Proven { pass, ids, edit: trial.edit, gain: gain.max(0) as u64, rests: self.is_polishing }]
            }
            Origin::Probe(probing) => {
                vec![Proven { pass: probing.pass, ids: Vec::new(), edit: trial.edit, gain: gain as u64, rests: false }]
            }
        };
        let is_stale = trial.base != self.log_end();
        // Taking a small step now would make a bigger one stale that is being tested.
        let may_wait = !is_fold && !self.is_polishing;
        let gives_way = || may_wait && self.gain_to_wait_for().is_some_and(|bigger| bigger > gain);
        if is_stale || gives_way() {
            self.note_success(trial.started, &trial.candidate, outcome);
            self.move_to_present(&mut batch, trial.base);
            return self.folds.add(batch);
        }
        let resting = Vec::from_iter(batch.iter().filter(|proven| proven.rests).flat_map(|proven| proven.ids.clone()));
        if outcome == Outcome::Unguarded {
            self.assume_guards_hold(batch, trial.candidate, trial.steps);
        } else {
            self.confirm();
            let gains = self.share_gain(&batch, gain);
            self.notices.extend(gains);
            self.advance(trial.candidate, trial.steps);
        }
        for id in resting {
            self.memory.fail(id, self.now).failures = 0;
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
            Origin::Check => false,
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
        let lost = rebase_batch(batch, self.since(base));
        self.release_all(&lost);
    }

    pub(super) fn advance(&mut self, state: P::State, steps: Vec<P::Edit>) {
        self.move_to(state);
        if !self.settings.remember && !self.is_polishing {
            self.memory.marks.retain(|_, mark| mark.failed_at.is_none());
        }
        let lost = self.folds.rebase(&steps);
        self.release_all(&lost);
        self.log.extend(steps);
        if self.settings.cancel || self.is_polishing {
            self.drop_overtaken_inquiries();
            self.cancel_useless_trials();
        }
        self.trim_log();
    }

    /// Whether the steps since a trial began have done all that it would.
    fn is_done(&self, trial: &Trial<P>) -> bool {
        matches!(rebase_over::<P>(&trial.edit, self.since(trial.base)), Rebased::Done)
    }

    fn is_useless(&self, trial: &Trial<P>) -> bool {
        if let Origin::Check = trial.origin {
            return self.assumptions.open.is_none();
        }
        // An edit of the polish suits only the state that it was made for: two may hand out the same name.
        if self.is_polishing {
            return true;
        }
        let is_outdated = trial.started.size > self.now.size * OUTDATED_RATIO;
        let is_overtaken = is_outdated && P::size(&trial.candidate) > self.now.size;
        is_overtaken || self.is_done(trial)
    }

    fn cancel_useless_trials(&mut self) {
        self.running.extend(std::mem::take(&mut self.held).into_iter().map(|(ticket, (trial, _))| (ticket, trial)));
        let useless = self.running.iter().filter(|(_, trial)| self.is_useless(trial));
        for ticket in useless.map(|(ticket, _)| *ticket).collect::<Vec<_>>() {
            // The answer to an earlier probe may have cancelled this one.
            let Some(trial) = self.running.remove(&ticket) else { continue };
            self.notices.push(Notice::Cancel(ticket));
            match trial.origin {
                // A state that is merely smaller than the probe may keep what that has removed.
                Origin::Probe(probing) => {
                    let answer = if self.is_done(&trial) { Answer::Fails } else { Answer::CannotTell };
                    self.answer(probing, answer, None);
                }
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
