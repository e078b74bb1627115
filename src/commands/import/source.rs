//! The commands of a build, from whatever lists them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use serde::Deserialize;
use toolchain::Role;

use super::command::{Argument, Command, Listed, absolute, expand_response_files};
use super::{Request, reproducer, shell};
use crate::platform;
use crate::process::CommandRunner;

pub struct Build {
    pub commands: Vec<Command>,
    /// The commands to try, as indices. What they need is built too.
    pub goals: Vec<usize>,
    /// Where the files really are that the compiler sees under other names.
    pub overlay: BTreeMap<Vec<u8>, Vec<u8>>,
}

pub fn read(request: &Request, runner: &CommandRunner) -> Result<Build> {
    let source = request.source.canonicalize().with_context(|| format!("cannot read {}", request.source.display()))?;
    let source = if source.is_dir() {
        let lists = ["build.ninja", "compile_commands.json"].into_iter().map(|name| source.join(name));
        lists.into_iter().find(|list| list.exists()).with_context(|| {
            format!("{} has no build.ninja and no compile_commands.json; for other builds, import a log of the commands, as from `make -Bn`", source.display())
        })?
    } else {
        source
    };
    let home = source.parent().unwrap_or(&source);
    let given = request
        .directory
        .as_ref()
        .map(|dir| dir.canonicalize().with_context(|| format!("there is no folder {}", dir.display())));
    let (dir, text) = (given.transpose()?.unwrap_or(home.to_owned()), crate::text::read(&source)?);
    let text = &text[..];
    let target = request.target.as_deref();
    let mut overlay = BTreeMap::new();
    let (all, chosen) = match text.trim_start() {
        _ if source.extension().is_some_and(|kind| kind == "ninja") => ninja(&source, target, runner)?,
        [b'[', rest @ ..] if matches!(rest.trim_start().first(), Some(b'{' | b']')) => {
            (compilation_database(text, home)?, None)
        }
        [b'{', ..] => action_graph(text, &dir, target)?,
        _ if reproducer::is_one(text) => {
            let script = source.with_extension("sh");
            overlay = reproducer::overlay(&script)?;
            (vec![reproducer::command(text, home)?], None)
        }
        _ => {
            let is_script = text.starts_with(b"#!") || source.extension().is_some_and(|kind| kind == "sh");
            (shell::commands(text, platform::bytes(&dir), is_script), None)
        }
    };
    let commands = understand(&all);
    if commands.is_empty() {
        bail!(
            "{} lists no compiler commands; a log must show them in full, as with `ninja -v`, `make V=1` or `bazel build --subcommands`",
            source.display()
        );
    }
    let goals = goals(&commands, chosen.map(|chosen| understand(&chosen)), target)?;
    Ok(Build { commands, goals, overlay })
}

/// Any other program might write into the user's tree, so what it made is taken as it is found.
fn understand(all: &[Listed]) -> Vec<Command> {
    let (mut commands, mut made, mut archives) = (Vec::<Command>::new(), Vec::new(), BTreeMap::new());
    for listed in all {
        if let [program, _, archive, members @ ..] = &listed.words[..]
            && path::file_name(program).split_str("-").any(|part| part == b"ar")
        {
            let members = members.iter().map(|member| Argument::new(Role::Input, "", &absolute(&listed.dir, member)));
            archives.insert(absolute(&listed.dir, archive), members.collect::<Vec<_>>());
        } else if let Some(mut command) = Command::run_of(listed, &made).or_else(|| Command::compiler(listed)) {
            let unpacked =
                |arg: &Argument| archives.get(&absolute(&listed.dir, &arg.value)).cloned().unwrap_or(vec![arg.clone()]);
            command.args = command.args.iter().flat_map(unpacked).collect();
            made.extend(command.outputs());
            // A log repeats the command that has failed.
            if !commands.iter().rev().take(100).any(|earlier| *earlier == command) {
                commands.push(command);
            }
        }
    }
    commands
}

