//! How a bundle fails, for the commands that do not reduce it.

use anyhow::Result;

use super::{Control, Failure, Question, Symptom, Tracer, with_reference};
use crate::analysis::Bundle;
use crate::oracle::Finished;
use crate::process::flaky::{Patience, Rate, first_sight, measure};
use crate::process::{CommandRunner, Exit, Invocation};
use crate::rewrite::{hides_its_compilers, with_commands_of_make};
use crate::workspace::Snapshot;

/// A quick build is repeated this often to see whether it always fails.
pub(super) const STEADINESS: Patience = Patience { runs: 3, time: std::time::Duration::from_secs(1) };

pub struct Observed {
    /// The bundle that was built. Where our reading of its Makefile is in doubt, it lists the commands that make runs.
    pub bundle: Bundle,
    pub symptom: Symptom,
    pub failure: Failure,
    /// The build that has shown the bug.
    pub build: Finished,
    pub is_flaky: bool,
}

impl Observed {
    /// A flaky bug gets several runs before a build counts as passing.
    pub(super) fn build(&self, tree: &Snapshot, make: &Invocation, runner: &CommandRunner) -> Result<Finished> {
        let is_settled = |run: &_| !self.is_flaky || self.symptom.ends_the_wait(run);
        Ok(Finished::unwatched(first_sight(|| runner.run_on(tree, make), is_settled)?.0))
    }

    /// Whether another version of the bundle fails in the same way.
    pub fn is_shown_by(&self, tree: &Snapshot, runner: &CommandRunner) -> Result<bool> {
        let Finished { exit, output, .. } = self.build(tree, &self.symptom.make(&self.bundle)?, runner)?;
        Ok(self.failure.signature.is_shown_by(&(exit, output)))
    }

    /// A failure of `bundle` with the frames that the tracer finds, where the compiler prints none.
    pub(super) fn with_frames(&self, failure: Failure, bundle: &Bundle, runner: &CommandRunner) -> Result<Failure> {
        if !failure.signature.lacks_a_place {
            return Ok(failure);
        }
        let build = |tree: &Snapshot, make: &Invocation| self.build(tree, make, runner);
        let traced = Tracer::find(&failure, (bundle, &self.symptom), &runner.new_folder()?, build)?;
        Ok(traced.map_or(failure, |(traced, _)| traced))
    }

    pub fn question(&self) -> Question {
        Question::new(&self.failure, &self.build, &self.bundle, &self.symptom)
    }

    /// Adds the stack frames of a crash whose compiler prints none.
    pub fn traced(self, runner: &CommandRunner) -> Result<Observed> {
        Ok(Observed { failure: self.with_frames(self.failure.clone(), &self.bundle, runner)?, ..self })
    }
}

/// The bundle with the commands that make runs, if only make can tell its compilers. No control could be built without
/// those.
pub fn with_known_compilers(bundle: &Bundle, symptom: &Symptom) -> Result<Option<Snapshot>> {
    if !hides_its_compilers(bundle) {
        return Ok(None);
    }
    let runner = CommandRunner::new(symptom.hang)?;
    let listed = with_commands_of_make(bundle, &runner)?.map(|tree| Bundle::new(tree, Default::default()));
    if listed.is_none_or(|listed| listed.build().steps.is_empty()) {
        return Ok(None);
    }
    let bundle = Bundle::new(bundle.snapshot.clone(), Default::default());
    Ok(Some(observe(bundle, symptom.clone(), &runner)?.bundle.snapshot))
}

/// Learns what the program should print, if that is compared and not known yet.
pub fn with_expected_output(
    bundle: &Bundle,
    symptom: Symptom,
    good_compiler: Option<&Control>,
    runner: &CommandRunner,
) -> Result<Symptom> {
    if symptom.output.as_deref() != Some(Symptom::UNKNOWN_OUTPUT) {
        return Ok(symptom);
    }
    let (_, output) = runner.run_on(&bundle.snapshot, &symptom.make(bundle)?)?;
    with_reference(bundle, &symptom, &output, good_compiler, &mut &*runner)
}

pub fn observe(bundle: Bundle, symptom: Symptom, runner: &CommandRunner) -> Result<Observed> {
    let symptom = with_expected_output(&bundle, symptom, None, runner)?;
    let make = symptom.make(&bundle)?;
    let fails = |run: &(Exit, Vec<u8>)| symptom.ends_the_wait(run);
    let (run, sightings) = first_sight(|| runner.run_on(&bundle.snapshot, &make), fails)?;
    let failure = Failure::read(&Finished::unwatched(run.clone()), &symptom, &bundle)?;
    let once_more = |_| Ok(Rate { hits: fails(&runner.run_on(&bundle.snapshot, &make)?).into(), runs: 1 });
    let is_flaky = !sightings.is_certain() || !measure(STEADINESS, |rate| !rate.is_certain(), once_more)?.is_certain();
    if let Some(tree) = with_commands_of_make(&bundle, runner)? {
        let (listed_run, _) = first_sight(|| runner.run_on(&tree, &make), |run| !is_flaky || fails(run))?;
        if failure.signature.is_shown_by(&listed_run) {
            let (bundle, listed) = (Bundle::new(tree, Default::default()), Finished::unwatched(listed_run));
            let failure = Failure::read(&listed, &symptom, &bundle)?;
            return Ok(Observed { bundle, symptom, failure, build: listed, is_flaky });
        }
    }
    Ok(Observed { bundle, symptom, failure, build: Finished::unwatched(run), is_flaky })
}
