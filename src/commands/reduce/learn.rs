//! The first builds of `modshrink DIR`: they tell the built-in test what to hold on to.

mod guards;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use toolchain::crash;

use super::farm_check;
use crate::analysis::Bundle;
use crate::failure::{
    BuiltIn, Expectation, Failure, KeepValid, Kind, Options, SavedFailure, Symptom, Warnings, install_tracer,
    runs_a_built_program,
};
use crate::human::last_lines;
use crate::oracle::{Finished, Report, Reuse, Test, Verdict};
use crate::process::{Exit, Invocation, OutOfTime, flaky};
use crate::runner::TestRunner;
use guards::{GuardFinder, Need};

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
    let failure = match learner.read(&build) {
        Ok(failure) => failure,
        Err(cause) => bail!("{}{cause}", farm_check::explain(learner.runner, bundle)?),
    };
    let is_at_run_time = learner.is_at_run_time(&failure, &build);
    let mut expectation = Expectation::new(failure, bundle);
    if is_at_run_time {
        expectation.failure.signature.forget_frames();
    } else if expectation.failure.signature.lacks_a_place {
        learner.trace(&mut expectation)?;
    } else if !expectation.failure.signature.frames.is_empty() {
        learner.look_up_symbols(&mut expectation)?;
    }
    let Failure { signature, target } = &expectation.failure;
    runner.progress.note(match target {
        Some(target) => format!("{target} fails, and must keep failing, with: {signature:#}"),
        None => format!("the build succeeds, and must keep doing so, with: {signature:#}"),
    });
    if signature.lacks_a_place && !is_at_run_time {
        runner
            .progress
            .note("warning: the crash shows no frames, so another crash of the same kind may take its place");
    }

    let need = Need::of(&expectation.failure, is_at_run_time);
    let mut finder =
        GuardFinder { runner, bundle, symptom: &options.symptom, reuse, allows_invalid: options.allows_invalid };
    let found = match finder.find(need, options.good_compiler.as_ref(), saved.and_then(SavedFailure::control)) {
        // A run whose time is up reduces nothing, so it needs no guards. But it must not replace the guards of
        // an earlier run, nor call a program's failure wrong code without one.
        Err(error) if error.is::<OutOfTime>() && saved.is_none() && !is_at_run_time => return Ok(expectation),
        other => other?,
    };
    if found.guards.control.is_none() && is_at_run_time {
        bail!(
            "{} fails, and no compiler has complained ({signature}). If that is wrong code, name a compiler that gets it \
             right with --good-compiler. The build printed:{}",
            target.as_deref().unwrap_or("the build"),
            last_lines(&build.output)
        );
    }
    expectation.guards = found.guards;
    expectation.doubt = found.doubt;
    if !options.allows_invalid {
        expectation.guards.own_warnings = Some(Warnings::of(&build.output));
    }
    Ok(expectation)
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
    let found = match finder.find(Need::Script, test.good_compiler.as_ref(), None) {
        // A run whose time is up reduces nothing, so it needs no guards.
        Err(error) if error.is::<OutOfTime>() => return Ok(()),
        other => other?,
    };
    if found.guards.control.is_none() {
        bail!("--keep-valid finds no installed compiler that accepts the input; name one with --good-compiler");
    }
    test.guards.get_or_init(|| found.guards);
    if let Some(doubt) = found.doubt {
        test.doubt.get_or_init(|| doubt.to_string());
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
        Failure::of(build, &self.options.symptom)
    }

    /// The first build fills the cache. Only a crash or a hang is believed at once, as we cannot have caused it.
    fn failing_build(&mut self) -> Result<Arc<Finished>> {
        let first = self.build(&self.make.clone(), self.reuse)?;
        let kind = self.failure(&first).map(|found| found.signature.kind);
        if kind.is_some_and(|kind| kind.is_crash() || matches!(kind, Kind::Hang | Kind::Memory)) {
            return Ok(first);
        }
        let symptom = &self.options.symptom;
        let fails = |build: &Arc<Finished>| build.exit != Exit::SUCCESS || Failure::of(build, symptom).is_some();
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
        let (make, symptom) = (self.make.clone(), &self.options.symptom);
        let mut seen = vec![(self.failure(&first), first.clone())];
        for _ in 1..SIGHTINGS {
            let fails = |build: &Arc<Finished>| Failure::of(build, symptom).is_some();
            let (build, rate) = flaky::first_sight(|| self.build(&make, self.reuse), fails)?;
            if rate.hits == 0 {
                break;
            }
            seen.push((self.failure(&build), build));
        }
        let count = |failure: &Option<Failure>| seen.iter().filter(|(other, _)| other == failure).count();
        Ok(seen.iter().rev().max_by_key(|(failure, _)| count(failure)).map_or(first, |(_, build)| build.clone()))
    }

    fn read(&self, build: &Finished) -> Result<Failure> {
        let Symptom { pattern, hang, memory } = &self.options.symptom;
        let cause = match (self.failure(build), pattern) {
            (None, Some(pattern)) => format!("the build prints nothing that matches --signature '{pattern}'"),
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
                _ => return Ok(found),
            },
        };
        bail!("{cause}. Nothing was changed. The build printed:{}", last_lines(&build.output))
    }

    /// Whether what fails is a program that the build runs, and not a compiler.
    fn is_at_run_time(&self, failure: &Failure, build: &Finished) -> bool {
        let jobs = &self.bundle.build().makefile.jobs;
        let job = jobs.iter().find(|job| failure.target.as_ref().is_some_and(|target| job.target == *target));
        let only_compiles = job.is_some_and(|job| job.commands.iter().all(|command| command.compiler.is_some()));
        if only_compiles || build.compilations.iter().any(|command| command.exit != Exit::SUCCESS) {
            return false;
        }
        match failure.signature.kind {
            Kind::WrongCode => true,
            Kind::Crash => !crash::is_reported(&build.output),
            Kind::Sanitizer | Kind::Hang => runs_a_built_program(self.bundle),
            _ => false,
        }
    }

    /// Holds the frames that the tracer prints, if two builds agree on them.
    fn trace(&mut self, expectation: &mut Expectation) -> Result<()> {
        // The tracer is a file of this machine.
        if self.runner.resources.farm.is_some() {
            return Ok(());
        }
        let tracer = install_tracer(self.runner.scratch.path())?;
        let mut make = self.make.clone();
        make.env.extend(tracer.iter().cloned());
        let first = self.failure_under(&make)?;
        if let Some(traced) = first.filter(|traced| !traced.signature.lacks_a_place)
            && traced.signature.text == expectation.failure.signature.text
            && self.failure_under(&make)?.is_some_and(|second| second == traced)
        {
            expectation.failure = traced;
            expectation.tracer = tracer;
        }
        Ok(())
    }

    fn failure_under(&mut self, make: &Invocation) -> Result<Option<Failure>> {
        let (build, _) = flaky::first_sight(|| self.build(make, self.reuse), |build| build.exit != Exit::SUCCESS)?;
        Ok(self.failure(&build))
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
