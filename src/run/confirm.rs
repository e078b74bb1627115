//! Nothing is published before it has passed the test cold: in a new folder, with no cache. So a
//! mistake of the cache costs time, and never a false result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::coordinator::Coordinator;
use super::publisher::Task;
use super::reliability::{Rate, Reliability};
use super::{Ending, Interrupted};
use crate::analysis::Bundle;
use crate::oracle::{Job, Report, Reuse, Verdict};
use crate::workspace::Digest;

/// The part of the workers' time that cold tests may take: usually, and when the size has halved.
const SHARE: f64 = 0.04;
const SHARE_WHEN_HALVED: f64 = 0.15;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);
const MOST_SETBACKS: u32 = 6;

pub struct Confirmations {
    pub published: Arc<Bundle>,
    pub on_disk: Digest,
    running: Option<(u64, Arc<Bundle>)>,
    spent: Duration,
    last_at: Duration,
    setbacks: u32,
}

impl Confirmations {
    pub fn new(published: Arc<Bundle>, on_disk: Digest) -> Self {
        Confirmations { published, on_disk, running: None, spent: Duration::ZERO, last_at: Duration::ZERO, setbacks: 0 }
    }

    pub fn is_running(&self, ticket: u64) -> bool {
        self.running.as_ref().is_some_and(|running| running.0 == ticket)
    }
}

impl Coordinator<'_> {
    fn cold_job(&self, bundle: &Bundle) -> Job {
        self.reliability.for_confirmation(self.lab.job(&bundle.snapshot, &self.config.criterion.test, Reuse::Cold))
    }

    /// Waits for one test, and for the end of any fault that it meets.
    pub(super) fn run_patiently(&mut self, job: Job) -> Result<Report> {
        self.lab.run(job).map_err(|error| match error.is::<Interrupted>() {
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
            self.lab.cancel(ticket);
        }
        let state = &self.confirmations;
        let share = state.spent.as_secs_f64() / (self.elapsed().as_secs_f64() * self.lab.resources.workers as f64);
        let due = match published / size.max(1) {
            8.. => true,
            2.. => share <= SHARE_WHEN_HALVED,
            _ => size < published && share <= SHARE && self.elapsed() >= state.last_at + SHORTEST_INTERVAL,
        };
        if due && state.running.is_none() && !self.lab.is_full() {
            let ticket = self.lab.submit_own(self.cold_job(&best));
            self.confirmations.running = Some((ticket, best));
        }
    }

    /// Says whether the best result is the published one now.
    pub(super) fn confirm_last(&mut self, ending: Ending) -> Result<bool> {
        self.drop_running_tests();
        self.confirmations.running = None;
        let best = self.search.best().clone();
        if best.snapshot.digest() != self.confirmations.on_disk {
            if ending == Ending::Interrupted {
                self.lab.progress.note("confirming the best result; press Ctrl-C again to keep the last confirmed one");
            }
            let report = self.run_patiently(self.cold_job(&best))?;
            self.confirmations.running = Some((0, best.clone()));
            if !self.confirmed(report)? {
                return Ok(false);
            }
        } else if ending == Ending::Finished {
            // If something has broken since, every candidate has failed for that reason alone.
            let report = self.run_patiently(self.cold_job(&best))?;
            if report.verdict == Verdict::Boring && !self.turns_out_flaky(&best, &report)? {
                bail!(
                    "the result passed the test earlier and no longer does; has a compiler or a tool changed? Mend that, and the same command carries on"
                );
            }
        }
        if let Some(before) = self.reliability.flaky.filter(|_| ending == Ending::Finished) {
            let job = self.cold_job(&best);
            let after = Rate::measure(&mut self.lab, &job, 100, Duration::from_secs(20), |_| false)?;
            self.lab.progress.note(format!("the result passes the test in {after}; the input did in {before}"));
        }
        Ok(true)
    }

    /// Takes the report of the running cold test, and says whether its bundle was published.
    pub(super) fn confirmed(&mut self, mut report: Report) -> Result<bool> {
        let Some((_, bundle)) = self.confirmations.running.take() else { return Ok(false) };
        if matches!(report.verdict, Verdict::Fault(_) | Verdict::CannotTell(_)) {
            // That says nothing about the result. A busy machine gets more time.
            self.lab.test_time = self.lab.test_time.map(|time| time * 4);
            report = self.run_patiently(self.cold_job(&bundle))?;
        }
        self.confirmations.spent += report.elapsed;
        self.confirmations.last_at = self.elapsed();
        match &report.verdict {
            Verdict::Interesting => self.lab.test_time = Some(report.elapsed / report.attempts),
            _ if self.turns_out_flaky(&bundle, &report)? => {}
            _ => return self.go_back().map(|()| false),
        }
        self.confirmations.setbacks = 0;
        self.publisher.order(Task::Publish(bundle.snapshot.clone()));
        self.confirmations.on_disk = bundle.snapshot.digest();
        self.confirmations.published = bundle;
        self.save();
        Ok(true)
    }

    fn turns_out_flaky(&mut self, bundle: &Bundle, failed: &Report) -> Result<bool> {
        if self.reliability.flaky.is_some() || self.reliability.needs_fixed_addresses {
            return Ok(false);
        }
        let (job, patience) = (self.cold_job(bundle), (failed.elapsed * 6).max(Duration::from_secs(10)));
        let studied = Reliability::study(&mut self.lab, &job, patience)?.filter(|found| found.flaky.is_some());
        Ok(studied.map(|found| self.reliability = found).is_some())
    }

    /// Returns to the published result, and trusts one shortcut less.
    fn go_back(&mut self) -> Result<()> {
        self.confirmations.setbacks += 1;
        let cause = if self.reliability.fixed_addresses && !self.reliability.needs_fixed_addresses {
            self.reliability.fixed_addresses = false;
            "it shows the bug only with address randomisation off, so the search now leaves that on"
        } else if self.reliability.flaky.is_some() {
            "it shows the bug too rarely"
        } else if matches!(self.reuse, Reuse::Shared | Reuse::PerWorker) {
            self.reuse = Reuse::Watched;
            "the build cache is off from now on, which is slower"
        } else {
            self.reuse = if self.reuse == Reuse::Watched { Reuse::Untouched } else { Reuse::Cold };
            "tests now run unwatched, which is slower, and lets headers of this machine stand in for those of the bundle"
        };
        if self.confirmations.setbacks > MOST_SETBACKS {
            bail!(
                "results keep failing the test that they passed before; does it depend on something that changes? The input holds the last confirmed result"
            );
        }
        self.lab
            .progress
            .note(format!("a result failed its cold test, so the run goes back to the last confirmed one; {cause}"));
        let trusted = self.search.problem.view(&self.confirmations.published);
        self.search.restart(trusted);
        self.pass_on_notices();
        Ok(())
    }
}
