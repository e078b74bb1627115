//! The first builds of `modshrink DIR`: they tell the built-in test what to hold on to.

mod guards;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use toolchain::crash;

use super::farm_check;
use crate::analysis::{Bundle, Invariants, imported_names};
use crate::failure::{
    BuiltIn, Control, Expectation, Failure, KeepValid, Kind, Need, Options, SavedFailure, Symptom, Tracer, Warnings,
};
use crate::oracle::{Finished, Report, Reuse, Test, Verdict};
use crate::process::{Exit, Invocation, OutOfTime, flaky};
use crate::runner::TestRunner;
use crate::workspace::{RECORD_OF_THE_BUG, Snapshot};
use guards::GuardFinder;

struct Learner<'a, 'b> {
    options: &'a Options,
    runner: &'a mut TestRunner<'b>,
    bundle: &'a Arc<Bundle>,
    make: Invocation,
    reuse: Reuse,
}

/// `saved` is what an earlier run with the same options held on to.
pub fn learn(
    test: &BuiltIn,
    saved: Option<&SavedFailure>,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<Expectation> {
    let options = &test.options;
    let mut learner = Learner { options, runner, bundle, make: options.symptom.make(bundle)?, reuse };
    let build = learner.failing_build()?;
    let failure = match Failure::read(&build, &options.symptom, bundle) {
        Ok(failure) => failure,
        Err(cause) => bail!("{}{cause}", farm_check::explain(learner.runner, bundle)?),
    };
    if let Some((remembered, is_another_compiler)) = &options.remembered
        && let Some(remark) = remembered.remark_on_failure(&failure.signature)
    {
        if *is_another_compiler {
            bail!(
                "{remark}. Name its compiler with --compiler, or remove {RECORD_OF_THE_BUG} to reduce this failure. Nothing was changed"
            );
        }
        learner.runner.progress.note(remark);
    }
    let is_at_run_time = failure.is_at_run_time(&build, bundle);
    let mut expectation = Expectation::new(failure, bundle);
    if is_at_run_time {
        expectation.failure.signature.forget_frames();
    } else if expectation.failure.signature.lacks_a_place {
        learner.trace(&mut expectation)?;
    } else if !expectation.failure.signature.frames.is_empty() {
        learner.look_up_symbols(&mut expectation)?;
    }
    let Failure { signature, target, .. } = &expectation.failure;
    if signature.lacks_a_place && !is_at_run_time && !options.allows_invalid {
        bail!(
            "the compiler shows no frames for its {signature}, so another crash could take the place of this one. Use a \
             compiler that is linked dynamically, on this machine, and a TMPDIR from which programs may run. Or name \
             words of this crash with --signature, or accept any such crash with --allow-invalid. Nothing was changed"
        );
    }
    runner.progress.note(match target {
        Some(target) => format!("{target} fails, and must keep failing, with: {signature:#}"),
        None => format!("the build succeeds, and must keep doing so, with: {signature:#}"),
    });

    let need = Need::of(&expectation.failure, &build, is_at_run_time);
    let mut finder =
        GuardFinder { runner, bundle, symptom: &options.symptom, reuse, allows_invalid: options.allows_invalid };
    match finder.find(need, options.good_compiler.as_ref(), saved.and_then(|saved| saved.control.as_ref())) {
        // A run whose time is up reduces nothing, so it needs no guards. But it must not replace the guards of
        // an earlier run, nor call a program's failure wrong code without one.
        Err(error) if error.is::<OutOfTime>() && saved.is_none() && !is_at_run_time => return Ok(expectation),
        other => expectation.guards = other?,
    }
    if !options.allows_invalid {
        expectation.guards.own_warnings = Some(Warnings::of(&build.output));
    }
    Ok(expectation)
}

/// What the search must hold, as the control cannot see it.
pub fn invariants(expectation: &Expectation, options: &Options, bundle: &Bundle) -> Invariants {
    let (signature, control) = (&expectation.failure.signature, &expectation.guards.control);
    let sees_no_modules = control.as_ref().is_some_and(Control::drops_modules);
    let mut visible_names = Vec::new();
    if sees_no_modules && signature.kind == Kind::Diagnostic {
        visible_names = signature.quoted_names();
    }
    if sees_no_modules && !options.allows_invalid {
        visible_names.extend(imported_names(bundle));
    }
    Invariants { stays_valid: !options.allows_invalid, visible_names: visible_names.into() }
}

/// Finds the guards for the user's own test, which has passed with the report `first`.
pub fn learn_guards(
    test: &KeepValid,
    first: &Report,
    bundle: &Bundle,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<()> {
    test.record_commands(first);
    let bundle = &Arc::new(test.bundle(&bundle.snapshot));
    if bundle.build().steps.is_empty() {
        bail!("--keep-valid finds no compiler command; put a Makefile in the input, or call the compiler by its name");
    }
    let mut finder = GuardFinder { runner, bundle, symptom: &Symptom::default(), reuse, allows_invalid: false };
    match finder.find(Need::Script, test.good_compiler.as_ref(), None) {
        // A run whose time is up reduces nothing, so it needs no guards.
        Err(error) if error.is::<OutOfTime>() => {}
        other => _ = test.guards.set(other?),
    }
    Ok(())
}

fn finished(report: Report) -> Result<Arc<Finished>> {
    if let Verdict::CannotTell(cause) = &report.verdict {
        bail!(
            "the first build gave no answer: {cause}; raise --timeout or --memory-limit, or pass --hang or --memory-over \
             if that is the bug"
        );
    }
    report.runs.last().cloned().context("the first build did not run")
}

impl Learner<'_, '_> {
    fn job(&self, make: &Invocation, reuse: Reuse) -> crate::oracle::Job {
        let test: Arc<dyn Test> = Arc::new(make.clone());
        self.runner.job(&self.bundle.snapshot, &test, reuse)
    }

    fn build(&mut self, make: &Invocation, reuse: Reuse) -> Result<Arc<Finished>> {
        finished(self.runner.run(self.job(make, reuse))?)
    }

    fn failure(&self, build: &Finished) -> Option<Failure> {
        Failure::of(build, &self.options.symptom, self.bundle)
    }

    /// The first build fills the cache. Only a crash or a hang is believed at once, as we cannot have caused it.
    fn failing_build(&mut self) -> Result<Arc<Finished>> {
        let first = self.build(&self.make.clone(), self.reuse)?;
        let kind = self.failure(&first).map(|found| found.signature.kind);
        if kind.is_some_and(|kind| kind.is_crash() || matches!(kind, Kind::Hang | Kind::Memory)) {
            return Ok(first);
        }
        let (symptom, bundle) = (&self.options.symptom, self.bundle);
        let fails =
            |build: &Arc<Finished>| build.exit != Exit::SUCCESS || Failure::of(build, symptom, bundle).is_some();
        let make = self.make.clone();
        let (build, rate) = flaky::first_sight(|| self.build(&make, Reuse::Cold), fails)?;
        if rate.hits == 0 && symptom.pattern.is_none() {
            bail!(
                "{}the build succeeds, so there is nothing to reduce. Is the right compiler in the Makefile? {}. For any \
                 other kind, name a test: modshrink TEST INPUT...",
                farm_check::explain(self.runner, self.bundle)?,
                Symptom::REMEDY
            );
        }
        if rate.hits > 0 && !rate.is_certain() { self.commonest_failure(build) } else { Ok(build) }
    }

    /// A bug that corrupts memory shows only sometimes, and at several places. A rare one would be lost at once.
    fn commonest_failure(&mut self, first: Arc<Finished>) -> Result<Arc<Finished>> {
        const SIGHTINGS: usize = 7;
        let (make, symptom, bundle) = (self.make.clone(), &self.options.symptom, self.bundle);
        let mut seen = vec![(self.failure(&first), first.clone())];
        for _ in 1..SIGHTINGS {
            let fails = |build: &Arc<Finished>| Failure::of(build, symptom, bundle).is_some();
            let (build, rate) = flaky::first_sight(|| self.build(&make, self.reuse), fails)?;
            if rate.hits == 0 {
                break;
            }
            seen.push((self.failure(&build), build));
        }
        let count = |failure: &Option<Failure>| seen.iter().filter(|(other, _)| other == failure).count();
        Ok(seen.iter().rev().max_by_key(|(failure, _)| count(failure)).map_or(first, |(_, build)| build.clone()))
    }

    /// Holds the frames that the tracer prints.
    fn trace(&mut self, expectation: &mut Expectation) -> Result<()> {
        // The tracer is a file of this machine.
        if self.runner.resources.farm.is_some() {
            return Ok(());
        }
        let (folder, reuse) = (self.runner.scratch.path().to_owned(), self.reuse);
        let build = |tree: &Snapshot, make: &Invocation| {
            let test: Arc<dyn Test> = Arc::new(make.clone());
            let once = || finished(self.runner.run(self.runner.job(tree, &test, reuse))?);
            Ok(Finished::clone(&*flaky::first_sight(once, |build| build.exit != Exit::SUCCESS)?.0))
        };
        if let Some(traced) = Tracer::find(&expectation.failure, (self.bundle, &self.options.symptom), &folder, build)?
        {
            (expectation.failure, expectation.tracer) = traced;
        }
        Ok(())
    }

    /// Tests run without the symbolizer, which is slow, but knows more names and the offsets in modules.
    fn look_up_symbols(&mut self, expectation: &mut Expectation) -> Result<()> {
        // Without the cache, this would cost a whole build.
        if self.reuse != Reuse::Shared || self.runner.resources.farm.is_some() {
            return Ok(());
        }
        let mut make = self.make.clone();
        make.env.retain(|(name, _)| name != crash::NO_SYMBOLS);
        if let Some(build) = self.runner.run(self.job(&make, self.reuse))?.runs.last() {
            expectation.failure.signature.take_symbols(&(build.exit, build.output.clone()));
        }
        Ok(())
    }
}
