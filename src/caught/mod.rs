//! What `catch` leaves: DIR, which is always safe to upload, and `DIR.private`, which has all else.

mod finishing;
mod record;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::failure::Blame;
use crate::platform;
use crate::store::{audience, with_suffix};
use crate::workspace::{Snapshot, disk};
pub use finishing::finish_in_a_child;
pub use record::Record;

/// It is in DIR until the report is whole.
const NOTICE: &str = "unfinished.md";
pub const PAGE: &str = "report.html";
pub const WORKAROUND: &str = "workaround.txt";
/// That file starts so if there is a workaround.
pub const FOUND: &str = "workaround: ";
pub const PATCH: &str = "workaround.patch";
pub const DECLARATIONS: &str = "declarations.txt";
pub const LOG: &str = "triage.log";
/// The folder for the notes on a report that has since been removed.
const EARLIER: &str = "earlier";

/// Whether a file of `DIR.private` stays once the code is gone.
fn is_a_note(name: &str) -> bool {
    [record::FAILURE, record::MENDERS, WORKAROUND, PATCH, DECLARATIONS, LOG, EARLIER].contains(&name)
}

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

    /// The two that a user means by naming either.
    pub fn named(folder: &Path) -> Result<Folders> {
        let is_private = folder.extension().is_some_and(|ending| ending == "private");
        Folders::new(&if is_private { folder.with_extension("") } else { folder.into() })
    }

    /// The bundle of a report has its notes beside the report, so that this stays safe to upload.
    pub fn of_a_bundle(place: &Path) -> Result<Folders> {
        let folders = Folders::new(place)?;
        let whole = std::path::absolute(&folders.public)?;
        match whole
            .parent()
            .filter(|report| whole.ends_with("repro") && report.join(PAGE).is_file() && report.join("bug.md").is_file())
        {
            Some(report) => Ok(Folders { private: with_suffix(report, "-repro.private"), ..folders }),
            None => Ok(folders),
        }
    }

    /// The bundle that is being reduced.
    pub fn bundle(&self) -> PathBuf {
        self.private.join("repro")
    }

    /// The bundle that is being reduced, or else the one in the report.
    pub fn latest_bundle(&self) -> PathBuf {
        if self.has_the_code() { self.bundle() } else { self.public.join("repro") }
    }

    /// Only those who can read all `sources` can read DIR.
    pub fn create(&self, tree: &Snapshot, sources: &[PathBuf], blame: &Blame, record: &Record) -> Result<()> {
        // The notes on a report that has been removed must not keep the next one from being made.
        let notes = names_in(&self.private);
        let has_only_notes = !notes.is_empty() && notes.iter().all(|name| is_a_note(name));
        let mut wanted = [&self.public].into_iter().chain((!has_only_notes).then_some(&self.private));
        if let Some(taken) = wanted.find(|it| !disk::is_missing_or_empty(it)) {
            bail!("{} exists; remove it, or choose another path", taken.display());
        }
        audience::write_whole(&self.private, &[], |staged| {
            fs::create_dir(staged)?;
            platform::make_private(staged)?;
            fs::write(staged.join(record::FAILURE), record::versioned(record)?)?;
            disk::write_tree(tree, &staged.join("repro"))?;
            if has_only_notes { fs::rename(&self.private, staged.join(EARLIER)) } else { Ok(()) }
        })?;
        let notice = format!(
            "# The report is not finished\n\n{}\n\nThe code that shows it is private until it has been reduced. It is in \
             a folder beside this one, on the machine that has run the build. The last line of the build's log has the \
             command that finishes the report.\n",
            blame.sentence()
        );
        audience::write_whole(&self.public, sources, |staged| {
            fs::create_dir(staged)?;
            fs::write(staged.join(NOTICE), notice)
        })
    }

    /// Writes a file of `DIR.private`, which is made if it is not there.
    pub fn write_private(&self, name: &str, content: &[u8]) -> Result<()> {
        if !self.private.exists() {
            audience::write_whole(&self.private, &[], |staged| {
                fs::create_dir(staged)?;
                platform::make_private(staged)
            })?;
        }
        audience::write_private(&self.private.join(name), content)
    }

    /// The unreduced code stays until both the report and the search for a workaround are done.
    pub fn has_the_code(&self) -> bool {
        self.bundle().is_dir()
    }

    pub fn expect_unfinished(&self) -> Result<()> {
        ensure!(
            self.has_the_code(),
            "there is no {}, so there is no report to finish; give the -o of the run that was cut short",
            self.bundle().display()
        );
        Ok(())
    }

    pub fn has_a_whole_report(&self) -> bool {
        self.public.join(PAGE).is_file() && !self.public.join(NOTICE).exists()
    }

    pub fn mark_the_report_as_whole(&self) -> Result<()> {
        Ok(disk::remove(&self.public.join(NOTICE))?)
    }

    pub fn remove_the_code(&self) -> Result<()> {
        // The bundle goes last, as nothing would remove the others without it.
        for name in names_in(&self.private).iter().filter(|name| !is_a_note(name) && *name != "repro") {
            disk::remove(&self.private.join(name))?;
        }
        Ok(disk::remove(&self.bundle())?)
    }

    pub fn public_names(&self) -> Vec<String> {
        names_in(&self.public)
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    names
}
