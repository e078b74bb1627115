//! What the user sees of a run. The display, the log and the statistics all hear one stream of events.

mod display;
mod running;
mod stats;

use std::collections::HashSet;
use std::time::Duration;

use crate::analysis::Bundle;
use crate::oracle::{Report, Ticket};
pub use display::{Display, Verbosity};
pub use stats::{Figures, Stats};

pub enum Event<'a> {
    Started(&'a Bundle),
    Submitted(Ticket),
    /// The test that was just submitted tries hints of this pass.
    Trying {
        ticket: Ticket,
        pass: &'static str,
        /// The non-blank bytes of its candidate.
        bytes: u64,
    },
    Tested {
        ticket: Ticket,
        report: &'a Report,
    },
    Tried {
        pass: &'static str,
        hints: usize,
        success: bool,
    },
    Gained {
        pass: &'static str,
        bytes: i64,
    },
    Panicked {
        pass: &'static str,
    },
    Shrunk {
        before: &'a Bundle,
        after: &'a Bundle,
    },
    /// Whether only small gains are to come.
    OnlyPolishLeft(bool),
    /// With the result that was published.
    Ended(&'a Bundle),
    Note(&'a str),
    /// Progress of a command that reduces no bundle.
    Step(&'a str),
    Tick,
}

pub struct Progress {
    pub stats: Stats,
    display: Display,
    noted: HashSet<String>,
}

impl Progress {
    pub fn new(workers: usize, display: Display) -> Progress {
        Progress { stats: Stats::new(workers), display, noted: HashSet::new() }
    }

    pub fn tell(&mut self, event: Event) {
        self.stats.hear(&event);
        self.display.hear(&event, &self.stats);
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.tell(Event::Note(text.as_ref()));
    }

    pub fn step(&mut self, text: &str) {
        self.tell(Event::Step(text));
    }

    pub fn note_once(&mut self, text: String) {
        if self.noted.insert(text.clone()) {
            self.note(text);
        }
    }

    pub fn toggle_diffs(&mut self) {
        self.display.diffs = !self.display.diffs;
        self.note(if self.display.diffs { "printing diffs" } else { "no longer printing diffs" });
    }

    pub fn elapsed(&self) -> Duration {
        self.stats.started.elapsed()
    }
}
