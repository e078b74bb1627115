//! A program that stays for many requests, under a supervisor like any other.

use std::io;
use std::path::Path;
use std::thread::{self, JoinHandle};

use super::{Cancel, Invocation, Limits, NO_TIME_LIMIT, run_once};

/// The program has ended once this is dropped.
pub struct Resident {
    cancel: Cancel,
    thread: Option<JoinHandle<()>>,
}

impl Resident {
    /// It starts in `home`, and is confined to that. No time limit applies.
    pub fn start(invocation: Invocation, home: &Path, limits: Limits) -> io::Result<Resident> {
        let (cancel, limits) = (Cancel::default(), Limits { time: NO_TIME_LIMIT, ..limits });
        let (home, its_cancel) = (home.to_owned(), cancel.clone());
        let run = move || drop(run_once(&invocation.within(&home), &home, limits, &its_cancel, None));
        Ok(Resident { cancel, thread: Some(thread::Builder::new().spawn(run)?) })
    }

    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.cancel.fire();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
