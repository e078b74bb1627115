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
mod libraries;
mod listing;
mod path_map;
mod proof;
mod replay;
mod request;
mod sources;
mod tools;

use anyhow::Result;

use crate::analysis::Bundle;
use crate::failure::{Remembered, Signature};
use crate::human::note;
use crate::process::{CommandRunner, Exit, Interrupted};
pub use assemble::Copy;
use build::Build;
use listing::{Listing, Origin};
pub use request::{Request, Source};
pub use sources::CannotWatch;

/// The commands of a build. One that is watched has run by now.
pub struct Commands(Listing);

impl Commands {
    pub fn read(request: &Request, runner: &CommandRunner) -> Result<Commands> {
        Ok(Commands(sources::read(request, runner)?))
    }

    /// How a watched build has ended, and what it has printed.
    pub fn run(&self) -> Option<(Exit, &[u8])> {
        if let Origin::Watched { exit, output, .. } = &self.0.origin { Some((*exit, output)) } else { None }
    }

    /// The bundle, and the failure that it shares with the build.
    pub fn import(self, request: &Request, runner: &CommandRunner) -> Result<(Copy, Signature)> {
        let mut build = Build::new(self.0, request)?;
        compiler::resolve(&mut build.commands, request.compiler.as_ref(), runner)?;
        let failure = replay::first_failure(&build, runner)?;
        let as_listed = build.commands.clone();
        let mut was_native = false;
        for needed in &failure.needed {
            was_native |= compiler::name_processor(&mut build.commands[needed.command], runner)?;
        }
        let mut copy = match proof::proven_bundle(&build, &failure, runner) {
            Err(error) if was_native && !error.is::<Interrupted>() => {
                note(
                    "the bug needs more of this processor than its name says, so `native` stays, and it may not show elsewhere",
                );
                proof::proven_bundle(&Build { commands: as_listed, ..build }, &failure, runner)?
            }
            other => other?,
        };
        let bundle = Bundle::new(copy.tree.clone(), Default::default());
        copy.tree = Remembered::new(&bundle, &failure.signature, &request.symptom, runner).added_to(&copy.tree)?;
        Ok((copy, failure.signature))
    }
}
