//! How a build fails, and the built-in test that holds on to that.

mod builtin;
mod control;
mod signature;
mod stack;
#[cfg(test)]
mod tests;
mod versions;

use std::ffi::OsString;

use anyhow::{Context, Result};
use base::path;

use crate::analysis::Bundle;
use crate::process::{Invocation, Program};
pub use builtin::{BuiltIn, Expectation, Options};
pub use control::{Control, newer_compilers, with_compiler};
pub use signature::{Kind, Signature, failed_target};
pub use versions::{Compiler, Outcome, Trial, installed_compilers, try_compiler};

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
    })
}

/// An environment in which a crash writes no files and looks up no symbols, and messages are in English.
pub fn cheap_crashes() -> Vec<(OsString, OsString)> {
    // A leading `#` keeps Clang from announcing the change.
    let mut options = OsString::from("# ^-fno-crash-diagnostics ");
    options.push(std::env::var("CCC_OVERRIDE_OPTIONS").unwrap_or_default().trim_start_matches('#'));
    let env = [("LLVM_DISABLE_SYMBOLIZATION", "1".into()), ("CCC_OVERRIDE_OPTIONS", options), ("LANGUAGE", "C".into())];
    env.map(|(name, value)| (name.into(), value)).into()
}
