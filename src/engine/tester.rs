//! Runs the user's test on bundles, with as many shortcuts as have proved safe.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::config::Config;
use crate::analysis::Bundle;
use crate::oracle::{Job, Report, Reuse, Verdict};
use crate::process::{Interrupted, OutOfTime};
use crate::runner::TestRunner;
use crate::runner::reliability::Reliability;

/// How long a result that has failed is tested for flakiness, once the time limit has passed.
const LATE_STUDY: Duration = Duration::from_millis(500);

pub struct Tester<'a> {
    pub config: &'a Config,
    pub runner: TestRunner<'a>,
    pub reuse: Reuse,
    pub reliability: Reliability,
}

impl Tester<'_> {
    pub fn job(&self, candidate: &Bundle) -> Job {
        self.reliability.for_search(self.runner.job(&candidate.snapshot, &self.config.criterion.test, self.reuse))
    }

    pub fn note(&mut self, note: impl AsRef<str>) {
        self.runner.progress.note(note.as_ref());
    }

    /// Whether the time limit has passed.
    pub fn is_late(&self) -> bool {
        self.config.resources.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn cold_job(&self, bundle: &Bundle) -> Job {
        self.reliability.for_confirmation(self.runner.job(&bundle.snapshot, &self.config.criterion.test, Reuse::Cold))
    }

    /// Waits for one test, and for the end of any fault that it meets.
    pub fn run_patiently(&mut self, job: Job) -> Result<Report> {
        self.runner.run(job).map_err(|error| match error.is::<Interrupted>() || error.is::<OutOfTime>() {
            true => error,
            false => {
                anyhow!("{error}. The input holds the last confirmed result; the same command carries on from there")
            }
        })
    }

    /// A cold test that gave no answer says nothing about the result. A busy machine gets one more, with more time.
    pub fn with_an_answer(&mut self, bundle: &Bundle, report: Report) -> Result<Report> {
        if matches!(report.verdict, Verdict::Interesting | Verdict::Boring(_)) || self.is_late() {
            return Ok(report);
        }
        self.runner.test_time = self.runner.test_time.map(|time| time * 4);
        self.run_patiently(self.cold_job(bundle))
    }

    pub fn turns_out_flaky(&mut self, bundle: &Bundle, failed: &Report) -> Result<bool> {
        if self.reliability.flaky.is_some() || self.reliability.needs_fixed_addresses {
            return Ok(false);
        }
        let job = self.cold_job(bundle);
        let patience = if self.is_late() { LATE_STUDY } else { (failed.elapsed * 6).max(Duration::from_secs(10)) };
        match Reliability::study(&mut self.runner, &job, patience)? {
            Some(found) if found.flaky.is_some() => {
                self.reliability = found;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Gives up one shortcut, after a result has failed its cold test. Says what that means to the user.
    pub fn trust_less(&mut self) -> &'static str {
        if self.reliability.fixed_addresses && !self.reliability.needs_fixed_addresses {
            self.reliability.fixed_addresses = false;
            "it shows the bug only with address randomisation off, so the search now leaves that on"
        } else if self.reliability.flaky.is_some() {
            "it shows the bug too rarely"
        } else if matches!(self.reuse, Reuse::Shared | Reuse::PerWorker) {
            self.reuse = Reuse::Watched;
            "the build cache is off from now on, which is slower"
        } else {
            self.reuse = if self.reuse == Reuse::Watched { Reuse::Unwatched } else { Reuse::Cold };
            "tests now run unwatched, which is slower, and lets headers of this machine stand in for those of the bundle"
        }
    }
}
