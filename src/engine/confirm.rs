//! Nothing is published before it has passed the test cold: in a new folder, with no cache. So a
//! mistake of the cache costs time, and never a false result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::coordinator::Coordinator;
use super::publisher::Task;
use crate::analysis::Bundle;
use crate::oracle::{Job, Report, Reuse, Ticket, Verdict};
use crate::process::{Interrupted, OutOfTime};
use crate::runner::reliability::Reliability;
use crate::workspace::Digest;

/// The part of the workers' time that cold tests may take: usually, and when the size has halved.
const SHARE: f64 = 0.04;
const SHARE_WHEN_HALVED: f64 = 0.15;
const MIN_INTERVAL: Duration = Duration::from_secs(2);
/// How long a result that has failed is tested for flakiness, once the time limit has passed.
const LATE_STUDY: Duration = Duration::from_millis(500);
const MAX_SETBACKS: u32 = 6;

pub struct Confirmations {
    pub published: Arc<Bundle>,
    pub on_disk: Digest,
    pub running: Option<(Ticket, Arc<Bundle>)>,
    /// How long the last cold test took, and when it ended.
    last_took: Duration,
    last_at: Duration,
    setbacks: u32,
}

impl Confirmations {
    pub fn new(published: Arc<Bundle>, on_disk: Digest) -> Self {
        Confirmations {
            published,
            on_disk,
            running: None,
            last_took: Duration::ZERO,
            last_at: Duration::ZERO,
            setbacks: 0,
        }
    }

    pub fn is_running(&self, ticket: Ticket) -> bool {
        self.running.as_ref().is_some_and(|running| running.0 == ticket)
    }
}

impl Coordinator<'_> {
    pub(super) fn cold_job(&self, bundle: &Bundle) -> Job {
        self.reliability.for_confirmation(self.runner.job(&bundle.snapshot, &self.config.criterion.test, Reuse::Cold))
    }

    /// Waits for one test, and for the end of any fault that it meets.
    pub(super) fn run_patiently(&mut self, job: Job) -> Result<Report> {
        self.runner.run(job).map_err(|error| match error.is::<Interrupted>() || error.is::<OutOfTime>() {
            true => error,
            false => {
                anyhow!("{error}. The input holds the last confirmed result; the same command carries on from there")
            }
        })
    }

    pub(super) fn confirm_if_due(&mut self) {
        let (best, state) = (self.search.best().clone(), &self.confirmations);
        let (size, published) = (best.snapshot.size().nonblank, state.published.snapshot.size().nonblank);
        // A much smaller result is confirmed sooner than the rest of this test would take.
        if let Some((ticket, _)) =
            self.confirmations.running.take_if(|(_, bundle)| bundle.snapshot.size().nonblank / 8 > size)
        {
            self.runner.cancel(ticket);
        }
        let state = &self.confirmations;
        let since = self.elapsed().saturating_sub(state.last_at);
        let share = state.last_took.as_secs_f64() / (since.as_secs_f64() * self.runner.resources.workers as f64);
        let due = match published / size.max(1) {
            8.. => true,
            2.. => share <= SHARE_WHEN_HALVED,
            _ => size < published && share <= SHARE && since >= MIN_INTERVAL,
        };
        if due && state.running.is_none() && !self.runner.is_full() {
            let ticket = self.runner.submit_own(self.cold_job(&best));
            self.confirmations.running = Some((ticket, best));
        }
    }

    /// Takes the report of the running cold test.
    pub(super) fn confirmed(&mut self, report: Report) -> Result<()> {
        if let Some((_, bundle)) = self.confirmations.running.take() {
            self.publish_or_go_back(bundle, report)?;
        }
        Ok(())
    }

    /// Acts on the report of a cold test, and says whether its bundle was published.
    pub(super) fn publish_or_go_back(&mut self, bundle: Arc<Bundle>, report: Report) -> Result<bool> {
        let report = self.with_an_answer(&bundle, report)?;
        self.confirmations.last_took = report.elapsed;
        self.confirmations.last_at = self.elapsed();
        match &report.verdict {
            Verdict::Interesting => self.runner.test_time = Some(report.elapsed / report.attempts),
            Verdict::Boring if self.turns_out_flaky(&bundle, &report)? => {}
            _ => return self.go_back().map(|()| false),
        }
        self.publish(bundle);
        Ok(true)
    }

    /// A cold test that gave no answer says nothing about the result. A busy machine gets one more, with more time.
    pub(super) fn with_an_answer(&mut self, bundle: &Bundle, report: Report) -> Result<Report> {
        if matches!(report.verdict, Verdict::Interesting | Verdict::Boring) || self.is_late() {
            return Ok(report);
        }
        self.runner.test_time = self.runner.test_time.map(|time| time * 4);
        self.run_patiently(self.cold_job(bundle))
    }

    /// For a bundle that has passed cold.
    pub(super) fn publish(&mut self, bundle: Arc<Bundle>) {
        self.confirmations.setbacks = 0;
        self.publisher.order(Task::Publish(bundle.snapshot.clone()));
        self.confirmations.on_disk = bundle.snapshot.digest();
        self.confirmations.published = bundle.without_views();
        self.save();
    }

    pub(super) fn turns_out_flaky(&mut self, bundle: &Bundle, failed: &Report) -> Result<bool> {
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

    /// Returns to the published result, and trusts one shortcut less.
    fn go_back(&mut self) -> Result<()> {
        self.confirmations.setbacks += 1;
        let cause = if self.trusts_saved_verdicts {
            "the verdicts of the last run are dropped, as the test may have changed"
        } else if self.reliability.fixed_addresses && !self.reliability.needs_fixed_addresses {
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
        };
        if self.confirmations.setbacks > MAX_SETBACKS {
            bail!(
                "results keep failing the test that they passed before; does it depend on something that changes? The input holds the last confirmed result"
            );
        }
        self.runner
            .progress
            .note(format!("a result failed its cold test, so the run goes back to the last confirmed one; {cause}"));
        self.restart(self.confirmations.published.clone());
        Ok(())
    }
}
