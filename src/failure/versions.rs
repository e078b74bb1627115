//! Which compilers show a bundle's failure.

use std::path::Path;

use anyhow::Result;
use bstr::BString;
use toolchain::driver::release;
use toolchain::{Toolchain, flags};

use super::compilers::releases;
use super::{Failure, Kind, Signature, Symptom, Tracer, with_compiler};
use crate::analysis::Bundle;
use crate::oracle::Finished;
use crate::platform;
use crate::process::flaky::first_sight;
use crate::process::{CommandRunner, Exit, Invocation};
use crate::workspace::Snapshot;

#[derive(Clone)]
pub struct Compiler {
    /// A name on PATH, or a path.
    pub name: BString,
    pub toolchain: Option<Toolchain>,
    /// Such as `19.1.7`. It is empty if the compiler does not tell.
    pub version: String,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The build fails with this bug.
    Fails,
    Passes,
    /// The build fails in another way.
    Other,
}

/// What one compiler makes of a bundle.
pub struct Trial {
    pub compiler: Compiler,
    pub outcome: Outcome,
    /// How the build has failed, if it has.
    pub failure: Option<Signature>,
}

impl Compiler {
    /// The compiler's own words count, as `c++` and wrappers may be either kind.
    pub fn ask(name: BString, runner: &CommandRunner) -> Compiler {
        let answer =
            runner.output(&[platform::os(&name), flags::PRINT_VERSION.as_ref()], Path::new(".")).unwrap_or_default();
        Compiler { name, toolchain: Toolchain::of_version_text(&answer), version: release(&answer) }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Outcome::Fails => "fails",
            Outcome::Passes => "passes",
            Outcome::Other => "fails in another way",
        })
    }
}

/// The C++ compilers on PATH, of one kind or of both. Within a kind, the oldest comes first.
pub fn installed_compilers(toolchain: Option<Toolchain>, runner: &CommandRunner) -> Vec<Compiler> {
    let kinds = toolchain.map_or(vec![Toolchain::Clang, Toolchain::Gcc], |kind| vec![kind]);
    let names = kinds.into_iter().flat_map(|kind| releases(kind).into_iter().rev());
    names.map(|(_, name)| Compiler::ask(name, runner)).collect()
}

/// A bug as it is compared with the failures of other compilers.
pub struct Bug<'a> {
    bundle: &'a Bundle,
    symptom: &'a Symptom,
    is_flaky: bool,
    runner: &'a CommandRunner,
    pub failure: Failure,
}

impl<'a> Bug<'a> {
    pub fn new(
        bundle: &'a Bundle,
        seen: Failure,
        symptom: &'a Symptom,
        is_flaky: bool,
        runner: &'a CommandRunner,
    ) -> Result<Bug<'a>> {
        let bug = Bug { bundle, symptom, is_flaky, runner, failure: seen };
        Ok(Bug { failure: bug.with_frames(bug.failure.clone(), bundle)?, ..bug })
    }

    /// A flaky bug gets several runs before a compiler counts as passing.
    fn build(&self, tree: &Snapshot, make: &Invocation) -> Result<Finished> {
        let is_settled = |run: &_| !self.is_flaky || self.symptom.ends_the_wait(run);
        Ok(Finished::unwatched(first_sight(|| self.runner.run_on(tree, make), is_settled)?.0))
    }

    fn with_frames(&self, failure: Failure, bundle: &Bundle) -> Result<Failure> {
        if !failure.signature.lacks_a_place {
            return Ok(failure);
        }
        let build = |tree: &Snapshot, make: &Invocation| self.build(tree, make);
        let traced = Tracer::find(&failure, (bundle, self.symptom), &self.runner.new_folder()?, build)?;
        Ok(traced.map_or(failure, |(traced, _)| traced))
    }

    /// Builds the bundle with another compiler.
    pub fn try_compiler(&self, compiler: Compiler) -> Result<Trial> {
        let bundle = Bundle::new(with_compiler(self.bundle, &compiler.name)?, Default::default());
        let build = self.build(&bundle.snapshot, &self.symptom.make(&bundle)?)?;
        let found =
            Failure::of(&build, self.symptom, &bundle).or_else(|| Failure::of(&build, &Symptom::default(), &bundle));
        let found = found.map(|found| self.with_frames(found, &bundle)).transpose()?;
        let bug = &self.failure.signature;
        let outcome = match &found {
            None if build.exit == Exit::SUCCESS => Outcome::Passes,
            Some(found) if self.failure.is_in_another_release(found) => Outcome::Fails,
            // The code's own errors stay when the crash is mended.
            Some(found) if bug.crashes_on_invalid_code() && bug.has_errors_of(&found.signature) => Outcome::Passes,
            _ => Outcome::Other,
        };
        Ok(Trial { compiler, outcome, failure: found.map(|found| found.signature) })
    }
}

impl Signature {
    /// The frames of a crash that have names, the innermost first.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.places.iter().filter_map(|frame| frame.name.as_deref())
    }

    /// Whether a failure is only a rejection of code, with errors that came before this crash too.
    fn has_errors_of(&self, found: &Signature) -> bool {
        found.kind == Kind::Diagnostic && self.errors.contains(&found.text)
    }
}
