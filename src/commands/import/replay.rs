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
use toolchain::{DEFAULT_MODULE_FOLDER, ReadListing, Role, Toolchain};
use walkdir::WalkDir;

use super::command::{Argument, Command, absolute};
use super::gcc_modules;
use super::source::Build;
use crate::failure::{Signature, cheap_crashes};
use crate::human::{last_lines, note};
use crate::platform;
use crate::process::{CommandRunner, Exit, Invocation};

/// The files and the folder in which a compiler tells what it has read.
const DEPENDENCY_FILE: &str = "dependencies";
const HEADER_LIST: &str = "headers";
const HEADER_COPIES: &str = "copies";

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
}

struct Replay<'a> {
    commands: &'a [Command],
    runner: &'a CommandRunner,
    producers: BTreeMap<Vec<u8>, usize>,
    /// For each command, those whose outputs it finds without naming them.
    unnamed_needs: Vec<BTreeSet<usize>>,
    mirror: PathBuf,
    outputs: PathBuf,
}

pub fn first_failure(build: &Build, runner: &CommandRunner) -> Result<Failure> {
    let commands = &build.commands;
    let producers = commands
        .iter()
        .enumerate()
        .flat_map(|(index, command)| command.outputs().into_iter().map(move |output| (output, index)))
        .collect();
    let replay = Replay {
        commands,
        runner,
        producers,
        unnamed_needs: gcc_modules::needs(commands),
        mirror: runner.new_folder()?,
        outputs: runner.new_folder()?,
    };
    let mut reads = BTreeMap::new();
    for goal in &build.goals {
        for index in replay.with_needs(*goal) {
            if reads.contains_key(&index) {
                continue;
            }
            let (run, read) = replay.run(index)?;
            reads.insert(index, read);
            let Some(signature) = Signature::of_run(&run) else { continue };
            let title = commands[index].title();
            if ["file not found", "No such file or directory", "no such file or directory"]
                .iter()
                .any(|sign| run.1.contains_str(sign))
                && !run.1.contains_str("Stack dump:")
            {
                bail!(
                    "{title} fails because a file is missing. Run the build once, so that it generates its files, or say with --directory where its commands start. It printed:{}",
                    last_lines(&run.1)
                );
            }
            note(format!("{title} fails; copying what it reads"));
            let needed = |command: usize| Needed {
                command,
                uses: replay.uses(command),
                reads: reads.remove(&command).unwrap_or_default(),
            };
            return Ok(Failure { signature, needed: replay.with_needs(index).into_iter().map(needed).collect() });
        }
    }
    bail!(
        "all {} commands succeed, so there is nothing to import. Is the compiler the one with the bug? If the bug is a slow command, pass --hang SECONDS",
        reads.len()
    )
}

