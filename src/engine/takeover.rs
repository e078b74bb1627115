//! An edit that the user makes to INPUT during a run becomes the search's state, if it is smaller and still passes.

use std::sync::Arc;

use anyhow::Result;

use super::coordinator::Coordinator;
use super::start::{protection, without_stale_outputs};
use crate::analysis::{Bundle, Context};
use crate::oracle::Verdict;

impl Coordinator<'_> {
    /// Says whether there was such an edit. Any other one goes to the history when a result replaces it.
    pub(super) fn take_over_edit(&mut self) -> Result<bool> {
        let Some(edited) = self.publisher.take_edit() else { return Ok(false) };
        if edited.roots().iter().any(|root| !root.is_folder && edited.get(&root.path).is_none()) {
            return Ok(false);
        }
        let edited = edited.with_renames(self.confirmations.published.snapshot.renames().clone());
        let protection = protection(self.config, &edited)?;
        let context = Arc::new(Context { protection, ..(*self.search.problem.context).clone() });
        let edited = without_stale_outputs(Bundle::new(edited, context), self.runner.progress);
        if edited.snapshot.size().nonblank >= self.search.best().snapshot.size().nonblank {
            return Ok(false);
        }
        let cold = self.run_patiently(self.cold_job(&edited))?;
        if cold.verdict != Verdict::Interesting {
            self.runner.progress.note("your edit of the input does not pass the test, so the run goes on without it");
            return Ok(false);
        }
        // The edit may read other headers of this machine than the original did, and that is the user's choice.
        let watched = self.run_patiently(self.job(&edited))?;
        self.outside.extend(watched.outside_reads().cloned());
        let _ = edited.report.set(Arc::new(watched));
        self.runner.progress.note("your edit of the input is smaller and passes the test, so the run goes on from it");
        self.drop_running_tests();
        self.search.problem.update_context(|context| context.protection = edited.context.protection.clone());
        self.restart(edited.clone());
        self.publish(edited);
        Ok(true)
    }
}
