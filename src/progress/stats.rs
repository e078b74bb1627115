//! The figures of a run, as `--stats` writes them.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use super::Event;
use crate::analysis::Bundle;
use crate::oracle::Verdict;
use crate::platform;

const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize)]
pub struct PassStats {
    pub tries: u64,
    pub successes: u64,
    /// Non-blank bytes. Polish and detours may add some.
    pub bytes_removed: i64,
}

/// Sizes are those of the best result.
#[derive(Default, Serialize)]
pub struct Figures {
    format_version: u32,
    pub tests: u64,
    /// Cancelled, or past a limit.
    pub tests_undecided: u64,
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
    pub passes: BTreeMap<&'static str, PassStats>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<serde_json::Value>,
    /// Seconds and bytes.
    pub curve: Vec<(f64, u64)>,
}

pub struct Stats {
    pub started: Instant,
    pub figures: Figures,
}

impl Stats {
    pub fn new(workers: usize) -> Stats {
        Stats {
            started: Instant::now(),
            figures: Figures { format_version: FORMAT_VERSION, workers, ..Figures::default() },
        }
    }

    pub(super) fn hear(&mut self, event: &Event) {
        let (now, figures) = (self.started.elapsed().as_secs_f64(), &mut self.figures);
        match event {
            Event::Started(bundle) => {
                figures.measure(bundle, now);
                (figures.bytes_before, figures.files_before) = (figures.bytes, figures.files);
            }
            Event::Submitted => _ = figures.first_test_s.get_or_insert(now),
            Event::Tested(report) => {
                figures.tests += u64::from(report.attempts);
                figures.tests_undecided +=
                    u64::from(matches!(report.verdict, Verdict::CannotTell(_) | Verdict::Fault(_)));
                figures.commands_run += report.commands_run;
                figures.commands_cached += report.commands_cached;
                figures.worker_busy_s += report.elapsed.as_secs_f64();
            }
            Event::Tried { pass, success, .. } => {
                let pass = figures.passes.entry(pass).or_default();
                pass.tries += 1;
                pass.successes += u64::from(*success);
            }
            Event::Gained { pass, bytes } => figures.passes.entry(pass).or_default().bytes_removed += bytes,
            Event::Shrunk { after, .. } => {
                figures.first_reduction_s.get_or_insert(now);
                figures.first_reduction_own_cpu_s.get_or_insert_with(|| platform::cpu_times().0.as_secs_f64());
                figures.measure(after, now);
            }
            Event::Ended(result) => figures.measure(result, now),
            Event::Note(_) | Event::Step(_) | Event::Tick => {}
        }
    }

    /// Completes the figures. The tests must have ended, or their time is missing.
    pub fn finish(&mut self, passes: impl Iterator<Item = &'static str>) -> &Figures {
        let (own, children) = platform::cpu_times();
        (self.figures.own_cpu_s, self.figures.test_cpu_s) = (own.as_secs_f64(), children.as_secs_f64());
        (self.figures.wall_s, self.figures.peak_memory_bytes) =
            (self.started.elapsed().as_secs_f64(), platform::peak_memory());
        for pass in passes {
            self.figures.passes.entry(pass).or_default();
        }
        &self.figures
    }
}

impl Figures {
    fn measure(&mut self, bundle: &Bundle, now: f64) {
        let size = bundle.snapshot.size();
        (self.bytes, self.nonblank_bytes, self.files, self.modules) =
            (size.bytes, size.nonblank, size.files, bundle.module_count());
        self.curve.push(((now * 100.0).round() / 100.0, size.bytes));
    }
}
