//! The end of a run. However it comes about, status 0 needs a result that is on disk and has just passed the test.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Coordinator;
use crate::engine::outcome::Ending;
use crate::oracle::Verdict;
use crate::process::OutOfTime;
use crate::process::flaky::Patience;

/// After Ctrl-C, a confirmation gets this long, or a few times what a test takes.
const MIN_LAST_CONFIRMATION: Duration = Duration::from_millis(1500);

impl Coordinator<'_> {
    /// Says whether the run is over. If not, the search has more to do.
    pub(super) fn conclude(&mut self, ending: Ending) -> Result<bool> {
        self.drop_running_tests();
        if ending == Ending::Interrupted {
            return self.confirm_after_interrupt().map(|()| true);
        }
        let may_go_on = ending == Ending::Finished;
        // The test may have changed in ways that we cannot see, such as through a script that it calls.
        if may_go_on && self.searcher.trusts_saved_verdicts() {
            self.restart(self.searcher.best().clone());
            return Ok(false);
        }
        // The last test is owed even when the time is up. Waiting for a fault to pass is not.
        let deadline = self.tester.runner.alarm.deadline.take();
        if self.tester.is_late() {
            self.tester.runner.resources.patience = Duration::ZERO;
        }
        let is_over = self.test_and_publish(may_go_on)?;
        self.tester.runner.alarm.deadline = deadline;
        if is_over && may_go_on {
            self.report_rate()?;
        }
        Ok(is_over)
    }

    fn test_and_publish(&mut self, may_go_on: bool) -> Result<bool> {
        while !self.test_best()? {
            if may_go_on {
                return Ok(false);
            }
        }
        loop {
            self.saver.flush(&self.tester.runner.alarm)?;
            if !self.take_over_edit()? {
                return Ok(true);
            }
            if may_go_on {
                return Ok(false);
            }
        }
    }

    /// False if the best result has failed, and the search is back at the published one.
    fn test_best(&mut self) -> Result<bool> {
        let best = self.searcher.best().clone();
        let report = self.tester.run_patiently(self.tester.cold_job(&best))?;
        if !self.saver.is_on_disk(&best) {
            return self.publish_or_go_back(&best, report);
        }
        // If something has broken since, every candidate has failed for that reason alone.
        let report = self.tester.with_an_answer(&best, report)?;
        match &report.verdict {
            Verdict::Interesting => Ok(true),
            Verdict::Boring(_) if self.tester.turns_out_flaky(&best, &report)? => Ok(true),
            Verdict::Boring(_) => bail!(
                "the result passed the test earlier and no longer does; has a compiler or a tool changed? Mend that, and the same command carries on"
            ),
            cause @ (Verdict::CannotTell(_) | Verdict::Fault(_)) => bail!(
                "the result passed the test earlier, and its last test gave no answer: {cause}. Check the compiler, or raise --timeout or --memory-limit; the same command carries on"
            ),
        }
    }

    fn confirm_after_interrupt(&mut self) -> Result<()> {
        let best = self.searcher.best().clone();
        if self.saver.is_on_disk(&best) {
            return Ok(());
        }
        self.tester.note("confirming the best result; press Ctrl-C again to keep the last confirmed one");
        let job = self.tester.cold_job(&best);
        let expected = self.tester.runner.test_time.unwrap_or_default() * job.attempts;
        self.tester.runner.alarm.deadline = Some(Instant::now() + MIN_LAST_CONFIRMATION.max(expected * 3));
        match self.tester.run_patiently(job).and_then(|report| self.publish_or_go_back(&best, report)) {
            Err(error) if error.is::<OutOfTime>() => {
                self.tester.note("that takes too long, so the last confirmed result stays");
                Ok(())
            }
            other => other.map(drop),
        }
    }

    fn report_rate(&mut self) -> Result<()> {
        let Some(before) = self.tester.reliability.flaky else { return Ok(()) };
        let job = self.tester.cold_job(self.saver.published());
        match self.tester.runner.measure(&job, Patience { runs: 100, time: Duration::from_secs(20) }, |_| false) {
            Ok(after) => self.tester.note(format!("the result passes the test in {after}; the input did in {before}")),
            Err(error) if error.is::<OutOfTime>() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
