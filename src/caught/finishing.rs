//! Runs `catch --finish` as a process of its own, so that it can be ended at a deadline, and cannot take our exit
//! status with it.

use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Result;

use crate::platform;
use crate::process::{Cancel, TICK};

/// The part of the time left that the reduction may take. It needs the rest to confirm its last result.
const SHARE_OF_THE_REDUCTION: f64 = 0.9;

/// A signal fires `stop`. Without a `log`, all output goes to standard error, as standard output is the build's alone.
pub fn finish_in_a_child(
    options: &[OsString],
    deadline: Option<Instant>,
    stop: &Cancel,
    log: Option<File>,
) -> Result<()> {
    let on_interrupt = stop.clone();
    platform::on_interrupt(move || on_interrupt.fire())?;
    let mut command = Command::new(platform::own_program());
    platform::ending_with_us(platform::name_program(&mut command, "modshrink"));
    command.args(["catch", "--finish", "--in-this-process"]).args(options).stdin(Stdio::null());
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64());
    command.args(left.map(|left| format!("--time-limit={}", (left * SHARE_OF_THE_REDUCTION).max(0.1))));
    match log {
        Some(log) => command.stdout(log.try_clone()?).stderr(log),
        None => command.stdout(std::io::stderr()),
    };
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        if stop.fired() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            platform::ask_to_end(child.id());
            child.wait()?;
        }
        std::thread::sleep(TICK);
    }
    Ok(())
}
