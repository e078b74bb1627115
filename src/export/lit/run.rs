//! One `RUN` line, and how a command of the build becomes commands of Clang's front end.

use anyhow::Result;
use base::path;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use toolchain::{Argument, Role, compiler, driver};

use crate::export::case::{Case, Line};
use crate::workspace::{Entry, Root, Snapshot};

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    FrontEnd,
    Driver,
    /// Its name is its first argument.
    Other,
}

#[derive(Clone)]
pub struct Run {
    pub program: Program,
    pub args: Vec<Argument>,
    /// What follows the command on its line, already written for lit.
    pub pipe: Vec<u8>,
}

impl Run {
    pub fn of(words: &[BString]) -> Run {
        let Some(line) = compiler::parse(words).filter(|line| line.tool_separator().is_none()) else {
            // Nothing may be dropped from another program's words, and only its own name is known to be a path.
            let role = |index| if index == 0 && words[0].starts_with(b"./") { Role::Input } else { Role::Compile };
            let arg = |(index, word): (usize, &BString)| Argument { role: role(index), ..Argument::flag(&[word]) };
            return Run {
                program: Program::Other,
                args: words.iter().enumerate().map(arg).collect(),
                pipe: Vec::new(),
            };
        };
        let program = if line.has(Role::Cc1) { Program::FrontEnd } else { Program::Driver };
        let args = Argument::all_of(words).into_iter().filter(|arg| arg.role != Role::Cc1);
        Run { program, args: args.collect(), pipe: Vec::new() }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg.words[0] == flag)
    }

    pub fn has(&self, role: Role) -> bool {
        self.value(role).is_some()
    }

    pub fn value(&self, role: Role) -> Option<&BString> {
        self.args.iter().rfind(|arg| arg.role == role).map(|arg| &arg.value)
    }

    pub fn links(&self) -> bool {
        let is_header = |name: &BString| name.ends_with(b"-header") || name.ends_with(b".h") || name.ends_with(b".hpp");
        let compiles_a_header = self.value(Role::Language).or(self.value(Role::Input)).is_some_and(is_header);
        self.program == Program::Driver
            && !compiles_a_header
            && !self.args.iter().any(|arg| arg.is_action() || arg.role == Role::Preprocess)
    }

    pub fn needs_back_end(&self) -> bool {
        let makes_module = self.has(Role::EmitModule);
        self.program != Program::Other && self.has(Role::Compile) && !makes_module && !self.has_flag("-emit-llvm")
    }

    pub fn generates_code(&self) -> bool {
        self.needs_back_end() || self.args.iter().any(|arg| arg.words[0].starts_with(b"-emit-llvm"))
    }

    pub fn triple(&self) -> Option<BString> {
        self.args.iter().find_map(|arg| match &arg.words[..] {
            [flag, triple] if flag == "-triple" || flag == "-target" => Some(triple.clone()),
            words => words[0].strip_prefix(b"--target=").map(Into::into),
        })
    }

    /// Its input, if that is C or C++ in the bundle.
    pub fn source(&self, case: &Case) -> Option<BString> {
        let id = case.bundle.find(&path::join(b"", self.value(Role::Input)?))?;
        let file = case.bundle.file(id);
        if file.class == crate::analysis::Class::Cpp { Some(file.path[..].into()) } else { None }
    }

    /// Makes it do something else than write an object.
    pub fn replace_action(&mut self, action: &str, output: Option<&str>) {
        self.args.retain(|arg| arg.words[0] != "-emit-obj" && arg.role != Role::Output);
        let role = if output.is_some() { Role::Other } else { Role::SyntaxOnly };
        self.args.push(Argument { role, ..Argument::flag(&[action.as_bytes()]) });
        if let Some(output) = output {
            self.args.push(Argument { role: Role::Output, ..Argument::flag(&[b"-o", output.as_bytes()]) });
        }
    }

    /// Takes out what names this machine's folders. A temporary file between two jobs gets a lasting name.
    fn without_host_paths(mut self) -> Run {
        for arg in &mut self.args {
            if arg.role == Role::ModuleCachePath {
                arg.set_value(b"module-cache");
            } else if matches!(arg.role, Role::Input | Role::Output)
                && arg.value.starts_with(b"/")
                && arg.value != "/dev/null"
            {
                let name = path::file_name(&arg.value);
                let stem = name.rsplit_once_str("-").map_or(name, |(stem, _)| stem);
                arg.set_value(&[stem, b".tmp.", path::extension(name)].concat());
            }
        }
        self.args.retain(|arg| !arg.words.iter().any(|word| word.starts_with(b"/") || word.contains_str("=/")));
        // `-c -Xclang -emit-module` gives two actions, which only the driver may do.
        if self.args.iter().filter(|arg| arg.is_action() && arg.value != "-emit-llvm-uselists").count() > 1 {
            self.args.retain(|arg| arg.words[0] != "-emit-obj");
        }
        // An upstream test starts with its flags, and ends with its input, its action and its output.
        self.args.sort_by_key(|arg| (!arg.is_optional(), arg.role == Role::Output, arg.is_action()));
        self
    }
}

