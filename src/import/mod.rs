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
mod path_map;
mod proof;
mod replay;
mod sources;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use bstr::BString;

use crate::failure::{Signature, Symptom};
use crate::process::CommandRunner;
pub use assemble::Copy;
use build::Build;

/// The remedy for whatever cannot be read from a file.
const WATCH_INSTEAD: &str = "let modshrink watch the real build: modshrink import -o DIR -- COMMAND";

pub enum Source {
    /// A file or folder that lists commands.
    Listing(PathBuf),
    /// The user's own build command.
    Command(Vec<OsString>),
}

pub struct Request {
    pub source: Source,
    pub target: Option<String>,
    pub directory: Option<PathBuf>,
    pub compiler: Option<BString>,
    pub symptom: Symptom,
}

/// The bundle, and the failure that it shares with the build.
pub fn import(request: &Request, runner: &CommandRunner) -> Result<(Copy, Signature)> {
    let mut build = Build::new(sources::read(request, runner)?, request)?;
    compiler::resolve(&mut build.commands, request.compiler.as_ref(), runner)?;
    let failure = replay::first_failure(&build, runner)?;
    Ok((proof::proven_bundle(&build, &failure, runner)?, failure.signature))
}
