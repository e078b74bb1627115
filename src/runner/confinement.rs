//! How far a run's tests are confined, and when that is given up.

use super::TestRunner;
use crate::process::Restriction;

impl TestRunner<'_> {
    /// The default confinement gives way to a test that needs it to. `--isolate` never does.
    pub fn may_lift_confinement(&self) -> bool {
        self.resources.restriction == Some(Restriction::NoDeletion)
    }

    pub fn lift_confinement(&mut self) {
        self.resources.restriction = None;
        self.progress.note(
            "the test works only if it may delete or rename files outside its scratch folder, so tests run unconfined; \
             keep its files in its working folder or in $TMPDIR to avoid that",
        );
    }

    /// A sentence for an error about a test that may have failed for its confinement.
    pub fn confinement_remark(&self) -> &'static str {
        match self.resources.restriction {
            Some(Restriction::Isolated) => {
                "\nWith --isolate a test has no network, and can write only to its working folder and $TMPDIR."
            }
            _ => "",
        }
    }
}
