//! The builds that a candidate must pass besides showing the bug, so that it stays valid and well defined.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use base::path;
use bstr::ByteSlice;
use toolchain::{Role, Toolchain, meaning, validity};

use super::conflict::Conflict;
use super::diagnosis::{Until, repeated};
use super::replace_compiler::with_last_flags;
use super::wrong_code::{ProgramLimit, checksum};
use super::{Check, Control, Symptom};
use crate::analysis::Bundle;
use crate::analysis::programs::{self, built_programs};
use crate::analysis::variables::commands_and_scripts;
use crate::oracle::{Finished, Job, Reason, Session};
use crate::process::{Exit, Invocation, Stop};
use crate::rewrite::module_unit;
use crate::sync::lock;
use crate::workspace::{Snapshot, Step};

/// The warnings about broken code that a build of the input has. A candidate may have no more.
#[derive(Clone)]
pub struct Warnings(BTreeMap<String, usize>);

impl Warnings {
    pub fn of(output: &[u8]) -> Warnings {
        Warnings(validity::broken_code_warnings(output))
    }

    pub(super) fn allow(&self, output: &[u8]) -> bool {
        let is_known = |(warning, count): (&String, &usize)| self.0.get(warning).is_some_and(|known| count <= known);
        Warnings::of(output).0.iter().all(is_known)
    }
}

/// A build of the second tier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LateGuard {
    Control(Check),
    FailsWhenDefined,
}

#[derive(Clone, Default)]
pub struct Guards {
    pub control: Option<Control>,
    /// It takes the control's place under ASan and UBSan, if that lacks their libraries.
    pub sanitizing: Option<Control>,
    /// It takes the control's place for [`Check::Witness`]. A control that only optimises less accepts a program that looks
    /// at its own machine code or stack, and one that shows any other bug of the optimiser.
    pub witness: Option<Control>,
    /// Each of these builds of the control must succeed.
    pub checks: Vec<Check>,
    /// The warnings of the first check, if they count.
    pub warnings: Option<Warnings>,
    /// Whether the control's output must not match `--signature`.
    pub lacks_pattern: bool,
    /// Whether the program must also fail with the flags that define what no sanitizer checks. Without this, an edit
    /// could trade the bug for a type pun.
    pub fails_when_defined: bool,
    /// Whether the program must fail in several runs. Wrong code often leaves a value to chance, and an edit that lets the
    /// failure depend on that value would give a result that fails only sometimes.
    pub always_fails: bool,
    have_rejected: Arc<Mutex<BTreeSet<LateGuard>>>,
    /// How close the declarations of the input's conflict are, if the control would not see them drift apart.
    conflict: Option<Conflict>,
    /// Whether the control may link a definition twice, as it must where modules have become headers.
    merges_duplicates: bool,
    /// How many units of named modules the link may leave out. A control without modules would not miss their code.
    unlinked_units: Option<usize>,
}

impl Guards {
    /// Whether none of them is about how the built program behaves.
    pub fn only_compile(&self) -> bool {
        !self.checks.iter().any(|check| check.runs_the_program())
    }

    /// Whether the control has had nothing at all to warn of.
    pub fn are_strictest(&self) -> bool {
        self.checks.contains(&Check::WarningsInLibrariesToo) && self.warnings.as_ref().is_some_and(|it| it.0.is_empty())
    }

    /// Guards with no check yet. `merges_duplicates` is false if the bug is a symbol that is defined twice.
    pub fn new(control: Control, bundle: &Bundle, merges_duplicates: bool) -> Guards {
        let mut guards = Guards::default();
        if control.drops_modules() && bundle.build().link_steps().next().is_some() {
            guards.merges_duplicates =
                merges_duplicates && !module_units(bundle, bundle.build().steps.iter()).is_empty();
            guards.unlinked_units = Some(unlinked_units(bundle));
        }
        Guards { control: Some(control), ..guards }
    }

    /// For a failure of the compiler itself, which no link comes before.
    pub fn without_need_to_link(self) -> Guards {
        Guards { unlinked_units: None, ..self }
    }

    /// For an error, where `output` is that of the input's failing build.
    pub(super) fn holding_its_conflict(self, bundle: &Bundle, output: &[u8]) -> Guards {
        let is_blind = self.control.as_ref().is_some_and(Control::drops_modules);
        let conflict = if is_blind { Conflict::in_output(bundle, output) } else { None };
        Guards { conflict, ..self }
    }

    /// Whether the failing build of a candidate has printed evidence as strong as the input's.
    pub(super) fn allow_failure(&self, bundle: &Bundle, output: &[u8]) -> bool {
        self.conflict.is_none() || Conflict::in_output(bundle, output) >= self.conflict
    }

    /// The tree of one check, and the command that builds it.
    pub fn build(&self, check: Check, bundle: &Bundle, symptom: &Symptom) -> Result<(Snapshot, Invocation)> {
        let stand_in = match check {
            Check::AddressAndUndefinedSanitizers => self.sanitizing.as_ref(),
            Check::Witness => self.witness.as_ref(),
            _ => None,
        };
        let control = stand_in.or(self.control.as_ref()).context("there is no control")?;
        let bundle =
            check.applied_to(Bundle::new(control.tree(bundle)?, Default::default()), self.merges_duplicates)?;
        let mut make = symptom.make(&bundle)?;
        if check.runs_the_program() {
            make.env.push((validity::SANITIZER_OPTIONS.0.into(), validity::SANITIZER_OPTIONS.1.into()));
        }
        Ok((bundle.snapshot, make))
    }

