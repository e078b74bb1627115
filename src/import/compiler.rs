//! What a command leaves unsaid: the compiler behind a wrapper, and where that looks for headers.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use toolchain::compiler::family;
use toolchain::{Argument, Mapper, Role, driver};

use super::command::{Command, absolute};
use crate::platform;
use crate::process::programs::real_file;
use crate::process::{CommandRunner, Invocation};

fn ask(command: &Command, words: impl IntoIterator<Item = BString>, runner: &CommandRunner) -> Result<Vec<u8>> {
    let words = [command.program.clone()].into_iter().chain(words).map(|word| platform::os(&word).into()).collect();
    let env = command.env.iter().map(|(name, value)| (platform::os(name).into(), platform::os(value).into()));
    let env = env.chain([("LANGUAGE".into(), "C".into())]).collect();
    Ok(runner.run(&Invocation { words, env, ..Invocation::default() }, platform::path(&command.dir))?.1)
}

/// Gives each command a compiler that runs from any folder.
pub fn resolve(commands: &mut [Command], replacement: Option<&BString>, runner: &CommandRunner) -> Result<()> {
    let mut known: BTreeMap<BString, (BString, Vec<Argument>)> = BTreeMap::new();
    for command in commands.iter_mut().filter(|command| !command.is_a_run) {
        if let Some(scanner) = command.scanner.first_mut() {
            *scanner = shortest_name(scanner);
        }
        if !command.is_compiler || command.as_compilation().is_some() {
            let is_path = command.program.contains(&b'/');
            command.program = shortest_name(&if is_path {
                absolute(&command.dir, &command.program)
            } else {
                command.program.to_vec()
            });
            if command.is_compiler && which::which(platform::os(&command.program)).is_err() {
                bail!("the build runs {}, which is not there; install it, or take its commands out", command.program);
            }
            continue;
        }
        let named = replacement.unwrap_or(&command.program);
        command.program = if named.contains(&b'/') { absolute(&command.dir, named).into() } else { named.clone() };
        if !known.contains_key(&command.program) {
            known.insert(command.program.clone(), real_compiler(command, runner)?);
        }
        let (program, added) = known[&command.program].clone();
        command.program = program;
        command.args.splice(..0, added);
        command.action = command.find_action();
        // A mapper names the build's own files, or a server that is gone. GCC's default folder takes its place.
        command.args.retain(|arg| Mapper::of_flag(&arg.value).is_none());
        command.env.retain(|(name, _)| name != Mapper::VARIABLE);
    }
    Ok(())
}

/// Names this machine's processor in the place of `native`, and says whether there was any such flag.
pub fn name_processor(command: &mut Command, runner: &CommandRunner) -> Result<bool> {
    let mut has_changed = false;
    for place in 0..command.args.len() {
        let flag = command.args[place].value.clone();
        if !command.is_compiler || !driver::is_native(&flag) {
            continue;
        }
        let question = driver::WRAPPER_QUESTION.map(Into::into).into_iter().chain([flag.clone()]);
        if let Some(named) = driver::resolved_native(&flag, &ask(command, question, runner)?) {
            command.args[place] = Argument::flag(&[&named]);
            has_changed = true;
        }
    }
    Ok(has_changed)
}

/// The compiler, and the flags that a wrapper adds.
fn real_compiler(command: &Command, runner: &CommandRunner) -> Result<(BString, Vec<Argument>)> {
    let file = real_file(&command.program).with_context(|| {
        format!("there is no compiler {}; install it, or name another with --compiler", command.program)
    })?;
    let is_script = std::fs::File::open(file).is_ok_and(|mut file| {
        let mut start = [0; 2];
        std::io::Read::read_exact(&mut file, &mut start).is_ok() && start == *b"#!"
    });
    if family(&command.program).is_some() && !is_script {
        return Ok((shortest_name(&command.program), Vec::new()));
    }
    let answer = ask(command, driver::WRAPPER_QUESTION.map(Into::into), runner)?;
    Ok(match driver::wrapped_command(&answer) {
        Some(words) => {
            let mut added = Argument::all_of(&words);
            added.retain(|arg| !driver::is_of_the_question(arg));
            (shortest_name(&words[0]), added)
        }
        None => (command.program.clone(), Vec::new()),
    })
}

/// A name on PATH for the same program, as the bundle should not hold a path of this machine.
fn shortest_name(program: &[u8]) -> BString {
    let name = path::file_name(program);
    // Debian installs `/usr/lib/llvm-19/bin/clang` as `clang-19`.
    let version = program.split_str("/").find_map(|part| part.strip_prefix(b"llvm")).unwrap_or_default();
    let names = [name.to_vec(), [name, version].concat()];
    names.into_iter().find(|short| real_file(short) == real_file(program)).unwrap_or(program.to_vec()).into()
}

/// Clang's own headers belong to its release, so each compiler brings its own.
pub fn is_clangs_own(file: &[u8]) -> bool {
    toolchain::is_clang_resource(file) && platform::path(file).exists()
}

/// The folders that are searched without being named, in order.
pub fn system_folders(command: &Command, runner: &CommandRunner) -> Result<Vec<Vec<u8>>> {
    let is_cl = toolchain::compiler::parse(&command.words()).is_some_and(|line| line.is_cl);
    if !command.is_compiler || is_cl || command.has(Role::Cc1) || command.sources().next().is_none() {
        return Ok(Vec::new());
    }
    if let Some(compilation) = command.as_compilation() {
        return system_folders(&compilation, runner);
    }
    let answer = ask(command, driver::search_list_question(&command.args, command.is_c()), runner)?;
    Ok(driver::search_list(&answer).map(|folder| absolute(&command.dir, folder)).collect())
}
