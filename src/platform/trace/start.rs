//! Starting a command with all that this process has inherited, and nothing that it has changed since.

use std::ffi::{CString, OsString};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use nix::libc;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork};

use super::{Process, ptrace};
use crate::platform::bytes;

/// What a shell ends with for a program that is there and cannot run.
const CANNOT_RUN: libc::c_int = 126;

/// One bit for each signal.
static IGNORED_SIGNALS: AtomicU64 = AtomicU64::new(0);
static CLOSED_STREAMS: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Before `main`, Rust ignores SIGPIPE and opens the standard streams that are closed. This runs earlier still.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_THE_RUNTIME: extern "C" fn() = {
    extern "C" fn remember() {
        let ignored = (0..u64::BITS).filter(|bit| swap_handler(bit + 1, None) == libc::SIG_IGN);
        IGNORED_SIGNALS.store(ignored.map(|bit| 1 << bit).sum(), Relaxed);
        for (stream, is_closed) in (0..).zip(&CLOSED_STREAMS) {
            // SAFETY: The call only asks about a descriptor.
            is_closed.store(unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0, Relaxed);
        }
    }
    remember
};

/// Returns the handler of a signal, and sets it to `SIG_IGN` or `SIG_DFL` if asked. libc hides its own two signals.
pub(super) fn swap_handler(signal: u32, new: Option<libc::sighandler_t>) -> libc::sighandler_t {
    let (mut old, new) = ([0; 4], new.map(|handler| [handler, 0, 0, 0]));
    let new = new.as_ref().map_or(std::ptr::null(), |action| action.as_ptr());
    // SAFETY: The kernel's structure is four words, of which the handler is the first.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, old.as_mut_ptr(), size_of::<u64>()) };
    old[0]
}

/// Whether this process was started with the signal ignored, as under `nohup`.
pub(in crate::platform) fn was_ignored(signal: Signal) -> bool {
    IGNORED_SIGNALS.load(Relaxed) >> (signal as u32 - 1) & 1 == 1
}

fn restore(mask: SigSet) {
    for bit in 0..u64::BITS {
        let is_ignored = IGNORED_SIGNALS.load(Relaxed) >> bit & 1 == 1;
        swap_handler(bit + 1, Some(if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }));
    }
    for (stream, _) in (0..).zip(&CLOSED_STREAMS).filter(|(_, was_closed)| was_closed.load(Relaxed)) {
        // SAFETY: Nothing uses the stream before the program starts.
        unsafe { libc::close(stream) };
    }
    let _ = mask.thread_set_mask();
}

/// The command's process and whether it is traced, or `None` if it was not to run untraced. `Command` will not do, as it
/// waits for the program's start, which has to come after the tracing's.
pub(super) fn start(
    words: &[OsString],
    dir: &Path,
    mask: SigSet,
    runs_untraced: bool,
) -> io::Result<Option<(Process, bool)>> {
    let words = words.iter().map(|word| CString::new(bytes(word))).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    let dir = CString::new(bytes(dir))?;
    let (mut go_ahead, hold) = io::pipe()?;
    // SAFETY: The child makes only system calls, and allocates nothing.
    let ForkResult::Parent { child } = (unsafe { fork() })? else {
        // Whoever kills this process means to kill the command.
        let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
        // SAFETY: The child never drops the descriptor, and the strings and their list end with a null.
        unsafe {
            libc::close(hold.as_raw_fd());
            let _ = go_ahead.read(&mut [0]);
            restore(mask);
            if libc::chdir(dir.as_ptr()) == 0 {
                libc::execvp(pointers[0], pointers.as_ptr());
            }
            libc::_exit(CANNOT_RUN)
        }
    };
    let process = Process(child.as_raw());
    let is_traced = ptrace::seize(process);
    if !is_traced && !runs_untraced {
        kill(child, Signal::SIGKILL)?;
        waitpid(child, None)?;
        return Ok(None);
    }
    Ok(Some((process, is_traced)))
}
