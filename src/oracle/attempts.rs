//! One job, with the retries that a flaky test needs.

use std::sync::Arc;
use std::time::Instant;

use toolchain::crash;

use super::{Executor, Finished, Job, Reason, Report, Session, Verdict};
use crate::process::Cancel;
use crate::sync::unless_it_panics;

/// Code that does not compile will not do so the next time either, so it gets only one in so many of its attempts.
const INVALID_CODE_DIVISOR: u32 = 8;

pub fn perform(job: &Job, executor: &mut dyn Executor, cancel: &Cancel) -> Report {
    let started = Instant::now();
    let mut report = Report {
        verdict: Verdict::of(false),
        runs: Vec::new(),
        is_unguarded: false,
        attempts: 0,
        elapsed: started.elapsed(),
        commands_run: 0,
        commands_cached: 0,
    };
    let mut successes = 0;
    loop {
        let mut session = Session { job, cancel, is_clean: false, is_unguarded: false, executor, runs: Vec::new() };
        report.verdict = judge(&mut session);
        (report.runs, report.is_unguarded) = (session.runs, session.is_unguarded);
        report.attempts += 1;
        let cached = report.compilations().filter(|command| command.cached).count() as u64;
        report.commands_run += report.compilations().count() as u64 - cached;
        report.commands_cached += cached;
        match report.verdict {
            Verdict::Interesting => successes += 1,
            Verdict::Boring(Reason::Screened) => break,
            Verdict::Boring(_) => {}
            Verdict::CannotTell(_) | Verdict::Fault(_) => break,
        }
        if successes >= job.successes {
            break;
        }
        if report.attempts >= job.attempts || report.attempts >= worthwhile_attempts(job, successes, &report.runs) {
            // A bug that shows too rarely is not gone.
            if successes > 0 {
                report.verdict = Verdict::Boring(Reason::Rejected);
            }
            break;
        }
    }
    Report { elapsed: started.elapsed(), ..report }
}

fn judge(session: &mut Session) -> Verdict {
    let job = session.job;
    // Without a report, the run would wait for ever.
    match unless_it_panics(|| job.test.judge(session)) {
        Some(Ok(verdict)) => verdict,
        Some(Err(stop)) => Verdict::after(stop, job.limits.time),
        None => Verdict::Fault("a worker failed; is the machine out of threads?".into()),
    }
}

fn worthwhile_attempts(job: &Job, successes: u32, last_runs: &[Arc<Finished>]) -> u32 {
    if successes > 0 {
        job.attempts
    } else if job.usual_errors.is_some_and(|usual| count_errors(last_runs) > usual) {
        job.attempts.div_ceil(INVALID_CODE_DIVISOR)
    } else {
        // Several successes are unlikely in the rest of the attempts, if the first share had none.
        job.attempts.div_ceil(job.successes)
    }
}

/// How many errors the compilers of a test have found in the code.
pub fn count_errors(runs: &[Arc<Finished>]) -> usize {
    let watched = runs.iter().flat_map(|run| &run.compilations).map(|command| &command.diagnostics);
    let unwatched = runs.iter().filter(|run| run.compilations.is_empty()).map(|run| &run.logs);
    let errors = watched.chain(unwatched).flat_map(|output| toolchain::diagnostics::parse(output));
    errors.filter(|error| !crash::is_echo(error)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::{Reuse, Test};
    use crate::process::{Exit, Invocation, Limits, NO_TIME_LIMIT, Stop};
    use crate::workspace::Snapshot;

    /// Each run fails with one error.
    struct Rejecting;

    impl Executor for Rejecting {
        fn run(&mut self, _: &Job, _: &Invocation, _: &Cancel) -> Result<Finished, Stop> {
            let logs = b"a.cc:1:1: error: expected ';'\n".to_vec();
            Ok(Finished { logs, ..Finished::unwatched((Exit::Code(1), Vec::new())) })
        }
    }

    #[test]
    fn only_errors_that_the_input_lacks_cut_the_attempts_short() {
        let attempts = |usual_errors| {
            let job = Job {
                tree: Snapshot::from_listing(""),
                test: Arc::new(Invocation::default()) as Arc<dyn Test>,
                reuse: Reuse::Cold,
                limits: Limits::time(NO_TIME_LIMIT),
                attempts: 24,
                successes: 2,
                usual_errors,
                may_skip_guards: false,
            };
            perform(&job, &mut Rejecting, &Cancel::default()).attempts
        };
        assert_eq!([Some(0), Some(1), None].map(attempts), [3, 12, 12]);
    }
}
