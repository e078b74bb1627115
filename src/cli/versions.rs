//! `modshrink versions`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::options::seconds;
use super::{locate_compiler, open_bundle, print};
use crate::commands::versions::{as_json, as_table, versions};
use crate::process::CommandRunner;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink versions repro
  modshrink versions repro --compiler clang++-19 --compiler ~/llvm/build/bin/clang++ --json")]
pub struct Arguments {
    /// A folder with a Makefile that fails
    dir: PathBuf,
    /// A compiler to try [default: each clang++ and g++ on PATH]
    #[arg(long, value_name = "CXX")]
    compiler: Vec<PathBuf>,
    /// Print the outcomes as JSON
    #[arg(long)]
    json: bool,
    /// The bug is a build that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hang: Option<Duration>,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { dir, compiler, json, hang } = arguments;
    let compilers = compiler.into_iter().map(locate_compiler).collect::<Result<_>>()?;
    let trials = versions(open_bundle(&dir)?, compilers, &CommandRunner::new(hang)?)?;
    print(if json { as_json(&trials) } else { as_table(&trials) });
    Ok(0)
}