fn goals(commands: &[Command], chosen: Option<Vec<Command>>, target: Option<&str>) -> Result<Vec<usize>> {
    let is_goal = |command: &Command| match (&chosen, target) {
        (Some(chosen), _) => chosen.iter().any(|goal| goal.outputs() == command.outputs()),
        (None, Some(target)) => command.paths(&[Role::Output, Role::Input]).iter().any(|file| {
            let name = path::join(b"", target.as_bytes());
            // CMake keeps a target's objects in a folder of that name.
            *file == name || file.ends_with(&[b"/", &name[..]].concat()) || file.contains_str(format!("/{target}.dir/"))
        }),
        (None, None) => true,
    };
    let mut goals: Vec<_> = (0..commands.len()).filter(|index| is_goal(&commands[*index])).collect();
    if goals.is_empty() {
        let some: Vec<_> = commands.iter().take(5).map(|command| command.title().to_string()).collect();
        bail!(
            "no command belongs to --target {}; name an output or a source, such as {}",
            target.unwrap_or_default(),
            some.join(", ")
        );
    }
    // The command that has failed has left no output, which saves building a large project again.
    goals.sort_by_cached_key(|index| {
        commands[*index].outputs().first().is_some_and(|output| platform::path(output).exists())
    });
    Ok(goals)
}

/// All commands, and those of the target if the source knows which they are.
type Listing = (Vec<Listed>, Option<Vec<Listed>>);

fn ninja(file: &Path, target: Option<&str>, runner: &CommandRunner) -> Result<Listing> {
    which::which("ninja").ok().context("ninja is not installed; install it, or import compile_commands.json")?;
    let dir = file.parent().unwrap_or(file);
    let list = |target: Option<&str>| -> Result<_> {
        let words = ["ninja", "-f", &file.file_name().unwrap_or_default().to_string_lossy(), "-t", "commands"]
            .map(String::from);
        let words: Vec<_> = words.into_iter().chain(target.map(String::from)).collect();
        Ok(shell::commands(&runner.output(&words, dir)?, platform::bytes(dir), false))
    };
    // Imports between modules are found while building, so a target's own list may lack some.
    let (mut all, chosen) = (list(None)?, target.map(|target| list(Some(target))).transpose()?);
    let more: Vec<_> = chosen.iter().flatten().filter(|command| !all.contains(command)).cloned().collect();
    all.extend(more);
    Ok((all, chosen))
}

fn compilation_database(text: &[u8], home: &Path) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Entry {
        directory: BString,
        command: Option<BString>,
        arguments: Option<Vec<BString>>,
    }
    let entries: Vec<Entry> =
        serde_json::from_slice(text).context("this is no compilation database; write it again")?;
    let commands = |entry: Entry| {
        let dir = absolute(platform::bytes(home), &entry.directory);
        match entry.arguments {
            Some(words) => vec![Listed { dir, words }],
            None => shell::commands(&entry.command.unwrap_or_default(), &dir, false),
        }
    };
    Ok(entries.into_iter().flat_map(commands).collect())
}

/// What `bazel aquery --output=jsonproto` prints.
fn action_graph(text: &[u8], dir: &Path, target: Option<&str>) -> Result<Listing> {
    #[derive(Deserialize, Default)]
    #[serde(default, rename_all = "camelCase")]
    struct Node {
        actions: Vec<Node>,
        targets: Vec<Node>,
        param_files: Vec<Node>,
        arguments: Vec<BString>,
        exec_path: BString,
        label: String,
        id: serde_json::Value,
        target_id: serde_json::Value,
    }
    let graph: Node = serde_json::from_slice(text)
        .context("this is not what `bazel aquery --output=jsonproto` prints; run that again")?;
    // In a workspace, this link leads into the execution root.
    let outputs = dir.join("bazel-out").canonicalize().unwrap_or(dir.join("bazel-out"));
    let root = platform::bytes(outputs.parent().unwrap_or(dir));
    let listed = |action: &Node| {
        let inline = |name: &[u8]| {
            action.param_files.iter().find(|file| file.exec_path == name).map(|file| file.arguments.clone())
        };
        Listed { dir: root.to_vec(), words: expand_response_files(&action.arguments, &inline, 0) }
    };
    let label =
        graph.targets.iter().find(|known| target.is_some_and(|target| known.label.trim_start_matches('@') == target));
    let chosen =
        label.map(|label| graph.actions.iter().filter(|action| action.target_id == label.id).map(listed).collect());
    Ok((graph.actions.iter().map(listed).collect(), chosen))
}
