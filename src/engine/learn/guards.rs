//! Finds a control that accepts the input, and the further checks that the input passes with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bstr::ByteSlice;
use toolchain::validity;

use crate::analysis::Bundle;
use crate::failure::{
    Check, Control, Guards, Installed, Kind, Need, Signature, Symptom, Warnings, runs_a_built_program,
};
use crate::human::last_lines;
use crate::oracle::{Finished, Reuse, Test};
use crate::process::{Exit, OutOfTime};
use crate::runner::TestRunner;

/// A control may get much further than the failing build, whose time therefore says little about it.
const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);

pub struct GuardFinder<'a, 'b> {
    pub runner: &'a mut TestRunner<'b>,
    pub bundle: &'a Arc<Bundle>,
    pub symptom: &'a Symptom,
    pub reuse: Reuse,
    pub allows_invalid: bool,
}

/// How the input has fared in one check.
enum Trial {
    Passed(Arc<Finished>),
    /// With what the build has printed.
    Failed(Vec<u8>),
}

impl GuardFinder<'_, '_> {
    /// Says which guards are on. `earlier` is the control of the last run, which is tried first.
    pub fn find(&mut self, need: Need, good_compiler: Option<&Control>, earlier: Option<&Control>) -> Result<Guards> {
        let mut guards = match good_compiler {
            Some(compiler) => self.named_control(compiler, need)?,
            None if self.allows_invalid && !need.is_essential() => return Ok(Guards::default()),
            None => match self.installed_control(need, earlier)? {
                Ok(guards) => guards,
                Err(rejections) => return self.without_a_control(need, &rejections).map(|()| Guards::default()),
            },
        };
        if let Some(control) = &guards.control {
            let warnings = if guards.warnings.is_some() { ", with no new warning of broken code" } else { "" };
            self.runner.progress.note(format!("the control is {control}, which must accept every candidate{warnings}"));
        }
        let may_match_the_program = self.symptom.pattern.is_some() && runs_a_built_program(self.bundle);
        if (matches!(need, Need::WrongCode | Need::Script) || may_match_the_program) && !self.allows_invalid {
            self.add_run_time_checks(&mut guards, need)?;
        }
        Ok(guards)
    }

    /// `rejections` has a line for each control that was tried.
    fn without_a_control(&mut self, need: Need, rejections: &str) -> Result<()> {
        const NAME_ONE: &str = "Name a compiler that accepts the input with --good-compiler";
        match need {
            Need::Script => {
                bail!("--keep-valid finds no installed compiler that accepts the input:{rejections}\n{NAME_ONE}")
            }
            Need::Diagnostic | Need::Link { .. } | Need::WrongCode if !self.allows_invalid => bail!(
                "invalid code fails in this way too, and there is no control that could keep the code valid:\
                 {rejections}\n{NAME_ONE}, or pass --allow-invalid to reduce without one. Nothing was changed"
            ),
            Need::Output => {}
            _ => {
                self.runner.progress.note("no installed compiler accepts the input, so the result may be invalid code")
            }
        }
        Ok(())
    }

    fn try_check(&mut self, guards: &Guards, check: Check) -> Result<Trial> {
        let (tree, make) = match guards.build(check, self.bundle, self.symptom) {
            Ok(build) => build,
            Err(cause) => return Ok(Trial::Failed(cause.to_string().into())),
        };
        let test: Arc<dyn Test> = Arc::new(make);
        let mut job = self.runner.job(&tree, &test, self.reuse);
        job.limits.time = self.runner.resources.timeout.unwrap_or(self.runner.slowest * 8 + CONTROL_ALLOWANCE);
        Ok(match self.runner.run(job)?.runs.pop() {
            Some(build) if build.exit == Exit::SUCCESS => Trial::Passed(build),
            Some(build) => Trial::Failed(build.output.clone()),
            None => Trial::Failed(b"it passed the limit of time or memory".into()),
        })
    }

    /// The guards of a control with the strictest warnings that the input bears, or what its build has printed.
    fn try_control(&mut self, control: Control, need: Need) -> Result<Result<Guards, Vec<u8>>> {
        let mut guards = Guards::new(control, self.bundle, need != Need::Link { is_duplicate: true });
        if matches!(need, Need::Crash { .. } | Need::Diagnostic) {
            guards = guards.without_need_to_link();
        }
        let strictest_first = [Check::WarningsInLibrariesToo, Check::Warnings, Check::Plain];
        let checks = if self.allows_invalid { &[Check::Plain][..] } else { &strictest_first };
        let mut printed = Vec::new();
        for check in checks {
            match self.try_check(&guards, *check)? {
                Trial::Passed(build) => {
                    guards.checks.push(*check);
                    if !self.allows_invalid {
                        guards.warnings = Some(Warnings::of(&build.output));
                    }
                    guards.lacks_pattern = self.symptom.read(&(build.exit, build.output.clone())).is_none();
                    return Ok(Ok(guards));
                }
                Trial::Failed(output) => printed = output,
            }
            if !validity::fails_by_a_warning(&printed) {
                break;
            }
        }
        Ok(Err(printed))
    }

