//! Taking a bundle's commands from make itself, where our own reading of its Makefile may be wrong.

use anyhow::Result;
use base::path;
use bstr::{BString, ByteSlice};
use toolchain::Role;

use crate::analysis::Bundle;
use crate::platform;
use crate::process::{CommandRunner, Exit, Invocation};
use crate::workspace::{Entry, Snapshot, Step, disk};

/// Whether only make can tell the compilers, as with `$(shell which c++)`. We read such a call as empty, and so take a
/// flag or the rest of a path for the program.
pub fn hides_its_compilers(bundle: &Bundle) -> bool {
    let is_misread = |step: &Step| {
        let program = step.program();
        let is_there = which::which(platform::os(program)).is_ok()
            || bundle.snapshot.follow(&path::join(&step.dir, program)).is_some();
        !is_there && (toolchain::compiler::family(program).is_none() || program.starts_with(b"/"))
    };
    let build = bundle.build();
    !build.makefile.exact && (build.steps.is_empty() || build.steps.iter().any(|step| step.needed && is_misread(step)))
}

/// The bundle with a Makefile that only lists what `make -n` prints.
///
/// `None` if our reading agrees with make, or if make's list cannot stand alone, as with sub-makes or exports.
pub fn with_commands_of_make(bundle: &Bundle, runner: &CommandRunner) -> Result<Option<Snapshot>> {
    let build = bundle.build();
    let Some(makefile) = &build.makefile_path else { return Ok(None) };
    let has_context = |job: &makefile::Job| job.needed && !job.exports.is_empty();
    if build.makefile.configures_shell || build.makefile.jobs.iter().any(has_context) {
        return Ok(None);
    }
    let Some(lines) = dry_run(&bundle.snapshot, path::parent(makefile), runner)? else { return Ok(None) };
    let commands: Vec<_> = lines.iter().flat_map(|line| base::script::split(line, false)).collect();
    let words = |command: &base::script::SimpleCommand| command.words.iter().map(|word| word.text.clone()).collect();
    let printed: Vec<Vec<BString>> = commands.iter().map(words).collect();
    if printed.iter().flatten().any(|word| makefile::is_make(word)) {
        return Ok(None);
    }
    // Our reading has the content of response files in the place of their names.
    let has_response_files = printed.iter().flatten().any(|word| word.starts_with(b"@"));
    let ours = build.steps.iter().filter(|step| step.needed).map(|step| step.words().iter().map(|word| &word.text));
    let mut theirs = printed.iter().filter(|words| toolchain::compiler::parse(words).is_some());
    let mut ours = ours.map(Vec::from_iter);
    let agrees = ours.all(|words| theirs.next().is_some_and(|other| other.iter().eq(words))) && theirs.next().is_none();
    if build.makefile.exact && (agrees || has_response_files) {
        return Ok(None);
    }
    let is_makefile = |name: &[u8]| {
        build.is_make_source(name) && !printed.iter().flatten().any(|word| word.ends_with(path::file_name(name)))
    };
    let sources = bundle.snapshot.entries().filter(|(name, _)| !is_makefile(name) && *name != makefile);
    let entries = sources.map(|(name, entry)| (name.clone(), entry.clone()));
    let entries = entries.chain([(makefile.clone(), Entry::file(listing(&lines)))]);
    Ok(Some(Snapshot::new(bundle.snapshot.roots().to_vec(), entries).with_renames(bundle.snapshot.renames().clone())))
}

/// The lines that make would hand to the shell.
fn dry_run(tree: &Snapshot, home: &[u8], runner: &CommandRunner) -> Result<Option<Vec<BString>>> {
    let top = runner.new_folder()?;
    disk::write_tree(tree, &top)?;
    let make =
        Invocation { words: ["make", "-n", "-j1"].map(Into::into).into(), dir: home.to_vec(), ..Invocation::default() };
    // The first run remakes the included makefiles, and prints those commands too.
    runner.run(&make, &top)?;
    let (exit, output) = runner.run(&make, &top)?;
    let folder = path::join(platform::bytes(&top.canonicalize()?), home);
    disk::remove(&top)?;
    let output = output.replace("\\\n", "").replace(folder, ".");
    let is_makes_own =
        |line: &[u8]| line.starts_with(b"make: ") || line.starts_with(b"make[") || line.contains_str(": warning: ");
    let lines: Vec<_> = output.lines().filter(|line| !line.is_empty() && !is_makes_own(line)).map(Into::into).collect();
    Ok(if exit == Exit::SUCCESS && !lines.is_empty() { Some(lines) } else { None })
}

/// A Makefile in which each line is a rule that waits for the one before.
fn listing(lines: &[BString]) -> Vec<u8> {
    let mut targets: Vec<BString> = Vec::new();
    let mut rules = Vec::new();
    for line in lines {
        let command = base::shell::simple_command(line).and_then(|words| toolchain::compiler::parse(&words));
        let output = command.and_then(|command| makefile::quote_target(command.values(Role::Output).last()?));
        let output = output.filter(|name| !targets.contains(name) && !name.starts_with(b"/") && name != "-");
        let target = output.unwrap_or(format!("step-{}", targets.len() + 1).into());
        let earlier = targets.last().map_or(Vec::new(), |earlier| [b" ", &earlier[..]].concat());
        rules.extend([b"\n", &target[..], b":", &earlier, b"\n\t", &line.replace("$", "$$"), b"\n"].concat());
        targets.push(target);
    }
    [b"all: ", &targets.pop().unwrap_or_default()[..], b"\n", &rules].concat()
}
