//! Which compilers show a bundle's failure.

use std::path::Path;

use anyhow::Result;
use bstr::BString;
use toolchain::driver::release;
use toolchain::{Toolchain, flags};

use super::compilers::releases;
use super::{Kind, Signature, Symptom, with_compiler};
use crate::analysis::Bundle;
use crate::platform;
use crate::process::CommandRunner;
use crate::process::flaky::first_sight;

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

/// Builds the bundle with another compiler. A flaky bug gets several runs before the compiler counts as passing.
pub fn try_compiler(
    bundle: &Bundle,
    compiler: Compiler,
    bug: &Signature,
    symptom: &Symptom,
    is_flaky: bool,
    runner: &CommandRunner,
) -> Result<Trial> {
    let tree = with_compiler(bundle, &compiler.name)?;
    let make = symptom.make(bundle)?;
    let (run, _) = first_sight(|| runner.run_on(&tree, &make), |run| !is_flaky || symptom.ends_the_wait(run))?;
    let failure = symptom.read(&run).or_else(|| Signature::of_run(&run));
    let outcome = match &failure {
        None => Outcome::Passes,
        Some(found) if bug.is_shown_by(&run) || is_the_same_in_another_release(bug, found) => Outcome::Fails,
        // The code's own errors stay when the crash is mended.
        Some(found) if bug.crashes_on_invalid_code() && bug.has_errors_of(found) => Outcome::Passes,
        Some(_) => Outcome::Other,
    };
    Ok(Trial { compiler, outcome, failure })
}

/// Offsets and inlining differ between builds, so it is enough that one's innermost function is among the other's.
fn is_the_same_in_another_release(bug: &Signature, found: &Signature) -> bool {
    let has_innermost_of = |one: &Signature, other: &Signature| {
        other.functions().next().is_none_or(|innermost| one.functions().any(|function| function == innermost))
    };
    let in_one_place = has_innermost_of(bug, found) || has_innermost_of(found, bug);
    // A message may end with a place in the compiler's source, or with what stands in for a missing stack.
    let [ours, theirs] = [bug, found].map(|signature| signature.text.split(", at").next());
    bug.kind == found.kind && ours == theirs && bug.subjects.first() == found.subjects.first() && in_one_place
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
