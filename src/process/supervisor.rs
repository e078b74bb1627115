//! A small process between us and each test, so that nothing that the test starts survives it.
//!
//! It adopts the test's orphans, whatever their group or session. Its standard input is a socket to
//! us: when that closes, because we ask for it or because we were killed, it ends the test. It also confines the test,
//! and ends it at its first attempt to change a file that it may not.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Exit;
use crate::platform::{self, Denial, Rules, Stream, Watch};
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
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub ending: Ending,
    pub peak_memory: u64,
    /// The files in private folders to which the program has only appended.
    pub private_logs: Vec<OsString>,
    pub headers: Vec<OsString>,
}

/// What the thread that watches the program has found.
#[derive(Default)]
struct Findings {
    /// Whichever comes first counts: the program's own end, or a reason to end it.
    ending: Option<Ending>,
    peak_memory: u64,
    private_logs: Vec<OsString>,
    headers: Vec<OsString>,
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

fn start(mut command: Command, settings: Settings) -> Result<(Child, Option<Watch>)> {
    platform::adopt_orphans()?;
    platform::volunteer_for_oom_killer();
    if settings.fixed_addresses {
        platform::fix_address_layout()?;
    }
    platform::in_own_group(&mut command).stdin(Stdio::null());
    let program = command.get_program().to_owned();
    let (child, watch) = match settings.rules {
        Some(rules) => {
            let (child, watch) = platform::spawn_confined(command, rules).context(CANNOT_CONFINE)?;
            (child, Some(watch))
        }
        None => (command.spawn(), None),
    };
    Ok((child.with_context(|| format!("cannot start {}", program.display()))?, watch))
}

fn supervise(command: Command, settings: Settings) -> Result<Report> {
    let memory = settings.memory;
    let (mut child, watch) = start(command, settings)?;
    let leader = child.id();
    let findings = Arc::new(Mutex::new(Findings::default()));
    let shared = findings.clone();
    std::thread::spawn(move || {
        let mut watch = watch;
        let reason = wait_for_a_reason_to_end(memory, watch.as_mut(), &shared);
        // The program must not go on as if the change had merely failed.
        let grace = if matches!(reason, Ending::Denied(_)) { Duration::ZERO } else { GRACE };
        lock(&shared).ending.get_or_insert(reason);
        platform::ask_group_to_end(leader);
        drop(watch);
        std::thread::sleep(grace);
        platform::kill_descendants(leader);
    });
    let exit = child.wait()?.into();
    let ending = lock(&findings).ending.get_or_insert(Ending::Ended(exit)).clone();
    while platform::reap() {
        platform::kill_descendants(leader);
        std::thread::sleep(Duration::from_millis(1));
    }
    let Findings { peak_memory, private_logs, headers, .. } = std::mem::take(&mut *lock(&findings));
    let private_logs = if matches!(ending, Ending::Ended(_)) { private_logs } else { Vec::new() };
    Ok(Report { ending, peak_memory: peak_memory.max(platform::peak_memory_of_descendants()), private_logs, headers })
}

fn wait_for_a_reason_to_end(memory: Option<u64>, mut watch: Option<&mut Watch>, findings: &Mutex<Findings>) -> Ending {
    let control = io::stdin();
    let mut last_look = Instant::now();
    loop {
        let files: Vec<_> = [control.as_fd()].into_iter().chain(watch.as_deref().map(Watch::as_fd)).collect();
        let ready = platform::readable(&files, TICK);
        if ready[0] {
            return Ending::Stopped;
        }
        if let Some(watch) = watch.as_deref_mut().filter(|_| ready[1]) {
            // The program may end as soon as it has its answer, and the report must then wait for this.
            let mut findings = lock(findings);
            let answer = watch.answer();
            findings.headers.append(&mut watch.headers);
            match answer {
                Ok(None) => findings.private_logs = watch.private_logs(),
                Ok(Some(denial)) => return Ending::Denied(denial),
                Err(error) => {
                    return Ending::Failed(format!("{CANNOT_CONFINE}: their memory is closed to us: {error}"));
                }
            }
        }
        if last_look.elapsed() >= TICK {
            last_look = Instant::now();
            let used = platform::memory_of_descendants();
            let mut findings = lock(findings);
            findings.peak_memory = findings.peak_memory.max(used);
            if memory.is_some_and(|limit| used > limit) {
                return Ending::OutOfMemory;
            }
        }
    }
}
