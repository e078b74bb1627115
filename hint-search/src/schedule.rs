//! Which hints to try next: those that promise the most bytes for the least cost.
//!
//! Each pass deals its hints into *runs*, which share one test. A run's score is the measured chance of its pass, times
//! the bytes that it frees, over the bytes that its test has to compile. The best run of all passes goes first.

use std::cell::LazyCell;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuning::rates::{COST_CLASS, RETRY_PRIOR};
use tuning::schedule::{LONG_LIST, MUCH_CHANGE};

use super::Settings;
use super::memory::{Busy, Mark, Memory, Moment, PassStats, UNGROUPED};
use super::problem::{Hint, Policy, Problem, Stage};

/// Which hints a round of choosing looks at, in the order in which the search falls back on them.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    /// New hints of early passes, and failed ones after much has changed.
    Fresh,
    /// New hints of late passes.
    Late,
    /// Hints that failed before the last step.
    Retry,
    Polish,
}

/// A run of hints in one pass's list.
#[derive(Clone)]
pub struct Choice {
    pub pass: usize,
    pub kind: HintKind,
    pub hints: Vec<usize>,
    score: f64,
}

/// What choosing may look at.
pub struct SearchView<'a> {
    pub memory: &'a Memory,
    pub busy: &'a Busy,
    /// The passes that have a hint under test, or waiting to be folded in.
    pub active: &'a [usize],
    pub now: Moment,
    /// Whether the current state has this part of an obstacle.
    pub has_part: &'a dyn Fn(u64) -> bool,
    pub settings: Settings,
}

impl SearchView<'_> {
    /// Whether what has made this hint fail is still there.
    fn is_obstructed(&self, id: u64, mark: Mark) -> bool {
        if !self.settings.obstacles || mark.failed_at.is_none() {
            return false;
        }
        let mut obstacles = self.memory.obstacles.get(&id).into_iter().flatten();
        obstacles.any(|parts| parts.iter().all(|part| (self.has_part)(*part)))
    }
}

/// The hints of one pass that succeed at rates of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum HintKind {
    Single,
    Bulk,
    /// It has failed before.
    Retry,
}

pub struct PassState<P: Problem> {
    pub policy: Policy,
    pub hints: Vec<Hint<P>>,
    /// One for each [`HintKind`].
    stats: [PassStats; 3],
    current: bool,
    listed_at_size: u64,
    last_score: f64,
    /// The best fresh choice, while nothing that it rests on has changed.
    best: Option<Option<Choice>>,
}

pub struct Schedule<P: Problem> {
    pub passes: Vec<PassState<P>>,
}

impl<P: Problem> Schedule<P> {
    pub fn new(policies: Vec<Policy>) -> Self {
        let state = |policy: Policy| PassState {
            policy,
            hints: Vec::new(),
            stats: [PassStats::new(policy, false), PassStats::new(policy, true), PassStats::new(policy, false)],
            current: false,
            listed_at_size: 0,
            last_score: 0.0,
            best: None,
        };
        Schedule { passes: policies.into_iter().map(state).collect() }
    }

    /// Says that the state has changed, so that all lists are out of date.
    pub fn outdate(&mut self) {
        for pass in self.passes.iter_mut() {
            pass.current = false;
        }
    }

    /// Polish that an earlier run has done may be due again.
    pub fn forget_polish(&mut self, memory: &mut Memory, problem: &P, state: &P::State) {
        self.list(problem, state, |pass| pass.serves(Tier::Polish));
        let polish = self.passes.iter().filter(|pass| pass.serves(Tier::Polish));
        for hint in polish.flat_map(|pass| &pass.hints) {
            memory.marks.remove(&hint.id);
        }
    }

    /// Says that marks or stats of this pass have changed.
    pub fn touch(&mut self, pass: usize) {
        self.passes[pass].best = None;
    }

    pub fn choose(&mut self, tier: Tier, problem: &P, state: &P::State, view: &SearchView) -> Option<Choice> {
        let can_wait = |pass: &PassState<P>| {
            let has_changed_little = !has_shrunk_much(pass.listed_at_size, view.now.size);
            tier == Tier::Fresh && pass.hints.len() >= LONG_LIST && has_changed_little
        };
        self.list(problem, state, |pass| pass.serves(tier) && !can_wait(pass));
        let best = self.best(tier, view);
        let to_beat = best.as_ref().map_or(-1.0, |best| best.score);
        if self.list(problem, state, |pass| pass.serves(tier) && pass.last_score > to_beat) {
            self.best(tier, view)
        } else {
            best
        }
    }

    /// Renews the outdated lists that are `wanted`, and says whether there were any.
    fn list(&mut self, problem: &P, state: &P::State, wanted: impl Fn(&PassState<P>) -> bool) -> bool {
        let stale: Vec<_> =
            self.passes.iter_mut().enumerate().filter(|(_, pass)| !pass.current && wanted(pass)).collect();
        let any = !stale.is_empty();
        stale.into_par_iter().for_each(|(index, pass)| {
            pass.hints = problem.hints(index, state);
            let mut seen: FxHashMap<u64, u64> = FxHashMap::default();
            for hint in &mut pass.hints {
                let twins = seen.entry(hint.id).or_default();
                *twins += 1;
                hint.id = mix(hint.id, *twins);
            }
            (pass.current, pass.listed_at_size, pass.best) = (true, P::size(state), None);
        });
        any
    }

