//! This process's own view of the files: read-only, but for the writable places and an overlay on each private folder.

use std::ffi::CStr;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use nix::errno::Errno;
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use rustix::fs::CWD;
use rustix::mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree};

use super::Rules;
use crate::platform;

const NOTHING: Option<&CStr> = None;

/// Says whether that has taken a user namespace, which knows no owner but this user.
pub fn enter(rules: &Rules) -> Result<bool> {
    let working_folder = std::env::current_dir()?;
    let is_one_user = unshare(CloneFlags::CLONE_NEWNS).is_err();
    if is_one_user {
        enter_user_namespace()?;
    }
    mount(NOTHING, "/", NOTHING, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NOTHING)?;

    // These copies are taken before all else becomes read-only, and are put back on top of it.
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let mut writable = Vec::new();
    for place in &rules.writable {
        writable.push((open_tree(CWD, place, flags)?, place));
    }
    let mounts = fs::read("/proc/self/mountinfo")?;
    make_all_read_only()?;
    for folder in rules.private.iter().map(Path::new).filter(|folder| folder.is_dir()) {
        // An overlay shows nothing of what is mounted below its folder, so that is put back too.
        let mut below = Vec::new();
        for point in mounts_below(&mounts, folder) {
            below.extend(open_tree(CWD, &point, flags).map(|tree| (tree, point)));
        }
        overlay(folder, is_one_user).with_context(|| format!("{} takes no overlay", folder.display()))?;
        for (tree, point) in below {
            // Its owner may have removed it meanwhile.
            let _ = move_mount(tree, "", CWD, &point, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH);
        }
    }
    for (tree, place) in writable {
        move_mount(tree, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    std::env::set_current_dir(working_folder)?;
    Ok(is_one_user)
}

fn enter_user_namespace() -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    Ok(fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?)
}

fn make_all_read_only() -> nix::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (top, size) = (c"/".as_ptr(), size_of_val(&change));
    // SAFETY: The path and the structure outlive the call, which only reads them.
    let result =
        unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, top, libc::AT_RECURSIVE, &change, size) };
    Errno::result(result).map(drop)
}

fn mounts_below(mountinfo: &[u8], folder: &Path) -> Vec<PathBuf> {
    let points = mountinfo.lines().filter_map(|line| line.split_str(" ").nth(4));
    // The kernel writes a blank as an octal number.
    let points = points.map(|point| platform::path(&point.replace(r"\040", " ")).to_owned());
    points.filter(|point| point.starts_with(folder) && point != folder).collect()
}

/// The changes go to a tmpfs that lies hidden below the overlay, so nothing is left to clear.
fn overlay(folder: &Path, is_one_user: bool) -> Result<()> {
    let lower = File::open(folder)?;
    mount(Some("tmpfs"), folder, Some("tmpfs"), MsFlags::empty(), NOTHING)?;
    std::env::set_current_dir(folder)?;
    fs::create_dir("upper")?;
    fs::create_dir("work")?;
    fs::set_permissions("upper", lower.metadata()?.permissions())?;
    // The options name no path of the user's, which might hold a comma.
    let attributes = if is_one_user { ",userxattr" } else { "" };
    let options = format!("lowerdir=/proc/self/fd/{},upperdir=upper,workdir=work{attributes}", lower.as_raw_fd());
    Ok(mount(Some("overlay"), folder, Some("overlay"), MsFlags::empty(), Some(options.as_str()))?)
}
