//! The figures of a reduction over all its runs, as `--stats` writes them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Event;
use super::running::Running;
use crate::analysis::Bundle;
use crate::oracle::{NoAnswer, Verdict};
use crate::platform;

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PassStats {
    pub tries: u64,
    pub successes: u64,
    /// Non-blank bytes. The polish may add some.
    pub bytes_removed: i64,
    #[serde(default)]
    panics: u64,
}

/// The part of the figures that belongs to the last run alone.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LastRun {
    pub tests: u64,
    pub wall_s: f64,
}

/// Sizes are those of the best result.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
    format_version: u32,
    pub runs: u32,
    pub last_run: LastRun,
    pub tests: u64,
    /// The tests that have run one after the other, which is what a user with many cores waits for.
    pub rounds: u64,
    /// These tests were cancelled, or passed a limit.
    pub tests_undecided: u64,
    pub timeouts: u64,
    /// These candidates had no test, as libclang has found errors in them.
    screened: u64,
    pub commands_run: u64,
    pub commands_cached: u64,
    pub wall_s: f64,
    pub own_cpu_s: f64,
    /// Of all processes that were started: the tests, their shims and the preprocessor.
    pub test_cpu_s: f64,
    pub peak_memory_bytes: u64,
    pub first_test_s: Option<f64>,
    pub first_reduction_s: Option<f64>,
    pub first_reduction_own_cpu_s: Option<f64>,
    pub workers: usize,
    pub worker_busy_s: f64,
    pub bytes_before: u64,
    pub files_before: u64,
    pub bytes: u64,
    pub nonblank_bytes: u64,
    pub files: u64,
    pub modules: usize,
    pub passes: BTreeMap<String, PassStats>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<serde_json::Value>,
    /// Seconds and bytes.
    pub curve: Vec<(f64, u64)>,
}

pub struct Stats {
    pub started: Instant,
    pub figures: Figures,
    pub(super) running: Running,
    /// The figures with which the earlier runs have ended.
    earlier: Figures,
}

impl Stats {
    pub fn new(workers: usize) -> Stats {
        Stats {
            started: Instant::now(),
            figures: Figures { format_version: FORMAT_VERSION, runs: 1, workers, ..Figures::default() },
            running: Running::default(),
            earlier: Figures::default(),
        }
    }

    /// Adds this run to earlier ones. It must come before any event.
    pub fn carry_on(&mut self, earlier: Figures) {
        let workers = self.figures.workers;
        self.figures = Figures { runs: earlier.runs + 1, workers, last_run: LastRun::default(), ..earlier.clone() };
        self.earlier = earlier;
    }

    /// The time of all runs so far.
    pub fn total_time(&self) -> Duration {
        self.started.elapsed() + Duration::try_from_secs_f64(self.earlier.wall_s).unwrap_or_default()
    }

    pub(super) fn hear(&mut self, event: &Event) {
        let now = self.total_time().as_secs_f64();
        let figures = &mut self.figures;
        self.running.hear(event);
        match event {
            Event::Started(bundle) => {
                figures.measure(bundle, now);
                if figures.runs == 1 {
                    figures.bytes_before = figures.bytes;
                    figures.files_before = figures.files;
                }
            }
            Event::Submitted(_) => _ = figures.first_test_s.get_or_insert(now),
            Event::Tested { report, .. } if report.is_screened() => {
                figures.screened += 1;
                figures.worker_busy_s += report.elapsed.as_secs_f64();
            }
            Event::Tested { report, .. } => {
                figures.last_run.tests += u64::from(report.attempts);
                figures.tests += u64::from(report.attempts);
                figures.tests_undecided +=
                    u64::from(matches!(report.verdict, Verdict::CannotTell(_) | Verdict::Fault(_)));
                figures.timeouts += u64::from(matches!(report.verdict, Verdict::CannotTell(NoAnswer::Timeout(_))));
                figures.rounds = self.earlier.rounds + self.running.rounds;
                figures.commands_run += report.commands_run;
                figures.commands_cached += report.commands_cached;
                figures.worker_busy_s += report.elapsed.as_secs_f64();
            }
            Event::Tried { pass, success, .. } => {
                let pass = figures.passes.entry(pass.to_string()).or_default();
                pass.tries += 1;
                pass.successes += u64::from(*success);
            }
            Event::Gained { pass, bytes } => figures.passes.entry(pass.to_string()).or_default().bytes_removed += bytes,
            Event::Panicked { pass } => figures.passes.entry(pass.to_string()).or_default().panics += 1,
            Event::Shrunk { after, .. } => {
                figures.first_reduction_s.get_or_insert(now);
                figures.first_reduction_own_cpu_s.get_or_insert_with(|| platform::cpu_times().0.as_secs_f64());
                figures.measure(after, now);
            }
            Event::Ended(result) => figures.measure(result, now),
            Event::Trying { .. } | Event::OnlyPolishLeft(_) | Event::Note(_) | Event::Step(_) | Event::Tick => {}
        }
    }

    /// The figures with the times up to now. That of a test is missing until it has ended.
    pub fn so_far(&self) -> Figures {
        let (own, children) = platform::cpu_times();
        Figures {
            own_cpu_s: self.earlier.own_cpu_s + own.as_secs_f64(),
            test_cpu_s: self.earlier.test_cpu_s + children.as_secs_f64(),
            wall_s: self.total_time().as_secs_f64(),
            peak_memory_bytes: self.earlier.peak_memory_bytes.max(platform::peak_memory()),
            last_run: LastRun { wall_s: self.started.elapsed().as_secs_f64(), ..self.figures.last_run },
            ..self.figures.clone()
        }
    }

    /// Completes the figures, with a row for each of these passes.
    pub fn finish(&mut self, passes: impl Iterator<Item = &'static str>) -> &Figures {
        self.figures = self.so_far();
        for pass in passes {
            self.figures.passes.entry(pass.into()).or_default();
        }
        &self.figures
    }
}

impl Figures {
    fn measure(&mut self, bundle: &Bundle, now: f64) {
        let size = bundle.snapshot.size();
        self.bytes = size.bytes;
        self.nonblank_bytes = size.nonblank;
        self.files = size.files;
        self.modules = bundle.module_count();
        self.curve.push(((now * 100.0).round() / 100.0, size.bytes));
    }
}
