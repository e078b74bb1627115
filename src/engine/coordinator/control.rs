//! Brings the control in while the search runs. Until then, a candidate only has to show the bug.

use anyhow::Result;
use search::Problem;

use super::Coordinator;
use crate::analysis::Bundle;
use crate::engine::control_choice::{Chosen, ControlChoice};
use crate::engine::learn::invariants;
use crate::failure::SavedFailure;
use crate::oracle::{Report, Verdict};

impl Coordinator<'_> {
    /// Whether nothing that the search finds counts as a result yet.
    pub(super) fn awaits_its_control(&self) -> bool {
        self.control_choice.as_ref().is_some_and(ControlChoice::is_needed_first)
    }

    /// Steps from such a result would all be lost if the control rejects it.
    pub(super) fn has_a_result_that_awaits_its_control(&self) -> bool {
        let is_a_result = |choice: &ControlChoice| !choice.is_input(self.searcher.best());
        self.awaits_its_control() && self.control_choice.as_ref().is_some_and(is_a_result)
    }

    /// Starts the search for a control if that is due. `is_stuck` says that nothing else is left to do.
    pub(super) fn seek_control(&mut self, is_stuck: bool) {
        let Some(choice) = self.control_choice.as_mut().filter(|choice| !choice.is_running()) else { return };
        let (best, input) = (self.searcher.best(), choice.input().clone());
        // The big steps keep code valid by their nature, and the fine passes do not. Taking the control in would end a
        // binary search before it has its answer.
        let has_halved = best.snapshot.size().nonblank * 2 <= input.snapshot.size().nonblank;
        let takes_fine_steps = !best.context.phase.is_preparing() && !self.searcher.search.is_in_a_long_inquiry();
        if choice.is_needed_first() {
            choice.start(&input, self.tester.reuse, &mut self.tester.runner);
        } else if is_stuck || (has_halved && takes_fine_steps) {
            choice.start(best, self.tester.reuse, &mut self.tester.runner);
        }
    }

    /// Takes the report of that search, and goes on from the best result that the control accepts.
    pub(super) fn take_control(&mut self, report: &Report) -> Result<()> {
        let config = self.tester.config;
        let (Some(choice), Some(test)) = (&mut self.control_choice, &config.criterion.built_in) else { return Ok(()) };
        let Some(expectation) = test.expectation.get() else { return Ok(()) };
        let Some(Chosen { diagnosis, accepted }) = choice.finish(report, self.tester.reuse, &mut self.tester.runner)?
        else {
            return Ok(());
        };
        let input = choice.input().clone();
        self.control_choice = None;
        self.saver.begin();
        if expectation.take(diagnosis).control.is_none() {
            return Ok(());
        }
        self.saver.save_failure(SavedFailure::of(expectation, config.criterion.fingerprint));
        self.drop_running_tests();
        self.searcher.inform(|context| context.invariants = invariants(expectation, &test.options, &input));

        let mut best = self.searcher.best().clone();
        let accepted = self.searcher.search.problem.view(&accepted);
        if !self.passes_guards(&best, &accepted)? {
            best = accepted;
            self.searcher.search.forget_failures();
        }
        self.searcher.search.tighten(&best);
        // The input must pass the test of the run, which later runs and `export` rely on.
        if self.saver.published().snapshot.size().nonblank < best.snapshot.size().nonblank {
            self.tester
                .note("the control rejects the results so far, so the run goes back; `modshrink history` has them");
            self.publish(&best);
        }
        Ok(())
    }

    fn passes_guards(&mut self, best: &Bundle, accepted: &Bundle) -> Result<bool> {
        if best.snapshot.digest() == accepted.snapshot.digest() {
            return Ok(true);
        }
        let has_new_defects = best.with_context(accepted.context.clone()).defects().exceed(accepted.defects());
        Ok(!has_new_defects && self.tester.run_patiently(self.tester.job(best))?.verdict == Verdict::Interesting)
    }

    /// For a run that ends before its control has been chosen.
    pub(super) fn end_without_control(&mut self) {
        let needs_one = self.awaits_its_control();
        let Some(choice) = self.control_choice.take() else { return };
        if needs_one {
            self.searcher.restart(choice.input().clone());
            self.saver.begin();
        } else if !choice.is_input(self.searcher.best()) {
            self.tester
                .note("no control has been tried yet, so the result may be invalid code; the same command carries on");
        }
    }
}
