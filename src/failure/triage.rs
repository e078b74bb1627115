//! Whether a failure is a bug of the toolchain, or deserved.

use anyhow::Result;
use toolchain::diagnostics::is_only_about_merging;
use toolchain::validity::{VALGRIND_HAS_FOUND, fails_by_a_warning};

use super::{Check, Control, Failure, Guards, Kind, Need, Signature, Symptom, newer_compilers};
use crate::analysis::Bundle;
use crate::oracle::Finished;
use crate::process::{CommandRunner, Exit};

pub enum Triage {
    /// With the control that does not share it. A crash needs none.
    Bug(Option<Control>),
    Deserved,
}

pub fn triage(bundle: &Bundle, symptom: &Symptom, named: Option<Control>, runner: &CommandRunner) -> Result<Triage> {
    let build = Finished::unwatched(runner.run_on(&bundle.snapshot, &symptom.make(bundle)?)?);
    let failure = Failure::read(&build, symptom, bundle)?;
    let need = Need::of(&failure, &build, failure.is_at_run_time(&build, bundle));
    if !need.is_essential() {
        return Ok(Triage::Bug(named));
    }
    let runs_a_tool = bundle.build().steps.iter().any(|step| step.line().tool_separator().is_some());
    let controls = match named {
        Some(named) => vec![named],
        // A compiler accepts all that a tool such as clang-tidy rightly finds.
        None if runs_a_tool => Vec::new(),
        // Each release has new warnings, so only a later one can call one false.
        None if fails_by_a_warning(&build.output) => {
            newer_compilers(bundle).into_iter().map(Control::Compiler).collect()
        }
        None => {
            // Without modules every name is visible, and every unit's code is linked.
            let is_blind = match need {
                Need::Diagnostic => !is_only_about_merging(&failure.signature.text),
                _ => super::guards::unlinked_units(bundle) > 0,
            };
            need.controls(bundle).into_iter().filter(|control| !(control.drops_modules() && is_blind)).collect()
        }
    };
    for control in controls {
        let guards = Guards::new(control.clone(), bundle, !failure.signature.is_duplicate_symbol());
        if let Ok((tree, make)) = guards.build(Check::Plain, bundle, symptom)
            && runner.run_on(&tree, &make)?.0 == Exit::SUCCESS
        {
            let is_undefined = need == Need::WrongCode && has_undefined_behaviour(bundle, &guards, runner)?;
            return Ok(if is_undefined { Triage::Deserved } else { Triage::Bug(Some(control)) });
        }
    }
    Ok(Triage::Deserved)
}

/// A check that cannot be built here finds nothing. The reduction then looks for another way to make it.
fn has_undefined_behaviour(bundle: &Bundle, guards: &Guards, runner: &CommandRunner) -> Result<bool> {
    for check in [Check::AddressAndUndefinedSanitizers, Check::Valgrind] {
        let Ok((tree, make)) = guards.build(check, bundle, &Symptom::default()) else { continue };
        let found = Signature::of(&runner.run_on(&tree, &make)?.1);
        if found.is_some_and(|found| found.kind == Kind::Sanitizer || found.text == VALGRIND_HAS_FOUND) {
            return Ok(true);
        }
    }
    Ok(false)
}
