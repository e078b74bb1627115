//! The compiler commands of a bundle, in order, and which of them makes and uses which module file.

use std::sync::{Arc, LazyLock};

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::SearchPath;
use makefile::{Command, Job, Makefile, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use toolchain::stages::Work;
use toolchain::{Action, Arg, Argument, CommandLine, Role, compiler, flags};

use super::{Snapshot, TreePath, gcc_modules};
use crate::platform;

/// In the order in which make looks for them.
const MAKEFILE_NAMES: [&[u8]; 3] = [b"GNUmakefile", b"makefile", b"Makefile"];

/// The variables of the environment that name a compiler, for a Makefile that says `$(CLANG)` and does not set it.
/// Others are left out, as a test has its own `TMPDIR` and `PATH`.
pub static COMPILER_VARIABLES: LazyLock<Vec<(BString, BString)>> = LazyLock::new(|| {
    let variables = std::env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes()));
    let names_compiler = |value: &[u8]| value.fields().next().and_then(compiler::family).is_some();
    variables.filter(|(_, value)| names_compiler(value)).map(|(name, value)| (name.into(), value.into())).collect()
});

/// A compiler command that a test was seen to run.
#[derive(Clone)]
pub struct RecordedCommand {
    pub dir: BString,
    pub words: Vec<BString>,
}

/// One compiler command. Its paths are from the top of the tree.
pub struct Step {
    pub job: usize,
    /// Its place among the job's commands.
    pub index: usize,
    pub dir: BString,
    /// The words stay there, as a long build has millions.
    makefile: Arc<Makefile>,
    pub action: Action,
    pub needed: bool,
    /// Its `-o` file first, then its module file and its target where those differ.
    pub outputs: Vec<Vec<u8>>,
    /// What it writes under a name that no argument gives, such as GCC's module file.
    pub implied_outputs: Vec<Vec<u8>>,
    pub makes_module: bool,
    line: CommandLine,
    /// The steps whose outputs it names, waits for, or has GCC find by their modules' names.
    pub uses: Vec<usize>,
}

impl Step {
    pub fn job(&self) -> &Job {
        &self.makefile.jobs[self.job]
    }

    pub fn command(&self) -> &Command {
        &self.job().commands[self.index]
    }

    pub fn words(&self) -> &[Word] {
        &self.command().words
    }

    /// The words without their places in the Makefile.
    pub fn texts(&self) -> Vec<BString> {
        self.words().iter().map(|word| word.text.clone()).collect()
    }

    pub fn line(&self) -> &CommandLine {
        &self.line
    }

    /// The compiler, as the command names it.
    pub fn program(&self) -> &BString {
        &self.words()[self.line().program].text
    }

    /// The file or folder that an argument names.
    pub fn path_of(&self, arg: &Arg) -> Vec<u8> {
        match arg.value.split_once_str("=") {
            Some((_, file)) if arg.role == Role::ModuleFile => path::join(&self.dir, file),
            _ => path::join(&self.dir, &arg.value),
        }
    }

    pub fn paths(&self, role: Role) -> impl Iterator<Item = Vec<u8>> {
        self.line().args.iter().filter(move |arg| arg.role == role).map(|arg| self.path_of(arg))
    }

    pub fn text_of(&self, arg: &Arg) -> Vec<BString> {
        self.words()[arg.words.clone()].iter().map(|word| word.text.clone()).collect()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.line().args.iter().any(|arg| arg.value == flag)
    }

    pub fn does(&self, work: Work) -> bool {
        self.line().args.iter().any(|arg| Work::of(arg) == Some(work))
    }

    /// Only what shapes the preprocessor's work: any other flag might write a file or load a module.
    pub fn preprocessor_flags(&self) -> Vec<Argument> {
        let mut flags = Argument::all_of(&compiler::cl::in_usual_spelling(&self.texts()));
        flags.retain(|flag| flag.role.shapes_preprocessing() || matches!(flag.role, Role::Cc1 | Role::Other));
        flags
    }

