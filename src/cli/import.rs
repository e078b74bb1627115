//! `modshrink import`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use super::options::seconds;
use super::{locate_compiler, print, shell_word};
use crate::commands::import::{Request, import};
use crate::human::{counted, human_bytes};
use crate::process::{CommandRunner, Restriction};
use crate::workspace::disk;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink import build --target app -o repro    A Ninja build folder that has failed
  modshrink import commands.sh -o repro           Compiler commands, as a script or a log
  modshrink import /tmp/main-1a2b3c.sh -o repro   What Clang wrote when it crashed")]
pub struct Arguments {
    /// A Ninja build folder, compile_commands.json, a script, a build log, Bazel's aquery JSON, or a crash reproducer
    source: PathBuf,
    /// The folder to create
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Build only this target, output or source file, and what it needs
    #[arg(long)]
    target: Option<String>,
    /// Where the commands of a script, log or aquery start [default: where SOURCE is]
    #[arg(short = 'C', long, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Use this compiler in the place of the one that SOURCE names
    #[arg(long, value_name = "CXX")]
    compiler: Option<PathBuf>,
    /// The bug is a command that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hang: Option<Duration>,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { source, output, target, directory, compiler, hang } = arguments;
    if !disk::is_missing_or_empty(&output) {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let request = Request { source, target, directory, compiler: compiler.map(locate_compiler).transpose()? };
    let (tree, signature) = import(&request, &CommandRunner::new(hang)?.confined(Restriction::ReadOnly)?)?;
    disk::write_new_folder(&tree, &output)?;
    let hang = hang.map_or(String::new(), |limit| format!(" --hang {}", limit.as_secs_f64()));
    print(format!(
        "Imported {} in {}. The bundle fails as the build does, with: {signature:#}\nNext: modshrink{hang} {}\n",
        human_bytes(tree.size().bytes),
        counted(tree.size().files, "file"),
        shell_word(&output),
    ));
    Ok(0)
}
