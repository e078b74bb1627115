//! Finds a control that accepts the input, and the further checks that the input passes with it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::anyhow;
use bstr::ByteSlice;
use toolchain::validity;

use super::{
    Check, Control, Guards, Installed, Kind, Need, Signature, Symptom, Warnings, in_parallel, runs_a_built_program,
};
use crate::analysis::Bundle;
use crate::human::last_lines;
use crate::oracle::{Finished, Job, Session, Test, Verdict};
use crate::process::{Exit, Stop};
use crate::sync::lock;

/// A control may get much further than the failing build, whose time therefore says little about it.
pub const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);

/// What the guards of a run have to suit.
#[derive(Clone)]
pub struct Wanted {
    pub need: Need,
    pub symptom: Symptom,
    pub allows_invalid: bool,
    pub good_compiler: Option<Control>,
    /// The control of the last run, which is tried first.
    pub earlier: Option<Control>,
    /// If set, no other controls than these are tried.
    pub among: Option<Vec<Control>>,
    /// How many commands of a build may run at once.
    pub jobs: usize,
}

#[derive(Default)]
pub struct Choice {
    /// They have no control if none accepts the bundle.
    pub guards: Guards,
    /// The controls that have found errors in the code. Unlike those that crash, they may accept another version of it.
    pub objectors: Vec<Control>,
    /// What the user should hear about the guards.
    pub notes: Vec<String>,
}

/// The search for the guards of one bundle. It runs as one job, so that tests can go on beside it.
pub struct GuardSearch {
    wanted: Wanted,
    bundle: Arc<Bundle>,
    result: Mutex<Option<anyhow::Result<Choice>>>,
}

impl GuardSearch {
    pub fn new(wanted: Wanted, bundle: Arc<Bundle>) -> Arc<GuardSearch> {
        Arc::new(GuardSearch { wanted, bundle, result: Mutex::default() })
    }

    /// `verdict` is that of its job. The error says why the bundle cannot be reduced safely.
    pub fn result(&self, verdict: &Verdict) -> anyhow::Result<Choice> {
        lock(&self.result).take().unwrap_or_else(|| Err(anyhow!("no control could be tried: {verdict}")))
    }
}

impl Test for GuardSearch {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let mut finder = GuardFinder { session, bundle: &self.bundle, wanted: &self.wanted, choice: Choice::default() };
        let result = match finder.find() {
            Ok(guards) => Ok(Choice { guards, ..finder.choice }),
            Err(Halt::Refusal(cause)) => Err(cause),
            Err(Halt::Stop(stop)) => return Err(stop),
        };
        *lock(&self.result) = Some(result);
        Ok(Verdict::Interesting)
    }
}

/// What ends the search early.
enum Halt {
    Stop(Stop),
    Refusal(anyhow::Error),
}

fn refuse<T>(cause: String) -> Result<T, Halt> {
    Err(Halt::Refusal(anyhow!(cause)))
}

struct GuardFinder<'a, 'b> {
    session: &'a mut Session<'b>,
    bundle: &'a Bundle,
    wanted: &'a Wanted,
    choice: Choice,
}

/// How the input has fared in one check.
enum Trial {
    Passed(Arc<Finished>),
    /// With what the build has printed.
    Failed(Vec<u8>),
}

impl GuardFinder<'_, '_> {
    fn find(&mut self) -> Result<Guards, Halt> {
        let Wanted { need, allows_invalid, .. } = *self.wanted;
        let mut guards = match &self.wanted.good_compiler {
            Some(compiler) => self.named_control(compiler)?,
            None if allows_invalid && !need.is_essential() => return Ok(Guards::default()),
            None => match self.installed_control()? {
                Ok(guards) => guards,
                Err(rejections) => return self.without_a_control(&rejections).map(|()| Guards::default()),
            },
        };
        if let Some(control) = &guards.control {
            let warnings = if guards.warnings.is_some() { ", with no new warning of broken code" } else { "" };
            self.choice.notes.push(format!("the control is {control}, which must accept every candidate{warnings}"));
        }
        let may_match_the_program = self.wanted.symptom.pattern.is_some() && runs_a_built_program(self.bundle);
        if (matches!(need, Need::WrongCode | Need::Script) || may_match_the_program) && !allows_invalid {
            self.add_run_time_checks(&mut guards)?;
        }
        Ok(guards)
    }

    /// `rejections` has a line for each control that was tried.
    fn without_a_control(&mut self, rejections: &str) -> Result<(), Halt> {
        const NAME_ONE: &str = "Name a compiler that accepts the input with --good-compiler";
        match self.wanted.need {
            Need::Script => refuse(format!(
                "--keep-valid finds no installed compiler that accepts the input:{rejections}\n{NAME_ONE}"
            )),
            need if need.is_essential() && !self.wanted.allows_invalid => refuse(format!(
                "invalid code fails in this way too, and there is no control that could keep the code valid:\
                 {rejections}\n{NAME_ONE}, or pass --allow-invalid to reduce without one. Nothing was changed"
            )),
            Need::Output => Ok(()),
            _ => {
                self.choice
                    .notes
                    .push("no installed compiler accepts the input, so the result may be invalid code".into());
                Ok(())
            }
        }
    }

