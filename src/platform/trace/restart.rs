//! Giving a setuid program the rights that the kernel withholds from a traced process.
//!
//! Its first system call is turned into an `execve` of the same file, with the same arguments and environment. We let
//! go before that runs, so it is an ordinary start, and the kernel decides on the rights as it always does.

use nix::libc;

use super::Process;
use super::registers::Registers;

pub(super) struct Restart {
    /// Where the kernel has put the number of arguments, which the arguments and the environment follow.
    stack: u64,
    has_opened_its_memory: bool,
}

impl Restart {
    /// For a process that has just loaded its program.
    pub fn new(process: Process) -> Option<Restart> {
        Some(Restart { stack: Registers::of(process)?.stack(), has_opened_its_memory: false })
    }

    /// Acts on a stop at a system call, and says whether the process can now be let go.
    pub fn advance(&mut self, process: Process) -> bool {
        let Some(registers) = Registers::of(process) else { return true };
        if !registers.enters_the_call() {
            return false;
        }
        if let Some(arguments) = self.arguments_of_execve(process) {
            registers.replace_call(libc::SYS_execve, arguments);
            return true;
        } else if self.has_opened_its_memory {
            return true;
        }
        // A program that may be run and not read, as RHEL's sudo is, hides its arguments too. It has no rights yet.
        registers.replace_call(libc::SYS_prctl, [libc::PR_SET_DUMPABLE as u64, 1, 0]);
        self.has_opened_its_memory = true;
        false
    }

    fn arguments_of_execve(&self, process: Process) -> Option<[u64; 3]> {
        let count = process.word_at(self.stack)?;
        let vector = std::fs::read(process.entry("auxv")).ok()?;
        let words: Vec<u64> = vector.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        let [_, file] = words.as_chunks().0.iter().find(|[key, _]| *key == libc::AT_EXECFN)?;
        Some([*file, self.stack + 8, self.stack + 8 * (count + 2)])
    }
}
