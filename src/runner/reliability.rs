//! How often a test has to run, for a bug that does not show every time.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::TestRunner;
use crate::oracle::{Job, Verdict};

/// The chance that we accept of missing a candidate that is as interesting as the original.
const MISS: f64 = 0.1;
const MAX_ATTEMPTS: f64 = 60.0;

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Rate {
    pub hits: u32,
    pub runs: u32,
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {} runs", self.hits, self.runs)
    }
}

impl Rate {
    pub fn is_certain(self) -> bool {
        self.hits == self.runs
    }

    /// Runs the job up to `most` times, until `patience` is used up or the rate is `known`.
    pub fn measure(
        runner: &mut TestRunner,
        job: &Job,
        most: u32,
        patience: Duration,
        known: impl Fn(Rate) -> bool,
    ) -> Result<Rate> {
        let (mut rate, started) = (Rate::default(), Instant::now());
        let job = Job { attempts: 1, successes: 1, ..job.clone() };
        while rate.runs == 0 || (rate.runs < most && started.elapsed() < patience && !known(rate)) {
            let reports =
                runner.run_all(vec![job.clone(); runner.resources.workers.min((most - rate.runs) as usize)])?;
            rate.runs += reports.len() as u32;
            rate.hits += reports.iter().filter(|report| report.verdict == Verdict::Interesting).count() as u32;
        }
        Ok(rate)
    }

    /// Enough for one success, most of the time.
    pub fn attempts(self) -> u32 {
        let chance = f64::from(self.hits.max(1)) / f64::from(self.runs + 1);
        if self.is_certain() { 1 } else { (MISS.ln() / (1.0 - chance).ln()).ceil().clamp(2.0, MAX_ATTEMPTS) as u32 }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Reliability {
    /// `None` while the test has always agreed with itself.
    pub flaky: Option<Rate>,
    /// Whether the search runs its tests without address randomisation.
    pub fixed_addresses: bool,
    /// Whether the bug shows only then.
    pub needs_fixed_addresses: bool,
}

impl Reliability {
    const SAMPLE: u32 = 60;

    /// Measures a test that has been seen to fail on an input that should be interesting.
    /// `None` if it never passes.
    pub fn study(runner: &mut TestRunner, job: &Job, patience: Duration) -> Result<Option<Reliability>> {
        let mut fixed = job.clone();
        fixed.limits.fixed_addresses = true;
        let plain = Rate::measure(runner, job, Self::SAMPLE, patience, |rate| rate.hits >= 12)?;
        let steady = Rate::measure(runner, &fixed, 12, patience, |rate| !rate.is_certain())?;
        let fixed_addresses = steady.is_certain() && (plain.hits == 0 || steady.runs >= 8);
        // The failure that led here counts too.
        let plain = Rate { runs: plain.runs + 1, ..plain };
        let reliability = Reliability {
            flaky: Some(plain).filter(|_| plain.hits > 0),
            fixed_addresses,
            needs_fixed_addresses: plain.hits == 0,
        };
        match (plain.hits > 0, fixed_addresses) {
            (false, false) => return Ok(None),
            (false, true) => runner.progress.note("the bug shows only with address randomisation off, so the result needs `setarch -R` too"),
            (true, true) => runner.progress.note(format!("the test is flaky: it passed {plain}. With address randomisation off it always does, so the search runs that way; results are confirmed with it on")),
            (true, false) => runner.progress.note(format!("the test is flaky: it passed {plain}, and switching address randomisation off does not help. Each candidate gets up to {} runs", plain.attempts() * 2)),
        }
        Ok(Some(reliability))
    }

    /// Asking for two successes keeps the search from drifting to candidates that hardly ever fail.
    pub fn for_search(self, mut job: Job) -> Job {
        job.limits.fixed_addresses = self.fixed_addresses;
        match self.flaky.filter(|_| !self.fixed_addresses) {
            Some(rate) => Job { attempts: rate.attempts() * 2, successes: 2, ..job },
            None => job,
        }
    }

    pub fn for_confirmation(self, mut job: Job) -> Job {
        job.limits.fixed_addresses = self.needs_fixed_addresses;
        self.flaky.map_or(job.clone(), |rate| Job { attempts: rate.attempts() * 8, successes: 2, ..job })
    }
}
