//! Keeping a program from changing files outside its own folders. None of this needs root.
//!
//! The kernel enforces that, with Landlock or with read-only mounts. Neither tells anybody what it has denied, so a
//! [`Watch`] also sees each attempt to change a file.

mod calls;
mod restriction;
mod view;
mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::mpsc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use watch::Watch;

/// Writing to these devices changes no file.
const HARMLESS_DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// What a program may change. All paths are canonical. They are `OsString`s, as serde wants a path to be UTF-8.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// These files and folders are really changed. The last is the program's own.
    pub writable: Vec<OsString>,
    /// In these folders, changes go to an overlay that ends with the program.
    pub private: Vec<OsString>,
    /// These files are really appended to.
    pub logs: Vec<OsString>,
    /// Whether the program is the user's own test, as nothing else may have a log.
    pub may_log: bool,
    pub is_offline: bool,
    /// Whether the watch also lists the headers that are read outside the writable places. That slows each read.
    pub lists_headers: bool,
}

/// A change that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub path: OsString,
    pub only_appends: bool,
}

/// Starts a program under the rules. This process must not have started a thread yet, and may get new mounts.
pub fn spawn_confined(mut command: Command, rules: Rules) -> Result<(std::io::Result<Child>, Watch)> {
    let has_landlock = restriction::is_supported();
    let log_folders = watch::open_log_folders(&rules);
    let mut is_one_user = false;
    if !rules.private.is_empty() || !has_landlock {
        is_one_user = view::enter(&rules).context("it has neither Landlock nor mount namespaces")?;
    }
    // Landlock and seccomp hold for one thread and what it starts, so the watch stays free. Nobody answers that
    // thread's own calls before the watch exists, so it opens no file, and its end is not waited for.
    command.stdin(File::open("/dev/null")?);
    let (sender, started) = mpsc::channel();
    let own_rules = rules.clone();
    std::thread::spawn(move || {
        let listener = restrict(&own_rules, has_landlock);
        sender.send(listener.map(|listener| (command.spawn(), listener)))
    });
    let (child, listener) = started.recv()??;
    Ok((child, Watch::new(listener, rules, log_folders, is_one_user)))
}

/// Confines this thread, and returns the descriptor on which its calls are reported.
fn restrict(rules: &Rules, has_landlock: bool) -> Result<OwnedFd> {
    if has_landlock {
        restriction::forbid_changes(rules)?;
    }
    if rules.is_offline {
        restriction::forbid_network()?;
    }
    calls::listen(rules.lists_headers).context("it does not let seccomp report to us")
}

fn is_below(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
