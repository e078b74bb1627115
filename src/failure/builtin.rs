//! The test of `modshrink DIR`: make fails as it did at first, and the code is still valid.

use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use base::path;
use bstr::{BString, ByteSlice};

use super::signature::failed_target;
use super::{Guards, Kind, Signature, Symptom};
use crate::analysis::{Bundle, Class};
use crate::oracle::{Finished, Session, Test, Verdict};
use crate::platform;
use crate::process::{Exit, Invocation, Stop};

#[derive(Clone, Debug)]
pub struct Options {
    pub symptom: Symptom,
    pub good_compiler: Option<BString>,
    /// Whether targets may be renamed.
    pub renames: bool,
    /// Whether only those failures get a control that invalid code shows too, and warnings do not count.
    pub allows_invalid: bool,
}

/// How one build has shown the bug.
#[derive(Clone, PartialEq)]
pub struct Failure {
    pub signature: Signature,
    /// The target that make gives up on. `None` if the build succeeds.
    pub target: Option<String>,
}

/// What is learned from the first builds.
pub struct Expectation {
    pub failure: Failure,
    /// The environment that loads the tracer, if the compiler does not say where it crashes.
    pub tracer: Vec<(OsString, OsString)>,
    /// The names in a link error that the input defines.
    defined: Vec<String>,
    pub guards: Guards,
    /// Why the result may not be the bug, if nothing sound guards against that.
    pub doubt: Option<String>,
}

pub struct BuiltIn {
    pub options: Options,
    /// Set before the first test.
    pub expectation: OnceLock<Expectation>,
}

/// Writes the tracer into a folder, and returns the environment in which compilers load it.
pub fn install_tracer(folder: &Path) -> Result<Vec<(OsString, OsString)>> {
    const NAME: &str = "libmodshrink-tracer.so";
    let file = folder.join(NAME);
    std::fs::write(&file, toolchain::crash::TRACER).with_context(|| format!("cannot write {}", file.display()))?;
    let appended = |variable: &str, item: &Path| {
        let mut list = std::env::var_os(variable).unwrap_or_default();
        list.push(if list.is_empty() { "" } else { ":" });
        list.push(item);
        (variable.into(), list)
    };
    // The loader splits `LD_PRELOAD` at blanks, and its search path only at colons.
    if platform::bytes(&file).contains(&b' ') {
        return Ok(vec![appended("LD_PRELOAD", Path::new(NAME)), appended("LD_LIBRARY_PATH", folder)]);
    }
    Ok(vec![appended("LD_PRELOAD", &file)])
}

impl Failure {
    /// `None` if the build shows no bug.
    pub fn of(build: &Finished, symptom: &Symptom) -> Option<Failure> {
        let target = if build.exit == Exit::SUCCESS { None } else { Some(failed_target(&build.output)?.0) };
        let signature = match &symptom.pattern {
            Some(pattern) => Signature::matching(pattern, &build.output)?,
            None => target.as_ref().and_then(|_| Signature::of(&build.output))?,
        };
        Some(Failure { signature, target })
    }
}

impl Expectation {
    pub fn new(failure: Failure, bundle: &Bundle) -> Expectation {
        let mut defined = Vec::new();
        if failure.signature.kind == Kind::Link
            && let Some(symbol) = failure.signature.subjects.first()
        {
            defined.extend(symbol.path.last().filter(|name| has_body(bundle, name)).cloned());
        }
        Expectation { failure, tracer: Vec::new(), defined, guards: Guards::default(), doubt: None }
    }
}

/// Whether a function or class of this name is defined.
fn has_body(bundle: &Bundle, name: &str) -> bool {
    bundle.files_of(Class::Cpp).filter(|file| file.text().contains_str(name)).any(|file| {
        let source = file.source();
        let mut definitions = source.decls.iter().filter(|decl| decl.body().is_some());
        definitions.any(|decl| decl.name_token().is_some_and(|token| source.at(token) == name.as_bytes()))
    })
}

impl BuiltIn {
    pub fn doubt(&self) -> Option<String> {
        self.expectation.get()?.doubt.clone()
    }

    fn make(&self, expected: &Expectation, bundle: &Bundle) -> Result<Invocation> {
        let mut make = self.options.symptom.make(bundle)?;
        make.env.extend(expected.tracer.iter().cloned());
        Ok(make)
    }

    fn fails_as(&self, expected: &Expectation, build: &Finished, bundle: &Bundle) -> bool {
        let Some(found) = Failure::of(build, &self.options.symptom) else { return false };
        let renames = bundle.snapshot.renames();
        let same_target = match (&expected.failure.target, &found.target) {
            (Some(old), Some(new)) => old == new || self.is_renamed(old.as_bytes(), new.as_bytes(), bundle),
            (old, new) => old == new,
        };
        same_target
            && expected.failure.signature.has_become(&found.signature, renames)
            && expected.defined.iter().all(|name| has_body(bundle, renames.present_name(name)))
    }

    fn is_renamed(&self, old_target: &[u8], new_target: &[u8], bundle: &Bundle) -> bool {
        // Short names are handed out anew, so the old one may now belong to an earlier target.
        let mut from_failure = bundle.build().makefile.jobs.iter().skip_while(|job| job.target != new_target);
        self.options.renames
            && path::extension(old_target) == path::extension(new_target)
            && from_failure.all(|job| job.target != old_target)
    }
}

impl Test for BuiltIn {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let bundle = Bundle::new(session.job.tree.clone(), Default::default());
        let Some(expected) = self.expectation.get() else { return Ok(Verdict::Boring) };
        let Ok(make) = self.make(expected, &bundle) else { return Ok(Verdict::Boring) };
        let build = session.run(&make)?;
        // The guards cost more builds, so they come last.
        let is_interesting = self.fails_as(expected, &build, &bundle)
            && expected.guards.allow_own_output(&build.output)
            && expected.guards.hold(session, &bundle, &self.options.symptom)?;
        Ok(if is_interesting { Verdict::Interesting } else { Verdict::Boring })
    }
}
