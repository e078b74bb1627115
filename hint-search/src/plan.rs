//! Making the next trial.

use super::culprits::Answer;
use super::fold::Proven;
use super::memory::UNGROUPED;
use super::schedule::{Choice, SearchView, Tier, better};
use super::{Attempt, Origin, Outcome, Problem, Search, Ticket, Trial};

impl<P: Problem> Search<P> {
    /// The next candidate to test. `None` with no test running means that the search has ended.
    pub fn next_trial(&mut self) -> Option<(Ticket, P::State)> {
        loop {
            let (origin, edit) = self.plan()?;
            match self.prepare(origin, edit) {
                Some(trial) if self.may_assume(&trial) => self.assume(trial),
                Some(trial) => {
                    self.tickets += 1;
                    let candidate = trial.candidate.clone();
                    self.running.insert(self.tickets, trial);
                    return Some((self.tickets, candidate));
                }
                None => {}
            }
        }
    }

    fn plan(&mut self) -> Option<(Origin<P>, P::Edit)> {
        loop {
            if let Some(view) = self.problem.review(&self.current) {
                self.current = view;
                self.schedule.outdate();
            }
            if let Some(part) = self.folds.take_part() {
                self.assumptions.is_wary = true;
                return Some(self.fold(part));
            }
            if !self.arrivals_wait()
                && let Some(batch) = self.folds.take()
            {
                return Some(self.fold(batch));
            }
            if self.needs_check() {
                return self.check();
            }
            if let Some(probe) = self.next_probe() {
                return Some(probe);
            }
            let Some(choice) = self.choose() else {
                // With nothing else to test, an assumed state gets its test however likely it is. A slow one waits for
                // the running trials, as a success of theirs would call for another.
                let waits = self.settings.tiered_guards && !self.running.is_empty();
                return if waits { None } else { self.check() };
            };
            if let Some(plan) = self.attempt(choice) {
                return Some(plan);
            }
        }
    }

    /// Successes wait for a running fold or a greater gain, as they would need another test once that has passed.
    fn arrivals_wait(&mut self) -> bool {
        let is_folding = self.running.values().any(|trial| matches!(trial.origin, Origin::Fold(_)));
        is_folding || self.gain_to_wait_for().is_some_and(|bigger| bigger > self.gain_of_arrivals())
    }

    /// Edits may free far more together than apart, as the last includes of a library do.
    fn gain_of_arrivals(&mut self) -> i64 {
        let (problem, current, size) = (&self.problem, &self.current, self.now.size);
        self.folds.gain(|edit| {
            problem.apply(current, edit).map_or(0, |(candidate, _)| size.saturating_sub(P::size(&candidate)))
        }) as i64
    }

    fn fold(&mut self, batch: Vec<Proven<P>>) -> (Origin<P>, P::Edit) {
        let (edit, taken) = P::merge(&batch.iter().map(|proven| &proven.edit).collect::<Vec<_>>());
        let mut taken = taken.into_iter();
        let (joined, left): (Vec<_>, Vec<_>) = batch.into_iter().partition(|_| taken.next() == Some(true));
        if joined.is_empty() {
            self.release_all(&left);
        } else {
            self.folds.add(left);
        }
        (Origin::Fold(joined), edit)
    }

    /// The passes that have a hint under test, or waiting to be folded in.
    fn active_passes(&self) -> Vec<usize> {
        let mut passes: Vec<usize> = self.folds.passes().collect();
        passes.extend(self.inquiries.iter().map(|(_, running)| running.pass));
        for trial in self.running.values() {
            match &trial.origin {
                Origin::Hints(attempt) => passes.push(attempt.pass),
                Origin::Fold(batch) => passes.extend(batch.iter().map(|proven| proven.pass)),
                Origin::Probe(_) | Origin::Check => {}
            }
        }
        passes
    }

    fn choose_in(&mut self, tier: Tier) -> Option<Choice> {
        let view = SearchView {
            memory: &self.memory,
            busy: &self.busy,
            active: &self.active_passes(),
            now: self.now,
            has_part: &|part| P::has_part(&self.current, part),
            settings: self.settings,
        };
        self.schedule.choose(tier, &self.problem, &self.current, &view)
    }

    /// The best hints to try. Where no fresh one is left, it falls back step by step, and at last on the polish.
    fn choose(&mut self) -> Option<Choice> {
        loop {
            // A first try decides about so many hints that a mostly idle machine does not wait for its failure.
            let is_mostly_idle = self.running.len() * 2 < self.settings.workers;
            if is_mostly_idle && !self.problem.is_preparing() {
                self.halve_a_running_trial(|attempt| attempt.takes_all);
            }
            if self.is_polishing {
                return self.choose_polish();
            }
            if let Some(fresh) = self.choose_in(Tier::Fresh) {
                let put_off = if self.has_stalled() { self.choose_put_off() } else { None };
                return better(Some(fresh), put_off);
            }
            let expects_more = self.expects_more || self.problem.awaits_knowledge(&self.current);
            let is_settled = self.running.is_empty() && self.assumptions.open.is_none() && !expects_more;
            let may_go_on = self.running.is_empty() && !expects_more && self.problem.allows_assumptions();
            if self.problem.is_preparing() && !is_settled && !may_go_on {
                return None;
            }
            if let Some(wider) = self.problem.widen(&self.current) {
                self.current = wider;
                self.schedule.outdate();
                continue;
            }
            if self.halve_a_running_trial(|_| true) {
                continue;
            }
            if !expects_more {
                self.stalled_at = Some(self.now);
            }
            let put_off = self.choose_put_off();
            if put_off.is_some() || !is_settled {
                return put_off;
            }
            if !self.memory.forget_guessed_obstacles() {
                self.is_polishing = true;
                self.schedule.forget_polish(&mut self.memory, &self.problem, &self.current);
            }
        }
    }

