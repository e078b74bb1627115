//! The calls of ptrace and of waiting. They are libc's, as those of `nix` fail on real-time signals.

use std::io;

use nix::libc;

use super::Process;
use crate::platform::Exit;

pub(in crate::platform) enum Request {
    TraceMe,
    Seize,
    SetOptions,
    Continue,
    ContinueToNextCall,
    Interrupt,
    StayStopped,
    LetGo,
}

/// Says whether it has worked. Once a process is traced, a request fails only if that has been killed meanwhile.
pub(in crate::platform) fn request(request: Request, process: Process, data: libc::c_int) -> bool {
    let request = match request {
        Request::TraceMe => libc::PTRACE_TRACEME,
        Request::Seize => libc::PTRACE_SEIZE,
        Request::SetOptions => libc::PTRACE_SETOPTIONS,
        Request::Continue => libc::PTRACE_CONT,
        Request::ContinueToNextCall => libc::PTRACE_SYSCALL,
        Request::Interrupt => libc::PTRACE_INTERRUPT,
        Request::StayStopped => libc::PTRACE_LISTEN,
        Request::LetGo => libc::PTRACE_DETACH,
    };
    // SAFETY: These requests take their data as a number, and touch no memory of this process.
    unsafe { libc::ptrace(request, process.0, 0 as libc::c_long, libc::c_long::from(data)) == 0 }
}

pub(in crate::platform) const FORKS: libc::c_int =
    libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
const OWN_EVENTS: libc::c_int = libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD;

pub(super) fn seize(process: Process) -> bool {
    request(Request::Seize, process, FORKS | OWN_EVENTS)
}

/// From now on, what the process starts is not traced. It must be waiting for an event to be handled.
pub fn ignore_children(process: Process) {
    request(Request::SetOptions, process, OWN_EVENTS);
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    Ended(Exit),
    /// It is about to get this signal.
    Signal(libc::c_int),
    /// Job control has stopped it.
    Suspended,
    /// It enters or leaves a system call.
    Call,
    LoadedAProgram,
    /// It has forked, is new, or was interrupted.
    Other,
}

/// The next process that has changed. Its parent does not learn of its end until [`acknowledge`].
pub(super) fn peek() -> io::Result<Option<(Process, Change)>> {
    let flags = libc::WEXITED | libc::WSTOPPED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL | libc::__WNOTHREAD;
    // SAFETY: The structure holds only numbers, and outlives the call that fills it.
    let (id, code, status) = unsafe {
        let mut found: libc::siginfo_t = std::mem::zeroed();
        if libc::waitid(libc::P_ALL, 0, &mut found, flags) < 0 {
            return Err(io::Error::last_os_error());
        }
        (found.si_pid(), found.si_code, found.si_status())
    };
    let (event, signal) = (status >> 8, status & 0xff);
    let change = match (code, event) {
        _ if id == 0 => return Ok(None),
        (libc::CLD_EXITED, _) => Change::Ended(Exit::Code(status)),
        (libc::CLD_KILLED | libc::CLD_DUMPED, _) => Change::Ended(Exit::Signal(status)),
        (libc::CLD_STOPPED, _) => Change::Suspended,
        (_, 0) if signal == libc::SIGTRAP | 0x80 => Change::Call,
        (_, 0) => Change::Signal(signal),
        (_, libc::PTRACE_EVENT_STOP) if signal != libc::SIGTRAP => Change::Suspended,
        (_, libc::PTRACE_EVENT_EXEC) => Change::LoadedAProgram,
        _ => Change::Other,
    };
    Ok(Some((Process(id), change)))
}

/// Takes the change off the list. A process that was stopped may have been killed since, and that is left for later.
pub(super) fn acknowledge(process: Process, change: Change) {
    let kind = if matches!(change, Change::Ended(_)) { libc::WEXITED } else { libc::WSTOPPED };
    // SAFETY: The structure holds only numbers, and outlives the call that fills it.
    unsafe {
        let mut found: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, process.0 as libc::id_t, &mut found, kind | libc::WNOHANG | libc::__WALL);
    }
}
