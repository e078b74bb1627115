//! What all formats need to know: the files, the commands, and how they fail.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use makefile::quote_in_recipe;
use toolchain::{Toolchain, crash, flags};

use super::privacy::{Secrets, without_folders};
use crate::analysis::diagnostics::without_colour;
use crate::analysis::{Bundle, FileId};
use crate::failure::{
    self, Blame, Compiler, Control, Diagnosis, Failure, Installed, Kind, Location, Need, Observed, Party, Remembered,
    Signature, Symptom, diagnose, locate,
};
use crate::human::{last_lines, note};
use crate::oracle::Finished;
use crate::platform;
use crate::process::flaky::first_sight;
use crate::process::{CommandRunner, Exit, Invocation};
use crate::workspace::{Entry, Root, Snapshot, Step, TreePath};

/// How often an exported script repeats the build of a flaky bug.
pub const MAX_TRIES: u32 = 50;

pub struct Case<'a> {
    /// Without anything private.
    pub bundle: Bundle,
    pub failure: Failure,
    /// The signature of that, with the names that the symbolizer gives.
    pub signature: Signature,
    /// As it runs on this machine, and by its name alone.
    pub compiler: BString,
    pub compiler_name: BString,
    pub toolchain: Option<Toolchain>,
    pub good_compiler: Option<BString>,
    pub is_flaky: bool,
    pub symptom: Symptom,
    /// Whether the command that shows the bug runs a tool such as clang-tidy, and no compiler.
    pub is_of_a_tool: bool,
    pub blame: Blame,
    pub runner: &'a CommandRunner,
    pub(super) secrets: Secrets,
    /// The folders of the programs that the bundle now knows by their names alone.
    folders_of_programs: Vec<PathBuf>,
    run_with_symbols: (Exit, Vec<u8>),
    /// The folder of each compiler's own headers, once it has been asked for.
    own_headers: RefCell<BTreeMap<BString, Vec<u8>>>,
}

/// One command of a build that can be told without make.
pub struct Line {
    pub words: Vec<BString>,
    pub is_compiler: bool,
    /// The header that it compiles, which may be found by a search.
    pub header: Option<FileId>,
}

impl<'a> Case<'a> {
    pub fn new(
        observed: Observed,
        secrets: Secrets,
        named: Option<Control>,
        of_the_run: Option<Control>,
        runner: &'a CommandRunner,
    ) -> Result<Case<'a>> {
        // An export is replayed without the tracer, so its frames are only for people to read.
        let mut signature = observed.failure.signature.clone();
        let observed = observed.traced(runner)?;
        signature.take_frames(&observed.failure.signature);
        let mut question = observed.question();
        // A test can be run only with a control that is a compiler, and another compiler would leave a tool as it is.
        let is_of_a_tool = observed.bundle.build().failing_tool().is_some();
        let newest = Installed::beside(&observed.bundle).newer.into_iter().take(1).map(Control::Compiler);
        question.among = Some(newest.collect());
        if !is_of_a_tool {
            question.good_compiler = named;
            question.earlier = of_the_run.filter(|control| control.compiler().is_some());
        }
        let Diagnosis { blame, guards, .. } = diagnose(&observed.bundle, &question, &mut &*runner)?;
        let is_good = !is_of_a_tool && (guards.lacks_pattern || observed.symptom.pattern.is_none());
        let good_compiler = if is_good { guards.control.as_ref().and_then(Control::compiler).cloned() } else { None };

