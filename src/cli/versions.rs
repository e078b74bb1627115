//! `modshrink versions`

use std::path::PathBuf;

use anyhow::Result;

use super::built_in::SymptomOptions;
use super::confinement::ConfinementOptions;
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
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let Arguments { dir, compiler, json, symptom, .. } = arguments;
    let symptom = symptom.symptom();
    let compilers = compiler.into_iter().map(locate_compiler).collect::<Result<_>>()?;
    let runner = CommandRunner::new(None)?;
    let trials = versions(open_bundle(&dir)?, compilers, symptom, &runner)?;
    print(if json { as_json(&trials) } else { as_table(&trials) });
    Ok(0)
}
