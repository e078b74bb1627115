//! How a bundle fails, for the commands that do not reduce it.

use anyhow::Result;

use super::{Failure, Symptom};
use crate::analysis::Bundle;
use crate::oracle::Finished;
use crate::process::flaky::{Patience, Rate, first_sight, measure};
use crate::process::{CommandRunner, Exit};
use crate::rewrite::with_commands_of_make;

/// A quick build is repeated this often to see whether it always fails.
const STEADINESS: Patience = Patience { runs: 3, time: std::time::Duration::from_secs(1) };

pub struct Observed {
    /// The same bundle. Where our reading of its Makefile is in doubt, that lists the commands that make runs.
    pub bundle: Bundle,
    pub symptom: Symptom,
    pub failure: Failure,
    /// What the build that failed has printed.
    pub output: Vec<u8>,
    pub is_flaky: bool,
}

pub fn observe(bundle: Bundle, symptom: Symptom, runner: &CommandRunner) -> Result<Observed> {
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
            return Ok(Observed { bundle, symptom, failure, output: listed.output, is_flaky });
        }
    }
    Ok(Observed { bundle, symptom, failure, output: run.1, is_flaky })
}
