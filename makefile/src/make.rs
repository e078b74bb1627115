//! The state of one run of make.

use bstr::BString;

use crate::invocation::Invocation;
use crate::rules::Rules;
use crate::session::Session;
use crate::syntax::{Operator, RecipeLine};
use crate::text::Snippet;
use crate::variables::{Automatic, AutomaticReads, Origin, Value, Variables};

/// Each stage adds its methods in its own file.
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