    fn try_check(&mut self, guards: &Guards, check: Check) -> Result<Trial, Halt> {
        let (tree, make) = match guards.build(check, self.bundle, &self.wanted.symptom) {
            Ok(build) => build,
            Err(cause) => return Ok(Trial::Failed(cause.to_string().into())),
        };
        let parallel = in_parallel(&Bundle::new(tree.clone(), Default::default()), &make, self.wanted.jobs);
        let job = Job { tree, ..self.session.job.clone() };
        let mut build = || {
            if let Some(parallel) = &parallel {
                self.session.run_as(&job, parallel)?;
            }
            self.session.run_as(&job, &make)
        };
        match build() {
            Ok(build) if build.exit == Exit::SUCCESS => Ok(Trial::Passed(build)),
            Ok(build) => Ok(Trial::Failed(build.output.clone())),
            Err(Stop::Timeout(_) | Stop::OutOfMemory) => {
                Ok(Trial::Failed(b"it passed the limit of time or memory".into()))
            }
            Err(stop) => Err(Halt::Stop(stop)),
        }
    }

    /// The guards of a control with the strictest warnings that the input bears, or what its build has printed.
    fn try_control(&mut self, control: Control) -> Result<Result<Guards, Vec<u8>>, Halt> {
        let Wanted { need, allows_invalid, .. } = *self.wanted;
        let mut guards = Guards::new(control, self.bundle, need != Need::Link { is_duplicate: true });
        if matches!(need, Need::Crash { .. } | Need::Diagnostic) {
            guards = guards.without_need_to_link();
        }
        let strictest_first = [Check::WarningsInLibrariesToo, Check::Warnings, Check::Plain];
        let checks = if allows_invalid { &[Check::Plain][..] } else { &strictest_first };
        let mut printed = Vec::new();
        for check in checks {
            match self.try_check(&guards, *check)? {
                Trial::Passed(build) => {
                    guards.checks.push(*check);
                    if !allows_invalid {
                        guards.warnings = Some(Warnings::of(&build.output));
                    }
                    guards.lacks_pattern = self.wanted.symptom.read(&(build.exit, build.output.clone())).is_none();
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

    fn named_control(&mut self, compiler: &Control) -> Result<Guards, Halt> {
        compiler.tree(self.bundle).map_err(Halt::Refusal)?;
        match self.try_control(compiler.clone())? {
            Ok(guards) => Ok(guards),
            Err(printed) => refuse(format!(
                "the build fails with {compiler} too; name a compiler that accepts the input. It printed:{}",
                last_lines(&printed)
            )),
        }
    }

    /// The guards of the first control that accepts the input, or else why each has not.
    fn installed_control(&mut self) -> Result<Result<Guards, String>, Halt> {
        let Wanted { need, earlier, among, .. } = self.wanted;
        let mut controls = among.clone().unwrap_or_else(|| need.controls(self.bundle));
        controls.sort_by_key(|control| Some(control) != earlier.as_ref());
        let mut rejections = String::new();
        for control in controls {
            let printed = match self.try_control(control.clone())? {
                Ok(guards) => return Ok(Ok(guards)),
                Err(printed) => printed,
            };
            let failure = Signature::of(&printed);
            let cause = failure.as_ref().map_or(printed.to_str_lossy().into(), Signature::headline);
            rejections += &format!("\n    {control}: {}", cause.lines().next().unwrap_or_default());
            if failure.is_some_and(|failure| failure.kind.needs_control()) {
                self.choice.objectors.push(control);
            }
        }
        Ok(Err(rejections))
    }

    fn add_run_time_checks(&mut self, guards: &mut Guards) -> Result<(), Halt> {
        let links_a_program = guards.build(Check::Optimised, self.bundle, &self.wanted.symptom).is_ok();
        if self.wanted.need == Need::Script && !links_a_program {
            return Ok(());
        }
        if !self.passes_sanitizers(guards)? {
            return refuse(
                "the control cannot run the input under ASan and UBSan, so the result might have undefined behaviour. \
                 Install their libraries for it, or pass --allow-invalid. Nothing was changed"
                    .into(),
            );
        }
        let mut checks = vec![Check::AddressAndUndefinedSanitizers];
        // The first check of each row that the input passes is taken.
        for row in [&[Check::Optimised][..], &[Check::MemorySanitizer, Check::Valgrind]] {
            for check in row {
                if let Trial::Passed(_) = self.try_check(guards, *check)? {
                    checks.push(*check);
                    break;
                }
            }
        }
        let names: Vec<_> = checks.iter().map(Check::to_string).collect();
        let mut note = format!("the control's program must also pass with: {}", names.join(", "));
        if !checks.contains(&Check::MemorySanitizer) && !checks.contains(&Check::Valgrind) {
            note +=
                ". Neither MSan nor valgrind passes on the input, so only warnings guard against uninitialised reads";
        }
        self.choice.notes.push(note);
        guards.checks.extend(checks);
        Ok(())
    }

    /// Any compiler can find undefined behaviour, so others are tried if the control has no sanitizers.
    fn passes_sanitizers(&mut self, guards: &mut Guards) -> Result<bool, Halt> {
        let Installed { newer, other, .. } = Installed::beside(self.bundle);
        let others = newer.into_iter().take(1).chain(other.first().cloned()).map(Control::Compiler);
        for stand_in in [None].into_iter().chain(others.map(Some)) {
            guards.sanitizing = stand_in;
            let Trial::Failed(printed) = self.try_check(guards, Check::AddressAndUndefinedSanitizers)? else {
                return Ok(true);
            };
            if let Some(report) = Signature::of(&printed).filter(|report| report.kind == Kind::Sanitizer) {
                return refuse(format!(
                    "the input itself has undefined behaviour, so this may be no bug of the compiler: {report:#}. \
                     Mend that, or pass --allow-invalid. Nothing was changed"
                ));
            }
        }
        Ok(false)
    }
}
