//! This program as make's shell, where it measures each command or ends one that hangs.

use std::ffi::OsString;
use std::io::Write;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Exit;
use crate::platform;

/// The first argument with which it does so.
pub const METER: &str = "--act-as-meter";
/// This variable is set for the commands that it watches.
pub const IS_METERED: &str = "MODSHRINK_METERED";
const NO_LIMIT: &str = "none";
const REPORT: &str = "modshrink has measured: ";
const STEP: Duration = Duration::from_millis(20);

/// What one command has used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub peak_bytes: f64,
}

/// The argument of make for that. Without a limit, each command's [`Usage`] is printed.
pub fn as_shell(limit: Option<Duration>, shell: &str) -> Result<String> {
    let program = base::shell::quote(platform::bytes(&std::env::current_exe()?));
    let limit = limit.map_or(NO_LIMIT.into(), |limit| limit.as_secs_f64().to_string());
    Ok(format!("SHELL={program} {METER} {limit} {shell}"))
}

/// One for each command of such a build, in order.
pub fn usages(output: &[u8]) -> Vec<Usage> {
    let read = |line: &[u8]| {
        let (seconds, bytes) = line.split_once_str(REPORT)?.1.to_str().ok()?.split_once(' ')?;
        Some(Usage { cpu_seconds: seconds.parse().ok()?, peak_bytes: bytes.parse().ok()? })
    };
    output.lines().filter_map(read).collect()
}

pub fn main(words: &[OsString]) -> Result<Exit> {
    let [limit, program, arguments @ ..] = words else { anyhow::bail!("no command") };
    let mut child = Command::new(program).args(arguments).env(IS_METERED, "1").spawn()?;
    if limit == NO_LIMIT {
        let exit = child.wait()?.into();
        let _ = writeln!(
            std::io::stderr(),
            "{REPORT}{} {}",
            platform::cpu_times().1.as_secs_f64(),
            platform::peak_memory_of_children()
        );
        return Ok(exit);
    }
    let limit = Duration::try_from_secs_f64(limit.to_str().context("no limit")?.parse()?)?;
    // The time in which a command waits for a core is the machine's doing, so only its work and its sleep count.
    let mut asleep = Duration::ZERO;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.into());
        }
        std::thread::sleep(STEP);
        let (cpu, is_runnable) = platform::activity_of_descendants();
        if !is_runnable {
            asleep += STEP;
        }
        if cpu + asleep >= limit {
            platform::kill_descendants(child.id());
            return Ok(Exit::TIMED_OUT);
        }
    }
}
