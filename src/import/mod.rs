//! From a failing build to a self-contained bundle.
//!
//! One of the `sources` lists the commands, and `build` makes sense of them. A `replay` runs them beside the user's
//! tree, which shows the one that fails and the files that are read. `assemble` copies those and writes the Makefile,
//! and `proof` runs the copy.

mod assemble;
mod build;
mod command;
mod compiler;
mod imports;
mod listing;
mod path_map;
mod proof;
mod replay;
mod request;
mod sources;

use anyhow::Result;

use crate::failure::Signature;
use crate::process::CommandRunner;
pub use assemble::Copy;
use build::Build;
pub use request::{Request, Source};

/// The bundle, and the failure that it shares with the build.
pub fn import(request: &Request, runner: &CommandRunner) -> Result<(Copy, Signature)> {
    let mut build = Build::new(sources::read(request, runner)?, request)?;
    compiler::resolve(&mut build.commands, request.compiler.as_ref(), runner)?;
    let failure = replay::first_failure(&build, runner)?;
    Ok((proof::proven_bundle(&build, &failure, runner)?, failure.signature))
}
