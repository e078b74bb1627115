//! Single programs that a command runs one after the other, outside any search.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{
    Cancel, Confinement, Exit, Interrupted, Invocation, Limits, NO_TIME_LIMIT, Restriction, Scratch, Stop, as_error,
    available_restriction, run_process,
};
use crate::human::{last_lines, note};
use crate::platform;
use crate::workspace::{Snapshot, disk};

/// How long a command has to end by itself after Ctrl-C.
const GRACE: Duration = Duration::from_secs(1);

pub struct CommandRunner {
    scratch: Scratch,
    pub cancel: Cancel,
    pub limits: Limits,
    /// The number of folders that have been handed out.
    folders: AtomicUsize,
}

impl CommandRunner {
    pub fn new(timeout: Option<Duration>) -> Result<CommandRunner> {
        let scratch = Scratch::new(false)?;
        let folder = scratch.path();
        let cancel = Cancel::default();
        let on_interrupt = cancel.clone();
        platform::on_interrupt(move || {
            on_interrupt.fire();
            // A command that is computing, and not waiting for a program, would not notice.
            std::thread::sleep(GRACE);
            let _ = disk::remove(folder);
            std::process::exit(Interrupted::STATUS.into());
        })?;
        let limits = Limits::time(timeout.unwrap_or(NO_TIME_LIMIT));
        Ok(CommandRunner { scratch, cancel, limits, folders: AtomicUsize::new(0) })
    }

    /// Restricts all programs outside the scratch folder, or says that the kernel cannot.
    pub fn confined(mut self, wanted: Restriction) -> Result<CommandRunner> {
        let restriction = available_restriction(Some(wanted), |text| note(text))?;
        self.limits.confinement =
            restriction.map(|restriction| Confinement { restriction, folder: self.scratch.path() });
        Ok(self)
    }

    pub fn new_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch.path().join(format!("e{:04}", self.folders.fetch_add(1, Relaxed)));
        std::fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// A program that passes the time limit ends as it would under `timeout`.
    pub fn run(&self, invocation: &Invocation, top: &Path) -> Result<(Exit, Vec<u8>)> {
        let temp = self.new_folder()?;
        let invocation = invocation.clone().with_temp_folder(&temp);
        let ran = run_process(&invocation, top, self.limits, &self.cancel);
        disk::remove(&temp)?;
        match ran {
            Err(Stop::Timeout(output)) => Ok((Exit::TIMED_OUT, output)),
            other => other.map_err(as_error),
        }
    }

    /// Runs a program on a new copy of the tree.
    pub fn run_on(&self, tree: &Snapshot, invocation: &Invocation) -> Result<(Exit, Vec<u8>)> {
        let top = self.new_folder()?;
        disk::write_tree(tree, &top)?;
        let ran = self.run(invocation, &top);
        disk::remove(&top)?;
        ran
    }

    /// What a program prints, which must succeed.
    pub fn output(&self, words: &[impl Into<OsString> + Clone], dir: &Path) -> Result<Vec<u8>> {
        let invocation = Invocation::new(words.iter().cloned().map(Into::<OsString>::into));
        let (exit, output) = self.run(&invocation, dir)?;
        if exit != Exit::SUCCESS {
            bail!("{} ended with {exit}:{}", invocation.words[0].display(), last_lines(&output));
        }
        Ok(output)
    }
}
