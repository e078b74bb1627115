//! One run of make: its command line and its state.

use bstr::{BString, ByteSlice};

use crate::expand::{Automatic, AutomaticReads};
use crate::model::Command;
use crate::path;
use crate::rules::Rules;
use crate::session::Session;
use crate::syntax::{Operator, RecipeLine};
use crate::text::Snippet;
use crate::variables::{Origin, Value, Variables};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Invocation {
    pub dir: BString,
    /// Relative to `dir`.
    pub makefiles: Vec<BString>,
    pub goals: Vec<BString>,
    pub overrides: Vec<(BString, BString)>,
    pub environment: Vec<(BString, BString)>,
}

impl Invocation {
    /// The run of make that `command` starts, if any.
    pub fn started_by(&self, command: &Command, session: &Session) -> Option<Self> {
        let assignment = |word: &[u8]| {
            let (name, value) = word.split_once_str("=")?;
            Some((name.strip_suffix(b":").unwrap_or(name).into(), value.into()))
        };
        let start = command.words.iter().position(|word| !word.text.contains(&b'=') && word.text != "env")?;
        if !matches!(path::split(&command.words[start].text).1, b"make" | b"gmake") {
            return None;
        }
        let mut child = Self { dir: command.dir.clone(), overrides: self.overrides.clone(), ..Self::default() };
        child.environment.extend(command.words[..start].iter().filter_map(|word| assignment(&word.text)));
        let mut words = command.words[start + 1..].iter().map(|word| word.text.as_slice()).peekable();
        while let Some(word) = words.next() {
            let mut operand = |short: &str, long: &str| {
                let joined = word.strip_prefix(short.as_bytes()).or(word.strip_prefix(long.as_bytes()))?;
                if joined.is_empty() { words.next() } else { Some(joined.strip_prefix(b"=").unwrap_or(joined)) }
            };
            if let Some(dir) = operand("-C", "--directory") {
                child.dir = path::join(&child.dir, dir);
            } else if let Some(file) = operand("-f", "--file") {
                child.makefiles.push(file.into());
            } else if matches!(word, b"-I" | b"-o" | b"-W") {
                words.next();
            } else if word.starts_with(b"-") {
                words.next_if(|next| matches!(word, b"-j" | b"-l") && next.iter().all(u8::is_ascii_digit));
            } else if let Some(assignment) = assignment(word) {
                child.overrides.retain(|(name, _)| *name != assignment.0);
                child.overrides.push(assignment);
            } else {
                child.goals.push(word.into());
            }
        }
        if child.makefiles.is_empty() {
            let exists = |name: &&str| session.exists(&child.dir, name.as_bytes());
            let name = ["GNUmakefile", "makefile"].into_iter().find(exists).unwrap_or("Makefile");
            child.makefiles.push(name.into());
        }
        Some(child)
    }
}

/// The state of one run. Each stage adds its methods in its own file.
pub(crate) struct Make<'s, 'f> {
    pub session: &'s mut Session<'f>,
    pub dir: BString,
    pub variables: Variables,
    pub rules: Rules,
    pub automatic: Automatic,
    pub automatic_reads: AutomaticReads,
    /// The variables being expanded and the files being read, to stop cycles.
    pub expanding: Vec<BString>,
    pub including: Vec<BString>,
    /// The names of all makefiles that were asked for, found or not.
    pub included: Vec<BString>,
    /// The number of arguments bound by the enclosing `$(call)`s.
    pub call_arity: usize,
    /// Every recipe line as written, whether or not a job uses it.
    pub recipe_lines: Vec<RecipeLine>,
    pub reading_builtins: bool,
    /// Set while expanding text that make itself would not, which must then have no effect.
    pub trial: bool,
}

impl<'s, 'f> Make<'s, 'f> {
    /// Reads the makefiles.
    pub fn start(session: &'s mut Session<'f>, invocation: &Invocation) -> Self {
        let mut make = Self {
            session,
            dir: invocation.dir.clone(),
            variables: Variables::default(),
            rules: Rules::default(),
            automatic: Automatic::default(),
            automatic_reads: AutomaticReads::default(),
            expanding: Vec::new(),
            including: Vec::new(),
            included: Vec::new(),
            call_arity: 0,
            recipe_lines: Vec::new(),
            reading_builtins: true,
            trial: false,
        };
        make.read(&Snippet::new(None, include_bytes!("builtin.mk")));
        make.reading_builtins = false;
        let goals = Value::fixed(&bstr::join(" ", &invocation.goals), Origin::Default);
        make.variables.global.insert("MAKECMDGOALS".into(), goals);
        for (name, value) in &invocation.environment {
            make.variables.global.insert(name.clone(), Value::fixed(value, Origin::Environment));
            make.variables.exported.insert(name.clone());
        }
        for (name, value) in &invocation.overrides {
            let value = Snippet::new(None, value);
            let binding = make.binding(name.clone(), Operator::Recursive, &value, Origin::CommandLine);
            make.bind(binding, true);
        }
        for name in &invocation.makefiles {
            make.include(name, false);
        }
        if make.included.iter().any(|name| make.rules.may_remake(name)) {
            make.session.inexact();
        }
        make
    }

    pub fn on_trial<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.trial, self.session.result.exact);
        self.trial = true;
        let result = work(self);
        (self.trial, self.session.result.exact) = before;
        result
    }

    /// The variables that a sub-make inherits.
    pub fn environment(&mut self) -> Vec<(BString, BString)> {
        let mut names = self.variables.exported.clone();
        if self.variables.export_all {
            let own = self.variables.global.iter().filter(|(_, value)| value.origin > Origin::Default);
            names.extend(own.map(|(name, _)| name.clone()));
        }
        names.retain(|name| self.variables.get(name).is_some() && !name.starts_with(b".") && name != "SHELL");
        self.on_trial(|make| names.into_iter().map(|name| (name.clone(), make.variable(&name).bytes.into())).collect())
    }
}
