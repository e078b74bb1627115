//! How a build fails, and the built-in test that holds on to that.

mod builtin;
mod compilers;
mod control;
mod guards;
mod keep_valid;
mod need;
mod observed;
mod reading;
mod regression;
mod remembered;
mod replace_compiler;
mod saved;
mod signature;
mod subject;
mod symptom;
#[cfg(test)]
mod tests;
mod tracer;
mod triage;
mod versions;

use std::ffi::OsString;

use anyhow::{Context, Result};
use base::path;

use crate::analysis::Bundle;
use crate::process::{Invocation, Program};
pub use builtin::{BuiltIn, Expectation, Options};
pub use compilers::{Installed, clangs_for, newer_compilers};
pub use control::Control;
pub use guards::{Check, Guards, Warnings, runs_a_built_program};
pub use keep_valid::{KeepValid, recorded_makefile};
pub use need::Need;
pub use observed::{Observed, observe};
pub use reading::Failure;
pub use regression::{Regression, Resource};
pub use remembered::Remembered;
pub use replace_compiler::with_compiler;
pub use saved::{SavedFailure, SeenCommands};
pub use signature::{Kind, Signature, failed_target};
pub use symptom::Symptom;
pub use tracer::Tracer;
pub use triage::{Triage, triage};
pub use versions::{Bug, Compiler, Outcome, Trial, installed_compilers};

/// The `make` that builds a bundle, one command at a time, and with crashes made cheap.
pub fn make(bundle: &Bundle) -> Result<Invocation> {
    let makefile = bundle.build().makefile_path.as_ref().context(
        "there is no Makefile in the input; make a bundle with `modshrink import`, or name a test: modshrink TEST INPUT...",
    )?;

    Ok(Invocation {
        words: ["make", "-s", "-j1"].map(Into::into).into(),
        env: cheap_crashes(),
        dir: path::parent(makefile).to_vec(),
        program: Program::Make,
        ..Invocation::default()
    })
}

/// An environment in which a crash writes no files and looks up no symbols, and messages are in English.
pub fn cheap_crashes() -> Vec<(OsString, OsString)> {
    toolchain::crash::cheap_environment().map(|(name, value)| (name.into(), value.into())).into()
}
