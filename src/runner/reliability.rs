//! How often a test has to run, for a bug that does not show every time.

use std::time::Duration;

use anyhow::Result;

use super::TestRunner;
use crate::oracle::{Job, Verdict};
use crate::platform;
use crate::process::flaky::{self, Patience, Rate};

/// Asking for two successes keeps the search from drifting to candidates that hardly ever fail.
const SUCCESSES: u32 = 2;
/// How often a test runs without address randomisation, and how many of those runs show that this steadies it.
const FIXED_ADDRESS_RUNS: u32 = 12;
const MIN_STEADY_RUNS: u32 = 8;

impl TestRunner<'_> {
    /// Runs a job on all workers at once, until the patience is used up or its rate `is_known`.
    pub fn measure(&mut self, job: &Job, patience: Patience, is_known: impl Fn(Rate) -> bool) -> Result<Rate> {
        let job = Job { attempts: 1, successes: 1, ..job.clone() };
        flaky::measure(patience, is_known, |runs_left| {
            let reports = self.run_all(vec![job.clone(); self.resources.workers.min(runs_left as usize)])?;
            let hits = reports.iter().filter(|report| report.verdict == Verdict::Interesting).count();
            Ok(Rate { hits: hits as u32, runs: reports.len() as u32 })
        })
    }

    /// Whether a job passes each time, as far as the patience goes.
    pub fn always_passes(&mut self, job: &Job, patience: Patience) -> Result<bool> {
        Ok(self.measure(job, patience, |rate| !rate.is_certain())?.is_certain())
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
    /// Measures a test that has been seen to fail on an input that should be interesting.
    /// `None` if it never passes.
    pub fn study(runner: &mut TestRunner, job: &Job, time: Duration) -> Result<Option<Reliability>> {
        let mut fixed = job.clone();
        fixed.limits.fixed_addresses = true;
        let plain = runner.measure(job, Patience { time, ..Patience::RATE }, Rate::is_well_known)?.with_a_miss();
        let can_fix = runner.resources.farm.is_some() || platform::can_fix_address_layout();
        let fixed_addresses = can_fix && {
            let steady =
                runner.measure(&fixed, Patience { runs: FIXED_ADDRESS_RUNS, time }, |rate| !rate.is_certain())?;
            steady.is_certain() && (plain.hits == 0 || steady.runs >= MIN_STEADY_RUNS)
        };
        let addresses = match can_fix {
            true => "switching address randomisation off does not help",
            false => "this machine does not let address randomisation be switched off",
        };
        let reliability = Reliability {
            flaky: if plain.hits > 0 { Some(plain) } else { None },
            fixed_addresses,
            needs_fixed_addresses: plain.hits == 0,
        };
        match (plain.hits > 0, fixed_addresses) {
            (false, false) => return Ok(None),
            (false, true) => runner.progress.note("the bug shows only with address randomisation off, so the result needs `setarch -R` too"),
            (true, true) => runner.progress.note(format!("the test is flaky: it passed {plain}. With address randomisation off it always does, so the search runs that way; results are confirmed with it on")),
            (true, false) => runner.progress.note(format!("the test is flaky: it passed {plain}, and {addresses}. Each candidate gets up to {} runs", plain.attempts() * SUCCESSES)),
        }
        Ok(Some(reliability))
    }

    pub fn for_search(self, mut job: Job) -> Job {
        job.limits.fixed_addresses = self.fixed_addresses;
        match self.flaky {
            Some(rate) if !self.fixed_addresses => {
                Job { attempts: rate.attempts() * SUCCESSES, successes: SUCCESSES, ..job }
            }
            _ => job,
        }
    }

    pub fn for_confirmation(self, mut job: Job) -> Job {
        job.limits.fixed_addresses = self.needs_fixed_addresses;
        match self.flaky {
            Some(rate) => Job { attempts: rate.attempts_to_be_sure() * SUCCESSES, successes: SUCCESSES, ..job },
            None => job,
        }
    }
}
