//! What the search has learned: about single hints, about passes, and about whole candidates.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::problem::Policy;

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
    /// Set while it is known to work only as a step that gains nothing.
    pub gains_nothing: bool,
    /// Set if it has only been suspected of a failure, and still deserves a test of its own.
    pub blamed: bool,
}

/// The part of a search that outlives the process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    pub(super) marks: FxHashMap<u64, Mark>,
    pub(super) verdicts: FxHashMap<u128, bool>,
    pub(super) epochs: u64,
    groups: u32,
}

impl Memory {
    pub(super) fn worth_saving(&self) -> Memory {
        let failed = self.marks.iter().filter(|(_, mark)| mark.failed_at.is_some()).map(|(id, mark)| (*id, *mark));
        Memory { marks: failed.collect(), verdicts: self.verdicts.clone(), epochs: self.epochs, groups: 0 }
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

    pub(super) fn mark(&self, id: u64) -> Mark {
        self.marks.get(&id).copied().unwrap_or_default()
    }

    pub(super) fn fail(&mut self, id: u64, now: Moment) -> &mut Mark {
        let mark = self.marks.entry(id).or_default();
        *mark = Mark { failures: mark.failures.saturating_add(1), failed_at: Some(now), ..Mark::default() };
        mark
    }

    pub(super) fn regroup(&mut self, ids: &[u64]) {
        self.groups += 1;
        for id in ids {
            self.marks.entry(*id).or_default().group = self.groups;
        }
    }

    /// One step of binary search.
    pub(super) fn halve(&mut self, ids: &[u64]) {
        let (first, second) = ids.split_at(ids.len() / 2);
        self.regroup(first);
        self.regroup(second);
    }
}

/// Hints that are being tested, or that wait to be folded in.
pub type Busy = FxHashSet<u64>;

/// The measured behaviour of one kind of hint.
#[derive(Clone, Copy)]
pub struct PassStats {
    successes: f32,
    tries: f32,
    stride: f32,
}

impl PassStats {
    /// How many tests the prior counts for, and about how many recent tests the rate reflects.
    const PRIOR_TRIES: f32 = 3.0;
    const DECAY: f32 = 0.92;

    pub fn new(policy: Policy, bulk: bool) -> PassStats {
        let stride = match (policy.all_at_once, bulk) {
            (true, _) => f32::MAX,
            (false, true) => 4096.0 * policy.prior.powi(3),
            (false, false) => 1.0,
        };
        PassStats { successes: 0.0, tries: 0.0, stride }
    }

    pub fn rate(&self, prior: f32) -> f32 {
        (self.successes + prior * Self::PRIOR_TRIES) / (self.tries + Self::PRIOR_TRIES)
            * 0.5f32.powf(self.failure_streak())
    }

    /// Grows with a long run of failures, which the decayed counts alone would forget.
    fn failure_streak(&self) -> f32 {
        (self.tries - 6.0 - 20.0 * self.successes).max(0.0)
    }

    /// How many hints the next test should take. It settles where half of the tests succeed.
    pub fn stride(&self) -> usize {
        self.stride as usize
    }

    pub fn allow(&mut self, hints: usize) {
        self.stride = self.stride.max(hints as f32);
    }

    pub fn record(&mut self, hints: usize, success: bool) {
        self.tries = self.tries * Self::DECAY + 1.0;
        self.successes = self.successes * Self::DECAY + f32::from(success);
        self.stride = match (success, hints) {
            (true, 1) if self.stride < 2.0 => self.stride * 1.45,
            (true, _) => self.stride.max(2.0 * hints as f32),
            (false, 1) => (self.stride / 2.0).max(1.0),
            (false, _) => hints.div_ceil(2) as f32,
        };
    }
}
