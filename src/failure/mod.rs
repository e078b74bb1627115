//! How a build fails, and the built-in test that holds on to that.

mod blame;
mod builder;
mod builtin;
mod check;
mod comparison;
mod compilers;
mod conflict;
mod control;
mod diagnosis;
mod experiment;
mod guards;
mod keep_valid;
mod menders;
mod need;
mod observed;
mod reading;
mod regression;
mod remembered;
mod replace_compiler;
mod saved;
mod sighting;
mod signature;
mod subject;
mod symptom;
#[cfg(test)]
mod tests;
mod tracer;
mod versions;
pub mod workaround;
mod wrong_code;

use std::ffi::OsString;

use anyhow::{Context, Result};
use base::path;

use crate::analysis::Bundle;
use crate::platform;
use crate::process::{Invocation, Program};
pub use blame::{Blame, Party};
pub use builder::{Builder, run_without_a_cache};
pub use builtin::{BuiltIn, Expectation, Options};
pub use check::Check;
pub use comparison::Across;
pub use compilers::{Installed, clangs_for, default_standard};
pub use control::Control;
pub use diagnosis::{Diagnosis, Question, diagnose};
pub use experiment::{CONTROL_ALLOWANCE, Experiment};
pub use guards::{Guards, Warnings, runs_a_built_program};
pub use keep_valid::{KeepValid, recorded_makefile};
pub use menders::Menders;
pub use need::Need;
pub use observed::{Observed, observe, with_expected_output, with_known_compilers};
pub use reading::Failure;
pub use regression::{Regression, Resource};
pub use remembered::Remembered;
pub use replace_compiler::with_compiler;
pub use saved::{SavedFailure, SeenCommands};
pub use sighting::Sighting;
pub use signature::{Kind, Signature, failed_target};
pub use symptom::Symptom;
pub use tracer::Tracer;
pub use versions::{Compiler, Outcome, Trial, installed_compilers};
pub use wrong_code::{Location, comparing, locate, locate_and_shorten, with_reference};

const ONE_JOB: &str = "-j1";

/// The `make` that builds a bundle, one command at a time, and with crashes made cheap.
pub fn make(bundle: &Bundle) -> Result<Invocation> {
    let makefile = bundle.build().makefile_path.as_ref().context(
        "there is no Makefile in the input; make a bundle with `modshrink import`, or name a test: modshrink TEST INPUT...",
    )?;

    Ok(Invocation {
        words: ["make", "-s", ONE_JOB].map(Into::into).into(),
        env: cheap_crashes(),
        dir: path::parent(makefile).to_vec(),
        program: Program::Make,
        ..Invocation::default()
    })
}

/// A `make` that fills the cache for the serial one, with this many commands at once. `None` if that gains nothing.
///
/// It makes only the first targets that do nothing but compile, as a Makefile may rely on the order of its other
/// commands. It leaves out the last target, whose failure the cache would not keep.
pub fn in_parallel(bundle: &Bundle, serial: &Invocation, jobs: usize) -> Option<Invocation> {
    let build = bundle.build();
    let is_harmless = |command: &makefile::Command| {
        command.is_compiler || command.words.first().is_some_and(|program| program.text == "mkdir")
    };
    let only_compiles = |job: &makefile::Job| job.dir == serial.dir && job.commands.iter().all(is_harmless);
    let needed = build.makefile.jobs.iter().enumerate().filter(|(_, job)| job.needed);
    let last = build.steps.iter().rfind(|step| step.needed)?.job;
    // No compilation waits for a static library.
    let archives = |job: &makefile::Job| {
        let runs = |command: &makefile::Command, is_it: fn(&[u8]) -> bool| {
            command.words.first().is_some_and(|it| is_it(&it.text))
        };
        let is_part_of_it = |program: &[u8]| {
            toolchain::link::is_archiver(program) || program.ends_with(b"ranlib") || matches!(program, b"rm" | b"mkdir")
        };
        job.commands.iter().any(|command| runs(command, toolchain::link::is_archiver))
            && job.commands.iter().all(|command| runs(command, is_part_of_it))
    };
    let needed = needed.filter(|(_, job)| !archives(job));
    let end = needed.clone().find(|(_, job)| !only_compiles(job)).map_or(last, |(index, _)| index.min(last));

    let steps: Vec<usize> =
        (0..build.steps.len()).filter(|step| build.steps[*step].needed && build.steps[*step].job < end).collect();
    let follows = |pair: &[usize]| {
        let (earlier, later) = (&build.steps[pair[0]], &build.steps[pair[1]]);
        earlier.job == later.job || later.uses.contains(&pair[0])
    };
    if jobs < 2 || !build.makefile.exact || steps.windows(2).all(follows) {
        return None;
    }
    let mut make = serial.clone();
    *make.words.iter_mut().find(|word| *word == ONE_JOB)? = format!("-j{jobs}").into();
    make.words.push("--".into());
    for (_, job) in needed.filter(|(index, job)| *index < end && !job.commands.is_empty()) {
        // Make would take such a name for an assignment.
        if job.target.contains(&b'=') {
            return None;
        }
        make.words.push(platform::os(&job.target).into());
    }
    Some(make)
}

/// An environment in which a crash writes no files and looks up no symbols, and messages are in English.
pub fn cheap_crashes() -> Vec<(OsString, OsString)> {
    toolchain::crash::cheap_environment().map(|(name, value)| (name.into(), value.into())).into()
}