/// What the driver makes of one command.
pub struct Jobs {
    given: Vec<BString>,
    front_end: Vec<Run>,
    pub links: bool,
}

impl Jobs {
    pub fn of(case: &Case, line: &Line) -> Result<Jobs> {
        let as_it_is = Run::of(&line.words);
        let mut jobs = Jobs { given: line.words.clone(), links: as_it_is.links(), front_end: Vec::new() };
        match as_it_is.program {
            Program::Other => jobs.front_end.push(as_it_is),
            Program::FrontEnd => jobs.front_end.push(as_it_is.without_host_paths()),
            Program::Driver => {
                let script =
                    bstr::join(" ", line.words.iter().map(|word| quote(word)).chain([driver::PRINT_JOBS.into()]));
                // The driver wants its inputs to exist.
                let outputs = case.bundle.build().steps.iter().flat_map(|step| &step.outputs);
                let outputs = outputs.map(|output| (output[..].into(), Entry::file(Vec::new())));
                let sources = case.bundle.snapshot.entries().map(|(name, entry)| (name.clone(), entry.clone()));
                let tree = Snapshot::new(vec![Root::WHOLE_TREE], sources.chain(outputs));
                let (_, output) = case.run_script(&tree, &script, Vec::new())?;
                let all = driver::jobs(&output).into_iter().map(|words| Run::of(&words));
                jobs.front_end.extend(all.filter(|run| run.program == Program::FrontEnd).map(Run::without_host_paths));
            }
        }
        Ok(jobs)
    }

    pub fn triple(&self) -> Option<BString> {
        self.front_end.iter().find_map(Run::triple)
    }

    /// The second job for a module's interface makes its object. The defaults are the flags that the driver has added.
    pub fn runs(&self, with_objects: bool, with_defaults: bool) -> Vec<Run> {
        let mut runs = self.front_end.clone();
        if !with_objects {
            runs.truncate(1);
        }
        let is_given = |arg: &Argument| {
            let joined = bstr::concat(&arg.words);
            self.given.iter().any(|given| given.ends_with(&joined) || *given == arg.words[0])
                || (arg.words[0] == "-triple" && self.given.iter().any(|given| given.ends_with(&arg.value)))
        };
        // The driver's flags for those say where their cache is, and that maps are looked for.
        let has_implicit_modules = runs.iter().any(|run| run.has(Role::ModuleCachePath));
        if !with_defaults {
            for run in &mut runs {
                run.args.retain(|arg| {
                    !arg.is_optional()
                        || arg.role == Role::Language
                        || is_given(arg)
                        || (has_implicit_modules && arg.role.configures_modules())
                });
            }
        }
        runs
    }
}
