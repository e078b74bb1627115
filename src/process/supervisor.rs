//! A small process between us and each test, so that nothing that the test starts survives it.
//!
//! It adopts the test's orphans, whatever their group or session. Its standard input is a socket to
//! us: when that closes, because we ask for it or because we were killed, it ends the test. It confines
//! itself before it starts the test, which inherits that.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{Exit, Limits, Restriction};
use crate::platform::{self, Stream};

/// The program name under which this binary acts as a supervisor.
pub const NAME: &str = "modshrink-supervisor";

/// How long a program has between TERM and KILL.
const GRACE: Duration = Duration::from_millis(200);

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Ending {
    Ended(Exit),
    /// The control stream was shut, for a timeout or a cancellation.
    Stopped,
    OutOfMemory,
    NotStarted(String),
}

#[derive(Serialize, Deserialize)]
struct Settings {
    memory: Option<u64>,
    fixed_addresses: bool,
    restriction: Option<Restriction>,
}

/// The arguments that go before the program's words. The folder stands apart, as it need not be UTF-8.
pub(super) fn arguments(limits: Limits) -> [OsString; 2] {
    let restriction = limits.confinement.map(|confinement| confinement.restriction);
    let settings = Settings { memory: limits.memory, fixed_addresses: limits.fixed_addresses, restriction };
    let folder = limits.confinement.map(|confinement| confinement.folder.into());
    [serde_json::to_string(&settings).unwrap_or_default().into(), folder.unwrap_or_default()]
}

pub fn main(arguments: &[OsString]) -> io::Result<()> {
    let [settings, folder, program, arguments @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let settings = serde_json::from_slice(platform::bytes(settings))?;
    let ending = supervise(Command::new(program).args(arguments), settings, Path::new(folder))
        .unwrap_or_else(|error| Ending::NotStarted(format!("cannot start {}: {error:#}", program.display())));
    let mut control = Stream::from(io::stdin().as_fd().try_clone_to_owned()?);
    control.write_all(&postcard::to_stdvec(&ending).map_err(io::Error::other)?)
}

fn supervise(command: &mut Command, settings: Settings, folder: &Path) -> anyhow::Result<Ending> {
    let Settings { memory, fixed_addresses, restriction } = settings;
    if let Some(restriction) = restriction {
        restriction.apply(folder).context("the kernel does not confine it")?;
    }
    platform::adopt_orphans()?;
    if fixed_addresses {
        platform::fix_address_layout()?;
    }
    let mut child = platform::in_own_group(command).stdin(Stdio::null()).spawn()?;
    let leader = child.id();
    // Whichever comes first counts: the program's own end, or a reason to end it.
    let ending = Arc::new(OnceLock::new());
    let forced_ending = ending.clone();
    std::thread::spawn(move || {
        let _ = forced_ending.set(wait_for_a_reason_to_end(memory));
        platform::ask_group_to_end(leader);
        std::thread::sleep(GRACE);
        platform::kill_descendants(leader);
    });
    let exit = child.wait()?.into();
    let ending = ending.get_or_init(|| Ending::Ended(exit)).clone();
    while platform::reap() {
        platform::kill_descendants(leader);
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(ending)
}

fn wait_for_a_reason_to_end(memory: Option<u64>) -> Ending {
    let tick = Duration::from_millis(if memory.is_some() { 50 } else { 60_000 });
    loop {
        if platform::readable(&[io::stdin().as_fd()], tick)[0] {
            return Ending::Stopped;
        }
        if memory.is_some_and(|limit| platform::memory_of_descendants() > limit) {
            return Ending::OutOfMemory;
        }
    }
}
