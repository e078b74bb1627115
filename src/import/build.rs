//! From the commands that a source lists to those that can be replayed, and which of them to try.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use toolchain::{Argument, Role, Toolchain};
use walkdir::WalkDir;

use super::command::{Command, Listed, Status, absolute};
use super::listing::{Listing, Origin};
use super::request::{Request, WATCH_INSTEAD};
use super::{imports, libraries, tools};
use crate::failure::Symptom;
use crate::platform;
use crate::process::Exit;

pub struct Build {
    pub origin: Origin,
    pub symptom: Symptom,
    pub commands: Vec<Command>,
    /// The commands to try, as indices. What they need is built too.
    pub goals: Vec<usize>,
    /// What to say of the programs that are not replayed, in sentences with a space before each.
    pub remark: String,
    /// Whether the bug is a failure that the user's own run of these commands has had.
    pub has_shown_the_bug: bool,
}

impl Build {
    pub fn new(listing: Listing, request: &Request) -> Result<Build> {
        let commands = understand(&listing.all);
        let mut remark = remark_on_others(&listing.all, &commands);
        if let Origin::Watched { unwatched, .. } = &listing.origin
            && !unwatched.is_empty()
        {
            let names = BString::from(bstr::join(", ", unwatched));
            remark += &format!(" Watching would have changed {names}, so any compiler below that was not seen.");
        }
        let mut build = Build {
            origin: listing.origin,
            symptom: request.symptom.clone(),
            commands,
            goals: Vec::new(),
            remark,
            has_shown_the_bug: request.compiler.is_none()
                && request.symptom.pattern.is_none()
                && request.symptom.memory.is_none(),
        };
        if build.commands.is_empty() {
            let tools = &build.remark;
            match build.origin {
                Origin::Watched { exit, .. } if exit != Exit::SUCCESS => bail!(
                    "the command ended with {exit}, and started no compiler; mend what it says above.{tools} A build server's compilers are not seen, so import its log"
                ),
                Origin::Watched { exit, .. } => bail!(
                    "the command ended with {exit}, and started no compiler.{tools} Is there anything left to build? A build server's compilers are not seen; for Bazel, import `bazel aquery --output=jsonproto`"
                ),
                _ => bail!(
                    "the source lists no compiler commands.{tools} A log must show them in full, as with `ninja -v`, `make V=1` or `bazel build --subcommands`. Or {WATCH_INSTEAD}"
                ),
            }
        }
        let chosen = understand(&listing.of_target);
        build.goals = match (&request.target, &build.origin) {
            (Some(target), _) => build.goals_of_target(target, &chosen)?,
            (None, Origin::Watched { .. }) if build.has_shown_the_bug => build.failed_commands()?,
            (None, _) => build.likely_failures_first((0..build.commands.len()).collect()),
        };
        Ok(build)
    }

    /// Whether the goals are all commands that were seen to fail, so that each is to be examined.
    pub fn has_failed_goals(&self) -> bool {
        self.goals.iter().all(|goal| self.commands[*goal].status.has_failed())
    }

    /// The last failure comes first, as an earlier one may be a probe that we have not recognised as one.
    fn failed_commands(&self) -> Result<Vec<usize>> {
        let made: BTreeSet<_> = self.commands.iter().flat_map(Command::outputs).collect();
        let has_its_inputs = |command: &Command| {
            let is_there = |input: &Vec<u8>| made.contains(input) || platform::path(input).exists();
            command.action.as_ref().is_none_or(|action| action.searches_input)
                || (!command.paths(&[Role::Input]).is_empty() && command.paths(&[Role::Input]).iter().all(is_there))
        };
        let failed = (0..self.commands.len()).rev().filter(|index| self.commands[*index].status.has_failed());
        let (goals, mut lost): (Vec<_>, Vec<_>) = failed.partition(|index| has_its_inputs(&self.commands[*index]));
        // A probe deletes its input, and is not why a build has failed.
        if !matches!(self.origin, Origin::Watched { exit: Exit::SUCCESS, .. }) {
            lost.retain(|index| self.commands[*index].status == Status::Failed);
        }
        match (&goals[..], &lost[..]) {
            ([], [last, ..]) => bail!(
                "{} has failed, but its input is gone, or came through a pipe; make the build keep it in a file",
                self.commands[*last].title()
            ),
            ([], []) => bail!(
                "no compiler has failed, nor any program that the build has linked, so there is nothing to import.{}",
                if self.remark.is_empty() { " Is the compiler the one with the bug?" } else { &self.remark }
            ),
            _ => Ok(goals),
        }
    }

