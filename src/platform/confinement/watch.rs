//! Sees each attempt of a confined program to change a file, and finds those that the rules do not allow.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::libc;
use nix::unistd::{AccessFlags, access, getegid, geteuid};

use super::calls::{self, Call, Effect, Name};
use super::view::Overlays;
use super::{Denial, HARMLESS_DEVICES, Rules, is_below, mounts};
use crate::platform;
use crate::platform::trace::Process;

pub struct Watch {
    rules: Rules,
    overlays: Overlays,
    started: SystemTime,
    /// The files that were changed in private, and whether they were only appended to.
    private_changes: BTreeMap<PathBuf, bool>,
    /// The headers that have been read, if the rules ask for those.
    pub headers: Vec<OsString>,
}

/// One change that a call would make.
struct Attempt {
    path: PathBuf,
    only_appends: bool,
    /// Whether it removes, renames or replaces the entry.
    changes_entry: bool,
    /// Whether it removes or renames a file that is not there.
    finds_nothing: bool,
}

impl Watch {
    pub(super) fn new(rules: Rules, overlays: Overlays) -> Watch {
        Watch { rules, overlays, started: SystemTime::now(), private_changes: BTreeMap::new(), headers: Vec::new() }
    }

    /// The files in private folders that were appended to, and not changed in any other way.
    pub fn private_logs(&self) -> Vec<OsString> {
        let folders: BTreeSet<_> =
            self.private_changes.iter().filter(|change| !change.1).map(|(path, _)| path).collect();
        let is_log = |path: &&PathBuf| !path.ancestors().any(|part| folders.contains(&part.to_owned()));
        self.private_changes.keys().filter(is_log).map(Into::into).collect()
    }

    /// `None` if the call may go on.
    pub(super) fn judge(&mut self, call: &Call) -> Result<Option<Denial>> {
        if calls::MOUNTING.contains(&call.number) {
            return Ok(Some(Denial::Mount));
        }
        if call.number == libc::SYS_ptrace {
            return Ok(Some(Denial::Trace));
        }
        let memory = match File::open(call.thread.entry("mem")) {
            // A process that is ending has no words any more, and closes its memory to all but root.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !call.thread.words().is_empty() => {
                return Err(error).context("their memory is closed to us");
            }
            Err(_) => return Ok(None),
            Ok(memory) => memory,
        };
        for (name, effect) in calls::effects(call.number) {
            if matches!(effect, Effect::Open(flags) if call.arguments[*flags] as i32 & calls::WRITING == 0) {
                let read = path_of(call, &memory, *name).map(|(path, _)| path);
                self.headers.extend(read.filter(|path| self.is_outside_header(path)).map(Into::into));
                continue;
            }
            let Some(attempt) = attempt(call, &memory, *name, *effect) else { continue };
            let path = &attempt.path;
            // A container maps its users before it mounts.
            let maps_users = ["uid_map", "gid_map", "setgroups"].iter().any(|name| path.ends_with(name));
            if maps_users && path.starts_with("/proc") && !self.rules.may_mount {
                return Ok(Some(Denial::Mount));
            }
            if is_below(path, &self.rules.writable) || is_below(path, &HARMLESS_DEVICES) || path.starts_with("/proc") {
                continue;
            }
            if is_in_a_container(call.thread, path) {
                continue;
            }
            if attempt.finds_nothing {
                // A test that clears a file before it appends to it wants a new one each time.
                if self.is_private(&attempt) {
                    self.private_changes.insert(attempt.path, false);
                }
                continue;
            }
            let only_appends = attempt.only_appends && self.rules.may_log && !self.is_of_the_bundle(call.thread);
            let is_log = self.rules.logs.iter().any(|log| log == path);
            if is_log && only_appends {
                continue;
            }
            if is_log || !self.is_private(&attempt) {
                return Ok(Some(Denial::Change { path: attempt.path.into(), only_appends }));
            }
            *self.private_changes.entry(attempt.path).or_insert(true) &= only_appends;
        }
        Ok(None)
    }

    /// Whether a process runs a program of the bundle or one that the test has built, or descends from such a one.
    fn is_of_the_bundle(&self, process: Process) -> bool {
        let own_folder = self.rules.writable.last();
        let is_built = |program: &Path| {
            own_folder.is_some_and(|folder| program.starts_with(folder))
                || (is_below(program, &self.rules.private)
                    && program.metadata().is_ok_and(|found| platform::last_change(&found) > self.started))
        };
        process.with_ancestors().any(|process| process.program().is_ok_and(|program| is_built(&program)))
    }

    fn is_outside_header(&self, path: &Path) -> bool {
        let is_relative = path.starts_with("/proc");
        !is_relative
            && path.iter().any(|part| part == "include")
            && !is_below(path, &self.rules.writable)
            && path.is_file()
    }

    /// Whether the change works in this view as it would for real.
    fn is_private(&self, attempt: &Attempt) -> bool {
        let path = &attempt.path;
        let Some(top) = self.rules.private.iter().rfind(|top| path.starts_with(top)) else { return false };
        // A private folder is a mount point. So is what it shows read-only of the real one.
        let is_read_only = |part: &Path| !part.is_symlink() && mounts::is_read_only(part);
        if path == top || path.ancestors().take(2).any(is_read_only) {
            return false;
        }
        let is_foreign = |found: fs::Metadata| found.uid() != geteuid().as_raw() || found.gid() != getegid().as_raw();
        let mut copied_up = path.ancestors().take_while(|part| part != top);
        if self.overlays.know_one_user && copied_up.any(|part| part.symlink_metadata().is_ok_and(is_foreign)) {
            return false;
        }
        let is_old_folder = || {
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            is_folder && !self.private_changes.contains_key(path) && !is_below(path, &self.rules.copied)
        };
        !(self.overlays.keep_folders && attempt.changes_entry && is_old_folder())
    }
}

/// Whether the thread has another folder at that path than we have. The kernel confines it all the same.
fn is_in_a_container(thread: Process, path: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    let identity = |folder: &Path| folder.metadata().ok().map(|found| (found.dev(), found.ino()));
    let root = thread.entry("root");
    let theirs = identity(&root.join(folder.strip_prefix("/").unwrap_or(folder)));
    theirs != identity(folder) && identity(&root).is_some()
}

/// `None` if the call would change nothing even without the confinement.
fn attempt(call: &Call, memory: &File, name: Name, effect: Effect) -> Option<Attempt> {
    let arguments = call.arguments;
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
    let would_write = if exists { changes } else { creates };
    if !finds_nothing && (lacks_access || !would_write) {
        return None;
    }
    let only_appends = opens && has(libc::O_APPEND | libc::O_WRONLY) && !has(libc::O_TRUNC) && !has(libc::O_EXCL);
    let changes_entry = matches!(effect, Effect::ChangeEntry | Effect::Replace);
    Some(Attempt { path, only_appends, changes_entry, finds_nothing })
}

/// A path by which this process reaches the file that the caller has named, and whether that is by a descriptor alone.
fn path_of(call: &Call, memory: &File, name: Name) -> Option<(PathBuf, bool)> {
    let arguments = call.arguments;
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
    let process = call.thread.entry("");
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
