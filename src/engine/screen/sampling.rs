//! Keeps the screening honest.
//!
//! A test may not mind broken code, as when the compiler crashes on it. So a sample of the rejected candidates is tested
//! after all, and the screening is switched off if they pass.

use std::sync::Mutex;

use rustc_hash::FxHashSet;
use tuning::rejection::{MIN_PASSING_SAMPLES, SAMPLE};

use crate::sync::lock;
use crate::workspace::Digest;

#[derive(Default)]
pub struct Sampling(Mutex<State>);

#[derive(Default)]
struct State {
    is_off: bool,
    rejected: u32,
    samples: FxHashSet<Digest>,
    passed: usize,
}

impl Sampling {
    pub fn new(is_on: bool) -> Sampling {
        Sampling(Mutex::new(State { is_off: !is_on, ..State::default() }))
    }

    pub fn is_on(&self) -> bool {
        !lock(&self.0).is_off
    }

    pub fn switch_off(&self) {
        lock(&self.0).is_off = true;
    }

    /// Takes a candidate that the check has rejected, and says whether it gets a test all the same.
    pub fn spares(&self, candidate: Digest) -> bool {
        let mut state = lock(&self.0);
        if !state.samples.contains(&candidate) {
            state.rejected += 1;
            // The first few are all tested, so that a test which accepts broken code is found at once.
            if !state.rejected.is_power_of_two() && !state.rejected.is_multiple_of(SAMPLE) {
                return false;
            }
            state.samples.insert(candidate);
        }
        true
    }

    /// Takes a candidate that has passed its test, and says whether that shows the check to be wrong. Where the result
    /// is to be valid code, a few such candidates only show that the compiler is lax.
    pub fn is_refuted_by(&self, passed: Digest, wants_valid_code: bool) -> bool {
        let mut state = lock(&self.0);
        if state.is_off || !state.samples.contains(&passed) {
            return false;
        }
        state.passed += 1;
        let has_a_third_passed = state.passed >= MIN_PASSING_SAMPLES && state.passed * 3 > state.samples.len();
        state.is_off = !wants_valid_code || has_a_third_passed;
        state.is_off
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sample_that_passes_switches_the_check_off() {
        let sampling = Sampling::new(true);
        let spared: Vec<Digest> = (1..=100).filter(|candidate| sampling.spares(*candidate)).collect();
        assert_eq!(spared, [1, 2, 4, 8, 16, 32, 64, 96]);
        assert!(sampling.spares(96));
        assert!(!sampling.is_refuted_by(3, false) && sampling.is_on());
        assert!(sampling.is_refuted_by(4, false) && !sampling.is_on());
    }

    #[test]
    fn where_valid_code_is_wanted_it_takes_a_third_of_the_samples() {
        let sampling = Sampling::new(true);
        let spared: Vec<Digest> = (1..=160).filter(|candidate| sampling.spares(*candidate)).collect();
        assert_eq!(spared.len(), 10);
        assert_eq!(spared.iter().position(|sample| sampling.is_refuted_by(*sample, true)), Some(3));
    }
}
