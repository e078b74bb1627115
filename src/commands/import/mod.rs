//! From a failing build to a self-contained bundle.
//!
//! A `source` lists the commands. A `replay` runs them beside the user's tree, which shows the
//! one that fails and the files that are read. `assemble` copies those and writes the Makefile.

mod assemble;
mod command;
mod compiler;
mod gcc_modules;
mod path_map;
mod replay;
mod reproducer;
mod shell;
mod source;

use std::path::PathBuf;

use anyhow::{Result, bail};
use bstr::BString;

use crate::analysis::Bundle;
use crate::failure::{self, Signature};
use crate::human::last_lines;
use crate::process::CommandRunner;
use crate::workspace::Snapshot;

pub struct Request {
    pub source: PathBuf,
    pub target: Option<String>,
    pub directory: Option<PathBuf>,
    pub compiler: Option<BString>,
}

/// The bundle, and the failure that it shares with the build.
pub fn import(request: &Request, runner: &CommandRunner) -> Result<(Snapshot, Signature)> {
    const TRIES: usize = 3;
    let mut build = source::read(request, runner)?;
    compiler::resolve(&mut build.commands, request.compiler.as_ref(), runner)?;
    let failure = replay::first_failure(&build, runner)?;
    let mut output = Vec::new();
    for lean in [true, false] {
        let bundle = Bundle::new(assemble::bundle(&build, &failure, lean, runner)?, Default::default());
        for _ in 0..TRIES {
            let run = runner.run_on(&bundle.snapshot, &failure::make(&bundle)?)?;
            if failure.signature.is_shown_by(&run) {
                return Ok((bundle.snapshot, failure.signature));
            }
            output = run.1;
        }
    }
    bail!(
        "the build fails with `{}`, but its copy does not, so nothing was written. Does the bug depend on a path, on the \
         environment or on chance? You can still reduce a copy of the project with a test of your own. The copy printed:{}",
        failure.signature,
        last_lines(&output)
    )
}
