//! Everything that is particular to Linux.

mod hiding;
mod restriction;
pub mod trace;

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::personality::{self, Persona};
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::termios::{self, LocalFlags, SetArg, Termios};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{AccessFlags, Pid};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub use hiding::with_folders_hidden;
pub use restriction::Restriction;
pub use std::os::unix::fs::symlink;
pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};

/// A name for the working folder that is the same in every sandbox.
pub const ANY_WORKING_FOLDER: &str = "/proc/self/cwd";

pub fn bytes(text: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    text.as_ref().as_bytes()
}

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(os(bytes))
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o777
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn unlock_folder(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

/// Closes a folder to all but its owner.
pub fn make_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Creates or empties a file that only the owner of its folder may read.
pub fn create_private(file: &Path) -> io::Result<File> {
    let created = File::options().write(true).create(true).truncate(true).mode(0o600).open(file)?;
    // Only root may give a file away, and for others the folder is their own.
    let _ = copy_owner(&file.parent().unwrap_or(file).metadata()?, file);
    Ok(created)
}

/// Links are not followed.
pub fn copy_owner(model: &Metadata, place: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(place)?;
    if (found.uid(), found.gid()) == (model.uid(), model.gid()) {
        return Ok(());
    }
    std::os::unix::fs::lchown(place, Some(model.uid()), Some(model.gid()))
}

/// Whether files can be made and removed in the folder.
pub fn may_change(folder: &Path) -> bool {
    nix::unistd::access(folder, AccessFlags::W_OK | AccessFlags::X_OK).is_ok()
}

pub fn on_one_device(first: &Metadata, second: &Metadata) -> bool {
    first.dev() == second.dev()
}

pub fn is_ours(metadata: &Metadata) -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == metadata.uid())
}

/// Changes whenever a file does.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Stamp([i64; 7]);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        let (inode, size, mode) = (metadata.ino() as i64, metadata.len() as i64, metadata.mode().into());
        Stamp([inode, size, mode, metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()])
    }

    /// The same, but unmoved by new hard links to the file.
    pub fn of_content(metadata: &Metadata) -> Stamp {
        let mut stamp = Stamp::of(metadata);
        stamp.0[5..].fill(0);
        stamp
    }

    pub fn to_bytes(self) -> Vec<u8> {
        self.0.iter().flat_map(|field| field.to_le_bytes()).collect()
    }
}

pub fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    Ok(renameat2(AT_FDCWD, first, AT_FDCWD, second, RenameFlags::RENAME_EXCHANGE)?)
}

pub fn flush_file_system(of: &Path) -> io::Result<()> {
    Ok(nix::unistd::syncfs(File::open(of)?)?)
}

pub fn free_bytes(on: &Path) -> u64 {
    nix::sys::statvfs::statvfs(on).map_or(u64::MAX, |status| status.blocks_available() * status.fragment_size())
}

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

/// Binds or connects to a socket, whose path may be too long for an address.
pub fn at_socket<T>(socket: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(socket.parent().unwrap_or(socket))?;
    open(Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(socket.file_name().unwrap_or_default()))
}

/// How a process ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Exit = Exit::Code(0);
    /// What the kernel sends when memory runs out.
    pub const KILLED: Exit = Exit::Signal(Signal::SIGKILL as i32);

    /// What `timeout` ends with when it has had to stop a command.
    pub const TIMED_OUT: Exit = Exit::Code(124);

    /// Ends this process in the same way.
    pub fn repeat(self) -> ! {
        match self {
            Exit::Code(code) => std::process::exit(code),
            Exit::Signal(signal) => {
                // A core file of ours would only mislead.
                let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                std::process::exit(128 + signal)
            }
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Exit {
        status.signal().map_or(Exit::Code(status.code().unwrap_or(1)), Exit::Signal)
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Exit::Code(code) => write!(out, "exit status {code}"),
            Exit::Signal(number) => {
                write!(out, "signal {number} ({})", Signal::try_from(number).map_or("unnamed", Signal::as_str))
            }
        }
    }
}

pub fn name_program(command: &mut Command, name: impl AsRef<OsStr>) -> &mut Command {
    command.arg0(name)
}

pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Replaces this process; returns only if that fails.
pub fn become_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// From now on, descendants that lose their parent become children of this process.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// For the programs that this process starts.
pub fn fix_address_layout() -> io::Result<()> {
    Ok(personality::get().and_then(|old| personality::set(old | Persona::ADDR_NO_RANDOMIZE)).map(drop)?)
}