    fn best(&mut self, tier: Tier, view: &SearchView) -> Option<Choice> {
        let mut best: Option<Choice> = None;
        for (index, pass) in self.passes.iter_mut().enumerate().filter(|(_, pass)| pass.current && pass.serves(tier)) {
            if pass.policy.serial && view.active.contains(&index) {
                continue;
            }
            let choice = match (&pass.best, tier) {
                (Some(known), Tier::Fresh) => known.clone(),
                _ => pass.best_run(index, tier, view),
            };
            if tier == Tier::Fresh {
                pass.last_score = choice.as_ref().map_or(0.0, |choice| choice.score);
                pass.best = Some(choice.clone());
            }
            best = better(best, choice);
        }
        best
    }
}

/// On a tie the earlier one wins, which is the coarser pass or the outer hint.
pub fn better(first: Option<Choice>, second: Option<Choice>) -> Option<Choice> {
    match (first, second) {
        (Some(first), Some(second)) => Some(if second.score > first.score { second } else { first }),
        (first, second) => first.or(second),
    }
}

fn mix(a: u64, b: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&a.to_le_bytes(), b)
}

impl<P: Problem> PassState<P> {
    pub fn stats_mut(&mut self, kind: HintKind) -> &mut PassStats {
        &mut self.stats[kind as usize]
    }

    /// The measured chance that a test of such hints succeeds.
    pub fn rate(&self, kind: HintKind) -> f32 {
        let prior = if kind == HintKind::Retry { self.policy.prior * RETRY_PRIOR } else { self.policy.prior };
        self.stats[kind as usize].rate(prior)
    }

    fn serves(&self, tier: Tier) -> bool {
        match tier {
            Tier::Fresh => self.policy.stage == Stage::Early,
            Tier::Late => matches!(self.policy.stage, Stage::Late | Stage::LateAndPolish),
            Tier::Retry => self.policy.stage != Stage::Polish,
            Tier::Polish => matches!(self.policy.stage, Stage::Polish | Stage::LateAndPolish),
        }
    }

    /// Deals the hints that are due into runs of like ones, in their order, and returns the best run.
    fn best_run(&self, pass: usize, tier: Tier, view: &SearchView) -> Option<Choice> {
        let mut best = None;
        let mut close = |hints: Vec<usize>, kind: HintKind, mark: Mark| {
            let score = self.score(&hints, kind, mark, tier, view);
            best = better(best.take(), Some(Choice { pass, kind, hints, score }));
        };
        let is_suspect = |hint: &&Hint<P>| view.memory.mark(hint.id).group != UNGROUPED;
        // The hints of failed tests are spread over all workers, which is a binary search with many ways.
        let share = LazyCell::new(|| self.hints.iter().filter(is_suspect).count().div_ceil(view.settings.workers));
        let mut open: FxHashMap<_, (Vec<usize>, HintKind, Mark)> = FxHashMap::default();
        for (index, hint) in self.hints.iter().enumerate() {
            let mark = view.memory.mark(hint.id);
            if view.busy.contains(&hint.id) || !is_due(mark, tier, view) || view.is_obstructed(hint.id, mark) {
                continue;
            }
            let kind = match mark.failed_at {
                Some(_) => HintKind::Retry,
                None if hint.bulk => HintKind::Bulk,
                None => HintKind::Single,
            };
            if hint.alone || kind == HintKind::Retry {
                close(vec![index], kind, mark);
                continue;
            }
            // A cheap hint is not joined with a dear one, nor a likely hint with an unlikely one.
            let price = if hint.bulk { 0 } else { hint.cost.max(1).ilog(COST_CLASS) };
            let (run, ..) =
                open.entry((mark.group, kind, hint.odds.to_bits(), price)).or_insert((Vec::new(), kind, mark));
            run.push(index);
            let stride = self.stats[kind as usize].stride();
            let most = if mark.group == UNGROUPED { stride } else { stride.min(*share) };
            if run.len() >= most {
                close(std::mem::take(run), kind, mark);
            }
        }
        let mut rest: Vec<_> = open.into_values().filter(|(run, ..)| !run.is_empty()).collect();
        rest.sort_by_key(|(run, ..)| run[0]);
        for (run, kind, mark) in rest {
            close(run, kind, mark);
        }
        best
    }

    fn score(&self, run: &[usize], kind: HintKind, mark: Mark, tier: Tier, view: &SearchView) -> f64 {
        let (first, hints) = (&self.hints[run[0]], || run.iter().map(|index| &self.hints[*index]));
        if tier == Tier::Polish || !view.settings.by_yield {
            return 0.0;
        }
        let worth: u64 = hints().map(|hint| hint.worth.max(1)).sum();
        let cost = hints().map(|hint| hint.cost).max().unwrap_or(0).max(1);
        let chance = (self.rate(kind) * first.odds).min(1.0) * 0.5f32.powi(mark.failures.into());
        // A seed raises each score by up to a half.
        let seed = view.settings.seed;
        let jitter = if seed == 0 { 1.0 } else { 1.0 + (mix(first.id, seed) % 256) as f64 / 512.0 };
        f64::from(chance) * worth as f64 / cost as f64 * jitter
    }
}

pub fn has_much_changed(then: Moment, now: Moment) -> bool {
    has_shrunk_much(then.size, now.size)
}

fn has_shrunk_much(old_size: u64, size: u64) -> bool {
    (size as f64) < old_size as f64 * (1.0 - MUCH_CHANGE)
}

fn is_due(mark: Mark, tier: Tier, &SearchView { now, settings, .. }: &SearchView) -> bool {
    let Some(failed) = mark.failed_at else { return tier != Tier::Retry };
    let outdated = failed.epoch < now.epoch;
    match tier {
        Tier::Fresh => outdated && has_much_changed(failed, now),
        Tier::Retry => (outdated && settings.retry) || mark.blamed,
        Tier::Late | Tier::Polish => false,
    }
}