    /// Whether its sources are C, and not C++. `None` if it has none, as a link does, or has both.
    pub fn compiles_c(&self) -> Option<bool> {
        if let Some(language) = self.line.values(Role::Language).last() {
            return match language.split_str("-").next() {
                Some(b"c") => Some(true),
                Some(b"c++") => Some(false),
                _ => None,
            };
        }
        let is_code = |input: &&BString| toolchain::is_source(input) || matches!(path::extension(input), b"i" | b"ii");
        let is_c = |input: &BString| {
            matches!(path::extension(input), b"c" | b"i" | b"h") && !toolchain::driver::is_cxx_driver(self.program())
        };
        let mut sources = self.line.values(Role::Input).filter(is_code).map(is_c);
        let first = sources.next()?;
        if sources.all(|other| other == first) { Some(first) } else { None }
    }

    /// The file that an input stands for, if the tree has it. Some commands look it up like an `#include`.
    pub fn find_input<'a>(&self, snapshot: &'a Snapshot, input: &[u8]) -> Option<&'a TreePath> {
        let mut folders = vec![self.dir.clone()];
        if self.action.searches_input {
            let SearchPath { quoted, angled } = self.search_path();
            folders = if self.action.searches_angled { angled } else { [folders, quoted, angled].concat() };
        }
        folders.iter().find_map(|folder| snapshot.follow(&path::join(folder, input)))
    }

    /// The header that it compiles to a header unit or a precompiled header.
    pub fn header<'a>(&self, snapshot: &'a Snapshot) -> Option<&'a TreePath> {
        self.find_input(snapshot, &self.action.header.as_ref()?.name)
    }

    pub(super) fn search_path(&self) -> SearchPath {
        let angled = [Role::IncludeDir, Role::SystemDir, Role::AfterDir].into_iter().flat_map(|role| self.paths(role));
        let in_sysroot = self.paths(Role::Sysroot).map(|root| path::join(&root, b"usr/include"));
        SearchPath {
            quoted: self.paths(Role::QuoteDir).map(Into::into).collect(),
            angled: angled.chain(in_sysroot).map(Into::into).collect(),
        }
    }
}

pub struct Build {
    pub makefile_path: Option<TreePath>,
    /// Its jobs are made up from recorded commands where it cannot be read, or there is none.
    pub makefile: Arc<Makefile>,
    pub steps: Vec<Step>,
    pub search_paths: Vec<SearchPath>,
    producers: FxHashMap<Vec<u8>, usize>,
    prerequisites: FxHashMap<Vec<u8>, Vec<makefile::Span>>,
}

struct Tree<'a>(&'a Snapshot);

impl makefile::Files for Tree<'_> {
    fn read(&self, path: &[u8]) -> Option<&[u8]> {
        self.0.get(self.0.follow(path)?)?.text()
    }

    fn paths(&self) -> Vec<&[u8]> {
        self.0.entries().map(|(path, _)| &path[..]).collect()
    }

    fn program(&self, words: &[Word]) -> makefile::Program {
        match words.first() {
            _ if compiler::parse(words).is_some() => makefile::Program::Compiler,
            Some(first) if compiler::may_be_wrapper(&first.text) => makefile::Program::PossibleWrapper,
            _ => makefile::Program::Other,
        }
    }

    fn is_in_environment(&self, variable: &[u8]) -> bool {
        static NAMES: LazyLock<FxHashSet<BString>> =
            LazyLock::new(|| std::env::vars_os().map(|(name, _)| platform::bytes(&name).into()).collect());
        NAMES.contains(variable.as_bstr())
    }
}

