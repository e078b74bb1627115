//! Finds a control that accepts the input, and the further checks that the input passes with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bstr::{BString, ByteSlice};
use toolchain::validity;

use crate::analysis::Bundle;
use crate::failure::{
    Check, Control, Failure, Guards, Installed, Kind, Signature, Symptom, Warnings, runs_a_built_program,
};
use crate::human::last_lines;
use crate::oracle::{Finished, Reuse, Test};
use crate::process::{Exit, OutOfTime};
use crate::runner::TestRunner;

/// A control may get much further than the failing build, whose time therefore says little about it.
const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);
/// Each control that shares a hang uses up the whole limit, so only so many are tried.
const MAX_SLOW_CONTROLS: usize = 2;

/// What the guards are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// The compiler rejects the code, as it would if the code were invalid.
    Diagnostic,
    /// The link fails, as it would if the code lacked a definition or had two.
    Link { is_duplicate: bool },
    /// The built program fails, as it might if its behaviour were undefined.
    WrongCode,
    /// The failure is a bug whatever the code, but valid code makes a better report.
    Crash,
    /// The same for a failure that takes long to show.
    Exhaustion,
    /// The build succeeds, and prints what it should not.
    Output,
    /// Only the user's script knows the bug.
    Script,
}

impl Need {
    pub fn of(failure: &Failure, build: &Finished, is_at_run_time: bool) -> Need {
        // What the user's pattern matches may be an ordinary error.
        let plain = Signature::of(&build.output).filter(|plain| !plain.is_only_an_exit_status());
        let signature =
            plain.as_ref().filter(|_| failure.signature.kind == Kind::Pattern).unwrap_or(&failure.signature);
        match signature.kind {
            _ if is_at_run_time => Need::WrongCode,
            _ if failure.target.is_none() => Need::Output,
            Kind::Link => Need::Link { is_duplicate: signature.is_duplicate_symbol() },
            Kind::Hang | Kind::Memory => Need::Exhaustion,
            kind if kind.needs_control() => Need::Diagnostic,
            _ => Need::Crash,
        }
    }

    /// Whether the result may be no bug at all without a control.
    fn is_essential(self) -> bool {
        matches!(self, Need::Diagnostic | Need::Link { .. } | Need::WrongCode)
    }
}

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
    pub fn find(&mut self, need: Need, good_compiler: Option<&BString>, earlier: Option<&Control>) -> Result<Guards> {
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
        if matches!(need, Need::Crash | Need::Diagnostic) {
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

    fn named_control(&mut self, compiler: &BString, need: Need) -> Result<Guards> {
        let control = Control::Compiler(compiler.clone());
        control.tree(self.bundle)?;
        match self.try_control(control, need)? {
            Ok(guards) => Ok(guards),
            Err(printed) => bail!(
                "the build fails with {compiler} too; name a compiler that accepts the input. It printed:{}",
                last_lines(&printed)
            ),
        }
    }

    /// The guards of the first control that accepts the input, or else why each has not.
    fn installed_control(&mut self, need: Need, earlier: Option<&Control>) -> Result<Result<Guards, String>> {
        let mut controls = self.controls(need)?;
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

    /// The controls to try, the soundest first.
    fn controls(&mut self, need: Need) -> Result<Vec<Control>> {
        // Another compiler may differ from this one where the language lets it, so only the user can call it good.
        if need == Need::WrongCode {
            return Ok(vec![Control::WithoutModules]);
        }
        let bundle = self.bundle.clone();
        let Installed { newer, older, other } = self.runner.alarm.run(move || Installed::beside(&bundle))?;
        let mut controls: Vec<_> = newer.into_iter().map(Control::Compiler).collect();
        let runs_a_tool = self.bundle.build().steps.iter().any(|step| step.line().tool_separator().is_some());
        if matches!(need, Need::Output | Need::Script) && !runs_a_tool {
            controls.push(Control::Unchanged);
        }
        if need != Need::Diagnostic {
            controls.push(Control::WithoutModules);
        }
        controls.extend(older.into_iter().chain(other.first().cloned()).map(Control::Compiler));
        if need == Need::Diagnostic {
            controls.push(Control::WithoutModules);
        }
        controls.extend(other.first().cloned().map(Control::CompilerWithoutModules));
        if need == Need::Exhaustion {
            controls.retain(|control| control.tree(self.bundle).is_ok());
            controls.truncate(MAX_SLOW_CONTROLS);
        }
        Ok(controls)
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

    fn run_time_checks(&mut self, guards: &Guards) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        // The first check of each row that the input passes is taken.
        for row in [
            &[Check::AddressAndUndefinedSanitizers][..],
            &[Check::Optimised],
            &[Check::MemorySanitizer, Check::Valgrind],
        ] {
            for check in row {
                if self.runner.resources.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    bail!(OutOfTime);
                }
                let Trial::Failed(printed) = self.try_check(guards, *check)? else {
                    checks.push(*check);
                    break;
                };
                // MSan also reports memory that a library without its instrumentation has written.
                if *check == Check::AddressAndUndefinedSanitizers
                    && let Some(report) = Signature::of(&printed).filter(|report| report.kind == Kind::Sanitizer)
                {
                    bail!(
                        "the input itself has undefined behaviour, so this may be no bug of the compiler: {report:#}. \
                         Mend that, or pass --allow-invalid. Nothing was changed"
                    );
                }
            }
        }
        Ok(checks)
    }
}
