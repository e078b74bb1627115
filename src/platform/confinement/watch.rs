//! Sees each attempt of a confined program to change a file, and finds those that the rules do not allow.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::libc::{self, seccomp_notif};
use nix::sys::stat::Mode;
use nix::unistd::{AccessFlags, access, getegid, geteuid};

use super::calls::{self, Effect, Name};
use super::{Denial, HARMLESS_DEVICES, Rules, is_below};
use crate::platform;
use crate::platform::trace::Process;

nix::ioctl_readwrite!(receive_call, b'!', 0, seccomp_notif);
nix::ioctl_readwrite!(answer_call, b'!', 1, libc::seccomp_notif_resp);
nix::ioctl_write_ptr!(answer_with_file, b'!', 3, libc::seccomp_notif_addfd);

pub struct Watch {
    listener: OwnedFd,
    rules: Rules,
    log_folders: BTreeMap<PathBuf, File>,
    /// Whether the process is in a user namespace that knows no other owner.
    is_one_user: bool,
    started: SystemTime,
    /// The files that were changed in private, and whether they were only appended to.
    private_changes: BTreeMap<PathBuf, bool>,
    /// The headers that have been read since the caller last took them.
    pub headers: Vec<OsString>,
}

/// One change that a call would make.
struct Attempt {
    path: PathBuf,
    only_appends: bool,
    closes_on_exec: bool,
    /// Whether it removes or renames a file that is not there.
    finds_nothing: bool,
}

/// The real folder of each log. They must be opened before any overlay hides them.
pub(super) fn open_log_folders(rules: &Rules) -> BTreeMap<PathBuf, File> {
    rules.logs.iter().map(PathBuf::from).filter_map(|log| File::open(log.parent()?).ok().map(|at| (log, at))).collect()
}

impl AsFd for Watch {
    /// It is readable while a call waits.
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl Watch {
    pub(super) fn new(
        listener: OwnedFd,
        rules: Rules,
        log_folders: BTreeMap<PathBuf, File>,
        is_one_user: bool,
    ) -> Watch {
        let (started, private_changes) = (SystemTime::now(), BTreeMap::new());
        Watch { listener, rules, log_folders, is_one_user, started, private_changes, headers: Vec::new() }
    }

    /// The files in private folders that were appended to, and not changed in any other way.
    pub fn private_logs(&self) -> Vec<OsString> {
        let folders: BTreeSet<_> =
            self.private_changes.iter().filter(|change| !change.1).map(|(path, _)| path).collect();
        let is_log = |path: &&PathBuf| !path.ancestors().any(|part| folders.contains(&part.to_owned()));
        self.private_changes.keys().filter(is_log).map(Into::into).collect()
    }

    /// Lets the waiting call go on if the rules allow it. If not, it fails once the watch is dropped.
    pub fn answer(&mut self) -> io::Result<Option<Denial>> {
        // SAFETY: The structure holds only numbers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: The structure is the one that the request names.
        if unsafe { receive_call(self.listener.as_raw_fd(), &mut call) }.is_err() {
            // The caller has been killed meanwhile.
            return Ok(None);
        }
        let memory = match File::open(format!("/proc/{}/mem", call.pid)) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && is_alive(call.pid) => return Err(error),
            Err(_) => return Ok(None),
            Ok(memory) => memory,
        };
        for (name, effect) in calls::effects(call.data.nr.into()) {
            if matches!(effect, Effect::Open(flags) if call.data.args[*flags] as i32 & calls::WRITING == 0) {
                let read = path_of(&call, &memory, *name).map(|(path, _)| path);
                self.headers.extend(read.filter(|path| self.is_outside_header(path)).map(Into::into));
                continue;
            }
            let Some(mut attempt) = attempt(&call, &memory, *name, *effect) else { continue };
            let path = &attempt.path;
            if is_below(path, &self.rules.writable) || is_below(path, &HARMLESS_DEVICES) || path.starts_with("/proc") {
                continue;
            }
            if attempt.finds_nothing {
                // A test that clears a file before it appends to it wants a new one each time.
                if self.is_private(path) {
                    self.private_changes.insert(attempt.path, false);
                }
                continue;
            }
            attempt.only_appends = attempt.only_appends && self.rules.may_log && !self.is_of_the_bundle(call.pid);
            let is_log = self.log_folders.contains_key(path);
            if is_log && attempt.only_appends && self.open_log(&call, &attempt).is_ok() {
                return Ok(None);
            }
            if is_log || !self.is_private(path) {
                return Ok(Some(Denial { path: attempt.path.into(), only_appends: attempt.only_appends }));
            }
            *self.private_changes.entry(attempt.path).or_insert(true) &= attempt.only_appends;
        }
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // SAFETY: The structure is the one that the request names.
        let _ = unsafe { answer_call(self.listener.as_raw_fd(), &mut answer) };
        Ok(None)
    }

    /// Whether a process runs a program of the bundle or one that the test has built, or descends from such a one.
    fn is_of_the_bundle(&self, process: u32) -> bool {
        let own_folder = self.rules.writable.last();
        let is_built = |program: &Path| {
            own_folder.is_some_and(|folder| program.starts_with(folder))
                || (is_below(program, &self.rules.private)
                    && program.metadata().is_ok_and(|found| platform::last_change(&found) > self.started))
        };
        Process::with_id(process)
            .with_ancestors()
            .any(|process| process.program().is_ok_and(|program| is_built(&program)))
    }

    fn is_outside_header(&self, path: &Path) -> bool {
        let is_relative = path.starts_with("/proc");
        !is_relative
            && path.iter().any(|part| part == "include")
            && !is_below(path, &self.rules.writable)
            && path.is_file()
    }