impl Build {
    pub fn find_makefile(snapshot: &Snapshot) -> Option<&TreePath> {
        let ranked = snapshot.entries().filter(|(path, _)| path.ends_with(b"akefile")).filter_map(|(path, _)| {
            let preference = MAKEFILE_NAMES.iter().position(|name| *name == path::file_name(path))?;
            Some((path.find_iter("/").count(), preference, path))
        });
        ranked.min().map(|(_, _, path)| path)
    }

    /// The compiler of the last command that the build needs, or else the tool that stands in for one.
    pub fn compiler(&self) -> Option<&BString> {
        let mut needed = self.steps.iter().filter(|step| step.needed);
        let last = needed.clone().rfind(|step| step.line().tool_separator().is_none());
        last.or(needed.next_back()).map(Step::program)
    }

    /// The program of the last command that the build needs, if that is a tool such as clang-tidy.
    pub fn failing_tool(&self) -> Option<&BString> {
        self.steps
            .iter()
            .rfind(|step| step.needed)
            .filter(|step| step.line().tool_separator().is_some())
            .map(Step::program)
    }

    /// `recorded` stands in where the Makefile does not tell what runs.
    pub fn new(snapshot: &Snapshot, recorded: &[RecordedCommand]) -> Build {
        let makefile_path = Self::find_makefile(snapshot).cloned();
        let mut makefile = makefile_path
            .as_ref()
            .map(|path| makefile::evaluate_with(path, &Tree(snapshot), &COMPILER_VARIABLES))
            .unwrap_or_default();
        let compiles = || makefile.jobs.iter().flat_map(|job| &job.commands).filter(|command| command.is_compiler);
        let foreseen = |seen: &RecordedCommand| {
            compiles().any(|command| {
                command
                    .words
                    .iter()
                    .map(|word| &word.text)
                    .rev()
                    .take(seen.words.len() - 1)
                    .eq(seen.words[1..].iter().rev())
            })
        };
        let has_unforeseen_commands = || !makefile.exact && !recorded.iter().all(foreseen);
        if !recorded.is_empty() && (compiles().next().is_none() || has_unforeseen_commands()) {
            let dir = makefile_path.as_ref().map_or(&[][..], |path| path::parent(path));
            makefile.jobs = recorded.iter().filter_map(|command| made_up_job(command, dir)).collect();
        }
        let makefile = Arc::new(makefile);
        let mut steps = steps_of(&makefile);
        gcc_modules::add_to(&mut steps, snapshot);
        let mut producers = FxHashMap::default();
        for (index, step) in steps.iter().enumerate() {
            producers.extend(step.outputs.iter().chain(&step.implied_outputs).map(|output| (output.clone(), index)));
        }
        link(&mut steps, &makefile.jobs, &producers);
        let mut search_paths = Vec::new();
        for search_path in steps.iter().map(Step::search_path) {
            if !search_paths.contains(&search_path) {
                search_paths.push(search_path);
            }
        }
        let mut prerequisites: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for job in &makefile.jobs {
            for word in job.prerequisites.iter() {
                prerequisites.entry(path::join(&job.dir, &word.text)).or_default().extend(word.span.clone());
            }
        }
        Build { makefile_path, makefile, steps, search_paths, producers, prerequisites }
    }

    /// Where the Makefile names this file as a prerequisite.
    pub fn prerequisite_spans(&self, path: &[u8]) -> &[makefile::Span] {
        self.prerequisites.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn producer(&self, path: &[u8]) -> Option<usize> {
        self.producers.get(path).copied()
    }

    /// The step that a test has run as these words in this folder, by whichever compiler.
    pub fn step_of(&self, dir: &[u8], words: &[BString]) -> Option<usize> {
        self.steps.iter().position(|step| {
            let arguments = step.words()[step.line().program + 1..].iter().map(|word| &word.text);
            step.dir == dir && arguments.eq(words.iter().skip(1))
        })
    }

    pub fn is_make_source(&self, path: &[u8]) -> bool {
        self.makefile.sources.iter().any(|source| source == path)
    }

    /// The commands that link a program or a library which the goal needs.
    pub fn link_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.needed && step.line().links() && step.action.header.is_none())
    }

    pub fn module_count(&self) -> usize {
        self.steps.iter().filter(|step| step.makes_module).count()
    }

    /// Whether `step` needs `other` to have run, directly or not.
    pub fn depends_on(&self, step: usize, other: usize) -> bool {
        let mut seen = vec![false; self.steps.len()];
        let mut open = vec![step];
        while let Some(next) = open.pop() {
            open.extend(self.steps[next].uses.iter().filter(|used| !std::mem::replace(&mut seen[**used], true)));
        }
        seen[other]
    }
}

