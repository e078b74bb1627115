//! When the control of the built-in test is chosen, and on which version of the bundle.
//!
//! An error needs its control before any result counts, so that is sought on the input while the first probes run. A
//! crash is a bug whatever the code, so its control is sought only once the bundle has shrunk and builds are cheap.

use std::sync::Arc;

use anyhow::Result;

use crate::analysis::Bundle;
use crate::failure::{Diagnosis, Experiment, Need, Question, diagnose};
use crate::oracle::{Report, Reuse, Ticket};
use crate::process::Origin;
use crate::runner::TestRunner;

/// Waits for the diagnosis of a bundle, and tells it.
pub fn choose_now(
    question: Question,
    bundle: &Arc<Bundle>,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<Diagnosis> {
    let need = question.need;
    let diagnosis = runner.experiment(bundle, reuse, move |bundle, builder| diagnose(bundle, &question, builder))?;
    let diagnosis = diagnosis.without_objection()?;
    tell(&diagnosis, need, runner);
    Ok(diagnosis)
}

fn tell(diagnosis: &Diagnosis, need: Need, runner: &mut TestRunner) {
    if need != Need::Script {
        runner.progress.note(diagnosis.blame.to_string());
    }
    for note in &diagnosis.notes {
        runner.progress.note(note.clone());
    }
}

/// A choice that has yet to be made.
pub struct ControlChoice {
    question: Question,
    input: Arc<Bundle>,
    running: Option<Running>,
}

struct Running {
    ticket: Ticket,
    search: Arc<Experiment<Diagnosis>>,
    bundle: Arc<Bundle>,
}

pub struct Chosen {
    pub diagnosis: Diagnosis,
    /// The version of the bundle that has passed its guards.
    pub accepted: Arc<Bundle>,
}

impl ControlChoice {
    pub fn new(question: Question, input: Arc<Bundle>) -> ControlChoice {
        ControlChoice { question, input, running: None }
    }

    /// Whether no result counts until the choice is made. A control that the user has named may turn out to be wrong.
    pub fn is_needed_first(&self) -> bool {
        !self.question.need.is_optional() || self.question.good_compiler.is_some()
    }

    pub fn input(&self) -> &Arc<Bundle> {
        &self.input
    }

    /// Whether a control is being sought for a result, so that the run may soon go back to that.
    pub fn is_checking_a_result(&self) -> bool {
        self.running.as_ref().is_some_and(|running| !self.is_input(&running.bundle))
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn is_input(&self, bundle: &Bundle) -> bool {
        bundle.snapshot.digest() == self.input.snapshot.digest()
    }

    pub fn start(&mut self, bundle: &Arc<Bundle>, reuse: Reuse, runner: &mut TestRunner) {
        let (question, jobs) = (self.question.clone(), runner.parallel_commands(reuse));
        let search = Experiment::new(bundle.clone(), jobs, move |bundle, builder| diagnose(bundle, &question, builder));
        let mut job = runner.job_of(&search, bundle, reuse);
        if self.is_input(bundle) {
            (job.limits.origin, job.limits.memory) = (Origin::Original, runner.resources.memory_limit);
        }
        self.running = Some(Running { ticket: runner.submit_own(job), search, bundle: bundle.clone() });
    }

    /// For when all tests have been cancelled.
    pub fn forget_running(&mut self) {
        self.running = None;
    }

    pub fn awaits(&self, ticket: Ticket) -> bool {
        self.running.as_ref().is_some_and(|running| running.ticket == ticket)
    }

    /// Takes the report of its job. `None` if it goes on with the input, whose code the reduction may have broken.
    pub fn finish(&mut self, report: &Report, reuse: Reuse, runner: &mut TestRunner) -> Result<Option<Chosen>> {
        let Some(Running { search, bundle, .. }) = self.running.take() else { return Ok(None) };
        let diagnosis = search.result(&report.verdict)?.without_objection()?;
        let Diagnosis { guards, objectors, .. } = &diagnosis;
        // What a control has to bear in a result might be the doing of the reduction.
        let doubters = match &guards.control {
            Some(control) if !guards.are_strictest() && !self.question.allows_invalid => vec![control.clone()],
            Some(_) => Vec::new(),
            None => objectors.clone(),
        };
        if !doubters.is_empty() && !self.is_input(&bundle) {
            self.question.among = Some(doubters);
            self.start(&self.input.clone(), reuse, runner);
            return Ok(None);
        }
        tell(&diagnosis, self.question.need, runner);
        // From now on a test builds the control too.
        runner.test_time = runner.test_time.map(|time| time + report.elapsed * runner.parallel_commands(reuse) as u32);
        Ok(Some(Chosen { diagnosis, accepted: bundle }))
    }
}
