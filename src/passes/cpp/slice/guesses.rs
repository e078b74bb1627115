//! Slices that keep much less than all that is live. Each is quick to test, and saves many steps if it passes.

use std::sync::Arc;

use super::suspects::re_exports;
use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, entry_points};
use crate::sync::lock;

struct Guess {
    /// Whether it keeps the entry points besides the failure's own places.
    has_entry_points: bool,
    /// Whether the functions that those call are only declared.
    is_shallow: bool,
    /// Whether it keeps the using-declarations of all its names, as lookup in an importer may meet them.
    has_re_exports: bool,
}

const GUESSES: [Guess; 4] = [
    Guess { has_entry_points: false, is_shallow: true, has_re_exports: false },
    Guess { has_entry_points: false, is_shallow: false, has_re_exports: false },
    Guess { has_entry_points: false, is_shallow: false, has_re_exports: true },
    Guess { has_entry_points: true, is_shallow: true, has_re_exports: false },
];

/// The first guess from the number `first` on that lacks something live, and has something that `failed` lacks.
pub fn next_guess(bundle: &Bundle, first: usize, failed: Option<&Closure>) -> Option<(usize, Closure)> {
    let (dependencies, lessons) = (bundle.dependencies(), lock(&bundle.context.lessons).clone());
    for (number, guess) in GUESSES.iter().enumerate().skip(first) {
        if dependencies.seeds.is_empty() && !guess.has_entry_points {
            continue;
        }
        let mut closure = Closure::new(bundle, Arc::clone(&dependencies.live.index), &lessons, true);
        closure.is_shallow = guess.is_shallow;
        closure.add(bundle, dependencies.seeds.iter().copied());
        if guess.has_entry_points {
            closure.add(bundle, entry_points(bundle, dependencies.index()));
        }
        if guess.has_re_exports {
            closure.add(bundle, re_exports(bundle, &closure));
        }
        if !is_within(&dependencies.live, &closure) && failed.is_none_or(|failed| !is_within(&closure, failed)) {
            return Some((number, closure));
        }
    }
    None
}

fn is_within(inner: &Closure, outer: &Closure) -> bool {
    inner.parts().all(|part| outer.is_live(part))
}
