//! From a failing build to a self-contained bundle.
//!
//! `watch` or one of the `sources` lists the commands, and `build` makes sense of them. A `replay` runs them beside the user's
//! tree, which shows those that fail and the files that are read. `assemble` copies those and writes the Makefile,
//! and `proof` runs the copy.

mod assemble;
mod build;
mod command;
mod compiler;
pub mod data_files;
mod group;
mod imports;
mod libraries;
mod listing;
mod mirror;
mod path_map;
mod proof;
mod replay;
mod request;
mod sources;
mod tools;
mod watch;

use anyhow::Result;

use crate::failure::{Control, Diagnosis, Failure, Observed, Remembered, Symptom, diagnose};
use crate::human::note;
use crate::oracle::Finished;
use crate::process::{CommandRunner, Exit, Interrupted};
use crate::rewrite::fresh_bundle;
pub use assemble::Copy;
use build::Build;
pub use group::Group;
pub use request::{Request, Source};
pub use watch::{Purpose, Recording, watch};

/// Runs the commands that may fail, beside the user's tree.
pub fn replay(source: Source, request: &Request, runner: &CommandRunner) -> Result<(Replayed, Vec<Group>)> {
    let listing = match source {
        Source::Listing(place) => sources::read(&place, request, runner)?,
        Source::Watched(recording) => recording.listing(runner)?,
    };
    let mut build = Build::new(listing, request)?;
    compiler::resolve(&mut build.commands, request.compiler.as_ref(), runner)?;
    let groups = group::groups(replay::failures(&build, runner)?, &build);
    Ok((Replayed(build), groups))
}

/// A build whose failures are known.
pub struct Replayed(Build);

/// A bundle that fails as the build does.
pub struct Imported {
    pub copy: Copy,
    build: Finished,
    symptom: Symptom,
}

impl Replayed {
    /// What to say of the programs that were not replayed, in sentences with a space before each.
    pub fn remark(&self) -> &str {
        &self.0.remark
    }

    pub fn import(&mut self, group: &Group, runner: &CommandRunner) -> Result<Imported> {
        let (build, failure) = (&mut self.0, &group.failure);
        let as_listed = build.commands.clone();
        let mut was_native = false;
        for needed in &failure.needed {
            was_native |= compiler::name_processor(&mut build.commands[needed.command], runner)?;
        }
        let (mut copy, run) = match proof::proven_bundle(build, failure, runner) {
            Err(error) if was_native && !error.is::<Interrupted>() => {
                note(
                    "the bug needs more of this processor than its name says, so `native` stays, and it may not show elsewhere",
                );
                build.commands = as_listed;
                proof::proven_bundle(build, failure, runner)?
            }
            other => other?,
        };
        let bundle = fresh_bundle(copy.tree.clone());
        let program = bundle.build().failing_tool().or(bundle.build().compiler());
        copy.tree = Remembered::new(program, &failure.signature, &build.symptom, runner).added_to(&copy.tree)?;
        Ok(Imported { copy, build: run, symptom: build.symptom.clone() })
    }
}

impl Imported {
    pub fn observed(&self) -> Observed {
        let bundle = fresh_bundle(self.copy.tree.clone());
        // A command that has passed the time limit has taken make with it.
        let failure = match Failure::of(&self.build, &self.symptom, &bundle) {
            Some(failure) if self.build.exit != Exit::TIMED_OUT => failure,
            _ => Failure::of_a_hang(),
        };
        let build = Finished::unwatched((self.build.exit, self.build.output.clone()));
        Observed { bundle, symptom: self.symptom.clone(), failure, build, is_flaky: false }
    }

    pub fn diagnose(
        &self,
        good_compiler: Option<Control>,
        allows_invalid: bool,
        runner: &CommandRunner,
    ) -> Result<Diagnosis> {
        let seen = self.observed();
        let mut question = seen.question().without_guards();
        question.good_compiler = good_compiler;
        question.allows_invalid = allows_invalid;
        diagnose(&seen.bundle, &question, &mut &*runner)
    }
}
