//! Builds that are no test of a candidate, and that still have the workers' cache.

use std::sync::Arc;

use anyhow::Result;

use super::TestRunner;
use crate::analysis::Bundle;
use crate::failure::{Builder, CONTROL_ALLOWANCE, Experiment};
use crate::oracle::{Job, Reuse, Test};

impl TestRunner<'_> {
    pub fn job_of<T: Send + 'static>(&self, experiment: &Arc<Experiment<T>>, bundle: &Bundle, reuse: Reuse) -> Job {
        let mut job = self.job(&bundle.snapshot, &(experiment.clone() as Arc<dyn Test>), reuse);
        job.limits.time = self.resources.timeout.unwrap_or(self.slowest * 8 + CONTROL_ALLOWANCE);
        job
    }

    /// Waits while a worker builds versions of a bundle.
    pub fn experiment<T: Send + 'static>(
        &mut self,
        bundle: &Arc<Bundle>,
        reuse: Reuse,
        work: impl Fn(&Bundle, &mut dyn Builder) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let experiment = Experiment::new(bundle.clone(), self.parallel_commands(reuse), work);
        experiment.result(&self.run(self.job_of(&experiment, bundle, reuse))?.verdict)
    }
}
