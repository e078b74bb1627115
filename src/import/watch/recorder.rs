//! From the events of a traced build to its journal. Only the programs that are running stay in memory.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::time::{Instant, SystemTime};

use base::path;
use bstr::{BString, ByteSlice};
use makefile::is_make;
use toolchain::{Role, compiler, tools};

use super::journal::{Entry, Journal};
use super::rescue::Rescue;
use super::tolerance::{self, is_shell};
use crate::failure::Symptom;
use crate::import::command::{Listed, Status};
use crate::platform;
use crate::platform::trace::{Event, Process, ignore_children};
use crate::process::Exit;

/// A pattern is looked for in so much of a program's output at a time.
const WINDOW_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A compiler, or a cache in front of one. The programs that it starts are its own business.
    Compiler,
    /// It is called like a compiler. If it starts a known one, that counts in its place.
    Wrapper,
    Other,
}

struct Running {
    index: usize,
    kind: Kind,
    listed: Listed,
    since: Instant,
    /// Whether its parent may remove files without starting `rm`, as a script in Python does.
    has_an_able_parent: bool,
}

pub struct Recorder {
    pub journal: Journal,
    pub rescue: Rescue,
    pub has_printed_the_pattern: bool,
    symptom: Symptom,
    /// Whether it hears what is printed, also by a compiler's own programs.
    listens: bool,
    count: usize,
    running: HashMap<Process, Running>,
    printed: HashMap<Process, Vec<u8>>,
    own_environment: HashSet<BString>,
}

impl Recorder {
    pub fn new(symptom: Symptom, listens: bool) -> Recorder {
        let variable =
            |(name, value): (OsString, OsString)| [platform::bytes(&name), b"=", platform::bytes(&value)].concat();
        Recorder {
            journal: Journal::new(),
            rescue: Rescue::new(),
            has_printed_the_pattern: false,
            symptom,
            listens,
            count: 0,
            running: HashMap::new(),
            printed: HashMap::new(),
            own_environment: std::env::vars_os().map(variable).map(BString::from).collect(),
        }
    }

    pub fn hear(&mut self, event: Event) {
        match event {
            Event::Started(process) => self.start(process),
            Event::LetGo(process) => {
                if let Some(running) = self.running.get(&process) {
                    self.journal.add(&Entry::LetGo(running.index));
                }
            }
            Event::Ended(process, exit) => self.end(process, exit),
            Event::Printed(process, text) => self.read(process, text),
            Event::Named(..) => {}
            Event::Tick => self.end_hanging_compilers(),
        }
    }

    fn start(&mut self, process: Process) {
        let callers: Vec<Process> = process.with_ancestors().filter(|it| self.running.contains_key(it)).collect();
        let caller_of_kind = |kind: Kind| callers.iter().copied().find(|caller| self.running[caller].kind == kind);
        if caller_of_kind(Kind::Compiler).is_some() {
            return;
        }
        let wrapper = caller_of_kind(Kind::Wrapper);
        let Some(listed) = self.describe(process) else { return };
        let (program, line) = (&listed.words[0], compiler::parse(&listed.words));
        let kind = match &line {
            Some(_) if compiler::family(program).is_some() || compiler::is_cache(program) => Kind::Compiler,
            _ if tools::reads_a_database(program) || tools::is_scanner(program) => Kind::Compiler,
            Some(_) => Kind::Wrapper,
            None => Kind::Other,
        };
        if let Some(wrapper) = wrapper.and_then(|wrapper| self.running.get_mut(&wrapper)) {
            // A driver of an unknown name starts its front end, or its assembler.
            if line.as_ref().is_none_or(|line| line.has(Role::Cc1) || kind != Kind::Compiler) {
                return;
            }
            wrapper.kind = Kind::Other;
            self.journal.add(&Entry::Replaced(wrapper.index));
        }
        if kind == Kind::Compiler && !self.listens {
            ignore_children(process);
        }
        self.rescue.before(&listed);
        let parent = callers.iter().find(|caller| **caller != process).map(|it| &self.running[it].listed.words[0]);
        let has_an_able_parent = parent.is_some_and(|it| !is_shell(it) && !is_make(it) && !it.ends_with(b"ninja"));
        let environment = if is_make(program) { process.environment() } else { Vec::new() };
        let flags = environment.iter().find_map(|item| item.strip_prefix(b"MAKEFLAGS=")).unwrap_or_default();
        self.journal.add(&Entry::Started {
            listed: listed.clone(),
            callers: callers.iter().map(|caller| self.running[caller].index).collect(),
            stops_at_a_failure: tolerance::stops_at_a_failure(&listed.words, flags),
        });
        let running = Running { index: self.count, kind, listed, since: Instant::now(), has_an_able_parent };
        self.running.insert(process, running);
        self.count += 1;
    }

    /// Response files are read now, as the build may delete them.
    fn describe(&self, process: Process) -> Option<Listed> {
        let mut listed = Listed::new(platform::bytes(&process.folder().unwrap_or_default()), process.words());
        listed.started = Some(SystemTime::now());
        let program = listed.words.first()?;
        if compiler::may_be_wrapper(program) || compiler::parse(&listed.words).is_some() {
            listed.words = listed.expanded_words();
        }
        let is_a_build_tool = compiler::parse(&listed.words).is_some() || is_make(&listed.words[0]);
        let file = process.program().unwrap_or_default();
        // A test may need its variables. The system's programs are not replayed, and are far more.
        if is_a_build_tool || !(file.starts_with("/usr") || file.starts_with("/bin")) {
            let changed = process.environment().into_iter().filter(|item| !self.own_environment.contains(item));
            let split = |item: BString| item.split_once_str("=").map(|(name, value)| (name.into(), value.into()));
            listed.env = changed.filter_map(split).collect();
        }
        if !is_a_build_tool && path::file_name(platform::bytes(&file)) == listed.words[0] {
            // A program that the build has linked is known by its path.
            listed.words[0] = platform::bytes(&file).into();
        }
        Some(listed)
    }

    fn end(&mut self, process: Process, exit: Exit) {
        if let Some(text) = self.printed.remove(&process) {
            self.has_printed_the_pattern |= self.symptom.read(&(exit, text)).is_some();
        }
        let Some(Running { index, listed, has_an_able_parent, .. }) = self.running.remove(&process) else { return };
        self.journal.add(&Entry::Ended(index, if exit == Exit::SUCCESS { Status::Passed } else { Status::Failed }));
        if exit != Exit::SUCCESS {
            self.rescue.note_failure(&listed);
            if has_an_able_parent {
                self.rescue.save_new_folders();
            }
        }
    }

    /// A compiler prints a message in many pieces.
    fn read(&mut self, process: Process, more: &[u8]) {
        let text = self.printed.entry(process).or_default();
        text.extend(more);
        if text.len() > 2 * WINDOW_BYTES {
            self.has_printed_the_pattern |= self.symptom.read(&(Exit::SUCCESS, text.clone())).is_some();
            text.drain(..text.len() - WINDOW_BYTES);
        }
    }

    /// With `--hang`, the user asks for an end to a build that would have none.
    fn end_hanging_compilers(&self) {
        let Some(limit) = self.symptom.hang else { return };
        for (process, running) in &self.running {
            if running.kind == Kind::Compiler && running.since.elapsed() > limit {
                process.kill_with_descendants();
            }
        }
    }
}
