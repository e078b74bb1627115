//! Running the user's commands without writing into their tree.
//!
//! Outputs go to a folder of ours. A command runs in a mirror of its own folder, made of links, so
//! that relative paths lead where they did, and a file that it drops there stays with us.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use toolchain::{Argument, DEFAULT_MODULE_FOLDER, ReadListing, Role, compiler, flags, tools};
use walkdir::WalkDir;

use super::build::Build;
use super::command::{Command, Status, absolute};
use super::data_files;
use super::imports::{self, Makers, with_needs};
use super::listing::Origin;
use super::mirror::mirror;
use super::path_map::is_within;
use super::request::WATCH_INSTEAD;
use crate::failure::{Signature, Symptom, cheap_crashes};
use crate::human::{counted, last_lines, note};
use crate::platform;
use crate::process::confinement::as_a_cause;
use crate::process::flaky::first_sight;
use crate::process::{CommandRunner, Exit, Interrupted, Invocation};

/// The files and the folder in which a compiler tells what it has read.
const DEPENDENCY_FILE: &str = "dependencies";
const HEADER_LIST: &str = "headers";
const HEADER_COPIES: &str = "copies";
const SYSTEM_FOLDERS: &[u8] = b"/bin /dev /etc /lib /lib64 /proc /run /sys /usr /var";

/// How a command has ended, and what it has printed.
type Run = (Exit, Vec<u8>);

/// A command that the failure needs.
pub struct Needed {
    pub command: usize,
    pub uses: Vec<usize>,
    /// As the compiler named them, relative to the command's folder.
    pub reads: Vec<BString>,
}

pub struct Failure {
    pub signature: Signature,
    /// In the order in which they ran. The last one fails.
    pub needed: Vec<Needed>,
    /// How the last of them has ended in the user's build.
    pub status: Status,
}

struct Replay<'a> {
    commands: &'a [Command],
    symptom: &'a Symptom,
    runner: &'a CommandRunner,
    makers: Makers,
    needs: Vec<BTreeSet<usize>>,
    mirror: PathBuf,
    outputs: PathBuf,
    /// What each command that has been replayed has read.
    reads: BTreeMap<usize, Vec<BString>>,
}

/// The remedy for a watched build that had less to do than the failure needs.
const BUILD_FROM_CLEAN: &str = "Clean the build and import again, or make it run all commands, as `make -B` does";

/// The failure of each goal that was seen to fail, or else the first that any goal has. There is at least one.
pub fn failures(build: &Build, runner: &CommandRunner) -> Result<Vec<Failure>> {
    let commands = &build.commands;
    let mut replay = Replay {
        commands,
        symptom: &build.symptom,
        runner,
        makers: Makers::new(commands),
        needs: imports::needs(commands),
        mirror: runner.new_folder()?,
        outputs: runner.new_folder()?,
        reads: BTreeMap::new(),
    };
    let (mut failures, mut refusals) = (Vec::new(), Vec::new());
    for goal in &build.goals {
        match replay.failure_of(*goal, build) {
            Ok(found) => failures.extend(found),
            Err(error) if error.is::<Interrupted>() || !build.has_failed_goals() => return Err(error),
            Err(refusal) => refusals.push((commands[*goal].status, refusal)),
        }
        if !failures.is_empty() && !build.has_failed_goals() {
            break;
        }
    }
    // What the build has failed over matters more than any probe.
    let counts = |status: Status| status == Status::Failed || failures.is_empty();
    if failures.iter().all(|failure| failure.status == Status::Tolerated)
        && let Some((_, refusal)) = refusals.into_iter().find(|(status, _)| counts(*status))
    {
        return Err(refusal);
    }
    if !failures.is_empty() {
        return Ok(failures);
    }
    if let Some(pattern) = &build.symptom.pattern {
        bail!("no command prints anything that matches --signature '{pattern}', so there is nothing to import");
    }
    let remedy = match build.origin {
        Origin::Watched { .. } => "Does the failure depend on the folder of its output, or on a file that has changed since?".into(),
        Origin::Lit { .. } => "Is the compiler the one with the bug? Name it with --compiler. What only FileCheck finds takes a test of your own".into(),
        Origin::File => format!("Is the compiler the one with the bug? {}. Or {WATCH_INSTEAD}", Symptom::REMEDY),
    };
    bail!(
        "all commands succeed when replayed ({}), so there is nothing to import.{} {remedy}",
        counted(replay.reads.len(), "command"),
        build.remark
    )
}

