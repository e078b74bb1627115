//! Running the user's own build, and recording the programs that it starts.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use toolchain::{Role, compiler, tools};

use super::ninja;
use super::tolerance::{self, Run};
use crate::import::command::{Command, Listed, Status};
use crate::import::listing::{Listing, Origin};
use crate::platform;
use crate::platform::trace::{Event, Process, trace};
use crate::process::{Capped, CommandRunner, Exit, Interrupted, TICK};
use crate::sync::lock;

/// How long the build has between TERM and KILL. This process itself ends a second after the signal.
const GRACE: Duration = Duration::from_millis(500);

/// The build has not been started.
#[derive(Debug)]
pub struct CannotWatch;

impl std::fmt::Display for CannotWatch {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("cannot watch the build, which takes ptrace; allow that in this container, or import the build's Ninja folder, its compile_commands.json or a log")
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A compiler, or a cache in front of one. The programs that it starts are its own business.
    Compiler,
    /// It is called like a compiler. If it starts a known one, that counts in its place.
    Wrapper,
    Replaced,
    Other,
}

struct Record {
    listed: Listed,
    kind: Kind,
    run: Run,
}

#[derive(Default)]
struct Recorder {
    records: Vec<Record>,
    /// For each living process, the record of the program that it runs.
    running: HashMap<Process, usize>,
    own_environment: HashSet<BString>,
    /// All living processes, also those that have started no program, such as subshells.
    alive: HashSet<Process>,
    /// When each process was asked to end.
    interrupted: HashMap<Process, Instant>,
}

pub fn commands(
    words: &[OsString],
    dir: Option<&Path>,
    spares_leak_checks: bool,
    runner: &CommandRunner,
) -> Result<Listing> {
    let here = std::env::current_dir()?;
    let dir = dir.unwrap_or(&here);
    if which::which_in(&words[0], std::env::var_os("PATH"), dir).is_err() {
        bail!("there is no program {} to run; is it executable, and does it need a ./ before it?", words[0].display());
    }
    let variable =
        |(name, value): (OsString, OsString)| [platform::bytes(&name), b"=", platform::bytes(&value)].concat();
    let own_environment = std::env::vars_os().map(variable).map(BString::from).collect();
    let recorder = Mutex::new(Recorder { own_environment, ..Recorder::default() });
    let mut output = Capped::default();
    let exit = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        let recorder = &recorder;
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let mut recorder = lock(recorder);
                if runner.cancel.fired() {
                    recorder.interrupt();
                }
                recorder.end_compilers(runner.limits.time);
            }
        });
        let is_spared = |process: Process| spares_leak_checks && checks_for_leaks(process);
        let run = |outputs| trace(words, dir, outputs, is_spared, |event| lock(recorder).hear(event));
        platform::with_outputs_copied(run, |bytes| output.push(bytes))?
    });
    let exit = exit.context(CannotWatch)?;
    if runner.cancel.fired() {
        for process in &lock(&recorder).alive {
            process.kill_with_descendants();
        }
        bail!(Interrupted);
    }
    let mut records = std::mem::take(&mut lock(&recorder).records);
    let statuses = tolerance::statuses(&Vec::from_iter(records.iter().map(|record| (&record.listed, &record.run))));
    for (record, status) in records.iter_mut().zip(statuses) {
        record.listed.status = status;
    }
    let seen: Vec<_> =
        records.into_iter().filter(|record| record.kind != Kind::Replaced).map(|record| record.listed).collect();
    let origin = Origin::Watched { dir: platform::bytes(dir).to_vec(), exit, output: output.into_bytes() };
    Ok(Listing { origin, all: [up_to_date(&seen, runner), seen].concat(), of_target: Vec::new() })
}

/// Only a program outside the system's folders is read, as a build starts thousands of those inside.
fn checks_for_leaks(process: Process) -> bool {
    let Ok(file) = process.program() else { return false };
    let is_installed = ["/usr/bin", "/usr/lib", "/bin"].iter().any(|folder| file.starts_with(folder));
    !is_installed
        && compiler::family(platform::bytes(&file)).is_none()
        && !platform::bytes(&file).contains_str("/libexec/")
        && std::fs::read(file).is_ok_and(|program| toolchain::validity::has_leak_sanitizer(&program))
}

