//! Progress on standard error: redrawn in place on a terminal, and as plain lines anywhere else.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::{Event, Stats};
use crate::analysis::Bundle;
use crate::human::{clock, counted, human_bytes};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verbosity {
    /// Notes only.
    Quiet,
    Normal,
    /// Also each test.
    Debug,
}

const REDRAW: Duration = Duration::from_millis(100);
/// A log gets a line this often, and sooner when a tenth of the size has gone.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const RECENT_GAINS: usize = 20;
const ONLY_POLISH: &str = "only polish is left; Ctrl-C keeps the result";

pub struct Display {
    pub diffs: bool,
    verbosity: Verbosity,
    log: Option<File>,
    live: bool,
    colour: bool,
    running: bool,
    /// `None` until only polish has been left for the first time.
    only_polish_left: Option<bool>,
    lines_drawn: usize,
    drawn_at: Instant,
    logged: Option<(Instant, u64)>,
    gains: VecDeque<(&'static str, i64)>,
}

impl Display {
    pub fn new(verbosity: Verbosity, log: Option<File>, diffs: bool) -> Display {
        let live = std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
            && verbosity > Verbosity::Quiet;
        let colour = live && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Display {
            diffs,
            verbosity,
            log,
            live,
            colour,
            running: false,
            only_polish_left: None,
            lines_drawn: 0,
            drawn_at: Instant::now(),
            logged: None,
            gains: VecDeque::new(),
        }
    }

    pub(super) fn hear(&mut self, event: &Event, stats: &Stats) {
        match event {
            Event::Started(_) => self.running = true,
            Event::Note(text) => self.print(&format!("modshrink: {text}\n"), true),
            Event::Step(text) if self.verbosity > Verbosity::Quiet => self.print(
                &format!("{}  {}  {text}\n", clock(stats.started.elapsed()), counted(stats.figures.tests, "run")),
                true,
            ),
            Event::OnlyPolishLeft(true)
                if self.only_polish_left.replace(true).is_none() && self.verbosity > Verbosity::Quiet =>
            {
                self.print(&format!("{}  {ONLY_POLISH}\n", status(stats)), false);
            }
            Event::OnlyPolishLeft(false) => self.only_polish_left = self.only_polish_left.and(Some(false)),
            Event::Gained { pass, bytes } => {
                self.gains.push_front((pass, *bytes));
                self.gains.truncate(RECENT_GAINS);
            }
            Event::Tried { pass, hints, success } if self.verbosity == Verbosity::Debug => {
                let outcome = if *success { "interesting" } else { "not interesting" };
                self.print(
                    &format!(
                        "{:.2} s  {} non-blank  {pass} x{hints}: {outcome}, by round {}\n",
                        stats.started.elapsed().as_secs_f64(),
                        stats.figures.nonblank_bytes,
                        stats.figures.rounds
                    ),
                    true,
                );
            }
            Event::Trying { pass, bytes, .. } if self.verbosity == Verbosity::Debug => {
                self.print(&format!("    trying {pass}, which leaves {bytes} non-blank\n"), true);
            }
            Event::Tested { report, .. } if self.verbosity == Verbosity::Debug => {
                let (seconds, run, replayed) =
                    (report.elapsed.as_secs_f64(), report.commands_run, report.commands_cached);
                self.print(
                    &format!("    {seconds:.2} s, {run} commands run, {replayed} replayed: {}\n", report.verdict),
                    true,
                );
                for error in crate::analysis::diagnostics::new_errors(report, &[]).iter().take(3) {
                    self.print(&format!("    {}:{}: {}\n", error.file, error.line, error.message), true);
                }
            }
            Event::Shrunk { before, after } if self.diffs => self.print(&diff(before, after), true),
            Event::Ended(_) => {
                self.erase();
                self.running = false;
            }
            _ => {}
        }
        if self.running && self.verbosity > Verbosity::Quiet {
            self.log_status(stats);
            if self.live && self.drawn_at.elapsed() >= REDRAW {
                self.draw(stats);
            }
        }
    }

