//! Hearing of a program's calls as its tracer. Seccomp picks the calls, so the program stops for no others.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::libc;

use super::calls::Call;
use super::filter::{self, Reported};
use super::{Denial, Watch};
use crate::platform::Exit;
use crate::platform::trace::ptrace::{self, Request};
use crate::platform::trace::{Process, Registers};

/// Starting a program never fails with this error, so it can stand for a refusal of the tracing.
const REFUSED: i32 = libc::ENOTSUP;

/// Returns the id of the program, which waits until this thread serves it.
pub fn spawn(mut command: Command, reported: Reported) -> Result<io::Result<u32>> {
    let program = filter::reporting(reported, libc::SECCOMP_RET_TRACE);
    let ask_to_be_traced = move || {
        if ptrace::request(Request::TraceMe, Process::with_id(0), 0) && filter::install(&program, 0).is_ok() {
            Ok(())
        } else {
            Err(io::Error::from_raw_os_error(REFUSED))
        }
    };
    // SAFETY: The child makes two system calls, and allocates nothing.
    match unsafe { command.pre_exec(ask_to_be_traced) }.spawn() {
        Err(error) if error.raw_os_error() == Some(REFUSED) => {
            bail!("it grants neither a seccomp listener (Linux 5.5) nor seccomp with ptrace")
        }
        started => Ok(started.map(|child| child.id())),
    }
}

pub fn serve(leader: u32, watch: &mut Watch) -> Result<Result<Exit, Denial>> {
    let mut has_options = false;
    loop {
        let mut status = 0;
        // SAFETY: The number outlives the call that fills it.
        let id = match Errno::result(unsafe { libc::waitpid(-1, &mut status, libc::__WALL) }) {
            Err(Errno::EINTR) => continue,
            other => other? as u32,
        };
        if !libc::WIFSTOPPED(status) {
            if id == leader {
                return Ok(Ok(Exit::of_wait_status(status)));
            }
            continue;
        }
        let (thread, event) = (Process::with_id(id), status >> 16);
        if event == libc::PTRACE_EVENT_SECCOMP
            && let Some(registers) = Registers::of(thread)
            && let Some(denial) =
                watch.judge(&Call { thread, number: registers.call(), arguments: registers.arguments() })?
        {
            return Ok(Err(denial));
        }
        // The tracing itself sends a SIGTRAP to the program when it is loaded, and a SIGSTOP to each new process.
        let is_the_programs_own = has_options && event == 0 && libc::WSTOPSIG(status) != libc::SIGSTOP;
        if !has_options {
            let options = ptrace::FORKS | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESECCOMP;
            has_options = ptrace::request(Request::SetOptions, thread, options);
        }
        ptrace::request(Request::Continue, thread, if is_the_programs_own { libc::WSTOPSIG(status) } else { 0 });
    }
}
