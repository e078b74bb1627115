//! Which compilers have a bundle's bug.

use anyhow::{Result, bail, ensure};
use bstr::BString;

use crate::failure::{Compiler, Observed, Outcome, Trial, diagnose, installed_compilers};
use crate::human::note;
use crate::process::CommandRunner;

const FORMAT_VERSION: u32 = 1;

/// Tries the named compilers, or else all that are installed. The bug is what the bundle's own compiler shows.
pub fn versions(seen: Observed, named: Vec<BString>, runner: &CommandRunner) -> Result<Vec<Trial>> {
    if let Some(tool) = seen.bundle.build().failing_tool() {
        bail!(
            "this bug is one of {tool}, which no compiler can stand in for; put each release of it into the Makefile by hand"
        );
    }
    let bug = seen.traced(runner)?;
    note(format!("the failure is: {}", bug.failure.signature.headline()));
    note(diagnose(&bug.bundle, &bug.question().without_guards(), &mut &*runner)?.blame.to_string());
    let mut compilers: Vec<_> = named.into_iter().map(|name| Compiler::ask(name, runner)).collect();
    if compilers.is_empty() {
        compilers = installed_compilers(None, runner);
    }
    ensure!(!compilers.is_empty(), "there is no clang++ and no g++ on PATH; name compilers with --compiler");
    compilers.into_iter().map(|compiler| bug.try_compiler(compiler, runner)).collect()
}

pub fn as_table(trials: &[Trial]) -> String {
    let width = trials.iter().map(|trial| trial.compiler.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for Trial { compiler, outcome, failure } in trials {
        text += &format!("{:width$}  {:8}  {outcome}", compiler.name.to_string(), compiler.version);
        if let (Outcome::Other, Some(failure)) = (outcome, failure) {
            text += &format!(": {}", failure.headline());
        }
        text += "\n";
    }
    text
}

pub fn as_json(trials: &[Trial]) -> String {
    let row = |Trial { compiler, outcome, .. }: &Trial| serde_json::json!({"name": compiler.name.to_string(), "version": compiler.version, "outcome": outcome});
    let compilers: Vec<_> = trials.iter().map(row).collect();
    format!("{:#}\n", serde_json::json!({"format_version": FORMAT_VERSION, "compilers": compilers}))
}
