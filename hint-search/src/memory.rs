//! What the search has learned: about single hints, about passes, and about whole candidates.
//!
//! A hint is known by its text and not by its place, so what is known about it outlives other edits. One that has failed
//! waits until a quarter of the state is gone, or until nothing else is left.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tuning::rates::{BULK_STRIDE, DECAY, FAILURES_PER_SUCCESS, FREE_FAILURES, PRIOR_TRIES};

use super::Outcome;
use super::problem::{Obstacle, Policy};

/// Where the search stands. The epoch changes with every accepted step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Moment {
    pub epoch: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    /// Only hints of one group are joined. A failed test puts each half of its hints in a new one.
    pub group: u32,
    pub failures: u8,
    /// When it last failed on its own.
    pub failed_at: Option<Moment>,
    /// Set if its failure has only been inferred, so that it still deserves a test of its own.
    pub blamed: bool,
}

/// The part of a search that outlives the process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    pub(super) marks: FxHashMap<u64, Mark>,
    pub(super) verdicts: FxHashMap<u128, bool>,
    /// The candidates among those that were sound, and did not show the bug.
    #[serde(skip)]
    pub(super) sound: FxHashSet<u128>,
    /// By the ids of failed hints.
    #[serde(skip)]
    pub(super) obstacles: FxHashMap<u64, Vec<Obstacle>>,
    /// The hints whose obstacles are only guessed, as they have lost the bug and have caused no error.
    #[serde(skip)]
    pub(super) lost_the_bug: FxHashSet<u64>,
    pub(super) epochs: u64,
    groups: u32,
    /// The halves of failed tests, by their groups. Both stay until a test of either has ended.
    #[serde(skip)]
    halves: FxHashMap<u32, Half>,
}

/// [`Memory`] as format 1 has stored it.
#[derive(Deserialize)]
pub struct MemoryFormat1 {
    marks: FxHashMap<u64, MarkFormat1>,
    verdicts: FxHashMap<u128, bool>,
    epochs: u64,
    groups: u32,
}

/// The first of the two flags has no meaning.
type MarkFormat1 = (u32, u8, Option<Moment>, bool, bool);

impl From<MemoryFormat1> for Memory {
    fn from(MemoryFormat1 { marks, verdicts, epochs, groups }: MemoryFormat1) -> Memory {
        let mark = |(group, failures, failed_at, _, blamed)| Mark { group, failures, failed_at, blamed };
        let marks = marks.into_iter().map(|(id, old)| (id, mark(old))).collect();
        Memory { marks, verdicts, epochs, groups, ..Memory::default() }
    }
}

/// Half of the hints of a failed test. It or the other half holds a hint that cannot be applied.
#[derive(Clone)]
struct Half {
    ids: Vec<u64>,
    other: u32,
}

/// The group of the hints about which nothing is known.
pub const UNGROUPED: u32 = 0;

impl Memory {
    pub(super) fn worth_saving(&self) -> Memory {
        let failed = self.marks.iter().filter(|(_, mark)| mark.failed_at.is_some()).map(|(id, mark)| (*id, *mark));
        Memory { marks: failed.collect(), verdicts: self.verdicts.clone(), epochs: self.epochs, ..Memory::default() }
    }

    /// Failed hints come last, but they do come: the state may be another than the one they failed on.
    pub fn resumed(mut self) -> Memory {
        self.epochs += 1;
        self
    }

    /// Whether the candidate with this key was interesting, if a test has said.
    pub fn verdict(&self, key: u128) -> Option<bool> {
        self.verdicts.get(&key).copied()
    }

    pub fn only_verdicts(self) -> Memory {
        Memory { verdicts: self.verdicts, ..Memory::default() }
    }

    pub(super) fn remember(&mut self, candidate: u128, outcome: Outcome) {
        if matches!(outcome, Outcome::Unknown | Outcome::Unguarded) {
            return;
        }
        self.verdicts.insert(candidate, outcome == Outcome::Interesting);
        if outcome == Outcome::Boring {
            self.sound.insert(candidate);
        }
    }