    /// `chosen` are the target's commands, if the source knows them.
    fn goals_of_target(&self, target: &str, chosen: &[Command]) -> Result<Vec<usize>> {
        let name = path::join(b"", target.as_bytes());
        let from_here = absolute(platform::bytes(&std::env::current_dir()?), &name);
        let names_it = |command: &Command| {
            let program = command.is_a_run.then(|| absolute(&command.dir, &command.program));
            command.paths(&[Role::Output, Role::Input]).iter().chain(&program).any(|file| {
                *file == from_here
                    || *file == absolute(&command.dir, &name)
                    || file.ends_with(&[b"/", &name[..]].concat())
                    // CMake keeps a target's objects in a folder of that name.
                    || file.contains_str(format!("/{target}.dir/"))
            })
        };
        let wanted: BTreeSet<_> = chosen.iter().map(Command::target).collect();
        let is_goal = |command| if chosen.is_empty() { names_it(command) } else { wanted.contains(&command.target()) };
        let goals: Vec<_> = (0..self.commands.len()).filter(|index| is_goal(&self.commands[*index])).collect();
        if goals.is_empty() {
            let some = bstr::join(", ", self.commands.iter().take(5).map(Command::title));
            bail!("no command belongs to --target {target}; name an output or a source, such as {}", some.as_bstr());
        }
        Ok(self.likely_failures_first(goals))
    }

    /// The command that has failed has left no output, which saves building a large project again.
    fn likely_failures_first(&self, mut goals: Vec<usize>) -> Vec<usize> {
        let has_output =
            |command: &Command| command.outputs().first().is_some_and(|output| platform::path(output).exists());
        goals.sort_by_cached_key(|index| has_output(&self.commands[*index]));
        goals
    }
}

/// Compilers and the tools beside them, archivers, and the programs that they link. Any other might write into the user's tree, so what it made is taken as
/// it is found.
fn understand(all: &[Listed]) -> Vec<Command> {
    // A log repeats the command that has failed, at most this many commands later.
    const REPEAT_DISTANCE: usize = 100;
    let all: &[Listed] = &Vec::from_iter(all.iter().flat_map(tools::with_flags));
    let mut compilers: Vec<_> = all.iter().map(Command::compilers).collect();
    let mut made: BTreeSet<_> = compilers.iter().flatten().flat_map(Command::outputs).collect();
    let mut archivers = archivers(all);
    made.extend(archivers.values().flat_map(Command::outputs));
    for (listed, found) in all.iter().zip(&mut compilers) {
        if let Some(tool) = Command::tool(listed, &made) {
            made.extend(tool.outputs());
            *found = vec![tool];
        }
    }
    let mut commands: Vec<Command> = Vec::new();
    for (index, (listed, found)) in all.iter().zip(compilers).enumerate() {
        if let Some([from, to]) = renaming(listed) {
            rename_output(&mut commands, &from, &to);
        }
        commands.extend(archivers.remove(&index));
        for mut command in Command::run_of(listed, &made).map_or(found, |run| vec![run]) {
            if !command.is_a_run {
                libraries::name_by_file(&mut command, &made);
            }
            let is_the_same = |earlier: &Command| {
                earlier.args == command.args && *earlier == Command { started: earlier.started, ..command.clone() }
            };
            match commands.iter_mut().rev().take(REPEAT_DISTANCE).find(|earlier| is_the_same(earlier)) {
                Some(earlier) => earlier.started = command.started,
                None => commands.push(command),
            }
        }
    }
    name_implied_modules(&mut commands);
    commands
}

/// One command for each static library, by the place of the last one that has added to it.
fn archivers(all: &[Listed]) -> BTreeMap<usize, Command> {
    let mut archives: BTreeMap<Vec<u8>, (usize, Vec<Vec<u8>>)> = BTreeMap::new();
    for (index, listed) in all.iter().enumerate() {
        if !listed.words.first().is_some_and(|program| toolchain::link::is_archiver(program)) {
            continue;
        }
        let words = listed.expanded_words();
        let mut files = words.iter().skip_while(|word| !word.ends_with(b".a")).map(|word| absolute(&listed.dir, word));
        let Some(archive) = files.next() else { continue };
        for member in files {
            let (last, members) = archives.entry(archive.clone()).or_default();
            *last = index;
            if !members.contains(&member) {
                members.push(member);
            }
        }
    }
    let command = |(archive, (index, members)): (Vec<u8>, (usize, Vec<_>))| {
        (index, Command::archiver(&all[index], &archive, &members))
    };
    archives.into_iter().map(command).collect()
}

