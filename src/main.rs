//! modshrink reduces compiler bugs that need C++ modules. `docs/architecture.md` is the map.

mod advice;
mod analysis;
mod bisect;
mod cli;
mod determinism;
mod export;
mod failure;
mod hint;
mod import;
mod oracle;
mod passes;
mod platform;
mod progress;
mod reduction;
mod run;
mod search;
mod store;
mod syntax;
mod text;
mod views;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    if words.first().is_some_and(|name| name == oracle::supervisor::NAME) {
        return oracle::supervisor::main(&words[1..]).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    oracle::shim::take_over(&words);
    cli::main(words)
}

/// What our locks guard is valid at every step, so another thread's panic need not spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A slip in one pass, analysis or test must not cost the night's work of all the others.
fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).ok()
}