    fn named_control(&mut self, compiler: &Control, need: Need) -> Result<Guards> {
        compiler.tree(self.bundle)?;
        match self.try_control(compiler.clone(), need)? {
            Ok(guards) => Ok(guards),
            Err(printed) => bail!(
                "the build fails with {compiler} too; name a compiler that accepts the input. It printed:{}",
                last_lines(&printed)
            ),
        }
    }

    /// The guards of the first control that accepts the input, or else why each has not.
    fn installed_control(&mut self, need: Need, earlier: Option<&Control>) -> Result<Result<Guards, String>> {
        let bundle = self.bundle.clone();
        let mut controls = self.runner.alarm.run(move || need.controls(&bundle))?;
        controls.sort_by_key(|control| Some(control) != earlier);
        let mut rejections = String::new();
        for control in controls {
            let name = control.to_string();
            match self.try_control(control, need)? {
                Ok(guards) => return Ok(Ok(guards)),
                Err(printed) => {
                    let cause = Signature::of(&printed).map_or(printed.to_str_lossy().into(), |found| found.headline());
                    rejections += &format!("\n    {name}: {}", cause.lines().next().unwrap_or_default());
                }
            }
        }
        Ok(Err(rejections))
    }

    /// A run whose time is up reduces nothing, so it needs none of these.
    fn add_run_time_checks(&mut self, guards: &mut Guards, need: Need) -> Result<()> {
        if need == Need::Script && guards.build(Check::Optimised, self.bundle, self.symptom).is_err() {
            return Ok(());
        }
        let deadline = std::mem::replace(&mut self.runner.alarm.deadline, self.runner.resources.deadline);
        let checks = self.run_time_checks(guards);
        self.runner.alarm.deadline = deadline;
        let checks = match checks {
            Err(error) if error.is::<OutOfTime>() => return Ok(()),
            other => other?,
        };
        let names: Vec<_> = checks.iter().map(Check::to_string).collect();
        let lacks = |wanted: &[Check]| !wanted.iter().any(|check| checks.contains(check));
        let mut note = format!("the control's program must also pass with: {}", names.join(", "));
        if lacks(&[Check::MemorySanitizer, Check::Valgrind]) {
            note +=
                ". Neither MSan nor valgrind passes on the input, so only warnings guard against uninitialised reads";
        }
        if !checks.is_empty() {
            self.runner.progress.note(note);
        }
        if lacks(&[Check::AddressAndUndefinedSanitizers]) {
            bail!(
                "the control cannot run the input under ASan and UBSan, so the result might have undefined behaviour. \
                 Install their libraries for it, or pass --allow-invalid. Nothing was changed"
            );
        }
        guards.checks.extend(checks);
        Ok(())
    }

    fn run_time_checks(&mut self, guards: &mut Guards) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        if self.passes_sanitizers(guards)? {
            checks.push(Check::AddressAndUndefinedSanitizers);
        }
        // The first check of each row that the input passes is taken.
        for row in [&[Check::Optimised][..], &[Check::MemorySanitizer, Check::Valgrind]] {
            for check in row {
                if let Trial::Passed(_) = self.try_in_time(guards, *check)? {
                    checks.push(*check);
                    break;
                }
            }
        }
        Ok(checks)
    }

    fn try_in_time(&mut self, guards: &Guards, check: Check) -> Result<Trial> {
        if self.runner.resources.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            bail!(OutOfTime);
        }
        self.try_check(guards, check)
    }

    /// Any compiler can find undefined behaviour, so others are tried if the control has no sanitizers.
    fn passes_sanitizers(&mut self, guards: &mut Guards) -> Result<bool> {
        let Installed { newer, other, .. } = Installed::beside(self.bundle);
        let others = newer.into_iter().take(1).chain(other.first().cloned()).map(Control::Compiler);
        for stand_in in [None].into_iter().chain(others.map(Some)) {
            guards.sanitizing = stand_in;
            let Trial::Failed(printed) = self.try_in_time(guards, Check::AddressAndUndefinedSanitizers)? else {
                return Ok(true);
            };
            if let Some(report) = Signature::of(&printed).filter(|report| report.kind == Kind::Sanitizer) {
                bail!(
                    "the input itself has undefined behaviour, so this may be no bug of the compiler: {report:#}. \
                     Mend that, or pass --allow-invalid. Nothing was changed"
                );
            }
        }
        Ok(false)
    }
}
