//! How far a run's tests are confined, and when that is given up.

use anyhow::{Result, bail};

use super::Lab;
use crate::oracle::Restriction;

/// What the user has asked for, as far as this kernel can do it.
pub fn available(wanted: Option<Restriction>, note: impl FnOnce(&str)) -> Result<Option<Restriction>> {
    let Some(restriction) = wanted else { return Ok(None) };
    match restriction {
        _ if restriction.is_supported() => return Ok(wanted),
        Restriction::NoDeletion => note(
            "this kernel cannot confine tests (that needs Landlock, in Linux 5.19 or later), so they can delete whatever you can",
        ),
        Restriction::ReadOnly => note(
            "this kernel cannot make your files read-only for the commands (that needs Landlock, in Linux 6.2 or later)",
        ),
        Restriction::Isolated => bail!(
            "this kernel cannot isolate tests; --isolate needs Landlock, in Linux 6.2 or later. Use a container in its place"
        ),
    }
    Ok(None)
}

impl Lab<'_> {
    /// The default confinement gives way to a test that needs it to. `--isolate` never does.
    pub(super) fn may_lift_confinement(&self) -> bool {
        self.resources.restriction == Some(Restriction::NoDeletion)
    }

    pub(super) fn lift_confinement(&mut self) {
        self.resources.restriction = None;
        self.progress.note(
            "the test works only if it may delete or rename files outside its scratch folder, so tests run unconfined; \
             keep its files in its working folder or in $TMPDIR to avoid that",
        );
    }

    /// A sentence for an error about a test that may have failed for its confinement.
    pub(super) fn confinement_remark(&self) -> &'static str {
        match self.resources.restriction {
            Some(Restriction::Isolated) => {
                "\nWith --isolate a test has no network, and can write only to its working folder and $TMPDIR."
            }
            _ => "",
        }
    }
}
