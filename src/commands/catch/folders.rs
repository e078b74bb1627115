//! The two folders of a report: DIR, which is always safe to upload, and `DIR.private`, which has all else.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::failure::Blame;
use crate::import::Copy;
use crate::platform;
use crate::store::{audience, with_suffix};
use crate::workspace::disk;

/// It is in DIR until the report is whole.
const NOTICE: &str = "unfinished.md";

pub struct Folders {
    pub public: PathBuf,
    pub private: PathBuf,
}

impl Folders {
    pub fn new(output: &Path) -> Result<Folders> {
        // Collecting the parts drops a final slash. A name such as `.` has no place beside it.
        let public: PathBuf = match output.file_name() {
            Some(_) => output.components().collect(),
            None => output.canonicalize()?,
        };
        Ok(Folders { private: with_suffix(&public, ".private"), public })
    }

    /// The bundle that is being reduced.
    pub fn bundle(&self) -> PathBuf {
        self.private.join("repro")
    }

    pub(super) fn create(&self, copy: &Copy, blame: &Blame) -> Result<()> {
        if let Some(taken) = [&self.public, &self.private].into_iter().find(|it| !disk::is_missing_or_empty(it)) {
            bail!("{} exists; remove it, or choose another path", taken.display());
        }
        audience::write_whole(&self.private, &[], |staged| {
            fs::create_dir(staged)?;
            platform::make_private(staged)?;
            disk::write_tree(&copy.tree, &staged.join("repro"))
        })?;
        let notice = format!(
            "# The report is not finished\n\n{}\n\nThe code that shows it is private until it has been reduced. It is in \
             a folder beside this one, on the machine that has run the build. The last line of the build's log has the \
             command that finishes the report.\n",
            blame.sentence()
        );
        audience::write_whole(&self.public, &copy.sources, |staged| {
            fs::create_dir(staged)?;
            fs::write(staged.join(NOTICE), notice)
        })
    }

    pub(super) fn expect_unfinished(&self) -> Result<()> {
        ensure!(
            self.bundle().is_dir(),
            "there is no {}, so there is no report to finish; give the -o of the run that was cut short",
            self.bundle().display()
        );
        Ok(())
    }

    pub(super) fn is_finished(&self) -> bool {
        !self.private.exists()
    }

    pub(super) fn mark_as_finished(&self) -> Result<()> {
        disk::remove(&self.public.join(NOTICE))?;
        Ok(disk::remove(&self.private)?)
    }

    pub(super) fn public_names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.public).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
        names.sort();
        names
    }
}
