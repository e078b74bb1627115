//! Why a program gives no result.

use std::fmt::{self, Display, Formatter};
use std::io;

use bstr::ByteSlice;

use super::{Denial, confinement};

#[derive(Debug)]
pub enum Stop {
    /// The program has passed its time limit, after printing this.
    Timeout(Vec<u8>),
    OutOfMemory,
    Cancelled,
    /// It has tried to change a file outside its folder, and was ended for that.
    Denied(Denial),
    /// The machine or the farm has failed. The text is for the user, and names the remedy.
    Fault(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => MachineFault::FullDisk.into(),
            _ => {
                let remedy = remedy_for(&error).unwrap_or(
                    "Set TMPDIR to a folder on a local disk, which takes links, modes and sockets. A container must \
                     allow pipes and local sockets",
                );
                let temp = std::env::temp_dir();
                Stop::Fault(format!("cannot run a command in {}: {error}. {remedy}", temp.display()))
            }
        }
    }
}

/// The remedy for an error that any call may meet, whatever it is about.
pub fn remedy_for(error: &io::Error) -> Option<&'static str> {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some("Free some disk space"),
        io::ErrorKind::OutOfMemory | io::ErrorKind::WouldBlock => Some("Use fewer jobs, or raise `ulimit -u`"),
        _ if crate::platform::is_out_of_files(error) => Some("Use fewer jobs, or raise `ulimit -n`"),
        _ => None,
    }
}

/// The error for a command that cannot go on without the program's result.
pub fn as_error(stop: Stop) -> anyhow::Error {
    match stop {
        Stop::Cancelled => Interrupted.into(),
        Stop::Timeout(_) => anyhow::anyhow!("a program took too long; raise --timeout"),
        Stop::OutOfMemory => anyhow::anyhow!("a program passed the memory limit; raise --memory-limit"),
        Stop::Denied(denial) => anyhow::anyhow!(confinement::explain(&denial)),
        Stop::Fault(cause) => anyhow::anyhow!(cause),
    }
}

/// A failure that the machine has caused, and that says nothing about a candidate.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum MachineFault {
    FullDisk,
    Killed,
}

impl MachineFault {
    /// What programs print when they meet such a fault, here or on a farm.
    const SIGNS: [(MachineFault, &str); 3] = [
        (MachineFault::FullDisk, "No space left on device"),
        (MachineFault::Killed, toolchain::driver::KILLED[0]),
        (MachineFault::Killed, toolchain::driver::KILLED[1]),
    ];

    /// The fault that any of these outputs reports, with the words that show it.
    pub fn reported_in(outputs: &[&[u8]]) -> Option<(MachineFault, &'static str)> {
        Self::SIGNS.into_iter().find(|(_, sign)| outputs.iter().any(|output| output.contains_str(sign)))
    }
}

impl From<MachineFault> for Stop {
    fn from(fault: MachineFault) -> Stop {
        Stop::Fault(match fault {
            MachineFault::FullDisk => {
                format!("the disk of {} is full; free some space, or set TMPDIR", std::env::temp_dir().display())
            }
            MachineFault::Killed => {
                "a test was killed, probably for want of memory; use fewer jobs, or --memory-limit".into()
            }
        })
    }
}

/// The error with which Ctrl-C ends a command.
#[derive(Debug)]
pub struct Interrupted;

impl Interrupted {
    pub const STATUS: u8 = 130;
}

impl Display for Interrupted {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
