//! The system call at which a traced thread has stopped.

use nix::libc;

use super::Process;

pub(in crate::platform) struct Registers {
    thread: Process,
    values: libc::user_regs_struct,
}

/// Reads or writes one set of registers, and says whether it had the size of `values`.
fn transfer<T>(thread: Process, set: libc::c_int, values: &mut T, writes: bool) -> bool {
    let mut place = libc::iovec { iov_base: std::ptr::from_mut(values).cast(), iov_len: size_of::<T>() };
    let request = if writes { libc::PTRACE_SETREGSET } else { libc::PTRACE_GETREGSET };
    // SAFETY: The kernel touches no more than the length of `values`, which holds only numbers.
    let result = unsafe { libc::ptrace(request, thread.0, libc::c_long::from(set), &raw mut place) };
    result == 0 && place.iov_len == size_of::<T>()
}

impl Registers {
    /// `None` for a 32-bit program.
    pub fn of(thread: Process) -> Option<Registers> {
        // SAFETY: The structure holds only numbers.
        let mut values = unsafe { std::mem::zeroed() };
        transfer(thread, libc::NT_PRSTATUS, &mut values, false).then_some(Registers { thread, values })
    }
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn stack(&self) -> u64 {
        self.values.rsp
    }

    pub fn call(&self) -> libc::c_long {
        self.values.orig_rax as _
    }

    /// Only a stop at a system call can tell.
    pub fn enters_the_call(&self) -> bool {
        self.result() == -i64::from(libc::ENOSYS)
    }

    pub fn arguments(&self) -> [u64; 5] {
        [self.values.rdi, self.values.rsi, self.values.rdx, self.values.r10, self.values.r8]
    }

    pub fn result(&self) -> i64 {
        self.values.rax as _
    }

    /// The thread makes this call in the place of the one that it enters.
    pub fn replace_call(mut self, call: libc::c_long, arguments: [u64; 3]) {
        self.values.orig_rax = call as _;
        [self.values.rdi, self.values.rsi, self.values.rdx] = arguments;
        transfer(self.thread, libc::NT_PRSTATUS, &mut self.values, true);
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn stack(&self) -> u64 {
        self.values.sp
    }

    pub fn call(&self) -> libc::c_long {
        self.values.regs[8] as _
    }

    /// Only a stop at a system call can tell.
    pub fn enters_the_call(&self) -> bool {
        self.values.regs[7] == 0
    }

    /// The first one gives way to the result.
    pub fn arguments(&self) -> [u64; 5] {
        std::array::from_fn(|index| self.values.regs[index])
    }

    pub fn result(&self) -> i64 {
        self.values.regs[0] as _
    }

    /// The thread makes this call in the place of the one that it enters.
    pub fn replace_call(mut self, call: libc::c_long, arguments: [u64; 3]) {
        const NT_ARM_SYSTEM_CALL: libc::c_int = 0x404;
        self.values.regs[..3].copy_from_slice(&arguments);
        transfer(self.thread, libc::NT_PRSTATUS, &mut self.values, true);
        transfer(self.thread, NT_ARM_SYSTEM_CALL, &mut (call as libc::c_int), true);
    }
}
