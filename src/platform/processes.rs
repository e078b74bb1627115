//! Starting processes, and finding and ending all their descendants.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use bstr::ByteSlice;
use nix::sys::personality::{self, Persona};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::symlink;

/// This program, for a child of it to run, even if its file is replaced while it runs.
pub fn own_program() -> PathBuf {
    "/proc/self/exe".into()
}

/// Makes this program available at `place`. A confined process may not look at `own_program`. A hard link keeps the
/// program even if its file is replaced, but cannot cross file systems.
pub fn link_own_program(place: &Path) -> io::Result<()> {
    let file = std::env::current_exe()?;
    fs::hard_link(&file, place).or_else(|_| symlink(&file, place))
}

/// The names in all folders of PATH.
pub fn names_on_path() -> BTreeSet<OsString> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let entries = std::env::split_paths(&search).filter_map(|dir| fs::read_dir(dir).ok()).flatten().flatten();
    entries.map(|entry| entry.file_name()).collect()
}

/// Sets the name that the program sees as its first word.
pub fn name_program(command: &mut Command, name: impl AsRef<OsStr>) -> &mut Command {
    command.arg0(name)
}

pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// The program is asked to end when the thread that has started it does, however that comes about.
pub fn ending_with_us(command: &mut Command) -> &mut Command {
    // SAFETY: The child makes one system call.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGTERM)?)) }
}

/// Replaces this process; returns only if that fails.
pub fn become_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// From now on, descendants that lose their parent become children of this process.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Switches address randomisation off for the programs that this process starts.
pub fn fix_address_layout() -> io::Result<()> {
    personality::set(personality::get()? | Persona::ADDR_NO_RANDOMIZE)?;
    Ok(())
}

/// Docker forbids that by default.
pub fn can_fix_address_layout() -> bool {
    // The setting belongs to a thread, and ends with it.
    static CAN: LazyLock<bool> =
        LazyLock::new(|| std::thread::spawn(fix_address_layout).join().is_ok_and(|it| it.is_ok()));
    *CAN
}

/// `process` is a name under `/proc`. A process that has ended has no children.
fn children(process: &str) -> Vec<i32> {
    let Ok(threads) = fs::read_dir(format!("/proc/{process}/task")) else { return Vec::new() };
    let mut found = Vec::new();
    for thread in threads.flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        found.extend(list.split_whitespace().filter_map(|id| id.parse::<i32>().ok()));
    }
    found
}

/// `process` is a name under `/proc`.
pub(super) fn descendants(process: &str) -> Vec<i32> {
    let mut found = children(process);
    let mut next = 0;
    while let Some(id) = found.get(next) {
        found.extend(children(&id.to_string()));
        next += 1;
    }
    found
}

/// The words of one line of a process's status, such as `PPid:`. There are none if it has ended.
pub(super) fn status(process: &str, field: &str) -> Vec<String> {
    let status = fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(field.as_bytes())).unwrap_or_default();
    line.to_str_lossy().split_whitespace().map(Into::into).collect()
}

pub fn ask_to_end(process: u32) {
    let _ = kill(Pid::from_raw(process as i32), Signal::SIGTERM);
}

pub fn ask_group_to_end(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGTERM);
}

pub fn kill_descendants(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
    for id in descendants("self") {
        let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
    }
}

/// Collects the children that have ended, and says whether any is still alive.
pub fn reap() -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::StillAlive) => return true,
            Err(nix::errno::Errno::ECHILD) => return false,
            _ => {}
        }
    }
}
