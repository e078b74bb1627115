//! The arguments of `modshrink determinism`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::options::TestOptions;
use super::reduce::Shrinking;
use super::{bundle, locate_compiler, print, shell_word};
use crate::commands::determinism::{Comparisons, KeepsDiffering, compare_builds};
use crate::engine::Criterion;
use crate::process::CommandRunner;
use crate::store::Layout;

/// The exit status if some outputs differ.
const DIFFERS: u8 = 3;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink determinism repro --runs 8
  modshrink determinism repro --other-compiler ~/llvm-reverse/bin/clang++ --reduce

Exit status: 0 if all outputs agree, 3 if some differ.")]
pub struct Arguments {
    /// A folder with a Makefile
    dir: PathBuf,
    /// Builds with varied surroundings, the first included
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also compare with the outputs of this compiler
    #[arg(long, value_name = "CXX")]
    other_compiler: Vec<PathBuf>,
    /// Also compare with this flag added, and find the ones that matter
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    other_flag: Vec<String>,
    /// Also compare with the outputs in this built copy of the bundle
    #[arg(long, value_name = "DIR")]
    other_dir: Vec<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Shrink the bundle while the first difference stays
    #[arg(long)]
    reduce: bool,
    #[command(flatten)]
    shrinking: Shrinking,
    #[command(flatten)]
    tests: TestOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { dir, runs, other_compiler, other_flag, other_dir, json, reduce, mut shrinking, tests } = arguments;
    if runs < 2 && other_compiler.is_empty() && other_flag.is_empty() && other_dir.is_empty() {
        super::wrong_usage("one build has nothing to be compared with; use --runs 2 or more");
    }
    let compilers = other_compiler.into_iter().map(locate_compiler).collect::<Result<_>>()?;
    let comparisons =
        Comparisons { runs, compilers, flags: other_flag.into_iter().map(Into::into).collect(), dirs: other_dir };
    shrinking.searching.confinement.apply()?;
    let runner = CommandRunner::new(tests.timeout)?;
    let verdict = compare_builds(&bundle::open(&dir)?, &comparisons, &runner)?;
    print(if json { serde_json::to_string_pretty(&verdict)? + "\n" } else { verdict.to_string() });
    let Some(first) = verdict.findings.first() else { return Ok(0) };
    if reduce {
        let test = KeepsDiffering::new(first, runner.new_folder()?)?;
        let command = format!("modshrink determinism {}", shell_word(&dir));
        let criterion = Criterion {
            compiler: None,
            fingerprint: test.fingerprint,
            test: Arc::new(test),
            command,
            file: None,
            built_in: None,
            keep_valid: None,
        };
        shrinking.allow_empty = true;
        shrinking.summary_to_stderr = true;
        let status = shrinking.reduce(Layout::new(&[dir], shrinking.output.as_deref())?, criterion, &tests)?.status();
        return Ok(if status == 0 { DIFFERS } else { status });
    }
    Ok(DIFFERS)
}
