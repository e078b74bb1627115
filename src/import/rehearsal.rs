//! Running the user's commands without writing into their tree.
//!
//! Outputs go to a folder of ours. A command runs in a mirror of its own folder, made of links, so
//! that relative paths lead where they did, and a file that it drops there stays with us.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};
use include_graph::path;
use makefile::Role;
use walkdir::WalkDir;

use super::command::{Argument, Command, absolute};
use super::source::Build;
use super::toolchain::is_clang;
use crate::failure::{Signature, cheap_crashes};
use crate::oracle::{Exit, Invocation};
use crate::platform;
use crate::progress::{last_lines, note};
use crate::run::Errands;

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

struct Rehearsal<'a> {
    commands: &'a [Command],
    errands: &'a Errands,
    producers: BTreeMap<Vec<u8>, usize>,
    mirror: PathBuf,
    outputs: PathBuf,
}

pub fn first_failure(build: &Build, errands: &Errands) -> Result<Failure> {
    let commands = &build.commands;
    let producers = commands
        .iter()
        .enumerate()
        .flat_map(|(index, command)| command.outputs().into_iter().map(move |output| (output, index)))
        .collect();
    let rehearsal =
        Rehearsal { commands, errands, producers, mirror: errands.new_folder()?, outputs: errands.new_folder()? };
    let mut reads = BTreeMap::new();
    for goal in &build.goals {
        for index in rehearsal.with_needs(*goal) {
            if reads.contains_key(&index) {
                continue;
            }
            let (run, read) = rehearsal.run(&commands[index])?;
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
                uses: rehearsal.uses(command),
                reads: reads.remove(&command).unwrap_or_default(),
            };
            return Ok(Failure { signature, needed: rehearsal.with_needs(index).into_iter().map(needed).collect() });
        }
    }
    bail!(
        "all {} commands succeed, so there is nothing to import. Is the compiler the one with the bug? If the bug is a slow command, pass --hang SECONDS",
        reads.len()
    )
}

impl Rehearsal<'_> {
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
        if command.has_flag("-fmodules-ts") {
            uses.extend((0..index).filter(|earlier| self.commands[*earlier].has_flag("-fmodules-ts")));
        }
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
                for item in items.filter(|item| item.file_name() != "gcm.cache") {
                    platform::symlink(item.path(), copy.join(item.file_name()))?;
                }
            }
        }
        Ok(place(&real))
    }

    fn redirected(&self, file: &[u8]) -> Vec<u8> {
        [platform::bytes(&self.outputs), file].concat()
    }

    fn words(&self, command: &Command, arg: &Argument) -> Vec<BString> {
        let Some(file) = arg.path().map(|name| absolute(&command.dir, name)) else { return arg.words.clone() };
        match arg.role {
            Role::PrebuiltModulePath => [arg.with_path(&self.redirected(&file)), arg.words.clone()].concat(),
            _ if arg.role == Role::ModuleCachePath || self.producers.contains_key(&file) => {
                arg.with_path(&self.redirected(&file))
            }
            _ => arg.words.clone(),
        }
    }

    fn run(&self, command: &Command) -> Result<(Run, Vec<BString>)> {
        if let Some(missing) = command.values(Role::ResponseFile).next() {
            bail!(
                "{} needs the file {missing}, which is not there; run the build once, so that it writes that file (for Bazel, pass --include_param_files to aquery)",
                command.title()
            );
        } else if command.has(Role::Compile) && !command.has(Role::Output) {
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
        let mut words: Vec<_> =
            [program].into_iter().chain(command.args.iter().flat_map(|arg| self.words(command, arg))).collect();
        let (dir, lists) = (self.mirrored(&command.dir)?, self.errands.new_folder()?);
        words.extend(listing_flags(command, &lists));
        let run = |words: &[BString]| {
            let env = command.env.iter().map(|(name, value)| (platform::os(name).into(), platform::os(value).into()));
            let words = words.iter().map(|word| platform::os(word).into()).collect();
            self.errands
                .run(&Invocation { words, env: env.chain(cheap_crashes()).collect(), ..Invocation::default() }, &dir)
        };
        let ran = run(&words)?;
        if ran.0 != Exit::SUCCESS && command.has(Role::Compile) && !is_clang(command) {
            // GCC lists nothing when it fails, but its preprocessor gets through.
            run(&[&words[..], &["-E".into()]].concat())?;
        }
        Ok((ran, self.listed_in(&lists)))
    }

    fn listed_in(&self, lists: &Path) -> Vec<BString> {
        let read = |name: &str| fs::read(lists.join(name)).unwrap_or_default();
        let mut names = makefile::dependency_file_inputs(&read("dependencies"));
        names.extend(read("headers").lines().map(|line| line.replace("\\\\", "\\").into()));
        let copies = lists.join("copies");
        let files =
            WalkDir::new(&copies).into_iter().flatten().filter(|item| item.depth() > 1 && item.file_type().is_file());
        names.extend(files.map(|item| platform::bytes(item.path())[platform::bytes(&copies).len()..].into()));
        let unmirrored = |name: &BString| name.strip_prefix(platform::bytes(&self.mirror)).unwrap_or(name).into();
        let ours = platform::bytes(self.mirror.parent().unwrap_or(&self.mirror));
        names.iter().map(unmirrored).filter(|name: &BString| !name.starts_with(ours)).collect()
    }
}

/// Makes the compiler say what it reads. A dependency file is not written after a crash; Clang's other lists are.
fn listing_flags(command: &Command, lists: &Path) -> Vec<BString> {
    let list = |name: &str| BString::from(platform::bytes(&lists.join(name)));
    let is_compiled = |input: &BString| matches!(path::extension(input), b"o" | b"a" | b"so" | b"pcm" | b"i" | b"ii");
    if !command.is_compiler || command.values(Role::Input).all(is_compiled) {
        return Vec::new();
    }
    let mut inner: Vec<BString> = vec!["-sys-header-deps".into(), "-header-include-file".into(), list("headers")];
    if command.has_flag("-fmodules") && !command.has_flag("-fno-implicit-modules") && !command.has_flag("-ivfsoverlay")
    {
        inner.extend(["-module-dependency-dir".into(), list("copies")]);
    }
    if command.has(Role::Cc1) {
        return inner;
    }
    let forwarded = inner.into_iter().filter(|_| is_clang(command)).flat_map(|word| ["-Xclang".into(), word]);
    forwarded.chain(["-MD".into(), "-MF".into(), list("dependencies")]).collect()
}
