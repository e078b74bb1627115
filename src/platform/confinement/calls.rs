//! The system calls that change files.

use nix::libc::{self, c_long};

use crate::platform::trace::Process;

/// A system call at which a thread waits.
pub struct Call {
    pub thread: Process,
    pub number: c_long,
    /// No call that matters has more.
    pub arguments: [u64; 5],
}

/// Which of a call's arguments name a file.
#[derive(Clone, Copy)]
pub enum Name {
    Path(usize),
    /// A folder's descriptor, and a path from there in the next argument.
    At(usize),
    Descriptor(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// The flags in this argument tell whether the call changes the file.
    Open(usize),
    /// The flags to which this argument points tell whether the call changes the file.
    OpenHow(usize),
    Create,
    /// It changes the entry itself, even if that is a link.
    ChangeEntry,
    /// It changes what a link leads to.
    Change,
    /// The flags in this argument say which of those two it does.
    ChangeAt(usize),
    /// It creates the entry or replaces it.
    Replace,
}

use Effect::{Change, ChangeAt, ChangeEntry, Create, Open, OpenHow, Replace};
use Name::{At, Descriptor, Path};

type Meaning = (c_long, &'static [(Name, Effect)]);

/// It has this number on all architectures, and the crate `libc` lacks it for some.
const SYS_FCHMODAT2: c_long = 452;

const CALLS: &[Meaning] = &[
    (libc::SYS_openat, &[(At(0), Open(2))]),
    (libc::SYS_openat2, &[(At(0), OpenHow(2))]),
    (libc::SYS_truncate, &[(Path(0), Change)]),
    (libc::SYS_ftruncate, &[(Descriptor(0), Change)]),
    (libc::SYS_unlinkat, &[(At(0), ChangeEntry)]),
    (libc::SYS_renameat2, &[(At(0), ChangeEntry), (At(2), Replace)]),
    (libc::SYS_mkdirat, &[(At(0), Create)]),
    (libc::SYS_mknodat, &[(At(0), Create)]),
    (libc::SYS_symlinkat, &[(At(1), Create)]),
    (libc::SYS_linkat, &[(At(2), Create)]),
    (libc::SYS_fchmod, &[(Descriptor(0), Change)]),
    (libc::SYS_fchmodat, &[(At(0), Change)]),
    (SYS_FCHMODAT2, &[(At(0), ChangeAt(3))]),
    (libc::SYS_fchown, &[(Descriptor(0), Change)]),
    (libc::SYS_fchownat, &[(At(0), ChangeAt(4))]),
    (libc::SYS_utimensat, &[(At(0), ChangeAt(3))]),
    (libc::SYS_setxattr, &[(Path(0), Change)]),
    (libc::SYS_lsetxattr, &[(Path(0), ChangeEntry)]),
    (libc::SYS_fsetxattr, &[(Descriptor(0), Change)]),
    (libc::SYS_removexattr, &[(Path(0), Change)]),
    (libc::SYS_lremovexattr, &[(Path(0), ChangeEntry)]),
    (libc::SYS_fremovexattr, &[(Descriptor(0), Change)]),
];

/// The calls that only this architecture has.
#[cfg(target_arch = "x86_64")]
const OWN_CALLS: &[Meaning] = &[
    (libc::SYS_open, &[(Path(0), Open(1))]),
    (libc::SYS_creat, &[(Path(0), Change), (Path(0), Create)]),
    (libc::SYS_unlink, &[(Path(0), ChangeEntry)]),
    (libc::SYS_rmdir, &[(Path(0), ChangeEntry)]),
    (libc::SYS_rename, &[(Path(0), ChangeEntry), (Path(1), Replace)]),
    (libc::SYS_renameat, &[(At(0), ChangeEntry), (At(2), Replace)]),
    (libc::SYS_mkdir, &[(Path(0), Create)]),
    (libc::SYS_mknod, &[(Path(0), Create)]),
    (libc::SYS_symlink, &[(Path(1), Create)]),
    (libc::SYS_link, &[(Path(1), Create)]),
    (libc::SYS_chmod, &[(Path(0), Change)]),
    (libc::SYS_chown, &[(Path(0), Change)]),
    (libc::SYS_lchown, &[(Path(0), ChangeEntry)]),
    (libc::SYS_utime, &[(Path(0), Change)]),
    (libc::SYS_utimes, &[(Path(0), Change)]),
    (libc::SYS_futimesat, &[(At(0), Change)]),
];
#[cfg(target_arch = "aarch64")]
const OWN_CALLS: &[Meaning] = &[(38, &[(At(0), ChangeEntry), (At(2), Replace)])];

pub const MOUNTING: [c_long; 2] = [libc::SYS_mount, libc::SYS_move_mount];

/// With none of these, `open` only reads.
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

pub fn all() -> impl Iterator<Item = &'static Meaning> {
    CALLS.iter().chain(OWN_CALLS)
}

/// What a call does to which of its arguments.
pub fn effects(number: c_long) -> &'static [(Name, Effect)] {
    all().find(|call| call.0 == number).map_or(&[], |call| call.1)
}