fn made_up_job(recorded: &RecordedCommand, dir: &[u8]) -> Option<Job> {
    let line = compiler::parse(&recorded.words)?;
    let action = Action::of(&line, None);
    let unit = action.header.map(|header| [path::file_name(&header.name), b".gcm"].concat().into());
    let output = line.values(Role::Output).last().cloned().or(action.output).or(unit);
    let output = output.map_or(b"check".to_vec(), |output| path::relative(dir, &path::join(&recorded.dir, &output)));
    let words = recorded.words.iter().map(|text| Word { text: text.clone(), span: None, shared: false }).collect();
    let command =
        Command { line: None, alone: true, literal: true, dir: recorded.dir.clone(), words, is_compiler: true };
    Some(Job {
        dir: dir.into(),
        target: output.into(),
        rule: None,
        prerequisites: Vec::new(),
        needed: true,
        phony: false,
        exports: Vec::new(),
        commands: vec![command],
    })
}

fn steps_of(makefile: &Arc<Makefile>) -> Vec<Step> {
    let mut steps = Vec::new();
    for (job_index, job) in makefile.jobs.iter().enumerate() {
        let only_one = job.commands.iter().filter(|command| command.is_compiler).count() == 1;
        for (index, command) in job.commands.iter().enumerate() {
            let Some(line) = compiler::parse(&command.words) else { continue };
            let mut outputs: Vec<_> =
                line.values(Role::Output).last().map(|output| path::join(&command.dir, output)).into_iter().collect();
            let action = Action::of(&line, None);
            outputs.extend(action.module_output.as_ref().map(|module| path::join(&command.dir, module)));
            let implied = if line.has(Role::Output) { None } else { action.output.as_ref() };
            let implied_outputs = implied.map(|output| path::join(&command.dir, output)).into_iter().collect();
            let target = path::join(&job.dir, &job.target);
            if only_one && !job.phony && !outputs.contains(&target) {
                outputs.push(target);
            }
            let precompiles = outputs.first().is_some_and(|output| flags::is_precompiled(output));
            let makes_module =
                precompiles || action.header.is_some() || line.has(Role::EmitModule) || line.has(Role::ModuleOutput);
            steps.push(Step {
                job: job_index,
                index,
                dir: command.dir.clone(),
                makefile: Arc::clone(makefile),
                action,
                needed: job.needed,
                outputs,
                implied_outputs,
                makes_module,
                line,
                uses: Vec::new(),
            });
        }
    }
    steps
}

fn link(steps: &mut [Step], jobs: &[Job], producers: &FxHashMap<Vec<u8>, usize>) {
    for (index, step) in steps.iter_mut().enumerate() {
        let job = &jobs[step.job];
        let named = [Role::ModuleFile, Role::IncludePch, Role::Input].into_iter().flat_map(|role| step.paths(role));
        let awaited = job.prerequisites.iter().map(|word| path::join(&job.dir, &word.text));
        let mut uses: Vec<_> = named
            .chain(awaited)
            .filter_map(|path| producers.get(&path).copied())
            .filter(|used| *used != index)
            .collect();
        uses.append(&mut step.uses);
        uses.sort_unstable();
        uses.dedup();
        step.uses = uses;
    }
}