/// The replay comes later than the user's build, and has other folders. It may fail for that alone.
fn refuse_another_failure(
    build: &Build,
    command: &Command,
    reads: &[BString],
    (found, printed): (&Signature, &[u8]),
) -> Result<()> {
    if found.is_only_an_exit_status() && !command.is_a_run {
        bail!("{}. {} printed:{}{}", Signature::ONLY_A_STATUS, command.title(), last_lines(printed), as_a_cause());
    }
    let (Some(started), true) = (command.started, build.has_shown_the_bug) else { return Ok(()) };
    let has_changed = |name: &&BString| {
        let file = platform::path(&absolute(&command.dir, name)).metadata();
        file.is_ok_and(|file| platform::last_change(&file) > started)
    };
    let what = match reads.iter().find(has_changed) {
        _ if command.status == Status::Passed => {
            "succeeds in your build, but does it depend on a file that has changed since, or on the place of its output?"
                .into()
        }
        // A crash is a bug whichever version of the code has caused it.
        Some(file) if !found.kind.is_crash() => {
            format!("has failed in your build, but {file} has changed since; make the build leave that as it is.")
        }
        _ => return Ok(()),
    };
    bail!(
        "{} {what} Its replay fails with `{}`, so nothing was written. It printed:{}{}",
        command.title(),
        found.headline(),
        last_lines(printed),
        if command.status == Status::Passed { as_a_cause() } else { String::new() }
    )
}

fn refuse_missing_files(build: &Build, command: &Command, needs: &BTreeSet<usize>, output: &[u8]) -> Result<()> {
    let is_built = |module: &[u8]| needs.iter().any(|needed| imports::declares(&build.commands[*needed], module));
    if !command.is_compiler || !toolchain::driver::lacks_a_file(output, is_built) {
        return Ok(());
    }
    let remedy = match build.origin {
        Origin::Watched { .. } => format!(
            "Unless the build itself has failed so, it has deleted the file, or made it in an earlier run. {BUILD_FROM_CLEAN}"
        ),
        Origin::Lit { .. } => "Only the test's compilers and `split-file` are run, so put the file into a part".into(),
        Origin::File => format!(
            "If the commands start in another folder, name it with --directory. If the build makes the file, {WATCH_INSTEAD}"
        ),
    };
    bail!("{} fails because a file is missing. {remedy}. It printed:{}", command.title(), last_lines(output))
}

