//! Stand-ins for the machines that people have. Each refuses what the real one does.

use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::support::{MODSHRINK, Ran, Workdir, run};

#[derive(Clone, Copy, Debug)]
pub enum Lack {
    /// The call fails with this error.
    Call(i64, i32),
    /// The call is invalid or forbidden if the argument at this index has all these bits.
    Flags(i64, u8, u64, i32),
    /// The one listener that a process may have is taken.
    FreeListener,
    /// `fixtures/machine.c` is preloaded, with this macro.
    Library(&'static str),
}

use Lack::{Call, Flags, FreeListener, Library};

pub type Machine = &'static [Lack];

pub const NAMESPACES: Lack = Call(libc::SYS_unshare, libc::EPERM);
pub const LANDLOCK: Lack = Call(libc::SYS_landlock_create_ruleset, libc::ENOSYS);

pub const USUAL: Machine = &[];
pub const DOCKER: Machine = &[
    NAMESPACES,
    Call(libc::SYS_mount, libc::EPERM),
    Call(libc::SYS_clone3, libc::ENOSYS),
    Flags(libc::SYS_personality, 0, libc::ADDR_NO_RANDOMIZE as u64, libc::EPERM),
];
pub const WSL: Machine = &[FreeListener];
/// RHEL 8 has this kernel.
pub const LINUX_4_18: Machine = &[
    LANDLOCK,
    Call(libc::SYS_mount_setattr, libc::ENOSYS),
    Call(libc::SYS_open_tree, libc::ENOSYS),
    Call(libc::SYS_move_mount, libc::ENOSYS),
    Call(libc::SYS_pidfd_open, libc::ENOSYS),
    Call(libc::SYS_clone3, libc::ENOSYS),
    Call(libc::SYS_close_range, libc::ENOSYS),
    Call(libc::SYS_openat2, libc::ENOSYS),
    Call(libc::SYS_faccessat2, libc::ENOSYS),
    Flags(libc::SYS_seccomp, 1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER, libc::EINVAL),
    Library("NO_OVERLAYS"),
];
/// Ubuntu 20.04 has this kernel. Its listener cannot let a call go on, which is this request.
pub const LINUX_5_4: Machine =
    &[LANDLOCK, Call(libc::SYS_mount_setattr, libc::ENOSYS), Flags(libc::SYS_ioctl, 1, 0xc018_2101, libc::EINVAL)];
/// Debian 12 has this kernel.
pub const LINUX_6_1: Machine = &[Library("NO_ATTRIBUTES")];

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

pub fn has_namespaces() -> bool {
    Workdir::new().sh("unshare --user --mount true").status == Some(0)
}

/// Runs modshrink on a machine, as an ordinary user.
pub fn run_on(machine: &[Lack], dir: &Workdir, arguments: &[&str]) -> Ran {
    const NOBODY: u32 = 4321;
    let mut command = dir.command(dir.path("../modshrink"));
    dir.sh(&format!("[ -e ../modshrink ] || ln {MODSHRINK} ../modshrink || cp {MODSHRINK} ../modshrink")).exits(0);
    for lack in machine {
        if let Library(name) = lack {
            let source = crate::support::checkout("fixtures/machine.c");
            dir.sh(&format!("gcc -shared -fPIC -D{name} '{}' -o ../machine.so", source.display())).exits(0);
            command.env("LD_PRELOAD", dir.path("../machine.so"));
        }
    }
    if is_root() {
        dir.sh(&format!("chown {NOBODY}:{NOBODY} .. && chown -R {NOBODY}:{NOBODY} ../tmp ../work")).exits(0);
        command.uid(NOBODY).gid(NOBODY).env("PATH", "/usr/bin:/bin");
    }
    // A filter holds for one thread and what it starts.
    std::thread::scope(|scope| {
        let refusing_thread = scope.spawn(|| {
            nix::sys::prctl::set_no_new_privs().unwrap();
            let _listeners: Vec<_> = machine.iter().filter_map(|lack| take_away(*lack)).collect();
            run(command.args(arguments))
        });
        refusing_thread.join().unwrap()
    })
}

fn take_away(lack: Lack) -> Option<OwnedFd> {
    let (call, rules, error) = match lack {
        Call(call, error) => (call, Vec::new(), error),
        Flags(call, index, bits, error) => {
            let has_bits = SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(bits), bits);
            (call, vec![SeccompRule::new(vec![has_bits.unwrap()]).unwrap()], error)
        }
        FreeListener => return take_the_listener(),
        Library(_) => return None,
    };
    let (refusal, architecture) = (SeccompAction::Errno(error as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new([(call, rules)].into(), SeccompAction::Allow, refusal, architecture).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
    None
}

/// `None` if the tests themselves run on such a machine.
fn take_the_listener() -> Option<OwnedFd> {
    let code = (libc::BPF_RET | libc::BPF_K) as u16;
    let mut allow = libc::sock_filter { code, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW };
    let program = libc::sock_fprog { len: 1, filter: &mut allow };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: The program outlives the call, and nothing else owns the new descriptor.
    unsafe {
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        (listener >= 0).then(|| OwnedFd::from_raw_fd(listener as i32))
    }
}
