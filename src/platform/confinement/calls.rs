//! The system calls that change files, and the seccomp filter that reports them.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, c_long, sock_filter};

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
    /// The flags in this argument tell.
    Open(usize),
    /// The same for flags to which this argument points.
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

type Call = (c_long, &'static [(Name, Effect)]);

/// It has this number on all architectures, and the crate `libc` lacks it for some.
const SYS_FCHMODAT2: c_long = 452;

const CALLS: &[Call] = &[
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

/// The architecture's number in `linux/audit.h`, and the calls that only it has.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: (u32, &[Call]) = (
    0xc000_003e,
    &[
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
    ],
);
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: (u32, &[Call]) = (0xc000_00b7, &[(38, &[(At(0), ChangeEntry), (At(2), Replace)])]);

/// With none of these, `open` only reads.
pub const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// What a call does to which of its arguments.
pub fn effects(number: c_long) -> &'static [(Name, Effect)] {
    CALLS.iter().chain(ARCHITECTURE.1).find(|call| call.0 == number).map_or(&[], |call| call.1)
}

/// Programs of another architecture, such as 32-bit ones, run unwatched. The kernel confines them all the same.
fn filter(with_reads: bool) -> Vec<sock_filter> {
    // These are offsets in `seccomp_data`.
    const NUMBER: u32 = 0;
    const ARCHITECTURE_NUMBER: u32 = 4;
    const ARGUMENTS: u32 = 16;
    let instruction = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: u32| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip_unless =
        |test: u32, value: u32, count: u8| instruction(libc::BPF_JMP | test | libc::BPF_K, value, 0, count);
    let allow = instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);
    let report = instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0, 0);

    let skip_if_native = instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, ARCHITECTURE.0, 1, 0);
    let mut program: Vec<sock_filter> = vec![load(ARCHITECTURE_NUMBER), skip_if_native, allow, load(NUMBER)];
    for (number, effects) in CALLS.iter().chain(ARCHITECTURE.1) {
        let body = match effects[0].1 {
            Open(flags) if !with_reads => {
                vec![load(ARGUMENTS + 8 * flags as u32), skip_unless(libc::BPF_JSET, WRITING as u32, 1), report, allow]
            }
            _ => vec![report],
        };
        program.push(skip_unless(libc::BPF_JEQ, *number as u32, body.len() as u8));
        program.extend(body);
    }
    program.push(allow);
    program
}

/// From now on, each such call of this thread and its descendants waits for an answer on the descriptor.
pub fn listen(with_reads: bool) -> io::Result<OwnedFd> {
    nix::sys::prctl::set_no_new_privs()?;
    let mut instructions = filter(with_reads);
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // Without the last of these flags, some kernels slow the compiler down to guard it against itself.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: The program outlives the call, which only reads it.
    let install = |flags: libc::c_ulong| unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    };
    // Since Linux 5.19, a call that waits for us need not be interrupted by a signal.
    let listener = Errno::result(install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV))
        .or_else(|_| Errno::result(install(flags)))?;
    // SAFETY: The descriptor is new, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}
