//! Finds a control that accepts the input, and the further checks that the input passes with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bstr::BString;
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
    pub fn of(failure: &Failure, is_at_run_time: bool) -> Need {
        match failure.signature.kind {
            _ if is_at_run_time => Need::WrongCode,
            _ if failure.target.is_none() => Need::Output,
            Kind::Link => Need::Link { is_duplicate: failure.signature.is_duplicate_symbol() },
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

#[derive(Default)]
pub struct Found {
    pub guards: Guards,
    /// Why the result may not be the bug.
    pub doubt: Option<String>,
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
    pub fn find(&mut self, need: Need, good_compiler: Option<&BString>, earlier: Option<&Control>) -> Result<Found> {
        let guards = match good_compiler {
            Some(compiler) => Some(self.named_control(compiler, need)?),
            None if self.allows_invalid && !need.is_essential() => return Ok(Found::default()),
            None => self.installed_control(need, earlier)?,
        };
        let Some(guards) = guards else { return Ok(self.without_a_control(need)) };
        let mut found = Found { guards, doubt: None };
        if let Some(control) = &found.guards.control {
            let warnings = if found.guards.warnings.is_some() { ", with no new warning of broken code" } else { "" };
            self.runner.progress.note(format!("the control is {control}, which must accept every candidate{warnings}"));
            if control.drops_modules() && need == Need::Diagnostic {
                found.doubt = Some(
                    "the only control is a build without modules. That is weak: a missing `export`, or two different \
                     definitions behind one include guard, pass it. Name a compiler without the bug with --good-compiler"
                        .into(),
                );
            }
        }
        let may_match_the_program = self.symptom.pattern.is_some() && runs_a_built_program(self.bundle);
        if (matches!(need, Need::WrongCode | Need::Script) || may_match_the_program) && !self.allows_invalid {
            self.add_run_time_checks(&mut found, need)?;
        }
        if let Some(doubt) = &found.doubt {
            self.runner.progress.note(format!("warning: {doubt}"));
        }
        Ok(found)
    }

    fn without_a_control(&mut self, need: Need) -> Found {
        match need {
            Need::Diagnostic | Need::Link { .. } => {
                let doubt = "there is no control, so the result may be invalid code that deserves its error. Name a \
                             compiler that accepts the input with --good-compiler";
                self.runner.progress.note(format!("warning: {doubt}"));
                return Found { doubt: Some(doubt.into()), ..Found::default() };
            }
            Need::Crash | Need::Exhaustion => {
                self.runner.progress.note("no installed compiler accepts the input, so the result may be invalid code")
            }
            Need::WrongCode | Need::Output | Need::Script => {}
        }
        Found::default()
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

    fn installed_control(&mut self, need: Need, earlier: Option<&Control>) -> Result<Option<Guards>> {
        let mut controls = self.controls(need)?;
        controls.sort_by_key(|control| Some(control) != earlier);
        for control in controls {
            if let Ok(guards) = self.try_control(control, need)? {
                return Ok(Some(guards));
            }
        }
        Ok(None)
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
    fn add_run_time_checks(&mut self, found: &mut Found, need: Need) -> Result<()> {
        if need == Need::Script && found.guards.build(Check::Optimised, self.bundle, self.symptom).is_err() {
            return Ok(());
        }
        let deadline = std::mem::replace(&mut self.runner.alarm.deadline, self.runner.resources.deadline);
        let checks = self.run_time_checks(found);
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
            found.doubt.get_or_insert_with(|| {
                "the input does not pass under ASan and UBSan, so the result may have undefined behaviour. Are their \
                 libraries installed for the control?"
                    .into()
            });
        }
        found.guards.checks.extend(checks);
        Ok(())
    }

    fn run_time_checks(&mut self, found: &mut Found) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        // The first check of each row that the input passes is taken.
        for row in [
            &[Check::AddressAndUndefinedSanitizers, Check::Unoptimised][..],
            &[Check::Optimised],
            &[Check::MemorySanitizer, Check::Valgrind],
        ] {
            for check in row {
                if self.runner.resources.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    bail!(OutOfTime);
                }
                let Trial::Failed(printed) = self.try_check(&found.guards, *check)? else {
                    checks.push(*check);
                    break;
                };
                // MSan also reports memory that a library without its instrumentation has written.
                if *check == Check::AddressAndUndefinedSanitizers
                    && let Some(report) = Signature::of(&printed).filter(|report| report.kind == Kind::Sanitizer)
                {
                    found.doubt = Some(format!(
                        "the input itself has undefined behaviour, so this may be no bug of the compiler: {report:#}"
                    ));
                }
            }
        }
        Ok(checks)
    }
}
