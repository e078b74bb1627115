//! The loop that takes each stop of a traced process, and lets it go on.

use std::collections::{HashMap, HashSet};
use std::io;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use nix::libc;

use super::ptrace::{self, Change, Request, request};
use super::registers::Registers;
use super::restart::Restart;
use super::sensitivity::{Programs, Sensitivity};
use super::signals::{Relay, SAME_MOMENT};
use super::{Event, Process};
use crate::platform::Exit;
use crate::sync::unless_it_panics;

/// No message is longer than this.
const MAX_PRINTED_BYTES: u64 = 1 << 16;

struct Follower<R> {
    root: Process,
    report: R,
    listens: bool,
    programs: Programs,
    restarts: HashMap<Process, Restart>,
    /// For a process that was let go, the threads of its parent. Only their waiting tells how it has ended.
    waiters: HashMap<Process, Vec<Process>>,
    /// The threads to let go at their next stop, as a debugger is about to attach.
    leaving: HashSet<Process>,
    /// The debuggers that wait for that.
    held: Vec<Process>,
    /// Whether the command has ended, so that each process is let go at its next stop.
    is_over: bool,
}

/// How the command has ended, and whether this process was asked to end.
pub(super) fn follow(
    root: Process,
    mut relay: Relay,
    listens: bool,
    mut report: impl FnMut(Event),
) -> io::Result<(Exit, bool)> {
    let mut follower = Follower {
        root,
        // A fault of ours must not end the build.
        report: |event: Event| _ = unless_it_panics(|| report(event)),
        listens,
        programs: Programs::default(),
        restarts: HashMap::new(),
        waiters: HashMap::new(),
        leaving: HashSet::new(),
        held: Vec::new(),
        is_over: false,
    };
    let (mut is_suspended, mut last_tick) = (false, Instant::now());
    loop {
        let found = ptrace::peek()?;
        if let Some((process, change)) = found {
            follower.take(process, change);
            match change {
                _ if process != root => {}
                Change::Ended(exit) => {
                    follower.linger(&mut relay);
                    return Ok((exit, relay.was_interrupted));
                }
                Change::Signal(signal) => relay.note_delivery(signal),
                _ => is_suspended = change == Change::Suspended,
            }
        }
        let is_due = last_tick.elapsed() >= SAME_MOMENT;
        if found.is_none() || is_due {
            relay.wait(if is_due { Duration::ZERO } else { SAME_MOMENT });
        }
        if is_due {
            last_tick = Instant::now();
            relay.pass_on(root, is_suspended);
            (follower.report)(Event::Tick);
        }
    }
}

impl<R: FnMut(Event)> Follower<R> {
    fn take(&mut self, process: Process, change: Change) {
        if let Change::Ended(exit) = change {
            (self.report)(Event::Ended(process, exit));
            self.restarts.remove(&process);
            self.forget_waiter(process);
        }
        ptrace::acknowledge(process, change);
        if self.is_a_waiter(process) {
            self.read_wait(process);
        }
        let signal = if let Change::Signal(signal) = change { signal } else { 0 };
        match change {
            Change::Ended(_) => _ = self.leaving.remove(&process),
            Change::Suspended if self.leaving.contains(&process) => self.resume(process, 0),
            Change::Suspended => _ = request(Request::StayStopped, process, 0),
            Change::LoadedAProgram => self.begin(process),
            Change::Call => self.take_call(process),
            Change::Signal(_) | Change::Other => self.resume(process, signal),
        }
        if self.leaving.is_empty() {
            for debugger in self.held.drain(..) {
                request(Request::LetGo, debugger, 0);
            }
        }
    }

    fn resume(&mut self, process: Process, signal: libc::c_int) {
        let way = if self.restarts.contains_key(&process) {
            Request::ContinueToNextCall
        } else if self.leaving.remove(&process) || self.is_over {
            Request::LetGo
        } else if self.listens || self.is_a_waiter(process) {
            Request::ContinueToNextCall
        } else {
            Request::Continue
        };
        request(way, process, signal);
    }

    /// A job that the command has started last may be loading a setuid program just now, and must still get its rights.
    fn linger(&mut self, relay: &mut Relay) {
        self.is_over = true;
        let since = Instant::now();
        // There is an error once no traced process is left.
        while let Ok(found) = ptrace::peek() {
            match found {
                Some((process, change)) => self.take(process, change),
                None if since.elapsed() >= SAME_MOMENT => break,
                None => relay.wait(SAME_MOMENT),
            }
        }
        relay.wait(Duration::ZERO);
    }