    pub(super) fn mark(&self, id: u64) -> Mark {
        self.marks.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn fail(&mut self, id: u64, now: Moment) -> &mut Mark {
        self.obstacles.remove(&id);
        let mark = self.marks.entry(id).or_default();
        *mark = Mark { failures: mark.failures.saturating_add(1), failed_at: Some(now), ..Mark::default() };
        mark
    }

    /// Says whether there were any. Without this, the result might still hold something that could go.
    pub(super) fn forget_guessed_obstacles(&mut self) -> bool {
        let hints = std::mem::take(&mut self.lost_the_bug);
        for id in &hints {
            self.obstacles.remove(id);
        }
        !hints.is_empty()
    }

    pub(super) fn forget_failures(&mut self) {
        self.marks.retain(|_, mark| mark.failed_at.is_none());
        self.verdicts.retain(|key, has_passed| *has_passed || self.sound.contains(key));
    }

    pub(super) fn forget_failures_after(&mut self, then: Moment) {
        self.marks.retain(|_, mark| mark.failed_at.is_none_or(|failed| failed.epoch <= then.epoch));
    }

    pub(super) fn regroup(&mut self, ids: &[u64]) -> u32 {
        self.groups += 1;
        for id in ids {
            self.marks.entry(*id).or_default().group = self.groups;
        }
        self.groups
    }

    /// Returns hints to those about which nothing is known.
    pub(super) fn ungroup<'a>(&mut self, ids: impl IntoIterator<Item = &'a u64>) {
        for id in ids {
            self.marks.entry(*id).or_default().group = UNGROUPED;
        }
    }

    /// One step of binary search, for hints that have failed together.
    pub(super) fn halve(&mut self, ids: &[u64]) {
        let (first, second) = ids.split_at(ids.len() / 2);
        let (first_group, second_group) = (self.regroup(first), self.regroup(second));
        self.halves.insert(first_group, Half { ids: first.to_vec(), other: second_group });
        self.halves.insert(second_group, Half { ids: second.to_vec(), other: first_group });
    }

    pub(super) fn is_in_a_half(&self, id: u64) -> bool {
        self.halves.contains_key(&self.mark(id).group)
    }

    /// Concludes what the verdict on one half says about the other. If this half could go, the other cannot, and is
    /// halved without a test. If this half could not, nothing is known about the other any more.
    pub(super) fn infer(&mut self, tested: &[u64], passed: bool, busy: &Busy, now: Moment) {
        let Some(group) = tested.first().map(|id| self.mark(*id).group) else { return };
        let Some(mut half) = self.halves.remove(&group) else { return };
        half.ids.retain(|id| !busy.contains(id));
        if passed && !half.ids.is_empty() {
            self.halves.insert(group, half);
            return;
        }
        let Some(other) = self.halves.remove(&half.other) else { return };
        if !passed {
            self.ungroup(other.ids.iter().chain(&half.ids).filter(|id| !busy.contains(id)));
        } else if !other.ids.iter().any(|id| busy.contains(id)) {
            match other.ids[..] {
                [id] => self.fail(id, now).blamed = true,
                _ => self.halve(&other.ids),
            }
        }
    }
}

/// Hints that are being tested, or that wait to be folded in.
pub type Busy = FxHashSet<u64>;

/// The measured behaviour of one kind of hint.
#[derive(Clone, Copy, Default)]
pub struct PassStats {
    /// Both counts fade, so that they tell about recent tests.
    successes: f32,
    tries: f32,
    stride: f32,
    /// The verdict of the last test that has changed the stride.
    last_passed: Option<bool>,
}

impl PassStats {
    pub fn new(policy: Policy, bulk: bool) -> PassStats {
        let stride = match (policy.all_at_once, bulk) {
            (true, _) => f32::MAX,
            (false, true) => BULK_STRIDE * policy.prior.powi(3),
            (false, false) => 1.0,
        };
        PassStats { stride, ..PassStats::default() }
    }

    pub fn rate(&self, prior: f32) -> f32 {
        let rate = (self.successes + prior * PRIOR_TRIES) / (self.tries + PRIOR_TRIES);
        rate * 0.5f32.powf(self.failure_streak())
    }

    /// Grows once the recent tests hold next to no success. The faded counts alone would forget a long streak.
    fn failure_streak(&self) -> f32 {
        (self.tries - FREE_FAILURES - FAILURES_PER_SUCCESS * self.successes).max(0.0)
    }

    /// How many hints the next test should take. It settles where half of the tests succeed, which tells the most.
    pub fn stride(&self) -> usize {
        self.stride as usize
    }

    /// Lets the next test take at least so many hints.
    pub fn allow(&mut self, hints: usize) {
        self.stride = self.stride.max(hints as f32);
    }

    pub fn count(&mut self, passed: bool) {
        self.count_share(f32::from(passed));
    }

    /// Counts a try that was a success in part.
    pub fn count_share(&mut self, share: f32) {
        self.tries = self.tries * DECAY + 1.0;
        self.successes = self.successes * DECAY + share;
    }

    /// A verdict that repeats the last one changes the stride by more.
    pub fn adapt_stride(&mut self, hints: usize, passed: bool) {
        let factor = if self.last_passed.replace(passed) == Some(passed) { 2.0 } else { std::f32::consts::SQRT_2 };
        let tested = if hints == self.stride() { self.stride } else { hints as f32 };
        self.stride = if passed {
            self.stride.max(tested * factor)
        } else if hints == 1 {
            (self.stride / factor).max(1.0)
        } else {
            tested / factor
        };
    }
}
