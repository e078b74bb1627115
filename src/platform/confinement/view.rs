//! This process's own view of the files: read-only, but for the writable places and the private folders.
//!
//! A private folder gets an overlay. Where the kernel refuses that, as it does for an ordinary user before Linux 5.11 or
//! above another mount, the folder is rebuilt on a tmpfs. Its old entries are then read-only, unless they are copied.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};

use super::mounts::{self, NOTHING};
use super::{Rules, is_below};
use crate::platform;

/// What the overlays cannot do.
#[derive(Default)]
pub struct Overlays {
    /// In a user namespace, they cannot copy a file of another owner.
    pub know_one_user: bool,
    /// They mark a folder as removed in an attribute, which an ordinary user's tmpfs takes only since Linux 6.6.
    pub keep_folders: bool,
}

/// The files and folders in `writable` stay as they are.
pub fn enter(rules: &Rules, writable: &[&Path]) -> Result<Overlays> {
    let working_folder = std::env::current_dir()?;
    // Root's own mounts could reach a disk, or change a file system for everybody. In a user namespace they cannot.
    let know_one_user = rules.may_mount || unshare(CloneFlags::CLONE_NEWNS).is_err();
    let mut overlays = Overlays { know_one_user, keep_folders: false };
    if overlays.know_one_user {
        enter_user_namespace()?;
    }
    mount(NOTHING, "/", NOTHING, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NOTHING)?;

    for place in writable {
        mounts::bind(place, place)?;
    }
    let points = mounts::points()?;
    // A container maps its users by writing to /proc.
    let stays = |point: &&PathBuf| is_below(point, writable) || (rules.may_mount && *point == Path::new("/proc"));
    let staying: Vec<_> = points.iter().filter(stays).filter(|point| !mounts::is_read_only(point)).collect();
    mounts::make_all_read_only(&points)?;
    for point in staying {
        mounts::remount(point, MsFlags::empty())?;
    }

    for folder in rules.private.iter().map(Path::new).filter(|folder| folder.is_dir()) {
        make_private(folder, rules, &points, &mut overlays)
            .with_context(|| format!("{} cannot be made private", folder.display()))?;
    }
    std::env::set_current_dir(working_folder)?;
    Ok(overlays)
}

fn enter_user_namespace() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

fn make_private(folder: &Path, rules: &Rules, points: &[PathBuf], overlays: &mut Overlays) -> Result<()> {
    let opened = File::open(folder)?;
    // This path leads to the real folder once that is covered. It also holds no comma, as the user's might.
    let real = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    let has_copies = rules.copied.iter().any(|entry| Path::new(entry).parent() == Some(folder));
    if !has_copies && overlay(&real, folder, overlays).is_ok() {
        // An overlay shows nothing of what is mounted below its folder, and its sockets lead nowhere.
        let mut restored: Vec<&PathBuf> = Vec::new();
        let sockets = sockets_below(folder);
        for place in points.iter().chain(&sockets) {
            if let Ok(inner) = place.strip_prefix(folder)
                && place != folder
                && !is_below(place, &restored)
            {
                // Its owner may have removed it meanwhile.
                let _ = mounts::bind(&real.join(inner), place);
                restored.push(place);
            }
        }
        return Ok(());
    }
    mounts::cover_with_tmpfs(folder)?;
    let is_copied = |place: &Path| is_below(place, &rules.copied) && !points.iter().any(|point| point == place);
    Ok(rebuild(&real, folder, &is_copied)?)
}

/// The changes go to a tmpfs that lies hidden below the overlay, so nothing is left to clear.
fn overlay(real: &Path, folder: &Path, overlays: &mut Overlays) -> Result<()> {
    mounts::cover_with_tmpfs(folder)?;
    std::env::set_current_dir(folder)?;
    fs::create_dir("upper")?;
    fs::create_dir("work")?;
    fs::set_permissions("upper", real.metadata()?.permissions())?;
    let attributes = if overlays.know_one_user { ",userxattr" } else { "" };
    let takes_attributes = !overlays.know_one_user || xattr::set(".", "user.trial", b"").is_ok();
    let options = format!("lowerdir={},upperdir=upper,workdir=work{attributes}", real.display());
    mount(Some("overlay"), folder, Some("overlay"), MsFlags::empty(), Some(options.as_str()))?;
    overlays.keep_folders |= !takes_attributes;
    Ok(())
}

/// The sockets that servers have bound to an absolute path below the folder.
fn sockets_below(folder: &Path) -> Vec<PathBuf> {
    let table = fs::read("/proc/self/net/unix").unwrap_or_default();
    let paths = table.lines().filter_map(|line| Some(platform::path(&line[line.find(" /")? + 1..])));
    let is_socket = |path: &&Path| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    paths.filter(|path| path.starts_with(folder)).filter(is_socket).map(Path::to_owned).collect()
}

/// Fills an empty folder with the entries of the real one.
fn rebuild(real: &Path, folder: &Path, is_copied: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    for entry in fs::read_dir(real)? {
        let entry = entry?;
        match rebuild_entry(&entry.path(), &folder.join(entry.file_name()), is_copied) {
            // Its owner has removed it meanwhile.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            other => other?,
        }
    }
    fs::set_permissions(folder, real.metadata()?.permissions())
}

fn rebuild_entry(real: &Path, place: &Path, is_copied: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    let found = real.symlink_metadata()?;
    if found.is_symlink() {
        return platform::symlink(fs::read_link(real)?, place);
    }
    if found.is_dir() {
        fs::create_dir(place)?;
        if is_copied(place) {
            return rebuild(real, place, is_copied);
        }
    } else {
        let file = File::create(place)?;
        if found.is_file() && is_copied(place) {
            fs::copy(real, place)?;
            return file.set_modified(found.modified()?);
        }
    }
    Ok(mounts::bind(real, place)?)
}
