//! The first builds of `modshrink DIR`: they tell the built-in test what to hold on to.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bstr::BString;
use toolchain::crash;
use toolchain::diagnostics::{self, Diagnostic};

use super::control_choice::choose_now;
use super::farm_check;
use crate::analysis::{Bundle, Invariants, WrongCode, flags_with_meaning, imported_names};
use crate::failure::{
    Across, BuiltIn, Control, Expectation, Failure, Guards, KeepValid, Kind, Options, Question, SavedFailure, Symptom,
    Tracer, Warnings, in_parallel, locate_and_shorten, runs_a_built_program, with_reference,
};
use crate::oracle::{Finished, Report, Reuse, Test, Verdict};
use crate::process::{Exit, Invocation, OutOfTime, flaky};
use crate::runner::TestRunner;
use crate::workspace::{RECORD_OF_THE_BUG, Snapshot};

struct Learner<'a, 'b> {
    options: &'a Options,
    runner: &'a mut TestRunner<'b>,
    bundle: &'a Arc<Bundle>,
    make: Invocation,
    reuse: Reuse,
}

/// The failure, and the question for its diagnosis. `saved` is what an earlier run with the same options held on to.
pub fn learn(
    test: &BuiltIn,
    saved: Option<&SavedFailure>,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<(Expectation, Question)> {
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
    } else if crash::has_read_libcs_debug_information(&build.output) {
        learner.shorten_backtrace(&mut expectation)?;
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
        _ if options.symptom.output.is_some() => {
            "the program must keep printing something else than its control does".into()
        }
        Some(target) => format!("{target} fails, and must keep failing, with: {signature:#}"),
        None => format!("the build succeeds, and must keep doing so, with: {signature:#}"),
    });

    if !options.allows_invalid {
        expectation.own_warnings = Some(Warnings::of(&build.output));
    }
    let mut question = Question::new(&expectation.failure, &build, bundle, &options.symptom);
    question.allows_invalid = options.allows_invalid;
    question.good_compiler.clone_from(&options.good_compiler);
    question.earlier = saved.and_then(|saved| saved.control.clone());
    Ok((expectation, question))
}

/// Finds what a built program should print, if that is compared, and where it goes wrong. The place is told before the
/// verdict, whose sanitizers take several whole builds.
pub fn learn_wrong_code(
    expectation: &mut Expectation,
    question: &mut Question,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<WrongCode> {
    let asked = question.clone();
    let (symptom, (location, wrong_code)) = runner.experiment(bundle, reuse, move |bundle, builder| {
        let symptom = with_reference(bundle, &asked.symptom, &asked.output, asked.good_compiler.as_ref(), builder)?;
        let found = locate_and_shorten(bundle, &Question { symptom: symptom.clone(), ..asked.clone() }, builder)?;
        Ok((symptom, found))
    })?;
    question.symptom = symptom;
    if let Some(location) = &location {
        runner.progress.note(location.to_string());
        question.without_the_pass = location.control_without_the_pass(bundle);
    }
    expectation.location = location;
    Ok(wrong_code)
}

/// Whether one build of a bundle fails with the words of the last run's failure. Its frames are compared later.
pub fn fails_as_saved(
    test: &BuiltIn,
    saved: &SavedFailure,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<bool> {
    let symptom = &test.options.symptom;
    let make: Arc<dyn Test> = Arc::new(symptom.make(bundle)?);
    let build = runner.run(runner.job(&bundle.snapshot, &make, reuse))?.runs.pop();
    let failure = build.and_then(|build| Failure::of(&build, symptom, bundle));
    Ok(failure.is_some_and(|failure| saved.signature().is_same(&failure.signature, Across::Machines)))
}

/// What the search must hold, as the control cannot see it.
pub fn invariants(expectation: &Expectation, options: &Options, bundle: &Bundle) -> Invariants {
    let signature = &expectation.failure.signature;
    let sees_no_modules = expectation.control().is_some_and(Control::drops_modules);
    let mut visible_names = Vec::new();
    if sees_no_modules && signature.kind == Kind::Diagnostic {
        visible_names = signature.quoted_names();
    }
    if sees_no_modules && !options.allows_invalid {
        visible_names.extend(imported_names(bundle));
    }
    Invariants {
        stays_valid: !options.allows_invalid,
        visible_names: visible_names.into(),
        held_flags: held_flags(expectation.guards.get(), bundle),
    }
}

/// The flags without which a program that the guards run may be invalid.
pub fn held_flags(guards: Option<&Guards>, bundle: &Bundle) -> Arc<[BString]> {
    if guards.is_none_or(Guards::only_compile) { Arc::default() } else { flags_with_meaning(bundle).into() }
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
    let mut question = Question::of_a_script();
    question.good_compiler.clone_from(&test.good_compiler);
    match choose_now(question, bundle, reuse, runner) {
        // A run whose time is up reduces nothing, so it needs no guards.
        Err(error) if error.is::<OutOfTime>() => {}
        other => _ = test.guards.set(other?.guards),
    }
    Ok(())
}

/// The flags that the cache adds, and the modules that it replays, can only cause errors about flags and files.
fn is_believed(kind: Kind, output: &[u8]) -> bool {
    match kind {
        Kind::Diagnostic | Kind::Unimplemented => {
            diagnostics::parse(output).first().is_some_and(Diagnostic::is_about_code)
        }
        _ => kind.is_crash() || matches!(kind, Kind::Hang | Kind::Memory),
    }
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

    /// The first build fills the cache. A failure that the cache may have caused is not believed.
    fn failing_build(&mut self) -> Result<Arc<Finished>> {
        let (jobs, mut ahead) = (self.runner.parallel_commands(self.reuse), Duration::ZERO);
        if let Some(parallel) = in_parallel(self.bundle, &self.make, jobs) {
            ahead = self.runner.run(self.job(&parallel, self.reuse))?.elapsed * jobs as u32;
        }
        let report = self.runner.run(self.job(&self.make, self.reuse))?;
        // A later test may have to run all these commands in a row.
        self.runner.slowest = self.runner.slowest.max(ahead + report.elapsed);
        let first = finished(report)?;
        // The diagnosis repeats the run of a program, and the cache does not change what that is made of.
        let is_final = |found: Failure| {
            is_believed(found.signature.kind, &first.output)
                || (found.is_at_run_time(&first, self.bundle) && runs_a_built_program(self.bundle))
        };
        if self.failure(&first).is_some_and(is_final) {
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

    /// Lets GCC crash more quickly, if it then shows the same failure.
    fn shorten_backtrace(&mut self, expectation: &mut Expectation) -> Result<()> {
        // Without the cache, this would cost a whole build.
        if self.reuse != Reuse::Shared || self.runner.resources.farm.is_some() {
            return Ok(());
        }
        let tracer = Tracer::without_frames(self.runner.scratch.path())?;
        let (_, make) = tracer.build(self.bundle, &self.options.symptom)?;
        let build = self.runner.run(self.job(&make, self.reuse))?.runs.pop();
        if build.is_some_and(|build| expectation.failure.signature.is_shown_by(&(build.exit, build.output.clone()))) {
            expectation.tracer = tracer;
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
