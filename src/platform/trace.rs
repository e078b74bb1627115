//! Following all programs that a command starts, with ptrace.
//!
//! This sees a program however it is called or linked. Processes stop only where they fork, start a program or get a
//! signal, so a build runs at its usual speed. The calls are libc's, as those of `nix` fail on real-time signals.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use bstr::{BString, ByteSlice};
use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Exit;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Process(libc::pid_t);

pub enum Event {
    /// The process is new, and still runs the program of its parent.
    Forked(Process),
    /// The process has loaded a program. It waits before its first instruction until the event has been handled.
    Started(Process),
    Ended(Process, Exit),
}

impl Process {
    fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    fn list(self, name: &str) -> Vec<BString> {
        let text = fs::read(self.entry(name)).unwrap_or_default();
        text.strip_suffix(b"\0").map_or(Vec::new(), |text| text.split_str("\0").map(Into::into).collect())
    }

    pub fn words(self) -> Vec<BString> {
        self.list("cmdline")
    }

    /// Each item has the form `NAME=value`.
    pub fn environment(self) -> Vec<BString> {
        self.list("environ")
    }

    pub fn folder(self) -> io::Result<PathBuf> {
        fs::read_link(self.entry("cwd"))
    }

    pub fn program(self) -> io::Result<PathBuf> {
        fs::read_link(self.entry("exe"))
    }

    pub fn ask_to_end(self) {
        let _ = kill(Pid::from_raw(self.0), Signal::SIGTERM);
    }

    pub fn kill_with_descendants(self) {
        let children = super::processes::children(&self.0.to_string());
        let _ = kill(Pid::from_raw(self.0), Signal::SIGKILL);
        for child in children {
            Process(child).kill_with_descendants();
        }
    }

    pub fn parent(self) -> Option<Process> {
        let status = fs::read(self.entry("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix(b"PPid:"))?.trim().to_str().ok()?.parse().ok()?;
        (id > 1).then_some(Process(id))
    }
}

/// Runs a command with this process's own input, and reports on it and all its descendants until it ends.
/// A process that `is_spared` once it has loaded a program is let go.
pub fn trace(
    words: &[OsString],
    dir: &Path,
    outputs: [OwnedFd; 2],
    is_spared: impl Fn(Process) -> bool + Send,
    report: impl FnMut(Event) + Send,
) -> io::Result<Exit> {
    // When the tracing thread ends, the kernel lets go of any server that the command has left running.
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| follow(start(words, dir, outputs)?, is_spared, report));
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A shell stops itself before it becomes the command, so that nothing runs unseen.
fn start(words: &[OsString], dir: &Path, [stdout, stderr]: [OwnedFd; 2]) -> io::Result<Process> {
    let mut shell = Command::new("/bin/sh");
    shell.stdout(stdout).stderr(stderr);
    let mut child = shell.args(["-c", r#"kill -s STOP $$; exec "$@""#, "sh"]).args(words).current_dir(dir).spawn()?;
    let process = Process(child.id() as libc::pid_t);
    wait(process.0, libc::WUNTRACED)?;
    let options =
        libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEEXEC;
    if let Err(error) = request(Request::Seize, process, options) {
        child.kill()?;
        child.wait()?;
        return Err(error);
    }
    kill(Pid::from_raw(process.0), Signal::SIGCONT)?;
    Ok(process)
}

fn follow(root: Process, is_spared: impl Fn(Process) -> bool, mut report: impl FnMut(Event)) -> io::Result<Exit> {
    loop {
        let (process, status) = wait(-1, libc::__WALL | libc::__WNOTHREAD)?;
        if !libc::WIFSTOPPED(status) {
            let exit = ExitStatus::from_raw(status).into();
            report(Event::Ended(process, exit));
            if process == root {
                return Ok(exit);
            }
            continue;
        }
        let signal = libc::WSTOPSIG(status);
        // Each request fails only if the process has been killed meanwhile, which the next wait tells.
        let _ = match status >> 16 {
            0 => request(Request::Continue, process, signal),
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => request(Request::StayStopped, process, 0),
            libc::PTRACE_EVENT_EXEC if is_spared(process) => request(Request::LetGo, process, 0),
            libc::PTRACE_EVENT_EXEC => {
                report(Event::Started(process));
                request(Request::Continue, process, 0)
            }
            libc::PTRACE_EVENT_STOP => {
                report(Event::Forked(process));
                request(Request::Continue, process, 0)
            }
            _ => request(Request::Continue, process, 0),
        };
    }
}

enum Request {
    Seize,
    Continue,
    StayStopped,
    LetGo,
}

fn request(request: Request, process: Process, data: libc::c_int) -> io::Result<()> {
    let request = match request {
        Request::Seize => libc::PTRACE_SEIZE,
        Request::Continue => libc::PTRACE_CONT,
        Request::StayStopped => libc::PTRACE_LISTEN,
        Request::LetGo => libc::PTRACE_DETACH,
    };
    // SAFETY: These requests take their data as a number, and touch no memory of this process.
    let result = unsafe { libc::ptrace(request, process.0, 0 as libc::c_long, libc::c_long::from(data)) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn wait(id: libc::pid_t, flags: libc::c_int) -> io::Result<(Process, libc::c_int)> {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        let found = unsafe { libc::waitpid(id, &mut status, flags) };
        if found > 0 {
            return Ok((Process(found), status));
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}
