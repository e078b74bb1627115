//! The first builds of `modshrink DIR`: they tell the built-in test what to hold on to.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::farm_check;
use crate::analysis::Bundle;
use crate::failure::{BuiltIn, Control, Expectation, Kind, newer_compilers};
use crate::human::last_lines;
use crate::oracle::{Finished, Report, Reuse, Test, Verdict};
use crate::process::{Exit, Restriction};
use crate::runner::TestRunner;
use crate::workspace::Snapshot;

/// A build that succeeds is repeated this long and this often, in case the bug is flaky.
const PATIENCE: (Duration, u32) = (Duration::from_secs(6), 30);

/// A control may get much further than the failing build, whose time therefore says little about it.
const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);

struct Learner<'a, 'b> {
    test: &'a BuiltIn,
    runner: &'a mut TestRunner<'b>,
    bundle: &'a Arc<Bundle>,
    make: Arc<dyn Test>,
    reuse: Reuse,
}

/// `saved` is what an earlier run with the same options held on to.
pub fn learn(
    test: &BuiltIn,
    saved: Option<Expectation>,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<Expectation> {
    let mut learner = Learner { test, runner, bundle, make: Arc::new(test.make(bundle)?), reuse };
    let build = learner.failing_build()?;
    let expectation = match saved {
        Some(saved) if test.fails_as(&saved, &build, &bundle.snapshot) => saved,
        saved => {
            saved.inspect(|old| {
                learner.runner.progress.note(format!("the last run's failure is gone ({})", old.signature))
            });
            let found = learner
                .read(&build)
                .or_else(|cause| bail!("{}{cause}", farm_check::explain(learner.runner, bundle)?))?;
            Expectation { control: learner.control(&found, &build)?, ..found }
        }
    };
    let Expectation { signature, target, control } = &expectation;
    runner.progress.note(format!("{target} fails, and must keep failing, with: {signature:#}"));
    match control {
        Some(Control::Compiler(compiler)) => runner.progress.note(format!("the control is {compiler}, which must accept every candidate")),
        Some(Control::WithoutModules) => runner.progress.note(
            "the control is the same code built without modules. That is weak: two different definitions behind one include \
             guard pass it. Name a compiler without the bug with --good-compiler",
        ),
        None if signature.kind.needs_control() => runner.progress.note(
            "warning: there is no control, so the result may be invalid code that deserves its error. Name a compiler that \
             accepts the input with --good-compiler",
        ),
        None => {}
    }
    Ok(expectation)
}

fn finished(report: Report) -> Result<Arc<Finished>> {
    if let Verdict::CannotTell(cause) = &report.verdict {
        bail!(
            "the first build gave no answer: {cause}; raise --timeout or --memory-limit, or pass --hang if that is the bug"
        );
    }
    report.runs.last().cloned().context("the first build did not run")
}

impl Learner<'_, '_> {
    fn build(&mut self, tree: &Snapshot, reuse: Reuse) -> Result<Arc<Finished>> {
        finished(self.runner.run(self.runner.job(tree, &self.make, reuse))?)
    }

    fn control_build(&mut self, tree: &Snapshot) -> Result<Report> {
        let mut job = self.runner.job(tree, &self.make, self.reuse);
        job.limits.time = self.runner.resources.timeout.unwrap_or(self.runner.slowest * 8 + CONTROL_ALLOWANCE);
        self.runner.run(job)
    }

    /// A failure that the confinement has caused must not be taken for the bug.
    fn first_build(&mut self) -> Result<Arc<Finished>> {
        let confined = self.build(&self.bundle.snapshot, self.reuse)?;
        let failed = confined.compilations.iter().find(|command| command.exit != Exit::SUCCESS);
        let complaint = failed.map_or(&confined.output, |command| &command.diagnostics);
        if confined.exit == Exit::SUCCESS || !complaint.contains_str("Permission denied") {
            return Ok(confined);
        }
        if self.runner.resources.restriction == Some(Restriction::Isolated) {
            bail!("the build is denied something:{}{}", last_lines(&confined.output), self.runner.confinement_remark());
        }
        if !self.runner.may_lift_confinement() {
            return Ok(confined);
        }
        let mut job = self.runner.job(&self.bundle.snapshot, &self.make, self.reuse);
        job.limits.confinement = None;
        let free = finished(self.runner.run(job)?)?;
        if self.test.read(&free) != self.test.read(&confined) {
            self.runner.lift_confinement();
        }
        Ok(free)
    }

    /// The first build fills the cache. Only a crash is believed at once, as we cannot have caused it.
    fn failing_build(&mut self) -> Result<Arc<Finished>> {
        let (tree, started) = (&self.bundle.snapshot, Instant::now());
        let first = self.first_build()?;
        let kind = self.test.read(&first).map(|found| found.signature.kind);
        if matches!(kind, Some(Kind::Assertion | Kind::Crash | Kind::InternalError | Kind::Hang)) {
            return Ok(first);
        }
        for _ in 0..PATIENCE.1 {
            let build = self.build(tree, Reuse::Cold)?;
            if build.exit != Exit::SUCCESS {
                return Ok(build);
            } else if started.elapsed() > PATIENCE.0 {
                break;
            }
        }

        bail!(
            "{}the build succeeds, so there is nothing to reduce. Is the right compiler in the Makefile? If the bug is a slow \
             command, pass --hang SECONDS; for any other kind, name a test: modshrink TEST INPUT...",
            farm_check::explain(self.runner, self.bundle)?
        )
    }

    fn read(&self, build: &Finished) -> Result<Expectation> {
        let cause = match (&self.test.options.pattern, self.test.read(build)) {
            (_, Some(found)) if found.signature.kind == Kind::Hang && self.test.options.hang.is_none() => {
                "a command was ended from outside".into()
            }
            (None, Some(found)) if self.test.options.hang.is_some() && found.signature.kind != Kind::Hang => {
                "the build fails, but nothing hangs; drop --hang".into()
            }
            (_, Some(found)) if ["Error 126", "Error 127"].contains(&found.signature.text.as_str()) => {
                "a program of the build is missing; install it, or mend the Makefile".into()
            }
            (_, Some(found)) => return Ok(found),
            (Some(pattern), None) => format!("no failing command prints anything that matches --signature '{pattern}'"),
            (None, None) => "make fails before any command does; mend the Makefile".to_owned(),
        };
        bail!("{cause}. Nothing was changed. The build printed:{}", last_lines(&build.output))
    }

    fn control(&mut self, found: &Expectation, build: &Finished) -> Result<Option<Control>> {
        if let Some(compiler) = &self.test.options.good_compiler {
            let control = Control::Compiler(compiler.clone());
            let checked = finished(self.control_build(&control.tree(self.bundle)?)?)?;
            if checked.exit != Exit::SUCCESS {
                bail!(
                    "the build fails with {compiler} too; name a compiler that accepts the input. It printed:{}",
                    last_lines(&checked.output)
                );
            }
            return Ok(Some(control));
        }
        let jobs = &self.bundle.build().makefile.jobs;
        let job = jobs.iter().find(|job| job.target == found.target);
        let only_compiles = job.is_some_and(|job| job.commands.iter().all(|command| command.compiler.is_some()));
        let silent_crash = found.signature.kind == Kind::Crash && !build.output.contains_str("Stack dump:");
        let compiler_failed = build.compilations.iter().any(|command| command.exit != Exit::SUCCESS);
        if (found.signature.kind == Kind::WrongCode || silent_crash) && !only_compiles && !compiler_failed {
            bail!(
                "{} fails, and no compiler has complained ({}). If that is wrong code, name a compiler that gets it right \
                 with --good-compiler. The build printed:{}",
                found.target,
                found.signature,
                last_lines(&build.output)
            );
        } else if !found.signature.kind.needs_control() {
            return Ok(None);
        }
        let bundle = self.bundle.clone();
        let newer = self.runner.alarm.run(move || newer_compilers(&bundle))?;
        for control in newer.into_iter().map(Control::Compiler).chain([Control::WithoutModules]) {
            let Ok(tree) = control.tree(self.bundle) else { continue };
            if self.control_build(&tree)?.verdict == Verdict::Interesting {
                return Ok(Some(control));
            }
        }
        Ok(None)
    }
}
