//! The mounts of this process. Only the oldest calls are needed, as RHEL 8 and Debian 11 lack the others.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;
use nix::errno::Errno;
use nix::libc;
use nix::mount::{MsFlags, mount};
use nix::sys::statvfs::{FsFlags, statvfs};

use crate::platform;

pub const NOTHING: Option<&CStr> = None;

/// Each mount point once, and before those inside it.
pub fn points() -> io::Result<Vec<PathBuf>> {
    let mut points = Vec::new();
    for line in fs::read("/proc/self/mountinfo")?.lines() {
        let point = line.split_str(" ").nth(4).unwrap_or_default();
        let point = point.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\");
        points.push(platform::path(&point).to_owned());
    }
    points.sort();
    points.dedup();
    Ok(points)
}

/// Shows `source` at `place` too, with all that is mounted below it.
pub fn bind(source: &Path, place: &Path) -> nix::Result<()> {
    mount(Some(source), place, NOTHING, MsFlags::MS_BIND | MsFlags::MS_REC, NOTHING)
}

pub fn cover_with_tmpfs(folder: &Path) -> nix::Result<()> {
    mount(Some("tmpfs"), folder, Some("tmpfs"), MsFlags::empty(), NOTHING)
}

pub fn is_read_only(path: &Path) -> bool {
    statvfs(path).is_ok_and(|status| status.flags().contains(FsFlags::ST_RDONLY))
}

/// Adds `MS_RDONLY` to one mount, or takes it away. A point that is out of reach, or hidden by another, is left alone.
pub fn remount(point: &Path, mut flags: MsFlags) -> nix::Result<()> {
    let Ok(status) = statvfs(point) else { return Ok(()) };
    // In a user namespace, a mount cannot lose these. They have the same values in both sets of flags.
    let kept = status.flags() & (FsFlags::ST_NOSUID | FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    flags |= MsFlags::from_bits_truncate(kept.bits()) | MsFlags::MS_REMOUNT | MsFlags::MS_BIND;
    match mount(NOTHING, point, NOTHING, flags, NOTHING) {
        Err(Errno::EINVAL | Errno::ENOENT) => Ok(()),
        other => other,
    }
}

pub fn make_all_read_only(points: &[PathBuf]) -> nix::Result<()> {
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (top, size) = (c"/".as_ptr(), size_of_val(&change));
    // This call of Linux 5.12 looks up no mount point, so it does not wait for a file server that is away.
    // SAFETY: The path and the structure outlive the call, which only reads them.
    if unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, top, libc::AT_RECURSIVE, &change, size) } == 0 {
        return Ok(());
    }
    for point in points {
        remount(point, MsFlags::MS_RDONLY)?;
    }
    // In a `chroot`, the top need not be a mount point.
    if is_read_only(Path::new("/")) { Ok(()) } else { Err(Errno::EINVAL) }
}