    /// Runs the checks until one fails, and says why that rejects the candidate. `failure` is what its own build has printed.
    ///
    /// The checks that look for undefined behaviour take several builds, and few candidates fail them. So they are left to
    /// a later test where the search allows that. One that has rejected a candidate is likely to do so again, and runs at
    /// once from then on.
    pub(super) fn objection(
        &self,
        session: &mut Session,
        bundle: &Bundle,
        (symptom, failure): (&Symptom, &[u8]),
        limit: &ProgramLimit,
    ) -> Result<Option<Reason>, Stop> {
        const REJECTED: Result<Option<Reason>, Stop> = Ok(Some(Reason::Rejected));
        if self.unlinked_units.is_some_and(|most| unlinked_units(bundle) > most) {
            return REJECTED;
        }
        let mut symptom = symptom.expecting_any_output();
        let Some((first, others)) = self.checks.split_first() else { return Ok(None) };
        let Some(control) = self.passing_build(*first, session, bundle, &symptom, Some(limit))? else {
            return REJECTED;
        };
        limit.learn_from(session.runs());
        if let Some(sum) = checksum(&control.output).filter(|_| symptom.output.is_some()) {
            if checksum(failure).as_ref() == Some(&sum) {
                return Ok(Some(Reason::BugIsGone));
            }
            symptom = symptom.expecting(&sum);
        }
        let always_fails = |session: &mut Session, version: &Bundle| -> Result<bool, Stop> {
            let Ok(make) = symptom.make(bundle) else { return Ok(false) };
            let job = Job { tree: version.snapshot.clone(), ..session.job.clone() };
            Ok(session.run_as(&job, &repeated(limit.on(make, bundle), Until::Success))?.exit != Exit::SUCCESS)
        };
        if self.always_fails && !always_fails(session, bundle)? {
            return REJECTED;
        }
        let mut later = Vec::from_iter(others.iter().copied().map(LateGuard::Control));
        later.extend(self.fails_when_defined.then_some(LateGuard::FailsWhenDefined));
        let strict = lock(&self.have_rejected).clone();
        later.sort_by_key(|guard| !strict.contains(guard));
        for guard in later {
            if !strict.contains(&guard) && session.defers_checks() {
                break;
            }
            let holds = match guard {
                LateGuard::Control(check) => self.passing_build(check, session, bundle, &symptom, None)?.is_some(),
                LateGuard::FailsWhenDefined => {
                    with_defining_flags(bundle).map_or(Ok(false), |defined| always_fails(session, &defined))?
                }
            };
            if !holds {
                lock(&self.have_rejected).insert(guard);
                return REJECTED;
            }
        }
        Ok(None)
    }

    fn passing_build(
        &self,
        check: Check,
        session: &mut Session,
        bundle: &Bundle,
        symptom: &Symptom,
        limit: Option<&ProgramLimit>,
    ) -> Result<Option<Arc<Finished>>, Stop> {
        let Ok((tree, mut make)) = self.build(check, bundle, symptom) else { return Ok(None) };
        if let Some(limit) = limit {
            make = limit.on(make, bundle);
        }
        let build = session.run_as(&Job { tree, ..session.job.clone() }, &make)?;
        let has_passed =
            build.exit == Exit::SUCCESS && (check.runs_the_program() || self.allow_output(&build, symptom));
        Ok(has_passed.then_some(build))
    }

    fn allow_output(&self, control: &Finished, symptom: &Symptom) -> bool {
        if self.lacks_pattern && symptom.read(&(control.exit, control.output.clone())).is_some() {
            return false;
        }
        self.warnings.as_ref().is_none_or(|warnings| warnings.allow(&control.output))
    }
}

/// Gives a build the flags that define what is otherwise undefined or left open.
pub(super) fn with_defining_flags(bundle: &Bundle) -> Result<Bundle> {
    let steps = &bundle.build().steps;
    let toolchain = steps.last().and_then(|step| step.action.toolchain).unwrap_or(Toolchain::Clang);
    let has_only_c = steps.iter().all(|step| step.compiles_c() != Some(false));
    with_last_flags(bundle, &Vec::from_iter(meaning::defining_flags(toolchain, has_only_c).into_iter().map(Into::into)))
}

fn module_units<'a>(bundle: &Bundle, steps: impl Iterator<Item = &'a Step>) -> BTreeSet<usize> {
    let inputs = steps.filter(|step| step.needed).flat_map(|step| step.paths(Role::Input));
    inputs.filter_map(|input| module_unit(bundle, &input)).map(|file| file.id).collect()
}

pub(super) fn unlinked_units(bundle: &Bundle) -> usize {
    module_units(bundle, bundle.build().steps.iter())
        .difference(&module_units(bundle, bundle.build().link_steps()))
        .count()
}

pub fn runs_a_built_program(bundle: &Bundle) -> bool {
    !programs::runs(bundle).is_empty()
}

/// Whether a command or a script names a program that the build has linked, as it must to run it.
pub(super) fn names_a_built_program(bundle: &Bundle) -> bool {
    let commands = commands_and_scripts(&bundle.snapshot, &bundle.build().makefile);
    built_programs(bundle).iter().any(|program| commands.contains_str(path::file_name(program)))
}