/// The commands that Ninja had no need to run this time.
fn up_to_date(seen: &[Listed], runner: &CommandRunner) -> Vec<Listed> {
    let outputs = |listed: &Listed| Command::compilers(listed).iter().flat_map(Command::outputs).collect::<Vec<_>>();
    let failed = seen.iter().filter(|listed| listed.status == Status::Failed);
    let files: BTreeSet<_> = failed.map(|listed| platform::path(&listed.dir).join(ninja::FILE_NAME)).collect();
    let listings =
        files.iter().filter(|file| file.exists()).filter_map(|file| ninja::commands(file, None, runner).ok());
    let mut commands: Vec<_> = listings.flat_map(|listing| listing.all).collect();
    if !commands.is_empty() {
        let made: BTreeSet<_> = seen.iter().flat_map(outputs).collect();
        commands.retain(|listed| !outputs(listed).iter().any(|output| made.contains(output)));
    }
    commands
}

impl Recorder {
    fn hear(&mut self, event: Event) {
        match event {
            Event::Forked(process) => _ = self.alive.insert(process),
            Event::Started(process) => {
                self.alive.insert(process);
                self.start(process)
            }
            Event::Ended(process, exit) => {
                self.alive.remove(&process);
                if let Some(index) = self.running.remove(&process) {
                    self.records[index].run.ended = Some(Instant::now());
                    self.records[index].listed.status =
                        if exit == Exit::SUCCESS { Status::Passed } else { Status::Failed };
                }
            }
        }
    }

    fn start(&mut self, process: Process) {
        let ancestors = std::iter::successors(Some(process), |process| process.parent());
        let callers: Vec<usize> = ancestors.filter_map(|process| self.running.get(&process).copied()).collect();
        if callers.iter().any(|caller| self.records[*caller].kind == Kind::Compiler) {
            return;
        }
        let Some(listed) = self.describe(process) else { return };
        let line = compiler::parse(&listed.words);
        let kind = match &line {
            Some(_) if compiler::family(&listed.words[0]).is_some() || compiler::is_cache(&listed.words[0]) => {
                Kind::Compiler
            }
            _ if tools::reads_a_database(&listed.words[0]) || tools::is_scanner(&listed.words[0]) => Kind::Compiler,
            Some(_) => Kind::Wrapper,
            None => Kind::Other,
        };
        if let Some(wrapper) = callers.iter().find(|caller| self.records[**caller].kind == Kind::Wrapper) {
            // A driver of an unknown name starts its front end, or its assembler.
            if line.as_ref().is_none_or(|line| line.has(Role::Cc1) || kind != Kind::Compiler) {
                return;
            }
            self.records[*wrapper].kind = Kind::Replaced;
        }
        self.running.insert(process, self.records.len());
        let environment = if listed.words[0].ends_with(b"make") { process.environment() } else { Vec::new() };
        let flags = environment.iter().find_map(|item| item.strip_prefix(b"MAKEFLAGS=")).unwrap_or_default();
        let stops_at_a_failure = tolerance::stops_at_a_failure(&listed.words, flags);
        let run = Run { started: Instant::now(), ended: None, callers, stops_at_a_failure };
        self.records.push(Record { listed, kind, run });
    }

    /// Response files are read now, as the build may delete them.
    fn describe(&self, process: Process) -> Option<Listed> {
        let mut listed = Listed::new(platform::bytes(&process.folder().ok()?), process.words());
        let program = listed.words.first()?;
        if compiler::may_be_wrapper(program) || compiler::parse(&listed.words).is_some() {
            listed.words = listed.expanded_words();
        }
        if compiler::parse(&listed.words).is_some() {
            let changed = process.environment().into_iter().filter(|item| !self.own_environment.contains(item));
            let split = |item: BString| item.split_once_str("=").map(|(name, value)| (name.into(), value.into()));
            listed.env = changed.filter_map(split).collect();
        } else if let Ok(file) = process.program()
            && path::file_name(platform::bytes(&file)) == listed.words[0]
        {
            // A program that the build has linked is known by its path.
            listed.words[0] = platform::bytes(&file).into();
        }
        Some(listed)
    }

    /// A signal that only we have got must reach the build too. It may clean up, as make does after Ctrl-C.
    fn interrupt(&mut self) {
        let is_overdue = self.interrupted.values().any(|since| since.elapsed() > GRACE);
        for process in &self.alive {
            if is_overdue {
                process.kill_with_descendants();
            } else if let Entry::Vacant(unasked) = self.interrupted.entry(*process) {
                unasked.insert(Instant::now());
                process.ask_to_end();
            }
        }
        self.end_compilers(Duration::ZERO);
    }

    /// Without this, a build with a compiler that hangs would never end.
    fn end_compilers(&self, limit: Duration) {
        for (process, index) in &self.running {
            let record = &self.records[*index];
            if record.kind == Kind::Compiler && record.run.started.elapsed() > limit {
                process.kill_with_descendants();
            }
        }
    }
}
