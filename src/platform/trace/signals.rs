//! Passing on the signals that are meant for the command, and that only this process has got.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::Process;
use super::start::{swap_handler, was_ignored};

const ENDING: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];
const SUSPENDING: [Signal; 3] = [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU];
const OTHERS: [Signal; 5] = [Signal::SIGUSR1, Signal::SIGUSR2, Signal::SIGALRM, Signal::SIGCONT, Signal::SIGWINCH];

/// A signal for the whole group reaches the command too, within this time, and must not come twice.
pub(super) const SAME_MOMENT: Duration = Duration::from_millis(50);

pub(super) struct Relay {
    /// The signals that were blocked before.
    pub mask: SigSet,
    queue: SignalFd,
    /// The signals that this process has got, and that the command may yet get by itself.
    waiting: Vec<(Signal, Instant)>,
    /// What the command has got lately.
    delivered: Vec<(libc::c_int, Instant)>,
    /// The signal by which this process is to stop once the command has.
    suspension: Option<(Signal, Instant)>,
    pub was_interrupted: bool,
}

impl Relay {
    /// Blocks the signals in this thread, and in those that it starts.
    pub fn new() -> io::Result<Relay> {
        let signals = SigSet::from_iter([&ENDING[..], &SUSPENDING, &OTHERS, &[Signal::SIGCHLD]].concat());
        let mask = signals.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // A process that ignores it hears nothing of its children.
        swap_handler(Signal::SIGCHLD as u32, Some(libc::SIG_DFL));
        let queue = SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
        let (waiting, delivered) = (Vec::new(), Vec::new());
        Ok(Relay { mask, queue, waiting, delivered, suspension: None, was_interrupted: false })
    }

    /// Waits at most `limit` for a signal, which may be that a traced process has changed.
    pub fn wait(&mut self, limit: Duration) {
        crate::platform::readable(&[self.queue.as_fd()], limit);
        while let Ok(Some(found)) = self.queue.read_signal() {
            let Ok(signal) = Signal::try_from(found.ssi_signo as i32) else { continue };
            if signal == Signal::SIGCHLD {
                continue;
            }
            self.was_interrupted |= ENDING.contains(&signal) && !was_ignored(signal);
            if SUSPENDING.contains(&signal) {
                self.suspension = Some((signal, Instant::now()));
            } else if signal == Signal::SIGCONT {
                self.suspension = None;
            }
            // A terminal signals the whole group, except that a hangup is for the session's leader.
            if found.ssi_code != libc::SI_KERNEL || matches!(signal, Signal::SIGHUP | Signal::SIGALRM) {
                self.waiting.push((signal, Instant::now()));
            }
        }
    }

    pub fn note_delivery(&mut self, signal: libc::c_int) {
        self.delivered.retain(|(other, _)| *other != signal);
        self.delivered.push((signal, Instant::now()));
    }

    pub fn pass_on(&mut self, command: Process, is_suspended: bool) {
        for (signal, when) in self.waiting.extract_if(.., |(_, when)| when.elapsed() >= SAME_MOMENT) {
            if !self.delivered.iter().any(|(other, then)| *other == signal as i32 && *then + SAME_MOMENT > when) {
                let _ = kill(Pid::from_raw(command.0), signal);
            }
        }
        // The shell takes the job for stopped when this process is. The build's programs have had their moment by then.
        if let Some((signal, _)) = self.suspension.take_if(|(_, when)| is_suspended && when.elapsed() >= SAME_MOMENT) {
            let _ = raise(signal);
            let _ = SigSet::from(signal).thread_unblock();
            let _ = SigSet::from(signal).thread_block();
        }
    }
}
