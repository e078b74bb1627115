//! Who is at fault for a failing build, on what evidence, and which builds keep its reduction honest.
//!
//! Each kind of failure has a file with its experiments. They end in a `Finding`, whose control becomes the guards.

mod error;
mod link;
mod modules;
mod program;
mod readings;
mod trials;

use anyhow::{Result, bail};

use super::{Blame, Builder, Control, Failure, Guards, Kind, Need, Signature, Symptom, runs_a_built_program};
use crate::analysis::{Bundle, WayToFail};
use crate::human::last_lines;
use crate::oracle::Finished;
pub(super) use error::is_a_warning_made_an_error;
pub(super) use program::{Until, repeated};
use trials::Trials;

/// A failure to diagnose, and what the user has said about it.
#[derive(Clone)]
pub struct Question {
    pub need: Need,
    /// What the failing build has printed.
    pub output: Vec<u8>,
    pub symptom: Symptom,
    pub allows_invalid: bool,
    /// It must accept the bundle.
    pub good_compiler: Option<Control>,
    /// The control of the last run, which stays if it accepts the bundle.
    pub earlier: Option<Control>,
    /// For wrong code, the same build with the guilty pass switched off.
    pub without_the_pass: Option<Control>,
    /// If set, a failure whose verdict needs no control gets none but these.
    pub among: Option<Vec<Control>>,
}

impl Question {
    pub fn new(failure: &Failure, build: &Finished, bundle: &Bundle, symptom: &Symptom) -> Question {
        let need = Need::of(failure, build, failure.is_at_run_time(build, bundle));
        Question { need, output: build.output.clone(), symptom: symptom.clone(), ..Question::of_a_script() }
    }

    /// For a failure that only the user's own test knows.
    pub fn of_a_script() -> Question {
        Question {
            need: Need::Script,
            output: Vec::new(),
            symptom: Symptom::default(),
            allows_invalid: false,
            good_compiler: None,
            earlier: None,
            without_the_pass: None,
            among: None,
        }
    }

    /// How the built program has failed.
    pub fn way_to_fail(&self) -> WayToFail {
        let Some(Signature { kind, text, .. }) = Signature::of(&self.output) else { return WayToFail::Status(1) };
        match text.strip_prefix("Error ").and_then(|status| status.parse().ok()) {
            _ if self.symptom.output.is_some() => WayToFail::Output,
            _ if text == Signature::OWN_ASSERT => WayToFail::Assert,
            _ if kind == Kind::Crash && text.contains("Abort") => WayToFail::Abort,
            Some(status) => WayToFail::Status(status),
            None => WayToFail::Crash,
        }
    }

    /// For a command that wants the verdict, and no control for a reduction.
    pub fn without_guards(self) -> Question {
        Question { among: Some(Vec::new()), ..self }
    }
}

pub struct Diagnosis {
    pub blame: Blame,
    /// They have no control if none accepts the bundle.
    pub guards: Guards,
    /// Why a reduction could end in code that deserves its failure, and what to do about that.
    pub objection: Option<String>,
    /// The controls that have found errors in the code. Unlike those that crash, they may accept another version of it.
    pub objectors: Vec<Control>,
    /// What the user of a reduction should hear about the guards.
    pub notes: Vec<String>,
}

impl Diagnosis {
    /// The error says why the bundle cannot be reduced safely.
    pub fn without_objection(self) -> Result<Diagnosis> {
        match &self.objection {
            Some(objection) => bail!("{}.\n{objection}. Nothing was changed", self.blame),
            None => Ok(self),
        }
    }
}

/// The end of the experiments on one kind of failure.
struct Finding {
    blame: Blame,
    /// The build that accepts the code, on which the verdict rests.
    control: Option<Control>,
}

impl Blame {
    fn with(self, control: impl Into<Option<Control>>) -> Finding {
        Finding { blame: self, control: control.into() }
    }
}

pub fn diagnose(bundle: &Bundle, question: &Question, builder: &mut dyn Builder) -> Result<Diagnosis> {
    let mut trials = Trials::new(bundle, question, builder);
    if let Some(named) = &question.good_compiler {
        named.tree(bundle)?;
        if !trials.accepts(named)? {
            let printed = last_lines(trials.printed_by(named));
            bail!("the build fails with {named} too; name a compiler that accepts the input. It printed:{printed}");
        }
    }
    let Finding { blame, control } = match question.need {
        Need::Diagnostic => error::examine(&mut trials)?,
        Need::Link { .. } => link::examine(&mut trials)?,
        Need::WrongCode => return program::diagnose(trials),
        Need::Output => examine_output(&mut trials)?,
        Need::Crash { .. } | Need::Exhaustion => {
            Blame::compiler(breakdown(&question.output)).with(trials.any_control()?)
        }
        Need::Script => Blame::undecided("only your test knows the bug").with(trials.any_control()?),
    };
    let mut diagnosis = trials.diagnosis(blame, control)?;
    let may_match_the_program = question.symptom.pattern.is_some() && runs_a_built_program(bundle);
    if (question.need == Need::Script || may_match_the_program) && !question.allows_invalid {
        program::add_checks(&mut trials, &mut diagnosis)?;
    }
    Ok(diagnosis)
}

fn breakdown(output: &[u8]) -> &'static str {
    match Signature::of(output).map(|signature| signature.kind) {
        Some(Kind::Unimplemented) => "it says itself that it lacks a feature",
        Some(Kind::Memory) => "it runs out of memory",
        Some(kind) if kind.is_crash() => "it crashes, which no code excuses",
        _ => "it does not end in time",
    }
}

/// A build that succeeds, and prints what the user calls a bug.
fn examine_output(trials: &mut Trials) -> Result<Finding> {
    for later in trials.later_releases() {
        if trials.guards_of(&later)?.is_some_and(|guards| guards.lacks_pattern) {
            return Ok(Blame::compiler(format!("the later {} does not print it", later.public_name())).with(later));
        }
    }
    Ok(Blame::undecided("no later release is known to do without this output").with(trials.any_control()?))
}