impl Replay<'_> {
    fn uses(&self, index: usize) -> Vec<usize> {
        let command = &self.commands[index];
        let mut uses: BTreeSet<_> =
            command.wants().iter().filter_map(|file| self.producers.get(file)).copied().collect();
        // Modules that are found by name may be any that were built before.
        for folder in command.paths(&[Role::PrebuiltModulePath]) {
            let inside =
                self.producers.iter().filter(|(file, _)| path::parent(file) == folder && file.ends_with(b".pcm"));
            uses.extend(inside.map(|(_, producer)| *producer).filter(|producer| *producer < index));
        }
        uses.extend(&self.unnamed_needs[index]);
        uses.into_iter().filter(|used| *used != index).collect()
    }

    /// The command, after all that it needs.
    fn with_needs(&self, goal: usize) -> Vec<usize> {
        let (mut order, mut seen, mut open) = (Vec::new(), BTreeSet::new(), vec![(goal, false)]);
        while let Some((index, ready)) = open.pop() {
            if ready {
                order.push(index);
            } else if seen.insert(index) {
                open.push((index, true));
                open.extend(self.uses(index).into_iter().rev().map(|used| (used, false)));
            }
        }
        order
    }

    fn mirrored(&self, dir: &[u8]) -> Result<PathBuf> {
        let real = platform::path(dir).canonicalize().with_context(|| {
            format!(
                "a command runs in {}, which is not there; say with --directory where the commands start",
                dir.as_bstr()
            )
        })?;
        let place = |folder: &Path| self.mirror.join(folder.strip_prefix("/").unwrap_or(folder));
        for folder in real.ancestors().collect::<Vec<_>>().into_iter().rev() {
            let copy = place(folder);
            if copy.is_symlink() {
                fs::remove_file(&copy)?;
            }
            fs::create_dir_all(&copy)?;
            if fs::read_dir(&copy)?.next().is_none() {
                let items = fs::read_dir(folder).into_iter().flatten().flatten();
                for item in items.filter(|item| item.file_name() != platform::os(DEFAULT_MODULE_FOLDER)) {
                    platform::symlink(item.path(), copy.join(item.file_name()))?;
                }
            }
        }
        Ok(place(&real))
    }

    fn redirected(&self, file: &[u8]) -> Vec<u8> {
        [platform::bytes(&self.outputs), file].concat()
    }

    /// Where a `.gch` file goes: into the mirror, as the compiler looks for it beside its header.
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
        let may_find_gch = || self.unnamed_needs[index].iter().any(|used| self.commands[*used].gch_output().is_some());
        Ok(match arg.role {
            Role::PrebuiltModulePath => [arg.with_path(&self.redirected(&file)), arg.words.clone()].concat(),
            _ if self.producers.get(&file).is_some_and(|maker| self.commands[*maker].gch_output().is_some()) => {
                arg.with_path(&self.mirrored_file(&file)?)
            }
            _ if arg.role == Role::ModuleCachePath || self.producers.contains_key(&file) => {
                arg.with_path(&self.redirected(&file))
            }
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
                "{} needs the file {missing}, which is not there; run the build once, so that it writes that file (for Bazel, pass --include_param_files to aquery)",
                command.title()
            );
        } else if command.has(Role::Compile) && !command.has(Role::Output) && command.values(Role::Input).count() > 1 {
            bail!("one command compiles {} and other files at once; give each its own command", command.title());
        }
        for output in command.outputs() {
            fs::create_dir_all(platform::path(path::parent(&self.redirected(&output))))?;
        }
        let program = if command.is_compiler {
            command.program.clone()
        } else {
            self.redirected(&absolute(&command.dir, &command.program)).into()
        };
        let mut words = vec![program];
        for arg in &command.args {
            words.extend(self.words(index, arg)?);
        }
        let dir = self.mirrored(&command.dir)?;
        if gcc_modules::had_mapper(command) {
            self.share_gcc_modules(&dir)?;
        }
        self.run_and_list(command, &words, &dir)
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
        let lists = self.runner.new_folder()?;
        let listing = read_listing(command, &lists);
        let run = |words: &[BString]| {
            let env = command.env.iter().chain(&listing.env);
            let env = env.map(|(name, value)| (platform::os(name).into(), platform::os(value).into()));
            let words = words.iter().map(|word| platform::os(word).into()).collect();
            self.runner
                .run(&Invocation { words, env: env.chain(cheap_crashes()).collect(), ..Invocation::default() }, dir)
        };
        let ran = run(&[words, &listing.arguments].concat())?;

        let read = |name: &str| fs::read(lists.join(name)).unwrap_or_default();
        let mut names = toolchain::dependency_file_inputs(&read(DEPENDENCY_FILE));
        if names.is_empty()
            && let Some(action) = &command.action
            && let Some(arguments) = toolchain::preprocessor_listing(words, action)
        {
            names = toolchain::dependency_file_inputs(&run(&[&words[..1], &arguments].concat())?.1);
        }
        names.extend(toolchain::header_list_names(&read(HEADER_LIST)));
        let copies = lists.join(HEADER_COPIES);
        let files =
            WalkDir::new(&copies).into_iter().flatten().filter(|item| item.depth() > 1 && item.file_type().is_file());
        names.extend(files.map(|item| platform::bytes(item.path())[platform::bytes(&copies).len()..].into()));

        let unmirrored = |name: &BString| name.strip_prefix(platform::bytes(&self.mirror)).unwrap_or(name).into();
        let ours = platform::bytes(self.mirror.parent().unwrap_or(&self.mirror));
        let is_made_by_us = |name: &BString| name.starts_with(ours) || path::extension(name) == b"gcm";
        Ok((ran, names.iter().map(unmirrored).filter(|name| !is_made_by_us(name)).collect()))
    }
}

/// Makes the compiler say what it reads, in files below `lists`.
fn read_listing(command: &Command, lists: &Path) -> ReadListing {
    let (Some(action), Some(line)) = (&command.action, toolchain::compiler::parse(&command.words())) else {
        return ReadListing::default();
    };
    let list = |name: &str| BString::from(platform::bytes(&lists.join(name)));
    let mut listing = ReadListing::of(&line, action, &list(DEPENDENCY_FILE), &list(HEADER_LIST));
    // No list has the headers of modules that Clang builds on its own.
    let builds_modules = action.toolchain == Some(Toolchain::Clang)
        && action.uses_module_maps
        && !command.has_flag("-fno-implicit-modules");
    if builds_modules && !command.has_flag("-ivfsoverlay") {
        for word in ["-module-dependency-dir".into(), list(HEADER_COPIES)] {
            if !command.has(Role::Cc1) {
                listing.arguments.push("-Xclang".into());
            }
            listing.arguments.push(word);
        }
    }
    listing
}
