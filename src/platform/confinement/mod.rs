//! Keeping a program from changing files outside its own folders. None of this needs root.
//!
//! The kernel enforces that, with Landlock or with read-only mounts. Neither tells anybody what it has denied, so a
//! [`Watch`] also sees each attempt to change a file, as a seccomp listener or as a tracer. Of each pair, the second
//! stands in where the kernel refuses the first.

mod calls;
mod filter;
mod landlock;
mod listener;
mod mounts;
mod tracer;
mod view;
mod watch;

use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Exit;
use listener::Listener;
use watch::Watch;

/// Writing to these devices changes no file.
const HARMLESS_DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// What a program may change. All paths are canonical. They are `OsString`s, as serde wants a path to be UTF-8.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// These files and folders are really changed. The last is the program's own.
    pub writable: Vec<OsString>,
    /// What the program changes in these folders ends with it. A folder comes before those inside it.
    pub private: Vec<OsString>,
    /// These entries of private folders are copied, as the program changes them in a way that takes a copy.
    pub copied: Vec<OsString>,
    /// These files are really appended to.
    pub logs: Vec<OsString>,
    /// Whether the program is the user's own test, as nothing else may have a log.
    pub may_log: bool,
    /// Whether the program makes mounts of its own, which Landlock would forbid.
    pub may_mount: bool,
    pub is_offline: bool,
    /// Whether the watch also lists the headers that are read outside the writable places. That slows each read.
    pub lists_headers: bool,
}

impl Rules {
    pub fn need_mounts(&self) -> bool {
        self.may_mount || !self.private.is_empty()
    }
}

/// A call that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Denial {
    Change {
        path: OsString,
        only_appends: bool,
    },
    Mount,
    /// A process has only one tracer, and that is the watch.
    Trace,
}

impl Display for Denial {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Denial::Change { path, .. } => write!(out, "change {}", path.display()),
            Denial::Mount => write!(out, "mount a file system"),
            Denial::Trace => write!(out, "trace a process"),
        }
    }
}

/// A program that runs under the rules.
pub struct Confined {
    pub id: u32,
    pub watch: Watch,
    /// `None` if the program is traced instead.
    listener: Option<Listener>,
}

impl Confined {
    /// The outer error is the confinement's, and the inner one the program's. This process must not have started a
    /// thread yet. It gives up the same rights, and may get new mounts.
    pub fn spawn(mut command: Command, rules: Rules) -> Result<io::Result<Confined>> {
        // The listening thread must open no file, as nobody answers its calls yet.
        command.stdin(File::open("/dev/null").context("it has no /dev/null")?);
        let mut real: Vec<&Path> = rules.writable.iter().map(Path::new).collect();
        // The kernel can only leave a file open that exists. The watch lets nothing but an append through.
        real.extend(rules.logs.iter().map(Path::new).filter(|log| create_log(log).is_ok()));

        let mut overlays = view::Overlays::default();
        if rules.need_mounts() {
            overlays = view::enter(&rules, &real).context("it has no mount namespaces")?;
        }
        nix::sys::prctl::set_no_new_privs().context("it cannot give up the rights of setuid programs")?;
        let changeable: Vec<_> = real.iter().copied().chain(rules.private.iter().map(Path::new)).collect();
        let has_landlock = !rules.may_mount && landlock::forbid_changes(&changeable).is_ok();
        if !has_landlock && !rules.need_mounts() {
            overlays =
                view::enter(&rules, &real).context("it has neither Landlock (Linux 5.19) nor mount namespaces")?;
        }
        if rules.is_offline {
            filter::forbid_network().context("it has no seccomp")?;
        }
        let reported = filter::Reported { reads: rules.lists_headers, mounts: has_landlock };
        let started = match listener::spawn(command, reported)? {
            Ok((listener, started)) => started.map(|id| (id, Some(listener))),
            Err(command) => tracer::spawn(command, reported)?.map(|id| (id, None)),
        };
        Ok(started.map(|(id, listener)| Confined { id, listener, watch: Watch::new(rules, overlays) }))
    }

    /// Waits until the program ends or makes a call that the rules do not allow. Such a call never goes on.
    pub fn wait(&mut self) -> Result<Result<Exit, Denial>> {
        match &self.listener {
            Some(listener) => listener.serve(&mut self.watch),
            None => tracer::serve(self.id, &mut self.watch),
        }
    }
}

fn create_log(log: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(log)
}

fn is_below(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
