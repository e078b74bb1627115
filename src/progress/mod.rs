//! What the user sees of a run. The display, the log and the statistics all hear one stream of events.

mod display;
mod stats;
mod summary;

use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

use bstr::ByteSlice;

use crate::analysis::Bundle;
use crate::oracle::Report;
pub use display::{Display, Verbosity};
pub use stats::{Figures, Stats};
pub use summary::summary;

pub enum Event<'a> {
    Started(&'a Bundle),
    Submitted,
    Tested(&'a Report),
    Tried {
        pass: &'static str,
        hints: usize,
        success: bool,
    },
    Gained {
        pass: &'static str,
        bytes: i64,
    },
    Shrunk {
        before: &'a Bundle,
        after: &'a Bundle,
    },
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
        self.noted.insert(text.clone()).then(|| self.note(text));
    }

    pub fn toggle_diffs(&mut self) {
        self.display.diffs = !self.display.diffs;
        self.note(if self.display.diffs { "printing diffs" } else { "no longer printing diffs" });
    }

    pub fn elapsed(&self) -> Duration {
        self.stats.started.elapsed()
    }
}

pub fn human_bytes(bytes: u64) -> String {
    match bytes {
        0..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{:.1} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

/// The end of a program's output, indented, to follow a colon in a message.
pub fn last_lines(output: &[u8]) -> String {
    const LINES: usize = 40;
    let lines: Vec<_> = output.lines().map(|line| format!("\n    {}", line[..line.len().min(400)].as_bstr())).collect();
    lines[lines.len().saturating_sub(LINES)..].concat()
}

/// A message of a command that has no progress to show.
pub fn note(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "modshrink: {text}");
}
