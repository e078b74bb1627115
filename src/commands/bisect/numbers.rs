//! `--count`: the search for the first number with which the command fails.

use anyhow::Result;
use search::culprits::{Answer, first_failing};

use super::probe::Candidate;
use super::{Bisection, Found};

impl Bisection<'_> {
    pub fn in_numbers(&mut self, last: u64) -> Result<Found> {
        self.check_ends(|| Candidate::Number(last), Candidate::Number(0), [&last.to_string(), "0"])?;
        let mut best = last;
        let ended = self.lower(&mut best);
        self.conclude(ended, format!("the number {best}"), format!("{best}\n").into())
    }

    /// `best` holds the least number that has failed, also if the search ends with an error.
    fn lower(&mut self, best: &mut u64) -> Result<()> {
        let workers = self.runner.resources.workers;
        loop {
            let start = *best;
            let ask = |numbers: &[u64]| -> Result<Vec<Answer>> {
                let answers =
                    self.ask(numbers.iter().map(|number| (number.to_string(), Candidate::Number(*number))))?;
                for (number, answer) in numbers.iter().zip(&answers) {
                    if *answer == Answer::Fails && *number < *best {
                        *best = *number;
                    }
                }
                Ok(answers)
            };
            let (passes, fails) = first_failing(0, start, workers, ask)?;
            if fails - passes > 1 {
                self.runner.progress.note(format!(
                    "the command cannot tell between {passes} and {fails}, so the first to fail may be earlier"
                ));
            }
            // A flaky command has given false passes, so the search starts anew from what has failed.
            if !self.turns_out_flaky(Candidate::Number(*best), false)? {
                return Ok(());
            }
        }
    }
}