fn children(of: &str) -> Vec<i32> {
    let tasks = fs::read_dir(format!("/proc/{of}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|id| id.parse().ok()).collect()
}

fn descendants() -> Vec<i32> {
    let (mut found, mut next) = (children("self"), 0);
    while let Some(id) = found.get(next) {
        found.extend(children(&id.to_string()));
        next += 1;
    }
    found
}

/// The memory that all descendants have in use, without the files that they map.
pub fn memory_of_descendants() -> u64 {
    descendants().iter().map(|id| status_bytes(&id.to_string(), "RssAnon:")).sum()
}

fn status_bytes(process: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let value =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<u64>().ok());
    value.unwrap_or(0) * 1024
}

pub fn ask_group_to_end(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGTERM);
}

pub fn kill_descendants(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
    for id in descendants() {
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

/// Waits at most `limit`, and says which of the files can be read without blocking.
pub fn readable(files: &[BorrowedFd], limit: Duration) -> Vec<bool> {
    let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(*file, PollFlags::POLLIN)).collect();
    let done = poll(&mut polled, limit.as_millis().min(60_000) as u16).is_ok();
    polled.iter().map(|file| done && file.any() == Some(true)).collect()
}

/// Calls `handler` on another thread for each Ctrl-C, TERM or HUP, in the place of any earlier handler.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    static HANDLER: Mutex<Option<Box<dyn Fn() + Send>>> = Mutex::new(None);
    if crate::sync::lock(&HANDLER).replace(Box::new(handler)).is_some() {
        return Ok(());
    }
    // Under nohup, a hangup is meant to be ignored.
    let status = fs::read_to_string("/proc/self/status")?;
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let nohup = ignored.is_some_and(|mask| mask & 1 << (SIGHUP - 1) != 0);
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain((!nohup).then_some(SIGHUP)))?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            if let Some(handler) = &*crate::sync::lock(&HANDLER) {
                handler();
            }
        }
    });
    Ok(())
}

/// Raises the limit on open files as far as is allowed, as each worker holds several.
pub fn allow_many_files() {
    if let Ok((soft, hard)) = nix::sys::resource::getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard.min(16_384).max(soft), hard);
    }
}

/// CPU time of this process, and of the descendants that have ended.
pub fn cpu_times() -> (Duration, Duration) {
    let time = |who| {
        let parts = getrusage(who).map(|usage| [usage.user_time(), usage.system_time()]).into_iter().flatten();
        parts.map(|part| Duration::new(part.tv_sec() as u64, part.tv_usec() as u32 * 1000)).sum()
    };
    (time(UsageWho::RUSAGE_SELF), time(UsageWho::RUSAGE_CHILDREN))
}

pub fn peak_memory() -> u64 {
    status_bytes("self", "VmHWM:")
}

/// While this lives, keys reach the program at once and are not echoed.
pub struct SingleKeys(Termios);

impl SingleKeys {
    /// `None` unless the program runs in the foreground of a terminal.
    pub fn enable() -> Option<SingleKeys> {
        let saved = termios::tcgetattr(io::stdin()).ok().filter(|_| in_foreground())?;
        let mut single = saved.clone();
        single.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &single).ok().map(|()| SingleKeys(saved))
    }
}

impl Drop for SingleKeys {
    fn drop(&mut self) {
        if in_foreground() {
            let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
        }
    }
}

/// In the background, touching the terminal would stop the program.
pub fn in_foreground() -> bool {
    nix::unistd::tcgetpgrp(io::stdin()).is_ok_and(|group| group == nix::unistd::getpgrp())
}

/// Holds a path against all other processes that claim it, for as long as the result lives. It leaves no file.
pub fn claim(place: &Path) -> io::Result<Listener> {
    use std::os::linux::net::SocketAddrExt;
    let name = format!("modshrink-{:x}", xxhash_rust::xxh3::xxh3_128(bytes(place)));
    Listener::bind_addr(&std::os::unix::net::SocketAddr::from_abstract_name(name)?)
}

/// Paths that lead to wherever this process prints.
pub const OWN_OUTPUTS: [&str; 2] = ["/proc/self/fd/1", "/proc/self/fd/2"];

/// Asked once, as the answer comes from several files.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
