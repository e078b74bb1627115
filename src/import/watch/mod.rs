//! Running the user's own build, and recording the programs that it starts.

mod journal;
mod recorder;
mod rescue;
mod tolerance;
mod up_to_date;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};

use super::listing::{Listing, Origin};
use crate::failure::Symptom;
use crate::platform;
use crate::platform::trace::{Ending, Options, trace};
use crate::process::CommandRunner;
use recorder::Recorder;

const CANNOT_WATCH: &str = "cannot watch the build, which takes ptrace; allow that in this container, or import the \
    build's Ninja folder, its compile_commands.json or a log";

/// What is to come of watching a build.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The build runs only to be imported.
    Import,
    /// The build would run anyway, and is examined only if it shows a bug.
    Catch,
}

/// A build that has run.
pub struct Recording {
    pub ending: Ending,
    dir: PathBuf,
    recorder: Recorder,
}

/// Runs a build as it would run without us. This must come before any `CommandRunner`, which takes over the signals.
pub fn watch(words: &[OsString], dir: &Path, symptom: &Symptom, purpose: Purpose) -> Result<Recording> {
    let listens = purpose == Purpose::Catch && symptom.pattern.is_some();
    let options = Options { runs_untraced: purpose == Purpose::Catch, listens };
    let mut recorder = Recorder::new(symptom.clone(), listens);
    let ending = trace(words, dir, options, |event| recorder.hear(event)).context("cannot start the build")?;
    Ok(Recording { ending: ending.context(CANNOT_WATCH)?, dir: dir.canonicalize().unwrap_or(dir.into()), recorder })
}

impl Recording {
    /// Whether any program has printed what `--signature` matches. That is known only to [`Purpose::Catch`].
    pub fn has_printed_the_pattern(&self) -> bool {
        self.recorder.has_printed_the_pattern
    }

    pub(super) fn listing(self, runner: &CommandRunner) -> Result<Listing> {
        if !self.ending.was_traced {
            bail!(CANNOT_WATCH);
        }
        let Recorder { journal, rescue, .. } = self.recorder;
        let mut records = journal.records().context("cannot keep the build's commands in TMPDIR; is its disk full?")?;
        let statuses = tolerance::statuses(&Vec::from_iter(records.iter().map(|record| (&record.listed, &record.run))));
        for (record, status) in records.iter_mut().zip(statuses) {
            record.listed.status = status;
        }
        let mut all = up_to_date::commands(&records, runner);
        let let_go = records.iter().filter(|record| record.was_let_go);
        let mut unwatched: Vec<BString> = let_go.map(|it| base::path::file_name(&it.listed.words[0]).into()).collect();
        unwatched.sort();
        unwatched.dedup();
        all.extend(records.into_iter().filter(|record| !record.is_replaced).map(|record| record.listed));
        let restored = rescue.restore(&mut all).context("cannot restore the folder that the build has removed")?;
        let dir = platform::bytes(&self.dir).as_bstr().to_vec();
        let origin = Origin::Watched { dir, exit: self.ending.exit, unwatched, _restored: restored };
        Ok(Listing { origin, all, of_target: Vec::new() })
    }
}
