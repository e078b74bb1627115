//! Nothing is published before it has passed the test cold: in a new folder, with no cache. So a
//! mistake of the cache costs time, and never a false result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::tester::Tester;
use crate::analysis::Bundle;
use crate::oracle::{Report, Ticket, Verdict};

/// The part of the workers' time that cold tests may take: usually, and when the size has halved.
const SHARE: f64 = 0.04;
const SHARE_WHEN_HALVED: f64 = 0.15;
const MIN_INTERVAL: Duration = Duration::from_secs(2);
const MAX_SETBACKS: u32 = 6;

#[derive(Default)]
pub struct Confirmations {
    running: Option<(Ticket, Arc<Bundle>)>,
    /// How long the last cold test took, and when it ended.
    last_took: Option<Duration>,
    last_at: Duration,
    /// How many results in a row have failed their cold test.
    setbacks: u32,
}

impl Confirmations {
    /// Starts a cold test of `best` if it has gained enough to pay for one.
    pub fn start_if_due(&mut self, tester: &mut Tester, best: &Arc<Bundle>, published: &Bundle) {
        let (size, published) = (best.snapshot.size().nonblank, published.snapshot.size().nonblank);
        // A much smaller result is confirmed sooner than the rest of this test would take.
        if let Some((ticket, _)) = self.running.take_if(|(_, bundle)| bundle.snapshot.size().nonblank / 8 > size) {
            tester.runner.cancel(ticket);
        }
        let since = tester.runner.progress.elapsed().saturating_sub(self.last_at);
        let cost = self.last_took.or(tester.runner.test_time).unwrap_or_default();
        let share = cost.as_secs_f64() / (since.as_secs_f64() * tester.runner.resources.workers as f64);
        // A result that only prepares for a big step is seldom worth a whole build.
        let is_passing = best.context.phase.is_preparing();
        let is_due = match published / size.max(1) {
            8.. if !is_passing => true,
            2.. if !is_passing => share <= SHARE_WHEN_HALVED,
            _ => size < published && share <= SHARE && since >= MIN_INTERVAL,
        };
        if is_due && self.running.is_none() && !tester.runner.is_full() {
            self.running = Some((tester.runner.submit_own(tester.cold_job(best)), best.clone()));
        }
    }

    /// The bundle of a test that has ended, if that was the running cold test.
    pub fn take(&mut self, ended: Ticket) -> Option<Arc<Bundle>> {
        self.running.take_if(|(ticket, _)| *ticket == ended).map(|(_, bundle)| bundle)
    }

    /// For when all tests have been cancelled.
    pub fn forget_running(&mut self) {
        self.running = None;
    }

    /// Whether the report of a cold test lets its bundle be published.
    pub fn passes(&mut self, tester: &mut Tester, bundle: &Bundle, report: Report) -> Result<bool> {
        let report = tester.with_an_answer(bundle, report)?;
        (self.last_took, self.last_at) = (Some(report.elapsed), tester.runner.progress.elapsed());
        match &report.verdict {
            Verdict::Interesting => tester.runner.test_time = Some(report.elapsed / report.attempts),
            Verdict::Boring(_) if tester.turns_out_flaky(bundle, &report)? => {}
            _ if self.setbacks >= MAX_SETBACKS => bail!(
                "results keep failing the test that they passed before; does it depend on something that changes? The input holds the last confirmed result"
            ),
            _ => {
                self.setbacks += 1;
                return Ok(false);
            }
        }
        self.setbacks = 0;
        Ok(true)
    }
}
