//! One job, with the retries that a flaky test needs.

use std::time::Instant;

use super::{Executor, Job, Report, Session, Verdict};
use crate::process::{Cancel, Exit, Stop};
use crate::sync::unless_it_panics;

pub fn perform(job: &Job, executor: &mut dyn Executor, cancel: &Cancel) -> Report {
    let started = Instant::now();
    let (mut attempts, mut successes, mut commands) = (0, 0, [0, 0]);
    loop {
        let mut session = Session { job, cancel, executor, runs: Vec::new() };
        // Without a report, the run would wait for ever.
        let judged = unless_it_panics(|| job.test.judge(&mut session));
        let judged =
            judged.unwrap_or_else(|| Err(Stop::Fault("a worker failed; is the machine out of threads?".into())));
        let mut verdict = judged.unwrap_or_else(|stop| Verdict::after(stop, job.limits.time));
        let compilations = || session.runs.iter().flat_map(|run| &run.compilations);
        for command in compilations() {
            commands[usize::from(command.cached)] += 1;
        }
        attempts += 1;
        successes += u32::from(verdict == Verdict::Interesting);
        // Code that does not compile will not do so the next time either.
        let mut unwatched = session.runs.iter().filter(|run| run.compilations.is_empty()).map(|run| &run.logs);
        let rejected = compilations().any(|command| command.exit == Exit::Code(1) && !crashed(&command.diagnostics));
        let invalid = successes == 0
            && (rejected || unwatched.any(|log| bstr::ByteSlice::contains_str(&log[..], ": error: ") && !crashed(log)));
        if matches!(verdict, Verdict::Interesting | Verdict::Boring) && successes < job.successes {
            // Two successes are unlikely in the second half of the attempts, if the first had none.
            let share = if invalid {
                8
            } else if successes == 0 && job.successes > 1 {
                2
            } else {
                1
            };
            if attempts < job.attempts.div_ceil(share) {
                continue;
            }
            verdict = Verdict::Boring;
        }
        let [commands_run, commands_cached] = commands;
        return Report {
            verdict,
            runs: session.runs,
            attempts,
            elapsed: started.elapsed(),
            commands_run,
            commands_cached,
        };
    }
}

fn crashed(diagnostics: &[u8]) -> bool {
    ["Stack dump:", "internal compiler error"].iter().any(|sign| bstr::ByteSlice::contains_str(diagnostics, sign))
}