        let Observed { bundle: original, symptom, failure, build: Finished { output, .. }, is_flaky } = observed;
        let compiler =
            original.build().compiler().cloned().with_context(|| {
                format!("the Makefile runs no compiler; mend it. It printed:{}", last_lines(&output))
            })?;
        let compiler_name = BString::from(path::file_name(&compiler));
        // Of two programs with one name, only the first would be found.
        let mut programs: Vec<&BString> = vec![&compiler];
        for program in original.build().steps.iter().map(Step::program) {
            if programs.iter().all(|known| path::file_name(known) != path::file_name(program)) {
                programs.push(program);
            }
        }
        programs.retain(|program| program.starts_with(b"/"));
        let folders_of_programs = programs.iter().map(|program| platform::path(path::parent(program)).into()).collect();
        let by_names = |text: &[u8]| {
            let spelled = |program: &&BString| (quote_in_recipe(program), quote_in_recipe(path::file_name(program)));
            programs.iter().map(spelled).fold(text.to_vec(), |text, (whole, name)| text.replace(whole, name))
        };
        let public = |(name, entry): (&TreePath, &Entry)| {
            let text = match original.id_of(name) {
                _ if entry.blob.is_binary() => return (secrets.hide(name).into(), entry.clone()),
                _ if original.build().is_make_source(name) => secrets.hide(&by_names(&entry.blob.bytes)),
                Some(id) => secrets.hide_in(original.file(id)),
                None => secrets.hide(&entry.blob.bytes),
            };
            (secrets.hide(name).into(), entry.with_text(text))
        };
        let tree = Snapshot::new(original.snapshot.roots().to_vec(), original.snapshot.entries().map(public));
        let mut case = Case {
            bundle: Bundle::new(tree, Default::default()),
            good_compiler,
            is_of_a_tool,
            blame,
            toolchain: Compiler::ask(compiler.clone(), runner).toolchain,
            failure,
            own_headers: RefCell::default(),
            run_with_symbols: (Exit::SUCCESS, output),
            signature,
            compiler,
            compiler_name,
            is_flaky,
            symptom,
            runner,
            secrets,
            folders_of_programs,
        };
        let left = case.secrets.left_in(&case.bundle);
        if !left.is_empty() {
            note(format!("this private text has to stay, in code or in a binary file: {}", left.join(", ")));
        }
        if case.signature.kind.is_crash() {
            let mut make = failure::make(&original)?;
            make.env.retain(|(name, _)| name != crash::NO_SYMBOLS);
            let run = || runner.run_on(&original.snapshot, &make);
            case.run_with_symbols = first_sight(run, |run| !is_flaky || run.0 != Exit::SUCCESS)?.0;
            case.signature.take_symbols(&case.run_with_symbols);
        }
        Ok(case)
    }

    /// What the build prints when it fails, with the functions of a crash by name where the compiler has symbols.
    pub fn output(&self) -> Vec<u8> {
        self.secrets.hide(&self.run_with_symbols.1)
    }

    /// The start of that, with no folder of this machine and nothing that differs from run to run.
    pub fn tidy_output(&self) -> String {
        const LINES: usize = 40;
        let output = without_colour(&self.output());
        let text = without_folders(&bstr::join("\n", crash::lines_to_show(&output).take(LINES)));
        regex::bytes::regex!(r"(?-u)(\s)0x[0-9a-f]{12,16} ").replace_all(&text, &b"$1"[..]).to_str_lossy().into()
    }

    /// The first lines in which the compiler gives its version. One that was built here may name the folder of its source.
    pub fn version(&self) -> Result<String> {
        let nothing = Snapshot::new(vec![Root::WHOLE_TREE], []);
        let script = [&base::shell::quote(&self.compiler)[..], b" ", flags::PRINT_VERSION.as_bytes()].concat();
        let (_, text) = self.run_script(&nothing, &script, Vec::new())?;
        let text = bstr::join("\n", text.lines().take(2).filter(|line| !line.starts_with(b"Copyright")));
        Ok(self.secrets.hide(&without_folders(&text)).to_str_lossy().into())
    }

    /// The bundle with a record of its bug, once a new folder has shown that.
    pub fn public_bundle(&self) -> Result<Snapshot> {
        let make = self.symptom.make(&self.bundle)?;
        let words = make.words.iter().map(|word| base::shell::quote(platform::bytes(word)));
        self.replay(&self.bundle.snapshot, &bstr::join(" ", words))?;
        let program = self.bundle.build().failing_tool().unwrap_or(&self.compiler);
        Remembered::new(Some(program), &self.signature, &self.symptom, self.runner).added_to(&self.bundle.snapshot)
    }

    /// The failure with all its frames.
    pub fn description(&self) -> String {
        self.secrets.hide(format!("{:#}", self.signature).replace('\n', " ").as_bytes()).to_str_lossy().into()
    }

    /// The failure in one line.
    pub fn title(&self) -> String {
        self.secrets.hide(self.signature.headline().replace('\n', " ").as_bytes()).to_str_lossy().into()
    }

    /// Whether the bug is something that a successful build prints.
    pub fn run_succeeds(&self) -> bool {
        self.signature.kind == Kind::Pattern && self.failure.target.is_none()
    }

    /// The line that heads a test: its title, and any doubt.
    pub fn heading(&self) -> String {
        self.doubt().map_or(self.title(), |doubt| format!("{}. {doubt}", self.title()))
    }

    /// The sentence that marks an export whose failure may be deserved.
    pub fn doubt(&self) -> Option<String> {
        if self.blame.party == Party::Compiler { None } else { Some(self.blame.sentence()) }
    }

    /// The commands up to the one that fails. `None` if it takes make to run them.
    pub fn lines(&self) -> Option<Vec<Line>> {
        let build = self.bundle.build();
        if !build.makefile.is_list_of_commands() {
            return None;
        }
        let mut lines = Vec::new();
        for (job_index, job) in build.makefile.jobs.iter().enumerate().filter(|(_, job)| job.needed) {
            for (index, command) in job.commands.iter().enumerate() {
                if !command.dir.is_empty() {
                    return None;
                }
                let step = build.steps.iter().find(|step| step.job == job_index && step.index == index);
                let header = step.and_then(|step| self.bundle.find(step.header(&self.bundle.snapshot)?));
                if command.words.first().is_some_and(|first| toolchain::tools::is_scanner(&first.text)) {
                    return None;
                }
                let start = toolchain::compiler::parse(&command.words).map_or(0, |line| line.program);
                let words = command.words[start..].iter().map(|word| word.text.clone()).collect();
                lines.push(Line { words, is_compiler: command.is_compiler, header });
            }
            if self.failure.target.as_ref().is_some_and(|target| job.target == *target) {
                break;
            }
        }
        Some(lines)
    }

    /// Where its program goes wrong, by the names that are public.
    pub fn location(&self) -> Result<Option<Location>> {
        let observed = self.observed();
        let question = observed.question();
        if question.need != Need::WrongCode {
            return Ok(None);
        }
        let bundle =
            Control::Compiler(self.compiler.clone()).tree(&observed.bundle).unwrap_or(self.bundle.snapshot.clone());
        locate(&Bundle::new(bundle, Default::default()), &question, &mut &*self.runner)
    }

    /// The bug as other compilers are tried on it.
    pub fn observed(&self) -> Observed {
        Observed {
            bundle: Bundle::new(self.bundle.snapshot.clone(), Default::default()),
            symptom: self.symptom.clone(),
            failure: self.failure.clone(),
            build: Finished::unwatched(self.run_with_symbols.clone()),
            is_flaky: self.is_flaky,
        }
    }

    /// The folder of the Makefile.
    pub fn home(&self) -> &[u8] {
        self.bundle.build().makefile_path.as_ref().map_or(&[], |makefile| path::parent(makefile))
    }

    /// The folder of the headers that come with a Clang. Empty for any other compiler.
    pub fn own_headers(&self, compiler: &[u8]) -> Vec<u8> {
        let ask = || {
            let folder =
                self.runner.output(&[platform::os(compiler), flags::PRINT_RESOURCE_FOLDER.as_ref()], Path::new("."));
            folder.map_or(Vec::new(), |folder| [folder.trim(), b"/include"].concat())
        };
        self.own_headers.borrow_mut().entry(compiler.into()).or_insert_with(ask).clone()
    }

    /// Runs a shell script on a tree, where the compiler's name finds the compiler.
    pub fn run_script(
        &self,
        tree: &Snapshot,
        script: &[u8],
        env: Vec<(std::ffi::OsString, std::ffi::OsString)>,
    ) -> Result<(Exit, Vec<u8>)> {
        let file = self.runner.new_folder()?.join("replay.sh");
        std::fs::write(&file, script)?;
        let own = std::env::var_os("PATH").unwrap_or_default();
        let search = std::env::join_paths(self.folders_of_programs.iter().cloned().chain(std::env::split_paths(&own)))?;
        let env = env.into_iter().chain([("PATH".into(), search)]).collect();
        self.runner.run_on(tree, &Invocation { words: vec!["sh".into(), file.into()], env, ..Invocation::default() })
    }

    /// A flaky bug gets several runs.
    pub fn run_until_it_fails(&self, tree: &Snapshot, script: &[u8]) -> Result<(Exit, Vec<u8>)> {
        let script = match &self.symptom.output {
            Some(expected) => &failure::comparing(script, expected),
            None => script,
        };
        let run = || self.run_script(tree, script, failure::cheap_crashes());
        Ok(first_sight(run, |run| !self.is_flaky || self.symptom.ends_the_wait(run))?.0)
    }

    /// What the script prints in the last of the runs that it gets, and whether that shows the bug.
    pub fn try_script(&self, tree: &Snapshot, script: &[u8]) -> Result<(Vec<u8>, bool)> {
        let run = self.run_until_it_fails(tree, script)?;
        let shows_the_bug = self.signature.is_shown_by(&run);
        Ok((run.1, shows_the_bug))
    }

    pub fn replay(&self, tree: &Snapshot, script: &[u8]) -> Result<()> {
        match self.try_script(tree, script)? {
            (_, true) => Ok(()),
            (output, false) => bail!(
                "the export does not show `{}` in a new folder, so it was not written. Does the bug depend on a path of this \
                 machine (--keep-private leaves those in), or on the environment? It printed:{}",
                self.signature,
                last_lines(&output)
            ),
        }
    }
}
