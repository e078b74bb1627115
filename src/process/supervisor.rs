//! A small process between us and each test, so that nothing that the test starts survives it.
//!
//! It adopts the test's orphans, whatever their group or session. Its standard input is a socket to
//! us: when that closes, because we ask for it or because we were killed, it ends the test. It also confines the test,
//! and ends it at its first attempt to change a file that it may not.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Exit;
use crate::platform::{self, Confined, Denial, Rules, Stream};
use crate::sync::lock;

/// The program name under which this binary acts as a supervisor.
pub const NAME: &str = "modshrink-supervisor";

/// How long a program has between TERM and KILL.
const GRACE: Duration = Duration::from_millis(200);
/// How often its memory is measured.
const TICK: Duration = Duration::from_millis(50);

const CANNOT_CONFINE: &str =
    "pass --no-confine to run commands with all your rights, as this kernel cannot confine them";

#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub memory: Option<u64>,
    pub fixed_addresses: bool,
    pub rules: Option<Rules>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Ending {
    Ended(Exit),
    /// The control stream was shut, for a timeout or a cancellation.
    Stopped,
    OutOfMemory,
    Denied(Denial),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub ending: Ending,
    pub peak_memory: u64,
    /// The files in private folders to which the program has only appended.
    pub private_logs: Vec<OsString>,
    pub headers: Vec<OsString>,
}

/// Why the program has to end, and what it has used until then.
#[derive(Default)]
struct Findings {
    /// Whichever comes first counts: the program's own end, or a reason to end it.
    ending: Option<Ending>,
    peak_memory: u64,
}

pub fn main(arguments: &[OsString]) -> io::Result<()> {
    let [settings, program, arguments @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let settings = serde_json::from_slice(platform::bytes(settings))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let report = supervise(command, settings).map_err(|error| format!("{error:#}"));
    let mut control = Stream::from(io::stdin().as_fd().try_clone_to_owned()?);
    control.write_all(&postcard::to_stdvec(&report).map_err(io::Error::other)?)
}

fn supervise(mut command: Command, settings: Settings) -> Result<Report> {
    platform::adopt_orphans().context("this kernel does not let modshrink adopt the processes of a test")?;
    platform::volunteer_for_oom_killer();
    if settings.fixed_addresses {
        platform::fix_address_layout().context("this machine does not let address randomisation be switched off")?;
    }
    platform::in_own_group(&mut command).stdin(Stdio::null());
    let cannot_start = format!("cannot start {}", command.get_program().display());
    let Some(rules) = settings.rules else {
        let mut child = command.spawn().context(cannot_start)?;
        return run_to_the_end(child.id(), settings.memory, || Ok(Ending::Ended(child.wait()?.into())));
    };
    let mut confined = Confined::spawn(command, rules).context(CANNOT_CONFINE)?.context(cannot_start)?;
    let mut report = run_to_the_end(confined.id, settings.memory, || {
        Ok(confined.wait().context(CANNOT_CONFINE)?.map_or_else(Ending::Denied, Ending::Ended))
    })?;
    if matches!(report.ending, Ending::Ended(_)) {
        report.private_logs = confined.watch.private_logs();
    }
    Ok(Report { headers: confined.watch.headers, ..report })
}

/// Keeps a program within its limits until `wait` returns, and then ends all that is left of it.
fn run_to_the_end(leader: u32, memory: Option<u64>, wait: impl FnOnce() -> Result<Ending>) -> Result<Report> {
    let findings = Arc::new(Mutex::new(Findings::default()));
    let shared = findings.clone();
    let guard = std::thread::Builder::new().spawn(move || {
        let reason = wait_for_a_reason_to_end(memory, &shared);
        lock(&shared).ending.get_or_insert(reason);
        platform::ask_group_to_end(leader);
        std::thread::sleep(GRACE);
        platform::kill_descendants(leader);
    });
    let waited = guard.context("cannot start a thread; use fewer jobs").and_then(|_| wait());
    let ending = waited.map(|own| lock(&findings).ending.get_or_insert(own).clone());
    while platform::reap() {
        platform::kill_descendants(leader);
        std::thread::sleep(Duration::from_millis(1));
    }
    let peak_memory = lock(&findings).peak_memory.max(platform::peak_memory_of_children());
    Ok(Report { ending: ending?, peak_memory, private_logs: Vec::new(), headers: Vec::new() })
}

fn wait_for_a_reason_to_end(memory: Option<u64>, findings: &Mutex<Findings>) -> Ending {
    loop {
        if platform::readable(&[io::stdin().as_fd()], TICK)[0] {
            return Ending::Stopped;
        }
        let used = platform::memory_of_descendants();
        let mut findings = lock(findings);
        findings.peak_memory = findings.peak_memory.max(used);
        if memory.is_some_and(|limit| used > limit) {
            return Ending::OutOfMemory;
        }
    }
}