impl Replay<'_> {
    /// Runs a goal with all that it needs and that has not run yet, until one of them fails.
    fn failure_of(&mut self, goal: usize, build: &Build) -> Result<Option<Failure>> {
        if self.commands[goal].is_a_run {
            self.compile_objects_of(goal)?;
        }
        for index in with_needs(goal, &self.needs) {
            if self.reads.contains_key(&index) {
                continue;
            }
            let command = &self.commands[index];
            // A command that was seen to fail may do so only now and then.
            let is_settled = |(run, _): &(Run, _)| run.0 != Exit::SUCCESS || command.status != Status::Failed;
            let ((run, read), _) = first_sight(|| self.run(index), is_settled)?;
            self.reads.insert(index, read);
            let Some(signature) = build.symptom.read(&run) else { continue };
            if command.status == Status::ErrorsExpected && signature.kind.needs_control() {
                continue;
            }
            refuse_missing_files(build, command, &self.needs[index], &run.1)?;
            refuse_another_failure(build, command, &self.reads[&index], (&signature, &run.1))?;
            if command.is_a_run {
                let more = self.reads_when_unoptimised(index)?;
                self.reads.entry(index).or_default().extend(more);
            }
            let needed = |command: usize| Needed {
                command,
                uses: self.needs[command].iter().copied().collect(),
                reads: self.reads.get(&command).cloned().unwrap_or_default(),
            };
            let needed = with_needs(index, &self.needs).into_iter().map(needed).collect();
            let failure = Failure { signature, needed, status: command.status };
            self.check_compiled_inputs(build, &failure)?;
            return Ok(Some(failure));
        }
        Ok(None)
    }

    /// A program has many objects, and they need nothing, so they get all cores. One that fails is left for its turn.
    fn compile_objects_of(&mut self, run: usize) -> Result<()> {
        let mut objects = with_needs(run, &self.needs);
        objects.retain(|index| {
            let command = &self.commands[*index];
            let is_alone = self.needs[*index].is_empty() && !imports::had_mapper(command);
            command.is_compiler && is_alone && !self.reads.contains_key(index)
        });
        for index in &objects {
            self.mirrored(&self.commands[*index].dir)?;
        }
        let runs = objects.par_iter().map(|index| self.run(*index)).collect::<Result<Vec<_>>>()?;
        for (index, (run, reads)) in objects.into_iter().zip(runs) {
            if run.0 == Exit::SUCCESS && self.symptom.read(&run).is_none() {
                self.reads.insert(index, reads);
            }
        }
        Ok(())
    }

    /// The code in a module or an object cannot be reduced unless the bundle has the command that made it.
    fn check_compiled_inputs(&self, build: &Build, failure: &Failure) -> Result<()> {
        for needed in &failure.needed {
            let command = &self.commands[needed.command];
            let mut files = command.wants();
            files.extend(needed.reads.iter().map(|name| absolute(&command.dir, name)));
            let is_compiled = |file: &[u8]| matches!(path::extension(file), b"pcm" | b"pch" | b"o");
            let is_unmade = |file: &&Vec<u8>| is_compiled(file) && self.makers.of(file, needed.command).is_none();
            let Some(file) = files.iter().find(is_unmade) else { continue };
            match &build.origin {
                Origin::Watched { dir, .. } if is_within(dir, file) || is_within(&command.dir, file) => bail!(
                    "{} needs {}, which was up to date, so the command that makes it was not seen. {BUILD_FROM_CLEAN}",
                    command.title(),
                    file.as_bstr()
                ),
                _ => note(format!(
                    "no command makes {}, so it is copied, and the code in it cannot be reduced",
                    file.as_bstr()
                )),
            }
        }
        Ok(())
    }

    fn mirrored(&self, dir: &[u8]) -> Result<PathBuf> {
        let real = platform::path(dir).canonicalize().with_context(|| {
            format!(
                "a command runs in {}, which is not there; say with --directory where the commands start, or {WATCH_INSTEAD}",
                dir.as_bstr()
            )
        })?;
        Ok(mirror(&self.mirror, &real)?)
    }

    fn redirected(&self, file: &[u8]) -> Vec<u8> {
        [platform::bytes(&self.outputs), file].concat()
    }

    /// A place in the mirror, for a file that is looked for beside the user's, as a `.gch` file is beside its header.
    fn mirrored_file(&self, file: &[u8]) -> Result<Vec<u8>> {
        let place = self.mirrored(path::parent(file))?.join(platform::path(path::file_name(file)));
        if place.is_symlink() {
            fs::remove_file(&place)?;
        }
        Ok(platform::bytes(&place).to_vec())
    }

    fn words(&self, index: usize, arg: &Argument) -> Result<Vec<BString>> {
        let command = &self.commands[index];
        let Some(name) = arg.path() else { return Ok(arg.words.clone()) };
        let file = absolute(&command.dir, name);
        let may_find_gch = || self.needs[index].iter().any(|used| self.commands[*used].gch_output().is_some());
        let maker = self.makers.of(&file, index);
        Ok(match arg.role {
            Role::PrebuiltModulePath => [arg.with_path(&self.redirected(&file)), arg.words.clone()].concat(),
            _ if maker.is_some_and(|maker| self.commands[maker].gch_output().is_some()) => {
                arg.with_path(&self.mirrored_file(&file)?)
            }
            _ if arg.role == Role::ModuleCachePath || maker.is_some() => arg.with_path(&self.redirected(&file)),
            Role::Input | Role::ForcedInclude | Role::QuoteDir | Role::IncludeDir | Role::SystemDir
                if name.starts_with(b"/") && may_find_gch() =>
            {
                arg.with_path(&[platform::bytes(&self.mirror), name].concat())
            }
            _ => arg.words.clone(),
        })
    }

    fn run(&self, index: usize) -> Result<(Run, Vec<BString>)> {
        let command = &self.commands[index];
        if let Some(missing) = command.values(Role::ResponseFile).next() {
            bail!(
                "{} needs the response file {missing}, which is not there. CMake writes such files while it builds, and Bazel's aquery needs --include_param_files. Or {WATCH_INSTEAD}",
                command.title()
            );
        } else if command.is_compiler && command.values(Role::Input).any(|input| input == "-") {
            bail!("{} reads its source from a pipe; put that into a file", command.title());
        }
        for output in command.outputs() {
            fs::create_dir_all(platform::path(path::parent(&self.redirected(&output))))?;
        }
        let program = if !command.is_a_run {
            command.program.clone()
        } else {
            self.redirected(&absolute(&command.dir, &command.program)).into()
        };
        let mut words = vec![program];
        for arg in &command.args {
            words.extend(self.words(index, arg)?);
        }
        let dir = self.mirrored(&command.dir)?;
        if imports::had_mapper(command) {
            self.share_gcc_modules(&dir)?;
        }
        match command.as_compilation() {
            Some(compilation) => self.run_tool(command, &compilation, &words, &dir),
            None if !command.scanner.is_empty() => {
                let (_, reads) =
                    self.run_and_list(command, &[&words[..], &[compiler::SYNTAX_ONLY.into()]].concat(), &dir)?;
                Ok((self.run_words(&[&command.scanner[..], &words].concat(), command.env.iter(), &dir)?, reads))
            }
            None if command.is_a_run => self.run_program(command, &words, &dir),
            None => self.run_and_list(command, &words, &dir),
        }
    }

    /// What it reads of the system stays where it is, as on any other machine.
    fn run_program(&self, command: &Command, words: &[BString], dir: &Path) -> Result<(Run, Vec<BString>)> {
        let list = self.runner.new_folder()?.join(DEPENDENCY_FILE);
        let ran = self.run_words(&data_files::listing(words, &list)?, command.env.iter(), dir)?;
        let ours = platform::bytes(self.mirror.parent().unwrap_or(&self.mirror));
        let is_the_users = |name: &BString| {
            let file = absolute(&command.dir, name);
            let is_the_systems = |top: &[u8]| is_within(top, &file) && !is_within(top, &command.dir);
            !file.starts_with(ours) && !base::words(SYSTEM_FOLDERS).any(is_the_systems)
        };
        // A program that asks for its folder gets the mirror's name.
        let unmirrored = |name: BString| match name.strip_prefix(platform::bytes(&self.mirror)) {
            Some(file) => path::relative(&command.dir, file).into(),
            None => name,
        };
        Ok((ran, data_files::listed_in(&list).into_iter().map(unmirrored).filter(is_the_users).collect()))
    }

    /// What the program reads when it is built without optimisation. It may then get further, and a control that lacked
    /// a file would put the blame on the code.
    fn reads_when_unoptimised(&self, run: usize) -> Result<Vec<BString>> {
        let mut commands = self.commands.to_vec();
        for command in commands.iter_mut().filter(|command| command.is_compiler) {
            command.args.retain(|arg| !arg.value.starts_with(b"-O"));
        }
        if commands == self.commands {
            return Ok(Vec::new());
        }
        let (mirror, outputs) = (self.runner.new_folder()?, self.runner.new_folder()?);
        let (makers, needs, reads) = (Makers::new(&commands), self.needs.clone(), BTreeMap::new());
        let mut replay = Replay { commands: &commands, makers, needs, mirror, outputs, reads, ..*self };
        replay.compile_objects_of(run)?;
        for index in with_needs(run, &self.needs).into_iter().filter(|index| !replay.reads.contains_key(index)) {
            let ((exit, _), reads) = replay.run(index)?;
            if index == run {
                return Ok(reads);
            } else if exit != Exit::SUCCESS {
                break;
            }
        }
        Ok(Vec::new())
    }

    /// A tool does not say what it reads, so a compiler is asked in its place.
    fn run_tool(
        &self,
        tool: &Command,
        compilation: &Command,
        words: &[BString],
        dir: &Path,
    ) -> Result<(Run, Vec<BString>)> {
        let flags = compiler::as_compilation(words).unwrap_or_default();
        let (_, mut reads) =
            self.run_and_list(compilation, &[vec![compilation.program.clone()], flags].concat(), dir)?;
        for source in tool.paths(&[Role::Input]) {
            let mut settings = platform::path(&source).ancestors().map(|folder| folder.join(compiler::TIDY_SETTINGS));
            reads.extend(settings.find(|file| file.is_file()).map(|file| platform::bytes(&file).into()));
        }
        let mut words = words.to_vec();
        if tools::is_clangd(&tool.program) {
            let (options, flags) = tools::for_clangd(&words[1..]);
            let own = self.mirrored_file(&absolute(&tool.dir, tools::CLANGD_FLAGS.as_bytes()))?;
            fs::write(platform::path(&own), flags)?;
            let database = self.mirrored_file(&absolute(&tool.dir, tools::DATABASE.as_bytes()))?;
            let folder = [b"--compile-commands-dir=", path::parent(&database)].concat().into();
            words = [vec![tool.program.clone(), folder], options].concat();
        }
        Ok((self.run_words(&words, tool.env.iter(), dir)?, reads))
    }

    fn run_words<'e>(
        &self,
        words: &[BString],
        env: impl Iterator<Item = &'e (BString, BString)>,
        dir: &Path,
    ) -> Result<Run> {
        let env = env.map(|(name, value)| (platform::os(name).into(), platform::os(value).into()));
        let words = words.iter().map(|word| platform::os(word).into()).collect();
        let env = cheap_crashes().into_iter().chain(env).collect();
        self.runner.run(&self.symptom.within_memory(Invocation { words, env, ..Invocation::default() }), dir)
    }

    /// Lets commands in different folders find each other's modules, as their mappers did.
    fn share_gcc_modules(&self, dir: &Path) -> Result<()> {
        let [shared, own] = [&self.outputs, dir].map(|folder| folder.join(platform::path(DEFAULT_MODULE_FOLDER)));
        if !own.exists() {
            fs::create_dir_all(&shared)?;
            platform::symlink(shared, own)?;
        }
        Ok(())
    }

    fn run_and_list(&self, command: &Command, words: &[BString], dir: &Path) -> Result<(Run, Vec<BString>)> {
        let (ran, lists) = toolchain::until_no_flag_is_refused(|| {
            let lists = self.runner.new_folder()?;
            let listing = read_listing(command, &lists);
            let env = command.env.iter().chain(&listing.env);
            let ran = self.run_words(&[words, &listing.arguments].concat(), env, dir)?;
            listing.learn_from(&ran.1);
            anyhow::Ok((ran, lists))
        })?;
        let run = |words: &[BString]| self.run_words(words, command.env.iter(), dir);

        let read = |name: &str| fs::read(lists.join(name)).unwrap_or_default();
        let mut names = toolchain::dependency_file_inputs(&read(DEPENDENCY_FILE));
        if names.is_empty()
            && let Some(action) = &command.action
            && let Some(arguments) = toolchain::preprocessor_listing(words, action)
        {
            names = toolchain::dependency_file_inputs(&run(&[&words[..1], &arguments].concat())?.1);
        }
        for arguments in command.action.iter().flat_map(|action| toolchain::listings_of_added_sources(words, action)) {
            names.extend(toolchain::dependency_file_inputs(&run(&[&words[..1], &arguments].concat())?.1));
        }
        names.extend(toolchain::header_list_names(&read(HEADER_LIST)));
        let copies = lists.join(HEADER_COPIES);
        let files =
            WalkDir::new(&copies).into_iter().flatten().filter(|item| item.depth() > 1 && item.file_type().is_file());
        names.extend(files.map(|item| platform::bytes(item.path())[platform::bytes(&copies).len()..].into()));

        let unmirrored = |name: &BString| name.strip_prefix(platform::bytes(&self.mirror)).unwrap_or(name).into();
        let ours = platform::bytes(self.mirror.parent().unwrap_or(&self.mirror));
        let is_made_by_us = |name: &BString| name.starts_with(ours) || flags::is_gcc_module(name);
        Ok((ran, names.iter().map(unmirrored).filter(|name| !is_made_by_us(name)).collect()))
    }
}

/// Makes the compiler say what it reads, in files below `lists`.
fn read_listing(command: &Command, lists: &Path) -> ReadListing {
    let (Some(action), Some(line)) = (&command.action, compiler::parse(&command.words())) else {
        return ReadListing::default();
    };
    let list = |name: &str| BString::from(platform::bytes(&lists.join(name)));
    let mut listing = ReadListing::of(&command.program, &line, action, &list(DEPENDENCY_FILE), &list(HEADER_LIST));
    if !command.args.iter().any(Argument::is_overlay) {
        listing.copy_implicit_headers(&line, action, &list(HEADER_COPIES));
    }
    listing
}
