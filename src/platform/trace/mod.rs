//! Following all programs that a command starts, with ptrace, while it runs as it would without us.
//!
//! This sees a program however it is called or linked. Processes stop only where they fork, start a program or get a
//! signal, so a build runs at its usual speed. A process that tracing would change is let go.
//!
//! A wrapper on `PATH` or a preloaded library would change the environment, and a seccomp filter would take setuid's rights
//! for good. A program that is let go is known by its symbols, its constants or its mode, and its status is read from its
//! parent's `wait`.

mod follow;
mod process;
pub(super) mod ptrace;
mod registers;
mod restart;
mod sensitivity;
mod signals;
mod start;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::Exit;
pub use process::Process;
pub use ptrace::ignore_children;
pub(super) use registers::Registers;
pub(super) use start::was_ignored;

pub enum Event<'a> {
    /// The process has loaded a program. It waits before its first instruction until the event has been handled.
    Started(Process),
    /// The process is no longer traced, so the programs that it starts go unseen.
    LetGo(Process),
    /// Its parent goes on only when the event has been handled.
    Ended(Process, Exit),
    /// The process writes this to its standard output or error.
    Printed(Process, &'a [u8]),
    /// The process is about to open, run or look for a file. The name may be relative to its folder.
    Named(Process, &'a [u8]),
    /// Nothing has happened for a moment, or much has.
    Tick,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether the command is to run even where ptrace is forbidden.
    pub runs_untraced: bool,
    /// Whether to report what is printed, and the files that are named. That stops each process at each system call.
    pub listens: bool,
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub exit: Exit,
    pub was_traced: bool,
    /// Whether this process was asked to end meanwhile.
    pub was_interrupted: bool,
}

/// Runs a command in the place of this process, and reports on it and its descendants until it ends. `None` if it
/// cannot be traced and has not run. This process must have no other thread, and no signal handler, yet.
pub fn trace(
    words: &[OsString],
    dir: &Path,
    options: Options,
    report: impl FnMut(Event) + Send,
) -> io::Result<Option<Ending>> {
    let relay = signals::Relay::new()?;
    let mask = relay.mask;
    let run = move || {
        let Some((root, was_traced)) = start::start(words, dir, mask, options.runs_untraced)? else {
            return Ok(None);
        };
        let (exit, was_interrupted) = follow::follow(root, relay, options.listens, report)?;
        Ok(Some(Ending { exit, was_traced, was_interrupted }))
    };
    // When the tracing thread ends, the kernel lets go of any server that the command has left running.
    let ending = std::thread::scope(|scope| scope.spawn(run).join());
    mask.thread_set_mask()?;
    ending.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
