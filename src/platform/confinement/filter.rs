//! The seccomp filters. They hold for a thread and all that it starts.

use nix::errno::Errno;
use nix::libc::{self, c_long, c_ulong, sock_filter};

use super::calls::{self, Effect};

/// The numbers in `linux/audit.h` of this architecture and of its 32-bit programs, and the number of their `socket`.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURES: (u32, u32, c_long) = (0xc000_003e, 0x4000_0003, 359);
#[cfg(target_arch = "aarch64")]
const ARCHITECTURES: (u32, u32, c_long) = (0xc000_00b7, 0x4000_0028, 281);

/// A 32-bit program may also make a socket with the first operation of this call, which hides the kind from seccomp.
const SOCKETCALL: (c_long, u32) = (102, 1);

/// These are offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;

type Program = Vec<sock_filter>;

/// The calls that are reported besides those that change files.
#[derive(Clone, Copy)]
pub struct Reported {
    pub reads: bool,
    pub mounts: bool,
}

fn instruction(code: u32, k: u32, skipped_if_false: usize) -> sock_filter {
    let jf = u8::try_from(skipped_if_false).expect("the filters are short");
    sock_filter { code: code as u16, jt: 0, jf, k }
}

fn load(offset: u32) -> Program {
    vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0)]
}

fn end_with(action: u32) -> Program {
    vec![instruction(libc::BPF_RET | libc::BPF_K, action, 0)]
}

/// Runs `body` if what was loaded passes the test.
fn when(test: u32, value: u32, body: Program) -> Program {
    [vec![instruction(libc::BPF_JMP | test | libc::BPF_K, value, body.len())], body].concat()
}

fn for_call(number: c_long, body: Program) -> Program {
    when(libc::BPF_JEQ, number as u32, body)
}

fn for_architecture(architecture: u32, cases: Program) -> Program {
    [load(ARCHITECTURE), when(libc::BPF_JEQ, architecture, [load(NUMBER), cases].concat())].concat()
}

fn by_argument(index: usize, (test, value): (u32, u32), if_true: u32, if_false: u32) -> Program {
    [load(ARGUMENTS + 8 * index as u32), when(test, value, end_with(if_true)), end_with(if_false)].concat()
}

/// Takes `action` for each call that the watch has to see. Programs of another architecture, such as 32-bit ones, run
/// unwatched. The kernel confines them all the same.
pub fn reporting(reported: Reported, action: u32) -> Program {
    let mut cases = Program::new();
    for (number, effects) in calls::all() {
        let body = match effects[0].1 {
            Effect::Open(flags) if !reported.reads => {
                by_argument(flags, (libc::BPF_JSET, calls::WRITING as u32), action, libc::SECCOMP_RET_ALLOW)
            }
            _ => end_with(action),
        };
        cases.extend(for_call(*number, body));
    }
    if reported.mounts {
        cases.extend(calls::MOUNTING.into_iter().flat_map(|number| for_call(number, end_with(action))));
    }
    if action == libc::SECCOMP_RET_TRACE {
        cases.extend(for_call(libc::SYS_ptrace, end_with(action)));
    }
    [for_architecture(ARCHITECTURES.0, cases), end_with(libc::SECCOMP_RET_ALLOW)].concat()
}

/// Landlock covers only some protocols, so no socket may be made but a local one.
pub fn forbid_network() -> nix::Result<()> {
    let (native, narrow, narrow_socket) = ARCHITECTURES;
    let (allow, refuse) = (libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32);
    let only_local = || by_argument(0, (libc::BPF_JEQ, libc::AF_UNIX as u32), allow, refuse);
    let no_socket = by_argument(0, (libc::BPF_JEQ, SOCKETCALL.1), refuse, allow);
    let program = [
        for_architecture(native, for_call(libc::SYS_socket, only_local())),
        for_architecture(narrow, [for_call(narrow_socket, only_local()), for_call(SOCKETCALL.0, no_socket)].concat()),
        end_with(allow),
    ];
    install(&program.concat(), 0).map(drop)
}

/// Returns the listener's descriptor, if the flags ask for one.
pub fn install(program: &[sock_filter], flags: c_ulong) -> nix::Result<i32> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // Without this flag, some kernels slow the compiler down to guard it against itself.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: The program outlives the call, which only reads it.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) } as i32)
}
