//! The test of `--slower-than` and `--bigger-than`: one command needs a multiple of what another compiler does.

use anyhow::{Result, bail};

use super::symptom::shell_of;
use super::{Control, Warnings};
use crate::analysis::Bundle;
use crate::human::{human_bytes, last_lines};
use crate::oracle::shell::{self, Usage};
use crate::oracle::{Job, Reason, Reuse, Session, Test, Verdict};
use crate::process::{CommandRunner, Exit, Invocation, Stop};

/// A candidate must beat the ratio and the least difference by this factor, so that noise does not fail its cold test.
const MARGIN: f64 = 1.25;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
pub enum Resource {
    Time,
    Memory,
}

impl Resource {
    fn of(self, usage: &Usage) -> f64 {
        if self == Resource::Time { usage.cpu_seconds } else { usage.peak_bytes }
    }

    /// A smaller difference may come from how two compilers start up, or from the machine.
    fn least_difference(self) -> f64 {
        if self == Resource::Time { 0.25 } else { 64e6 }
    }

    fn show(self, amount: f64) -> String {
        if self == Resource::Time { format!("{amount:.2} s of CPU time") } else { human_bytes(amount as u64) }
    }
}

pub struct Regression {
    resource: Resource,
    ratio: f64,
    other: Control,
    /// Those of the input with the other compiler. A candidate may have no more.
    warnings: Warnings,
}

fn metered_make(bundle: &Bundle) -> Result<Invocation> {
    shell::metered(super::make(bundle)?, None, &shell_of(bundle))
}

impl Regression {
    /// Measures the input, and returns the test with a sentence on what it has found.
    pub fn find(
        bundle: &Bundle,
        resource: Resource,
        ratio: f64,
        other: Control,
        runner: &CommandRunner,
    ) -> Result<(Regression, String)> {
        let build = |tree, name: &str| match runner.run_on(tree, &metered_make(bundle)?)? {
            (Exit::SUCCESS, output) => Ok(output),
            (_, output) => {
                bail!("the build must succeed with both compilers, and fails with {name}:{}", last_lines(&output))
            }
        };
        let other_tree = other.tree(bundle)?;
        let (own, theirs) = (build(&bundle.snapshot, "its own")?, build(&other_tree, &other.to_string())?);
        let test = Regression { resource, ratio, other, warnings: Warnings::of(&theirs) };
        let (most, less) = test.widest_gap(&own, &theirs);
        let found = format!("a command takes {}, and {} with {}", resource.show(most), resource.show(less), test.other);
        if !test.is_wide(most, less, MARGIN) {
            bail!(
                "{found}. To be told from noise, it must take {:.2} times as much, and {} more; lower --ratio, or make the input harder",
                ratio * MARGIN,
                resource.show(resource.least_difference() * MARGIN)
            );
        }
        Ok((test, found))
    }

    /// What the two compilers use for the command that shows the regression best.
    fn widest_gap(&self, own: &[u8], theirs: &[u8]) -> (f64, f64) {
        let amounts = |output| shell::usages(output).into_iter().map(|usage| self.resource.of(&usage));
        let slack = |(most, less): &(f64, f64)| {
            (most / less.max(1e-3) / self.ratio).min((most - less) / self.resource.least_difference())
        };
        amounts(own).zip(amounts(theirs)).max_by(|one, other| slack(one).total_cmp(&slack(other))).unwrap_or_default()
    }

    fn is_wide(&self, most: f64, less: f64, margin: f64) -> bool {
        most >= less * self.ratio * margin && most - less >= self.resource.least_difference() * margin
    }
}

impl Test for Regression {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let bundle = Bundle::new(session.job.tree.clone(), Default::default());
        let (Ok(make), Ok(tree)) = (metered_make(&bundle), self.other.tree(&bundle)) else {
            return Ok(Verdict::Boring(Reason::OtherFailure));
        };
        let margin = if session.job.reuse == Reuse::Cold { 1.0 } else { MARGIN };
        // A command that the cache answers for would seem to take nothing.
        let is_cached = matches!(session.job.reuse, Reuse::Shared | Reuse::PerWorker);
        let job = Job { reuse: if is_cached { Reuse::Watched } else { session.job.reuse }, ..session.job.clone() };
        let own = session.run_as(&job, &make)?;
        let is_large = |usage: &Usage| self.is_wide(self.resource.of(usage), 0.0, margin);
        if own.exit != Exit::SUCCESS {
            return Ok(Verdict::Boring(Reason::OtherFailure));
        }
        if !shell::usages(&own.output).iter().any(is_large) {
            return Ok(Verdict::Boring(Reason::BugIsGone));
        }
        let theirs = session.run_as(&Job { tree, ..job }, &make)?;
        if theirs.exit != Exit::SUCCESS || !self.warnings.allow(&theirs.output) {
            return Ok(Verdict::Boring(Reason::Rejected));
        }
        let (most, less) = self.widest_gap(&own.output, &theirs.output);
        Ok(if self.is_wide(most, less, margin) { Verdict::Interesting } else { Verdict::Boring(Reason::BugIsGone) })
    }
}
