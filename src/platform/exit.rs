//! How a process has ended.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Exit = Exit::Code(0);
    /// What the kernel sends when memory runs out.
    pub const KILLED: Exit = Exit::Signal(Signal::SIGKILL as i32);

    /// What `timeout` ends with when it has had to stop a command.
    pub const TIMED_OUT: Exit = Exit::Code(124);

    pub fn of_wait_status(status: i32) -> Exit {
        ExitStatus::from_raw(status).into()
    }

    /// Ends this process in the same way.
    pub fn repeat(self) -> ! {
        match self {
            Exit::Code(code) => std::process::exit(code),
            Exit::Signal(signal) => {
                // A core file of ours would only mislead.
                let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                std::process::exit(128 + signal)
            }
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Exit {
        match status.signal() {
            Some(signal) => Exit::Signal(signal),
            None => Exit::Code(status.code().unwrap_or(1)),
        }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Exit::Code(code) => write!(out, "exit status {code}"),
            Exit::Signal(number) => {
                write!(out, "signal {number} ({})", Signal::try_from(number).map_or("unnamed", Signal::as_str))
            }
        }
    }
}
