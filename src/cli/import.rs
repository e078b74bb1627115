//! `modshrink import`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::built_in::SymptomOptions;
use super::confinement::ConfinementOptions;
use super::{locate_compiler, print, shell_word};
use crate::human::{counted, human_bytes, note};
use crate::import::{self, Copy, Purpose, Recording, Request, Source};
use crate::process::{CommandRunner, Exit, Interrupted};
use crate::store::audience;
use crate::workspace::disk;

#[derive(clap::Args)]
#[command(override_usage = "\
modshrink import [OPTIONS] -o DIR -- COMMAND...
       modshrink import [OPTIONS] -o DIR SOURCE")]
#[command(after_help = "\
Examples:
  modshrink import -o repro -- make -B -j8        Run any build, and watch its compilers
  modshrink import build --target app -o repro    A Ninja build folder that has failed
  modshrink import commands.sh -o repro           Compiler commands, as a script or a log
  modshrink import /tmp/main-1a2b3c.sh -o repro   What Clang wrote when it crashed")]
pub struct Arguments {
    /// A Ninja build folder, compile_commands.json, a script, a build log, Bazel's aquery JSON, a lit test, or a crash
    /// reproducer. None of its commands writes into your tree
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    source: Option<PathBuf>,
    /// Your own build command. It runs as it is, and writes wherever it always does
    #[arg(last = true)]
    command: Vec<OsString>,
    /// The folder to create
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Build only this target, output or source file, and what it needs
    #[arg(long)]
    target: Option<String>,
    /// Where COMMAND, or the commands of a script, log or aquery, start [default: here, or where SOURCE is]
    #[arg(short = 'C', long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Use this compiler in the place of the one that the build names
    #[arg(long, value_name = "CXX")]
    compiler: Option<PathBuf>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let Arguments { source, command, output, target, directory, compiler, symptom, .. } = arguments;
    symptom.refuse_comparison();
    let symptom = symptom.symptom();
    if !disk::is_missing_or_empty(&output) {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let directory =
        directory.map(|dir| dir.canonicalize().with_context(|| format!("there is no folder {}", dir.display())));
    let compiler = compiler.map(locate_compiler).transpose()?;
    let request = Request { target, directory: directory.transpose()?, symptom, compiler };
    let source = match source {
        Some(place) => Source::Listing(place),
        None => Source::Watched(run_build(&command, &request)?.into()),
    };
    let has_failed = matches!(&source, Source::Watched(build) if build.ending.exit != Exit::SUCCESS);
    let runner = CommandRunner::new(request.symptom.hang)?;
    let (mut replayed, groups) = import::replay(source, &request, &runner)?;
    let [group, others @ ..] = &groups[..] else { bail!("no command fails, so there is nothing to import") };
    if group.is_a_probe() && has_failed && request.target.is_none() {
        bail!(
            "the build has gone on after the failure of {0}, and no compiler has failed it.{1} To import that command all the same, pass --target {0}",
            group.target,
            replayed.remark()
        );
    }
    let imported = replayed.import(group, &runner)?;
    let Copy { tree, sources, .. } = &imported.copy;
    audience::write_new_folder(tree, &output, sources)?;
    print(format!(
        "Imported {} in {}. The bundle fails as the build does, with: {:#}\n",
        human_bytes(tree.size().bytes),
        counted(tree.size().files, "file"),
        group.signature(),
    ));
    for other in others.iter().filter(|other| !other.is_a_probe()) {
        note(format!("--target {} imports another failure: {}", other.target, other.signature().headline()));
    }
    print(format!(
        "{}\nNext: modshrink {}\n",
        imported.diagnose(None, false, &runner)?.blame.sentence(),
        shell_word(&output)
    ));
    Ok(0)
}

fn run_build(words: &[OsString], request: &Request) -> Result<Recording> {
    let dir = request.directory.clone().unwrap_or(".".into());
    if which::which_in(&words[0], std::env::var_os("PATH"), std::path::absolute(&dir)?).is_err() {
        bail!("there is no program {} to run; is it executable, and does it need a ./ before it?", words[0].display());
    }
    note("running your command as it is, so it writes wherever it always does");
    let recording = import::watch(words, &dir, &request.symptom, Purpose::Import)?;
    ensure!(!recording.ending.was_interrupted, Interrupted);
    Ok(recording)
}
