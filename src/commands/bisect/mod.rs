//! `modshrink bisect`: the [culprit search](search::culprits) on a user's command.

mod list;
mod numbers;
mod probe;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use regex::bytes::Regex;
use search::culprits::Answer;

use crate::human::{clock, counted, last_lines};
use crate::oracle::{Job, NoAnswer, Report, Reuse, Test, Verdict};
use crate::process::Interrupted;
use crate::process::flaky::{self, Patience, Rate};
use crate::runner::TestRunner;
use crate::workspace::Snapshot;
use probe::{Candidate, Probe, Symptom};

pub const PLACEHOLDER: &str = "{}";
/// A failure may come at once where a pass takes long. So the default timeout is at least this long for the empty
/// list, which is the first run that should pass.
const MIN_TIMEOUT_FOR_NOTHING: Duration = Duration::from_secs(3600);
/// The empty list may be quick too, so the default timeout is at least this long until a candidate has passed.
const MIN_TIMEOUT_UNTIL_A_PASS: Duration = Duration::from_secs(120);

pub struct Settings {
    pub command: Vec<OsString>,
    pub file_name: OsString,
    pub pattern: Option<Regex>,
    pub random_seed: Option<u64>,
    pub max_tests: Option<u32>,
    pub retries: Option<u16>,
}

pub struct Found {
    pub text: Vec<u8>,
    pub interrupted: bool,
}

#[derive(Debug)]
struct OutOfTests;

impl std::fmt::Display for OutOfTests {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("--max-tests is used up")
    }
}

pub struct Bisection<'a> {
    settings: Settings,
    runner: TestRunner<'a>,
    symptom: Symptom,
    /// More than one once the command is known to be flaky.
    attempts: u32,
    /// The default timeout is no shorter than this.
    min_timeout: Duration,
}

fn was_ended_by_a_limit(report: &Report) -> bool {
    matches!(report.verdict, Verdict::CannotTell(NoAnswer::Timeout(_) | NoAnswer::OutOfMemory))
}

impl<'a> Bisection<'a> {
    pub fn new(settings: Settings, runner: TestRunner<'a>) -> Self {
        let symptom = settings.pattern.clone().map_or(Symptom::AnyFailure, Symptom::Output);
        Bisection {
            attempts: 1 + u32::from(settings.retries.unwrap_or(0)),
            settings,
            runner,
            symptom,
            min_timeout: Duration::ZERO,
        }
    }

    /// Tells the user how the search has ended. `what` describes the result.
    fn conclude(&mut self, ended: Result<()>, what: String, text: Vec<u8>) -> Result<Found> {
        let interrupted = ended.as_ref().is_err_and(|error| error.is::<Interrupted>());
        let cost = format!("{} in {}", counted(self.runs(), "run"), clock(self.runner.progress.elapsed()));
        self.runner.progress.note(match ended {
            Ok(()) => format!("found {what}, with {cost}"),
            Err(cause) if interrupted || cause.is::<OutOfTests>() => {
                format!("{cause} after {cost}; the best so far is {what}, which may not be the least")
            }
            Err(error) => return Err(error),
        });
        Ok(Found { text, interrupted })
    }

    fn runs(&self) -> u64 {
        self.runner.progress.stats.figures.tests
    }

    fn job_of(&self, command: &[OsString], candidate: Candidate) -> Job {
        let test: Arc<dyn Test> = Arc::new(Probe {
            command: command.into(),
            candidate,
            symptom: self.symptom.clone(),
            file_name: self.settings.file_name.clone(),
            scratch: self.runner.scratch.path().into(),
        });
        let mut job = self.runner.job(&Snapshot::new(Vec::new(), []), &test, Reuse::Unwatched);
        job.limits.time = self.runner.resources.timeout.unwrap_or(job.limits.time.max(self.min_timeout));
        Job { attempts: self.attempts, ..job }
    }

    fn job(&self, candidate: Candidate) -> Job {
        self.job_of(&self.settings.command, candidate)
    }

