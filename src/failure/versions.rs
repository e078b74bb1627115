//! Which compilers show a bundle's failure.

use std::path::Path;

use anyhow::Result;
use bstr::BString;
use toolchain::driver::release;
use toolchain::{Toolchain, flags};

use super::compilers::releases;
use super::{Across, Control, Failure, Kind, Observed, Signature, Symptom};
use crate::analysis::Bundle;
use crate::platform;
use crate::process::{CommandRunner, Exit};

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

impl Observed {
    /// Builds the bundle with another compiler, in the same standard.
    pub fn try_compiler(&self, compiler: Compiler, runner: &CommandRunner) -> Result<Trial> {
        let bundle = Bundle::new(Control::Compiler(compiler.name.clone()).tree(&self.bundle)?, Default::default());
        let build = self.build(&bundle.snapshot, &self.symptom.make(&bundle)?, runner)?;
        let found =
            Failure::of(&build, &self.symptom, &bundle).or_else(|| Failure::of(&build, &Symptom::default(), &bundle));
        let found = found.map(|found| self.with_frames(found, &bundle, runner)).transpose()?;
        let bug = &self.failure.signature;
        let is_known_error = |found: &Signature| found.kind == Kind::Diagnostic && bug.errors.contains(&found.text);
        let outcome = match &found {
            None if build.exit == Exit::SUCCESS => Outcome::Passes,
            Some(found) if found.target == self.failure.target && bug.is_same(&found.signature, Across::Releases) => {
                Outcome::Fails
            }
            // The code's own errors stay when the crash is mended.
            Some(found) if bug.crashes_on_invalid_code() && is_known_error(&found.signature) => Outcome::Passes,
            _ => Outcome::Other,
        };
        Ok(Trial { compiler, outcome, failure: found.map(|found| found.signature) })
    }
}