    /// A closed pipe or a full log must not end the run.
    fn print(&mut self, text: &str, on_terminal: bool) {
        if on_terminal || !self.live {
            self.erase();
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
        if let Some(log) = &mut self.log {
            let _ = log.write_all(text.as_bytes());
        }
    }

    fn log_status(&mut self, stats: &Stats) {
        let bytes = stats.figures.bytes;
        if self.logged.is_none_or(|(at, size)| {
            at.elapsed() >= LOG_INTERVAL || (bytes * 10 < size * 9 && at.elapsed() >= Duration::from_secs(1))
        }) {
            self.logged = Some((Instant::now(), bytes));
            self.print(&format!("{}  {}\n", status(stats), activity(stats)), false);
        }
    }

    fn erase(&mut self) {
        if self.lines_drawn > 0 {
            let _ = write!(std::io::stderr(), "\r\x1b[{}A\x1b[J", std::mem::take(&mut self.lines_drawn));
        }
    }

    fn draw(&mut self, stats: &Stats) {
        let width =
            terminal_size::terminal_size_of(std::io::stderr()).map_or(80, |(width, _)| usize::from(width.0)).max(10)
                - 1;
        let mut paying: Vec<(&str, i64)> = Vec::new();
        for (pass, bytes) in &self.gains {
            match paying.iter_mut().find(|(known, _)| known == pass) {
                Some((_, sum)) => *sum += bytes,
                None => paying.push((pass, *bytes)),
            }
        }
        paying.sort_by_key(|(_, bytes)| -bytes);
        let paying: Vec<_> = paying
            .iter()
            .filter(|(_, bytes)| *bytes > 0)
            .take(3)
            .map(|(pass, bytes)| format!("{pass} ({})", human_bytes(*bytes as u64)))
            .collect();
        let paying = match self.only_polish_left {
            Some(true) => ONLY_POLISH.into(),
            _ if paying.is_empty() => "no gain yet".into(),
            _ => format!("paying: {}", paying.join(", ")),
        };
        let lines = [("1", status(stats)), ("36", curve(stats, width.min(72))), ("2", activity(stats)), ("2", paying)];
        let mut text = if self.lines_drawn > 0 { format!("\r\x1b[{}A", self.lines_drawn) } else { String::new() };
        for (style, line) in &lines {
            let line: String = line.chars().take(width).collect();
            text +=
                &if self.colour { format!("\x1b[{style}m{line}\x1b[0m\x1b[K\n") } else { format!("{line}\x1b[K\n") };
        }
        let _ = std::io::stderr().write_all(text.as_bytes());
        self.lines_drawn = lines.len();
        self.drawn_at = Instant::now();
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.erase();
    }
}

fn status(stats: &Stats) -> String {
    let figures = &stats.figures;
    let rate = figures.last_run.tests as f64 / stats.started.elapsed().as_secs_f64().max(0.1);
    format!(
        "{}  {}  {}  {}  {}  {rate:.1} tests/s",
        clock(stats.total_time()),
        human_bytes(figures.bytes),
        counted(figures.files, "file"),
        counted(figures.modules, "module"),
        counted(figures.tests, "test"),
    )
}

/// What the workers are doing. The list of passes comes last, as a narrow terminal cuts the line short.
fn activity(stats: &Stats) -> String {
    let timeouts = counted(stats.figures.timeouts, "timeout");
    match stats.running.age_of_oldest() {
        Some(age) => format!("{timeouts}  oldest test {}  running: {}", clock(age), stats.running.passes().join(", ")),
        None => timeouts,
    }
}

/// The size over the time so far, on a logarithmic scale.
fn curve(stats: &Stats, width: usize) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let points = &stats.figures.curve;
    let now = stats.total_time().as_secs_f64();
    let level = |bytes: u64| (bytes.max(1) as f64).ln();
    let top = level(stats.figures.bytes_before);
    let bottom = level(stats.figures.bytes).min(top - 0.5);
    let bar = |column: usize| {
        let reached = points.partition_point(|(seconds, _)| *seconds <= now * (column + 1) as f64 / width as f64);
        let bytes = points.get(reached.saturating_sub(1)).map_or(0, |point| point.1);
        BARS[(((level(bytes) - bottom) / (top - bottom) * 7.0).round() as usize).min(7)]
    };
    (0..width).map(bar).collect()
}

fn diff(before: &Bundle, after: &Bundle) -> String {
    let mut text = String::new();
    for (path, old) in before.snapshot.entries() {
        match after.snapshot.get(path) {
            Some(new) if new.same(old) => {}
            Some(new) => {
                let (old, new, name) =
                    (old.blob.bytes.to_str_lossy(), new.blob.bytes.to_str_lossy(), path.to_str_lossy());
                let lines = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&*old, &*new);
                text += &lines.unified_diff().context_radius(1).header(&name, &name).to_string();
            }
            None => text += &format!("gone: {}\n", path.as_bstr()),
        }
    }
    for (path, _) in after.snapshot.entries().filter(|(path, _)| before.snapshot.get(path).is_none()) {
        text += &format!("new: {}\n", path.as_bstr());
    }
    text
}
