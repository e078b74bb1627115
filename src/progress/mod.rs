//! What the user sees of a run. The display, the log and the statistics all hear one stream of events.

mod display;
mod pace;
mod running;
mod stats;

use std::collections::HashSet;
use std::time::Duration;

use crate::analysis::Bundle;
use crate::oracle::{Report, Ticket};
pub use display::{Display, Verbosity};
use pace::Pace;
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
    pace: Pace,
    noted: HashSet<String>,
}

impl Progress {
    pub fn new(workers: usize, display: Display) -> Progress {
        Progress { stats: Stats::new(workers), display, pace: Pace::default(), noted: HashSet::new() }
    }

    pub fn tell(&mut self, event: Event) {
        if let Event::Tested { ticket, report } = event {
            self.pace.count(self.stats.running.pass_of(ticket), report);
        }
        self.stats.hear(&event);
        self.display.hear(&event, &self.stats);
        if let Some(remark) = self.pace.remark(self.elapsed(), self.stats.figures.bytes) {
            self.display.hear(&Event::Note(&remark), &self.stats);
        }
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
