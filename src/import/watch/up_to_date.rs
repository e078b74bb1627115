//! The commands that an incremental build had no need to run, and whose modules or objects a failure may need.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use makefile::is_make;
use toolchain::Role;

use super::journal::Record;
use crate::import::command::{Command, Listed, Status};
use crate::import::sources::{log, ninja};
use crate::platform;
use crate::process::{CommandRunner, Invocation};

pub fn commands(records: &[Record], runner: &CommandRunner) -> Vec<Listed> {
    let failed = records.iter().filter(|record| matches!(record.listed.status, Status::Failed | Status::Superseded));
    let (mut ninja_files, mut makes) = (BTreeSet::new(), BTreeSet::new());
    for record in failed {
        ninja_files.insert(platform::path(&record.listed.dir).join(ninja::FILE_NAME));
        if may_need_others(&record.listed) {
            makes.extend(record.run.callers.iter().rfind(|caller| is_make(&records[**caller].listed.words[0])));
        }
    }
    ninja_files.retain(|file| file.exists());
    // If a tool cannot tell, the replay names the file that lacks its command.
    let mut commands: Vec<Listed> =
        ninja_files.iter().flat_map(|file| ninja::commands(file, None, runner)).flat_map(|it| it.all).collect();
    commands.extend(makes.into_iter().flat_map(|make: &usize| of_make(&records[*make].listed, runner)).flatten());
    if !commands.is_empty() {
        let outputs = |listed: &Listed| Vec::from_iter(Command::compilers(listed).iter().flat_map(Command::outputs));
        let made: BTreeSet<_> = records.iter().flat_map(|record| outputs(&record.listed)).collect();
        let seen: BTreeSet<_> = records.iter().map(|record| (&record.listed.dir, &record.listed.words)).collect();
        commands.retain(|listed| {
            !seen.contains(&(&listed.dir, &listed.words)) && !outputs(listed).iter().any(|it| made.contains(it))
        });
    }
    commands
}

/// Whether a command may use what a compiler has made. Most typos then cost no dry run.
fn may_need_others(listed: &Listed) -> bool {
    let uses_others = |command: &Command| {
        command.args.iter().any(|arg| arg.role.configures_modules() || arg.role == Role::ForcedInclude)
            || command.has(Role::IncludePch)
            || command.sources().count() < command.values(Role::Input).count()
            || command.links()
    };
    let commands = Command::compilers(listed);
    commands.iter().any(uses_others) || (commands.is_empty() && listed.words[0].contains(&b'/'))
}

/// What make would run if nothing were up to date. The few commands that it runs to tell that are confined.
fn of_make(make: &Listed, runner: &CommandRunner) -> Result<Vec<Listed>> {
    const DRY_RUN: [&str; 6] = ["--dry-run", "--always-make", "--keep-going", "-w", "-j1", "--old-file=Makefile"];
    let own = |text: &[u8]| OsString::from(platform::os(text));
    let mut words: Vec<OsString> = make.words.iter().map(|word| own(word)).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, DRY_RUN.map(Into::into));
    let mut env: Vec<_> = make.env.iter().map(|(name, value)| (own(name), own(value))).collect();
    env.push(("LC_ALL".into(), "C".into()));
    let file = runner.new_folder()?.join("commands");
    let invocation = Invocation { words, env, ..Invocation::default() }.with_output_to(&file);
    runner.run(&invocation, platform::path(&make.dir))?;
    let mut commands = log::commands(&std::fs::read(file)?, &make.dir)?;
    // The compilers that make starts get its own variables.
    for command in &mut commands {
        command.env.splice(..0, make.env.iter().cloned());
    }
    Ok(commands)
}
