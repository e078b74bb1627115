//! Where the builds of a diagnosis run: one after the other for a command, or in a worker of a reduction.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::{in_parallel, runs_a_built_program};
use crate::analysis::Bundle;
use crate::oracle::{Finished, Job, Session};
use crate::platform;
use crate::process::{CommandRunner, Exit, Invocation, Stop};
use crate::workspace::Snapshot;

pub trait Builder {
    /// Runs a program on a copy of the tree. One that passes a limit ends as it would under `timeout`.
    fn run(&mut self, tree: &Snapshot, program: &Invocation) -> Result<Arc<Finished>>;
}

/// Where a built program runs, it is that which fails. So the compilers may run side by side, and their output is lost.
pub fn run_without_a_cache(runner: &CommandRunner, tree: &Snapshot, make: &Invocation) -> Result<(Exit, Vec<u8>)> {
    let bundle = Bundle::new(tree.clone(), Default::default());
    let parallel = if runs_a_built_program(&bundle) { in_parallel(&bundle, make, platform::cores()) } else { None };
    runner.run_after(tree, parallel.as_ref(), make)
}

impl Builder for &CommandRunner {
    fn run(&mut self, tree: &Snapshot, program: &Invocation) -> Result<Arc<Finished>> {
        Ok(Arc::new(Finished::unwatched(run_without_a_cache(self, tree, program)?)))
    }
}

/// Builds with the cache, and with several commands at once.
pub(super) struct Worker<'a, 'b> {
    pub session: &'a mut Session<'b>,
    pub jobs: usize,
    /// What has ended the work early, which the worker's queue has to know.
    pub stop: Option<Stop>,
}

impl Worker<'_, '_> {
    fn run_in_parallel(&mut self, tree: &Snapshot, program: &Invocation) -> Result<Arc<Finished>, Stop> {
        let job = Job { tree: tree.clone(), ..self.session.job.clone() };
        if let Some(parallel) = in_parallel(&Bundle::new(tree.clone(), Default::default()), program, self.jobs) {
            self.session.run_as(&job, &parallel)?;
        }
        self.session.run_as(&job, program)
    }
}

impl Builder for Worker<'_, '_> {
    fn run(&mut self, tree: &Snapshot, program: &Invocation) -> Result<Arc<Finished>> {
        match self.run_in_parallel(tree, program) {
            Ok(build) => Ok(build),
            Err(Stop::Timeout(_) | Stop::OutOfMemory) => {
                Ok(Arc::new(Finished::unwatched((Exit::TIMED_OUT, b"it passed the limit of time or memory".into()))))
            }
            Err(stop) => {
                self.stop = Some(stop);
                Err(anyhow!("the diagnosis was stopped"))
            }
        }
    }
}