    /// An overlay does not cover what is mounted below it, and cannot copy a file whose owner it does not know.
    fn is_private(&self, path: &Path) -> bool {
        let Some(top) = self.rules.private.iter().find(|top| path.starts_with(top) && path != *top) else {
            return false;
        };
        let is_foreign = |found: fs::Metadata| found.uid() != geteuid().as_raw() || found.gid() != getegid().as_raw();
        let mut copied = path.ancestors().take_while(|part| part != top);
        let is_covered = path.parent().is_none_or(|folder| access(folder, AccessFlags::W_OK) != Err(Errno::EROFS));
        is_covered && (!self.is_one_user || !copied.any(|part| part.symlink_metadata().is_ok_and(is_foreign)))
    }

    /// Opens the real log for the caller, who can only append to it.
    fn open_log(&self, call: &seccomp_notif, attempt: &Attempt) -> nix::Result<()> {
        let flags = OFlag::O_WRONLY | OFlag::O_APPEND | OFlag::O_CREAT | OFlag::O_CLOEXEC;
        let name = attempt.path.file_name().unwrap_or_default();
        let log = openat(&self.log_folders[&attempt.path], name, flags, Mode::from_bits_truncate(0o666))?;
        let file = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: log.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if attempt.closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: The structure is the one that the request names.
        match unsafe { answer_with_file(self.listener.as_raw_fd(), &file) } {
            // The caller has been killed meanwhile.
            Err(Errno::ENOENT | Errno::ESRCH) => Ok(()),
            other => other.map(drop),
        }
    }
}

/// A process that is ending has no program any more, and closes its memory to all but root.
fn is_alive(process: u32) -> bool {
    fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|words| !words.is_empty())
}

/// `None` if the call would change nothing even without the confinement.
fn attempt(call: &seccomp_notif, memory: &File, name: Name, effect: Effect) -> Option<Attempt> {
    let arguments = call.data.args;
    let flags = match effect {
        Effect::Open(index) | Effect::ChangeAt(index) => arguments[index] as i32,
        Effect::OpenHow(index) => {
            let mut flags = [0; 4];
            memory.read_exact_at(&mut flags, arguments[index]).ok()?;
            i32::from_ne_bytes(flags)
        }
        _ => 0,
    };
    let has = |flag: i32| flags & flag == flag;
    let opens = matches!(effect, Effect::Open(_) | Effect::OpenHow(_));
    let (follows, changes, creates) = match effect {
        Effect::Open(_) | Effect::OpenHow(_) => {
            let is_new = has(libc::O_CREAT | libc::O_EXCL);
            let changes = !is_new && flags & calls::WRITING & !libc::O_CREAT != 0;
            (!is_new && !has(libc::O_NOFOLLOW), changes, has(libc::O_CREAT) || has(libc::O_TMPFILE))
        }
        Effect::Create => (false, false, true),
        Effect::ChangeEntry => (false, true, false),
        Effect::Change => (true, true, false),
        Effect::ChangeAt(_) => (!has(libc::AT_SYMLINK_NOFOLLOW), true, false),
        Effect::Replace => (false, true, true),
    };
    let (mut given, is_descriptor) = path_of(call, memory, name)?;
    if opens && has(libc::O_TMPFILE) {
        given.push("(a file without a name)");
    }
    let path = resolve(&given, follows || is_descriptor)?;
    let exists = path.symlink_metadata().is_ok();
    let needs_access_to = if exists { &path } else { path.parent()? };
    let lacks_access = (opens || !exists) && access(needs_access_to, AccessFlags::W_OK) == Err(Errno::EACCES);
    let finds_nothing = !exists && effect == Effect::ChangeEntry;
    if !finds_nothing && (lacks_access || !if exists { changes } else { creates }) {
        return None;
    }
    let only_appends = opens && has(libc::O_APPEND | libc::O_WRONLY) && !has(libc::O_TRUNC) && !has(libc::O_EXCL);
    Some(Attempt { path, only_appends, closes_on_exec: has(libc::O_CLOEXEC), finds_nothing })
}

/// A path by which this process reaches the file that the caller has named, and whether that is by a descriptor alone.
fn path_of(call: &seccomp_notif, memory: &File, name: Name) -> Option<(PathBuf, bool)> {
    let arguments = call.data.args;
    let (descriptor, address) = match name {
        Name::Path(index) => (libc::AT_FDCWD, arguments[index]),
        Name::At(index) => (arguments[index] as i32, arguments[index + 1]),
        Name::Descriptor(index) => (arguments[index] as i32, 0),
    };
    let mut buffer = [0; libc::PATH_MAX as usize];
    if address != 0 {
        memory.read_at(&mut buffer, address).ok()?;
    }
    let given = platform::path(&buffer[..memchr::memchr(0, &buffer)?]);
    let process = Path::new("/proc").join(call.pid.to_string());
    for (own_name, entry) in [("/proc/self", ""), ("/dev/fd", "fd"), ("/dev/stdout", "fd/1"), ("/dev/stderr", "fd/2")] {
        if let Ok(rest) = given.strip_prefix(own_name) {
            return Some((process.join(entry).join(rest).components().collect(), false));
        }
    }
    let start = process.join(if descriptor == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") });
    Some(if given.as_os_str().is_empty() { (start, true) } else { (start.join(given), false) })
}

/// The canonical path of something that need not exist. `None` if its folder does not.
fn resolve(path: &Path, follows: bool) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(name) = path.file_name() else { return path.canonicalize().ok() };
        let folder = path.parent()?.canonicalize().ok()?;
        match fs::read_link(folder.join(name)) {
            Ok(target) if follows => path = folder.join(target),
            _ => return Some(folder.join(name)),
        }
    }
    None
}