/// The two files of a plain `mv`. Some builds write each output under a temporary name first.
fn renaming(listed: &Listed) -> Option<[Vec<u8>; 2]> {
    let operands: Vec<_> = listed.words.iter().filter(|word| !word.starts_with(b"-")).collect();
    let [program, from, to] = operands[..] else { return None };
    if path::file_name(program) != b"mv" {
        return None;
    }
    let mut new = absolute(&listed.dir, to);
    if to.ends_with(b"/") || platform::path(&new).is_dir() {
        new = path::join(&new, path::file_name(from));
    }
    Some([absolute(&listed.dir, from), new])
}

fn rename_output(commands: &mut [Command], from: &Vec<u8>, to: &[u8]) {
    let Some(maker) = commands.iter_mut().rfind(|command| command.outputs().contains(from)) else { return };
    for arg in maker.args.iter_mut().filter(|arg| matches!(arg.role, Role::Output | Role::ModuleOutput)) {
        if absolute(&maker.dir, &arg.value) == *from {
            *arg = Argument { role: arg.role, words: arg.with_path(to), value: to.into() };
        }
    }
}

/// The tools whose flags are in no database, and the last program that has failed and is no shell or build tool.
fn remark_on_others(all: &[Listed], commands: &[Command]) -> String {
    let is_replayed = |listed: &&Listed| {
        commands.iter().any(|command| path::file_name(&command.program) == path::file_name(&listed.words[0]))
    };
    let others = all.iter().filter(|listed| !listed.words.is_empty()).filter(|listed| !is_replayed(listed));
    let name = |listed: &Listed| BString::from(path::file_name(&listed.words[0]));
    let tools: BTreeSet<_> = others.clone().map(name).filter(|name| toolchain::tools::reads_a_database(name)).collect();
    let passes_a_failure_on =
        |name: &BString| base::words(b"sh bash dash make gmake ninja cmake env").any(|own| name == own);
    let mut failed = others.filter(|listed| listed.status == Status::Failed).map(name);
    let mut remark = String::new();
    if let Some(failed) = failed.rfind(|name| !passes_a_failure_on(name)) {
        remark += &format!(" What has failed is {failed}, which is no part of a toolchain that can be replayed.");
    }
    if !tools.is_empty() {
        remark += &format!(" No compilation database has the flags for {}.", bstr::join(", ", &tools).as_bstr());
    }
    remark
}

/// Names the module that Clang writes unasked, or under a name of its own choice, as the place differs by release.
fn name_implied_modules(commands: &mut [Command]) {
    let made: BTreeSet<_> = commands.iter().flat_map(Command::outputs).collect();
    let wanted: BTreeSet<_> = commands.iter().flat_map(Command::wants).filter(|file| !made.contains(file)).collect();
    for command in commands.iter_mut().filter(|command| command.has(Role::Compile) && !command.has(Role::EmitModule)) {
        let (Some(action), Some(source)) = (&command.action, command.sources().next()) else { continue };
        let is_named = command.values(Role::ModuleOutput).any(|file| !file.is_empty());
        if is_named || action.toolchain != Some(Toolchain::Clang) || command.has(Role::Cc1) {
            continue;
        }
        let is_there = |file: &&BString| {
            let file = absolute(&command.dir, file);
            wanted.contains(&file) || (!made.contains(&file) && platform::path(&file).exists())
        };
        let places = action.implied_modules(source);
        let seen = if imports::makes_a_named_module(command) { places.iter().find(is_there) } else { None };
        if let Some(module) = seen.or(action.module_output.as_ref()).cloned() {
            command.args.retain(|arg| arg.role != Role::ModuleOutput);
            command.args.push(Argument::new(Role::ModuleOutput, "-fmodule-output=", &module));
        }
    }
}

/// Where the files really are that these commands see under other names.
pub fn overlay(commands: &[&Command]) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut files = BTreeMap::new();
    let mut read = BTreeSet::new();
    for command in commands {
        for name in command.args.iter().filter(|arg| arg.is_overlay()).map(|arg| &arg.value) {
            let file = absolute(&command.dir, name);
            if !read.insert(file.clone()) {
                continue;
            }
            let text = crate::text::read(platform::path(&file)).unwrap_or_default();
            let Some(entries) = toolchain::overlay::parse(&text, path::parent(&file), &command.dir) else {
                bail!("cannot read the overlay {name}; write it as JSON, or as YAML with braces");
            };
            for (shown, real) in entries {
                for item in
                    WalkDir::new(platform::path(&real)).into_iter().flatten().filter(|item| item.path().is_file())
                {
                    let found = platform::bytes(item.path());
                    files.insert([&shown[..], &found[real.len()..]].concat(), found.to_vec());
                }
            }
        }
    }
    Ok(files)
}
