//! `modshrink versions`

use std::path::PathBuf;

use anyhow::Result;

use super::built_in::SymptomOptions;
use super::bundle::{self, Setup};
use super::confinement::ConfinementOptions;
use super::{locate_compiler, print};
use crate::commands::versions::{as_json, as_table, versions};
use crate::failure::observe;
use crate::platform;
use crate::process::CommandRunner;
use crate::rewrite::hides_its_compilers;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink versions repro
  modshrink versions repro --compiler clang++-19 --compiler ~/llvm/build/bin/clang++ --json")]
pub struct Arguments {
    /// A folder with a Makefile that fails, or a file that has been reduced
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
    // Without the bundle's own compiler, the first one that is named shows the bug.
    let bundle = bundle::open(&dir)?;
    let is_missing = bundle.build().compiler().is_some_and(|own| which::which(platform::os(own)).is_err());
    let lacks_its_own = is_missing && !hides_its_compilers(&bundle);
    let stand_in = if lacks_its_own { compiler.first().cloned() } else { None };
    let setup = Setup::of(&dir, symptom.symptom(), stand_in)?;
    let compilers = compiler.into_iter().map(locate_compiler).collect::<Result<_>>()?;
    let runner = CommandRunner::new(None)?;
    let seen = observe(setup.open(&dir)?, setup.symptom.clone(), &runner)?;
    setup.compare(&seen.failure.signature);
    let trials = versions(seen, compilers, &runner)?;
    print(if json { as_json(&trials) } else { as_table(&trials) });
    Ok(0)
}
