//! A slip in one pass must not cost the night's work of all the others.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::sync::{lock, unless_it_panics};

/// One panic may be due to one odd version of the bundle. After so many, the pass is switched off.
const MAX_PANICS: u32 = 3;

#[derive(Default)]
pub struct Panics {
    by_pass: Mutex<FxHashMap<usize, u32>>,
    unreported: Mutex<Vec<(usize, bool)>>,
}

impl Panics {
    /// Does the work of a pass, unless that panics or is switched off.
    pub fn guard<T>(&self, pass: usize, work: impl FnOnce() -> T) -> Option<T> {
        if lock(&self.by_pass).get(&pass).is_some_and(|count| *count >= MAX_PANICS) {
            return None;
        }
        let result = unless_it_panics(work);
        if result.is_none() {
            let mut by_pass = lock(&self.by_pass);
            let count = by_pass.entry(pass).or_default();
            *count += 1;
            lock(&self.unreported).push((pass, *count >= MAX_PANICS));
        }
        result
    }

    /// The pass of each panic since the last call, and whether that has switched it off.
    pub fn take_new(&self) -> Vec<(usize, bool)> {
        std::mem::take(&mut lock(&self.unreported))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_that_keeps_panicking_is_counted_and_switched_off_alone() {
        let panics = Panics::default();
        for _ in 0..5 {
            assert_eq!(panics.guard(7, || panic!("a slip")), None::<()>);
        }
        assert_eq!(panics.take_new(), [(7, false), (7, false), (7, true)]);
        assert_eq!([7, 8].map(|pass| panics.guard(pass, || 1)), [None, Some(1)]);
    }
}
