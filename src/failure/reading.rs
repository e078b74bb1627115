//! How one build of a bundle has failed. Reducing, `versions` and `export` all go by this.

use std::cmp::Ordering;

use anyhow::{Result, bail};
use bstr::BString;
use toolchain::{crash, driver};

use super::signature::failed_target;
use super::{Kind, Signature, Symptom, runs_a_built_program};
use crate::analysis::Bundle;
use crate::human::last_lines;
use crate::oracle::Finished;
use crate::process::Exit;

#[derive(Clone, PartialEq)]
pub struct Failure {
    pub signature: Signature,
    /// The target that make gives up on. `None` if the build succeeds.
    pub target: Option<String>,
    /// The architecture for which that target's last command compiles, unless it is this machine's.
    pub architecture: Option<BString>,
}

impl Failure {
    /// `None` if the build shows no bug.
    pub fn of(build: &Finished, symptom: &Symptom, bundle: &Bundle) -> Option<Failure> {
        let target = if build.exit == Exit::SUCCESS { None } else { Some(failed_target(&build.output)?.0) };
        let signature = match &symptom.pattern {
            Some(pattern) => Signature::matching(pattern, &build.output)?,
            None => target.as_ref().and_then(|_| Signature::of(&build.output))?,
        };
        let jobs = &bundle.build().makefile.jobs;
        let mut steps = bundle.build().steps.iter().filter(|step| step.needed);
        let failing = steps.rfind(|step| target.as_ref().is_none_or(|target| jobs[step.job].target == *target));
        let words: Vec<&[u8]> = failing.iter().flat_map(|step| step.words()).map(|word| &word.text[..]).collect();
        Some(Failure { signature, target, architecture: driver::foreign_architecture(&words) })
    }

    /// For a build that was ended from outside, so that make has named no target.
    pub fn of_a_hang() -> Failure {
        Failure { signature: Signature::new(Kind::Hang, ""), target: Some(String::new()), architecture: None }
    }

    /// The failure of a build that must show a bug. The error says why what it shows is none.
    pub fn read(build: &Finished, symptom: &Symptom, bundle: &Bundle) -> Result<Failure> {
        let Symptom { pattern, hang, memory, .. } = symptom;
        let cause = match (Failure::of(build, symptom, bundle), pattern) {
            (None, Some(pattern)) => format!("the build prints nothing that matches --signature '{pattern}'"),
            (None, None) if build.exit == Exit::SUCCESS => bail!(
                "the build succeeds, so there is no bug. Is the right compiler in the Makefile? {}",
                Symptom::REMEDY
            ),
            (None, None) => "make fails before any command does; mend the Makefile".into(),
            (Some(found), Some(_)) => return Ok(found),
            (Some(found), None) => match found.signature.kind {
                Kind::Hang if hang.is_none() => "a command was ended from outside".into(),
                kind if hang.is_some() && kind != Kind::Hang => {
                    "the build fails, but nothing hangs; drop --hang".into()
                }
                kind if memory.is_some() && kind != Kind::Memory => {
                    "the build fails, but no compiler says that it is out of memory; raise --memory-over, or drop it"
                        .into()
                }
                _ if ["Error 126", "Error 127"].contains(&found.signature.text.as_str()) => {
                    "a program of the build is missing; install it, or mend the Makefile".into()
                }
                _ if found.signature.is_only_an_exit_status()
                    && !(found.is_at_run_time(build, bundle) && super::guards::names_a_built_program(bundle)) =>
                {
                    let printed = last_lines(&build.output);
                    bail!(
                        "{}. Nothing was changed. The build printed:{printed}{}",
                        Signature::ONLY_A_STATUS,
                        crate::process::confinement::as_a_cause()
                    )
                }
                _ => return Ok(found),
            },
        };
        bail!("{cause}. Nothing was changed. The build printed:{}", last_lines(&build.output))
    }

    /// Whether a build that fails in another way has got past this failure: to a later target, or to the end of the
    /// invalid code on which the compiler has crashed.
    pub(super) fn is_passed_by(&self, build: &Finished, bundle: &Bundle) -> bool {
        let place = |target: &str| bundle.build().makefile.jobs.iter().position(|job| job.target == target);
        let reached = failed_target(&build.output).and_then(|(target, _)| place(&target));
        let (Some(ours), Some(reached)) = (self.target.as_deref().and_then(place), reached) else { return false };
        let has_only_known_errors =
            |found: Signature| found.kind == Kind::Diagnostic && found.errors.is_subset(&self.signature.errors);
        match reached.cmp(&ours) {
            Ordering::Less => false,
            Ordering::Equal => {
                self.signature.crashes_on_invalid_code()
                    && Signature::of(&build.output).is_some_and(has_only_known_errors)
            }
            Ordering::Greater => true,
        }
    }

    /// Whether what fails is a program that the build runs, and not a compiler.
    pub fn is_at_run_time(&self, build: &Finished, bundle: &Bundle) -> bool {
        let jobs = &bundle.build().makefile.jobs;
        let job = jobs.iter().find(|job| self.target.as_ref().is_some_and(|target| job.target == *target));
        let only_compiles = job.is_some_and(|job| job.commands.iter().all(|command| command.is_compiler));
        if only_compiles || build.compilations.iter().any(|command| command.exit != Exit::SUCCESS) {
            return false;
        }
        match self.signature.kind {
            Kind::WrongCode => true,
            Kind::Crash => !crash::is_reported(&build.output),
            Kind::Sanitizer | Kind::Hang => runs_a_built_program(bundle),
            _ => false,
        }
    }
}
