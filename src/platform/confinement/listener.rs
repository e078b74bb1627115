//! Hearing of a program's calls as a seccomp listener. That leaves the program free to use a debugger.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;
use nix::errno::Errno;
use nix::libc::{self, seccomp_notif, seccomp_notif_resp};

use super::calls::Call;
use super::filter::{self, Reported};
use super::{Denial, Watch};
use crate::platform::trace::Process;
use crate::platform::{self, Exit};

nix::ioctl_readwrite!(receive_call, b'!', 0, seccomp_notif);
nix::ioctl_readwrite!(answer_call, b'!', 1, seccomp_notif_resp);

pub struct Listener {
    calls: OwnedFd,
    /// This pipe closes once `status` has the program's end.
    lifeline: PipeReader,
    status: Receiver<io::Result<ExitStatus>>,
}

/// The listener with the id of the program, or the command back if this kernel grants no listener.
pub fn spawn(mut command: Command, reported: Reported) -> Result<Result<(Listener, io::Result<u32>), Command>> {
    let (lifeline, while_running) = io::pipe()?;
    let (start_sender, start) = mpsc::channel();
    let (status_sender, status) = mpsc::channel();
    // The filter holds for one thread and what it starts, so the watch stays free.
    std::thread::Builder::new().spawn(move || {
        let Some(calls) = listen(reported) else { return drop(start_sender.send(Err(command))) };
        let child = command.spawn();
        match child {
            Ok(mut child) => {
                let _ = start_sender.send(Ok((calls, Ok(child.id()))));
                let _ = status_sender.send(child.wait());
            }
            Err(error) => drop(start_sender.send(Ok((calls, Err(error))))),
        }
        drop(while_running);
    })?;
    Ok(start.recv()?.map(|(calls, id)| (Listener { calls, lifeline, status }, id)))
}

/// `None` before Linux 5.5, and where this process has a listener already, as it has under WSL's mirrored networking.
fn listen(reported: Reported) -> Option<OwnedFd> {
    let program = filter::reporting(reported, libc::SECCOMP_RET_USER_NOTIF);
    let install = |flags| filter::install(&program, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags);
    // Since Linux 5.19, a call that waits for us need not be interrupted by a signal.
    let descriptor = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0)).ok()?;
    // SAFETY: The descriptor is new, and nothing else owns it.
    let calls = unsafe { OwnedFd::from_raw_fd(descriptor) };
    // No call waits yet. A kernel that cannot let one go on refuses the answer before it finds that out.
    (let_go_on(&calls, 0) == Err(Errno::ENOENT)).then_some(calls)
}

fn let_go_on(calls: &OwnedFd, id: u64) -> nix::Result<()> {
    let mut answer = seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
    // SAFETY: The structure is the one that the request names.
    unsafe { answer_call(calls.as_raw_fd(), &mut answer) }.map(drop)
}

impl Listener {
    pub fn serve(&self, watch: &mut Watch) -> Result<Result<Exit, Denial>> {
        loop {
            let ready = platform::readable(&[self.lifeline.as_fd(), self.calls.as_fd()], Duration::MAX);
            if ready[0] {
                return Ok(Ok(self.status.recv()??.into()));
            }
            // SAFETY: The structure holds only numbers, and the kernel wants it zeroed.
            let mut notice: seccomp_notif = unsafe { std::mem::zeroed() };
            // Either request fails if the caller has been killed meanwhile.
            // SAFETY: The structure is the one that the request names.
            if !ready[1] || unsafe { receive_call(self.calls.as_raw_fd(), &mut notice) }.is_err() {
                continue;
            }
            let [arguments @ .., _] = notice.data.args;
            let call = Call { thread: Process::with_id(notice.pid), number: notice.data.nr.into(), arguments };
            if let Some(denial) = watch.judge(&call)? {
                return Ok(Err(denial));
            }
            let _ = let_go_on(&self.calls, notice.id);
        }
    }
}