    /// The best of the hints that wait for a stall. Each has to be tested on the result, and each success makes the
    /// failures before it void, so they go by their promise too.
    fn choose_put_off(&mut self) -> Option<Choice> {
        better(self.choose_in(Tier::Late), self.choose_in(Tier::Retry))
    }

    /// The passes of the polish run in their order, so only the hints of one are tested side by side.
    fn choose_polish(&mut self) -> Option<Choice> {
        if !self.held.is_empty() {
            return None;
        }
        let choice = self.choose_in(Tier::Polish)?;
        let is_its_turn = self.running.keys().all(|ticket| self.pass_of(*ticket) == Some(choice.pass));
        if is_its_turn { Some(choice) } else { None }
    }

    /// Gives idle workers the next step of a binary search before its test has failed.
    fn halve_a_running_trial(&mut self, is_wanted: fn(&Attempt) -> bool) -> bool {
        let attempts = self.running.values_mut().filter_map(|trial| match &mut trial.origin {
            Origin::Hints(attempt) if !attempt.halved && attempt.ids.len() > 1 => Some(attempt),
            _ => None,
        });
        let Some(attempt) = attempts.filter(|attempt| is_wanted(attempt)).max_by_key(|attempt| attempt.ids.len())
        else {
            return false;
        };
        attempt.halved = true;
        let (pass, ids) = (attempt.pass, attempt.ids.clone());
        let (first, second) = ids.split_at(ids.len() / 2);
        self.memory.regroup(first);
        self.memory.regroup(second);
        self.release(pass, &ids);
        true
    }

    fn attempt(&mut self, choice: Choice) -> Option<(Origin<P>, P::Edit)> {
        let Choice { pass, kind, .. } = choice;
        self.schedule.touch(pass);
        let list = &mut self.schedule.passes[pass].hints;
        let first = &mut list[choice.hints[0]];
        if let Some(inquiry) = first.inquiry.take() {
            let hint = (first.id, first.worth);
            self.begin_inquiry(hint, pass, kind, inquiry);
            return None;
        }
        let hints: Vec<_> = choice.hints.iter().map(|index| &list[*index]).collect();
        let (edit, taken) = P::merge(&hints.iter().map(|hint| &hint.edit).collect::<Vec<_>>());
        if !taken[0] {
            self.memory.fail(hints[0].id, self.now);
            return None;
        }
        let joined = hints.iter().zip(taken).filter(|(_, taken)| *taken);
        let (ids, places): (Vec<u64>, _) = joined.map(|(hint, _)| (hint.id, hint.place)).unzip();
        self.busy.extend(&ids);
        let is_unmeasured = self.schedule.passes[pass].stats_mut(kind).stride() == usize::MAX;
        let takes_all = is_unmeasured && self.memory.mark(ids[0]).group == UNGROUPED;
        Some((Origin::Hints(Attempt { pass, kind, ids, places, halved: false, takes_all }), edit))
    }

    /// Deals with a trial whose candidate is being tested already. If that test began on an earlier state, its edit may
    /// no longer apply, so the new trial takes it over.
    fn share_test(&mut self, ticket: Ticket, trial: Trial<P>) {
        let twin = &self.running[&ticket];
        match &twin.origin {
            Origin::Hints(Attempt { pass, ids, halved, .. }) if twin.base != trial.base => {
                let (pass, ids) = (*pass, if *halved { Vec::new() } else { ids.clone() });
                self.release(pass, &ids);
                self.running.insert(ticket, trial);
            }
            _ => self.reject(trial.origin),
        }
    }

    /// Builds the candidate, and settles it at once if no test is needed.
    fn prepare(&mut self, origin: Origin<P>, edit: P::Edit) -> Option<Trial<P>> {
        if let Origin::Check = origin {
            let (candidate, steps) = (self.current.clone(), Vec::new());
            return Some(Trial { origin, edit, base: self.log_end(), started: self.now, candidate, steps });
        }
        let Some((candidate, steps)) = self.problem.apply(&self.current, &edit) else {
            self.reject(origin);
            return None;
        };
        let key = P::key(&candidate);
        if key == P::key(&self.current) {
            match origin {
                Origin::Probe(probing) => self.answer(probing, Answer::Fails, None),
                _ => self.reject(origin),
            }
            return None;
        }
        let is_probe = matches!(origin, Origin::Probe(_));
        let may_grow = is_probe || self.is_polishing;
        if !may_grow && P::rank(&candidate) >= P::rank(&self.current) {
            self.reject(origin);
            return None;
        }
        let trial = Trial { origin, edit, base: self.log_end(), started: self.now, candidate, steps };
        // A probe needs an answer of its own. So does a fold: its parts would come back at once, by their known verdicts.
        let may_share = !is_probe && !matches!(trial.origin, Origin::Fold(_));
        if may_share && let Some((ticket, _)) = self.running.iter().find(|(_, twin)| P::key(&twin.candidate) == key) {
            self.share_test(*ticket, trial);
            return None;
        }
        match self.memory.verdicts.get(&key) {
            Some(true) => self.settle(trial, Outcome::Interesting, None),
            // An inquiry learns from the errors of broken code, and those are not remembered.
            Some(false) if !is_probe || self.memory.sound.contains(&key) => self.settle(trial, Outcome::Boring, None),
            _ => return Some(trial),
        }
        None
    }
}
