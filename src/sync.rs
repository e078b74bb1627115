//! Keeps one thread's panic from spreading.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What our locks guard is valid at every step, so another thread's panic need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A slip in one pass, analysis or test must not cost the night's work of all the others.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}
