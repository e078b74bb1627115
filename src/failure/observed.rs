//! How a bundle fails, for the commands that do not reduce it.

use anyhow::{Context, Result};

use super::{Signature, Symptom};
use crate::analysis::Bundle;
use crate::process::flaky::{Patience, Rate, first_sight, measure};
use crate::process::{CommandRunner, Exit};
use crate::rewrite::with_commands_of_make;

/// A quick build is repeated this often to see whether it always fails.
const STEADINESS: Patience = Patience { runs: 3, time: std::time::Duration::from_secs(1) };

pub struct Observed {
    /// The same bundle. Where our reading of its Makefile is in doubt, that lists the commands that make runs.
    pub bundle: Bundle,
    pub symptom: Symptom,
    pub signature: Signature,
    /// What the build that failed has printed.
    pub output: Vec<u8>,
    pub is_flaky: bool,
}

pub fn observe(bundle: Bundle, symptom: Symptom, runner: &CommandRunner) -> Result<Observed> {
    let make = symptom.make(&bundle)?;
    let fails = |run: &(Exit, Vec<u8>)| symptom.ends_the_wait(run);
    let (run, sightings) = first_sight(|| runner.run_on(&bundle.snapshot, &make), fails)?;
    let signature = symptom.read(&run).with_context(|| match &symptom.pattern {
        Some(pattern) => format!("the build prints nothing that matches --signature '{pattern}'"),
        None => format!(
            "the build succeeds, so there is no bug. Is the right compiler in the Makefile? {}",
            Symptom::REMEDY
        ),
    })?;
    let once_more = |_| Ok(Rate { hits: fails(&runner.run_on(&bundle.snapshot, &make)?).into(), runs: 1 });
    let is_flaky = !sightings.is_certain() || !measure(STEADINESS, |rate| !rate.is_certain(), once_more)?.is_certain();
    if let Some(tree) = with_commands_of_make(&bundle, runner)? {
        let (listed_run, _) = first_sight(|| runner.run_on(&tree, &make), |run| !is_flaky || fails(run))?;
        if signature.is_shown_by(&listed_run) {
            return Ok(Observed {
                bundle: Bundle::new(tree, Default::default()),
                symptom,
                signature,
                output: listed_run.1,
                is_flaky,
            });
        }
    }
    Ok(Observed { bundle, symptom, signature, output: run.1, is_flaky })
}
