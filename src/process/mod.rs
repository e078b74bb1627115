//! Running one program: within limits, under a supervisor, and so that Ctrl-C ends it.

mod alarm;
mod command_runner;
mod run;
mod scratch;
pub mod supervisor;

use std::ffi::OsString;
use std::path::Path;

pub use crate::platform::{Exit, Restriction};
pub use alarm::{Alarm, OutOfTime, TICK};
pub use command_runner::CommandRunner;
pub use run::{
    Cancel, Capped, Confinement, Limits, NO_TIME_LIMIT, available_restriction, run as run_process, run_serving,
};
pub use scratch::Scratch;

/// The error with which Ctrl-C ends a command.
#[derive(Debug)]
pub struct Interrupted;

impl Interrupted {
    pub const STATUS: u8 = 130;
}

impl std::fmt::Display for Interrupted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Why a program gave no result.
#[derive(Debug)]
pub enum Stop {
    /// With its output so far.
    Timeout(Vec<u8>),
    OutOfMemory,
    Cancelled,
    Fault(String),
}

/// What programs print when the machine has failed them, here or on a farm.
pub const SIGN_OF_A_FULL_DISK: &str = "No space left on device";
pub const SIGNS_OF_A_KILL: [&str; 2] = ["unable to execute command: Killed", "Killed signal terminated"];

pub fn full_disk() -> String {
    format!("the disk of {} is full; free some space, or set TMPDIR", std::env::temp_dir().display())
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Stop {
        if error.kind() == std::io::ErrorKind::StorageFull {
            Stop::Fault(full_disk())
        } else {
            Stop::Fault(error.to_string())
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub words: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    /// From the top of the tree.
    pub dir: Vec<u8>,
    pub program: Program,
}

impl Invocation {
    /// Gives the program its own `TMPDIR` and its own cache of implicit modules, unless `env` names others.
    pub fn with_temp_folder(mut self, folder: &Path) -> Invocation {
        let private = [("TMPDIR", folder.to_owned()), ("CLANG_MODULE_CACHE_PATH", folder.join("module-cache"))];
        self.env.splice(..0, private.map(|(name, value)| (name.into(), value.into())));
        self
    }
}

/// What the first word of an invocation is, for an executor on another machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Program {
    /// It is installed wherever tests run.
    #[default]
    Installed,
    /// A file on this machine.
    Script,
    /// Plain `make` on the tree's Makefile. An executor may run the commands itself, and print what make would.
    Make,
}

pub fn as_error(stop: Stop) -> anyhow::Error {
    match stop {
        Stop::Cancelled => Interrupted.into(),
        Stop::Timeout(_) => anyhow::anyhow!("a program took too long; raise --timeout"),
        Stop::OutOfMemory => anyhow::anyhow!("a program passed the memory limit; raise --memory-limit"),
        Stop::Fault(cause) => anyhow::anyhow!(cause),
    }
}