    /// Runs candidates side by side. Each comes with its name for the progress display.
    fn ask(&mut self, candidates: impl Iterator<Item = (String, Candidate)>) -> Result<Vec<Answer>> {
        let (labels, jobs): (Vec<_>, Vec<_>) =
            candidates.map(|(label, candidate)| (label, self.job(candidate))).unzip();
        if self.settings.max_tests.is_some_and(|most| self.runs() + jobs.len() as u64 > most.into()) {
            bail!(OutOfTests);
        }
        let reports = self.runner.run_all(jobs)?;
        self.runner.test_time = Some(self.runner.slowest);
        if reports.iter().any(|report| report.verdict.is_boring()) {
            self.min_timeout = Duration::ZERO;
        }
        if reports.iter().any(was_ended_by_a_limit) {
            let warning = "warning: a run was ended before it gave an answer, so the result may not be the least; \
                           raise --timeout or --memory-limit";
            self.runner.progress.note_once(warning.into());
        }
        let answer = |(label, report): (String, Report)| {
            let (answer, said) = match report.verdict {
                Verdict::Interesting => (Answer::Fails, "fails".into()),
                Verdict::Boring(_) => (Answer::Passes, "passes".into()),
                cause @ (Verdict::CannotTell(_) | Verdict::Fault(_)) => {
                    (Answer::CannotTell, format!("cannot tell: {cause}"))
                }
            };
            self.runner.progress.step(&format!("{label}: {said}"));
            answer
        };
        Ok(labels.into_iter().zip(reports).map(answer).collect())
    }

    /// Learns from the whole what failing means, and makes sure that nothing at all does not fail.
    fn check_ends(&mut self, whole: impl Fn() -> Candidate, nothing: Candidate, names: [&str; 2]) -> Result<()> {
        self.symptom = self.settings.pattern.clone().map_or(Symptom::AnyFailure, Symptom::Output);
        self.runner.test_time = None;
        let printed = |report: &Report| last_lines(report.runs.last().map_or(&[], |run| &run.output));
        let (first, sighting) =
            flaky::first_sight(|| self.runner.run(self.job(whole())), |report| !report.verdict.is_boring())?;
        match (&first.verdict, first.runs.last(), &self.symptom) {
            (Verdict::Interesting, Some(run), Symptom::AnyFailure) => self.symptom = Symptom::Exit(run.exit),
            (Verdict::Interesting, ..) => {}
            (Verdict::CannotTell(NoAnswer::Timeout(_)), _, Symptom::AnyFailure) => self.symptom = Symptom::Hang,
            (Verdict::CannotTell(cause), ..) => {
                bail!("the command gives no answer with {}: {cause}. It printed:{}", names[0], printed(&first))
            }
            _ => bail!(
                "the command does not fail with {}, so there is nothing to find. If it fails by its output alone, pass --match. It printed:{}",
                names[0],
                printed(&first)
            ),
        }
        self.runner.test_time = Some(first.elapsed / first.attempts);
        let how = match &self.symptom {
            Symptom::Exit(exit) => exit.to_string(),
            Symptom::Output(pattern) => format!("output that matches {pattern}"),
            Symptom::AnyFailure | Symptom::Hang => "a timeout".into(),
        };
        self.runner.progress.note(format!("with {} the command fails, by {how}", names[0]));
        if !sighting.is_certain() {
            self.measure(&self.job(whole()))?;
        }
        self.min_timeout = MIN_TIMEOUT_FOR_NOTHING;
        let empty = self.runner.run(self.job(nothing))?;
        self.min_timeout = MIN_TIMEOUT_UNTIL_A_PASS;
        self.runner.test_time = Some(self.runner.slowest);
        if was_ended_by_a_limit(&empty) {
            bail!("the command does not come to an end with {}; raise --timeout or --memory-limit", names[1]);
        }
        if empty.verdict == Verdict::Interesting {
            bail!(
                "the command fails with {} too, so the cause lies elsewhere, or it takes that for no limit. Tell the two failures apart with --match. It printed:{}",
                names[1],
                printed(&empty)
            );
        }
        Ok(())
    }

    /// Runs the result again. If it is not steady, sets the attempts that its rate needs.
    fn turns_out_flaky(&mut self, result: Candidate, suspicious: bool) -> Result<bool> {
        if self.attempts > 1 || self.settings.retries.is_some() || self.settings.max_tests.is_some() {
            return Ok(false);
        }
        let job = self.job(result);
        if self.runner.always_passes(&job, Patience { runs: if suspicious { 12 } else { 2 }, time: Duration::MAX })? {
            return Ok(false);
        }
        self.measure(&job).map(|()| true)
    }

    /// For a job that has just been seen to pass when it should fail.
    fn measure(&mut self, job: &Job) -> Result<()> {
        let rate = self.runner.measure(job, Patience::RATE, Rate::is_well_known)?.with_a_miss();
        // One false pass sends a binary search astray, so it gets more attempts than a reduction's candidate.
        self.attempts = self.attempts.max(rate.attempts_to_be_sure());
        self.runner.progress.note(format!(
            "the command is flaky: it failed in {rate}. Each candidate gets up to {} runs",
            self.attempts
        ));
        Ok(())
    }
}
