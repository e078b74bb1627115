//! Single programs that a command runs one after the other, outside any search.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, bail};

use super::{
    Cancel, Exit, Interrupted, Invocation, Limits, NO_TIME_LIMIT, Ran, Scratch, Stop, as_error, run_once,
    with_private_writes,
};
use crate::human::last_lines;
use crate::platform;
use crate::workspace::{Snapshot, disk};

/// How long a command has to end by itself after Ctrl-C.
const GRACE: Duration = Duration::from_secs(1);

pub struct CommandRunner {
    scratch: Scratch,
    pub cancel: Cancel,
    pub limits: Limits,
    /// The variables of our environment that programs do not get.
    pub hidden_variables: Vec<OsString>,
    /// The number of folders that have been handed out.
    folders: AtomicUsize,
}

impl CommandRunner {
    pub fn new(timeout: Option<Duration>) -> Result<CommandRunner> {
        let scratch = Scratch::new(false)?;
        let folder = scratch.path().to_owned();
        let cancel = Cancel::default();
        let on_interrupt = cancel.clone();
        platform::on_interrupt(move || {
            on_interrupt.fire();
            // A command that is computing, and not waiting for a program, would not notice.
            std::thread::sleep(GRACE);
            let _ = disk::remove(&folder);
            std::process::exit(Interrupted::STATUS.into());
        })?;
        let limits = Limits::time(timeout.unwrap_or(NO_TIME_LIMIT));
        Ok(CommandRunner { scratch, cancel, limits, hidden_variables: Vec::new(), folders: AtomicUsize::new(0) })
    }

    pub fn new_folder(&self) -> std::io::Result<PathBuf> {
        let folder = self.scratch.path().join(format!("e{:04}", self.folders.fetch_add(1, Relaxed)));
        std::fs::create_dir(&folder)?;
        Ok(folder)
    }

    /// A program that passes the time limit ends as it would under `timeout`.
    pub fn run(&self, invocation: &Invocation, top: &Path) -> Result<(Exit, Vec<u8>)> {
        with_private_writes(self.limits.origin, || self.run_once(invocation, top)).map_err(as_error)
    }

    /// Runs a program on a new copy of the tree.
    pub fn run_on(&self, tree: &Snapshot, invocation: &Invocation) -> Result<(Exit, Vec<u8>)> {
        self.run_after(tree, None, invocation)
    }

    /// The same, where another program may first do a part of its work.
    pub fn run_after(
        &self,
        tree: &Snapshot,
        first: Option<&Invocation>,
        invocation: &Invocation,
    ) -> Result<(Exit, Vec<u8>)> {
        let run = || {
            let top = self.new_folder()?;
            disk::write_tree(tree, &top)?;
            if let Some(first) = first {
                self.run_once(first, &top)?;
            }
            let ran = self.run_once(invocation, &top);
            disk::remove(&top)?;
            ran
        };
        with_private_writes(self.limits.origin, run).map_err(as_error)
    }

    fn run_once(&self, invocation: &Invocation, top: &Path) -> Result<(Exit, Vec<u8>), Stop> {
        let temp = self.new_folder()?;
        let mut invocation = invocation.clone().with_temp_folder(&temp).within(self.scratch.path());
        invocation.env.push((toolchain::environment::CACHE_HOME.into(), temp.clone().into()));
        invocation.hidden_variables.clone_from(&self.hidden_variables);
        let ran = run_once(&invocation, top, self.limits, &self.cancel, None).map(Ran::into_pair);
        disk::remove(&temp)?;
        match ran {
            Err(Stop::Timeout(output)) => Ok((Exit::TIMED_OUT, output)),
            other => other,
        }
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