    fn begin(&mut self, process: Process) {
        (self.report)(Event::Started(process));
        let sensitivity = self.programs.sensitivity(process);
        if sensitivity == Sensitivity::None {
            return self.resume(process, 0);
        }
        self.await_its_end(process);
        if sensitivity == Sensitivity::LacksItsRights
            && let Some(restart) = Restart::new(process)
        {
            self.restarts.insert(process, restart);
            return self.resume(process, 0);
        }
        // A process takes only one tracer, so any that a debugger's arguments name is given up.
        if sensitivity == Sensitivity::Traces {
            for word in process.words() {
                let number = ["--pid=", "-pid=", "-p", ""].iter().find_map(|flag| word.strip_prefix(flag.as_bytes()));
                if let Ok(id @ 2..) = number.unwrap_or_default().to_str_lossy().parse() {
                    self.give_up(Process(id));
                }
            }
        }
        self.leaving.remove(&process);
        self.held.push(process);
    }

    fn give_up(&mut self, process: Process) {
        let mut threads = process.living_threads();
        threads.retain(|thread| request(Request::Interrupt, *thread, 0));
        if !threads.is_empty() {
            self.leaving.extend(threads);
            self.await_its_end(process);
        }
    }

    fn take_call(&mut self, process: Process) {
        if self.restarts.get_mut(&process).is_some_and(|restart| restart.advance(process)) {
            self.restarts.remove(&process);
            self.leaving.remove(&process);
            request(Request::LetGo, process, 0);
            return;
        }
        if self.listens
            && let Some(text) = printed_by(process)
        {
            (self.report)(Event::Printed(process, &text));
        } else if self.listens
            && let Some(name) = file_named_by(process)
        {
            (self.report)(Event::Named(process, &name));
        }
        self.resume(process, 0);
    }

    fn await_its_end(&mut self, process: Process) {
        (self.report)(Event::LetGo(process));
        if process != self.root {
            let mut threads = process.parent().map(Process::living_threads).unwrap_or_default();
            threads.retain(|thread| request(Request::Interrupt, *thread, 0));
            self.waiters.insert(process, threads);
        }
    }

    fn is_a_waiter(&self, thread: Process) -> bool {
        self.waiters.values().any(|threads| threads.contains(&thread))
    }

    fn forget_waiter(&mut self, thread: Process) {
        self.waiters.retain(|_, threads| {
            threads.retain(|other| *other != thread);
            !threads.is_empty()
        });
    }

    fn read_wait(&mut self, thread: Process) {
        // A wait also tells of a child that has only stopped.
        if let Some((child, exit)) = collected_by(thread)
            && self.waiters.contains_key(&child)
            && !child.entry("").exists()
        {
            self.waiters.remove(&child);
            (self.report)(Event::Ended(child, exit));
        }
    }
}

/// The child and its status, if the thread returns from a wait.
fn collected_by(thread: Process) -> Option<(Process, Exit)> {
    let registers = Registers::of(thread)?;
    let [_, status, information, ..] = registers.arguments();
    match (registers.call(), registers.result()) {
        (libc::SYS_wait4, child @ 1..) => Some((Process(child as _), Exit::of_wait_status(thread.int_at(status)?))),
        (libc::SYS_waitid, 0) => {
            // These are the places of `si_code`, `si_pid` and `si_status`.
            let [code, child, status] = [8, 16, 24].map(|offset| thread.int_at(information + offset));
            Some((Process(child?), if code? == libc::CLD_EXITED { Exit::Code(status?) } else { Exit::Signal(status?) }))
        }
        _ => None,
    }
}

/// The text, if the thread is about to write to its standard output or error.
fn printed_by(thread: Process) -> Option<Vec<u8>> {
    let registers = Registers::of(thread).filter(Registers::enters_the_call)?;
    let [1 | 2, address, count, ..] = registers.arguments() else { return None };
    let text = |address: u64, length: u64| thread.memory(address, length.min(MAX_PRINTED_BYTES) as usize);
    let part = |index: u64| text(thread.word_at(address + 16 * index)?, thread.word_at(address + 16 * index + 8)?);
    match registers.call() {
        libc::SYS_write => text(address, count),
        libc::SYS_writev => Some((0..count).map_while(part).flatten().collect()),
        _ => None,
    }
}

/// The name, if the thread is about to open, run or look for a file.
fn file_named_by(thread: Process) -> Option<Vec<u8>> {
    let registers = Registers::of(thread).filter(Registers::enters_the_call)?;
    let [first, second, ..] = registers.arguments();
    match registers.call() {
        libc::SYS_execve => thread.text_at(first),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open | libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => thread.text_at(first),
        libc::SYS_openat | libc::SYS_newfstatat | libc::SYS_statx | libc::SYS_faccessat | libc::SYS_faccessat2 => {
            let name = thread.text_at(second).filter(|name| !name.is_empty())?;
            if first as libc::c_int == libc::AT_FDCWD {
                return Some(name);
            }
            let folder = std::fs::read_link(thread.entry(&format!("fd/{first}"))).ok()?;
            Some(base::path::join(crate::platform::bytes(&folder), &name))
        }
        _ => None,
    }
}
