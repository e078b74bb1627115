//! Many builds as one job of a reduction, so that they have its cache, and tests can go on beside them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::Builder;
use super::builder::Worker;
use crate::analysis::Bundle;
use crate::oracle::{Session, Test, Verdict};
use crate::process::Stop;
use crate::sync::lock;

/// A control may get much further than the failing build, whose time therefore says little about it.
pub const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);

type Work<T> = dyn Fn(&Bundle, &mut dyn Builder) -> Result<T> + Send + Sync;

pub struct Experiment<T> {
    work: Box<Work<T>>,
    bundle: Arc<Bundle>,
    /// How many commands of a build may run at once.
    jobs: usize,
    result: Mutex<Option<Result<T>>>,
}

impl<T> Experiment<T> {
    pub fn new(
        bundle: Arc<Bundle>,
        jobs: usize,
        work: impl Fn(&Bundle, &mut dyn Builder) -> Result<T> + Send + Sync + 'static,
    ) -> Arc<Experiment<T>> {
        // The guards will read each candidate's Makefile without the commands that the first test has recorded.
        let is_exact = bundle.build().makefile.exact;
        let bundle = if is_exact { bundle } else { Arc::new(Bundle::new(bundle.snapshot.clone(), Default::default())) };
        Arc::new(Experiment { work: Box::new(work), bundle, jobs, result: Mutex::default() })
    }

    /// `verdict` is that of its job.
    pub fn result(&self, verdict: &Verdict) -> Result<T> {
        lock(&self.result).take().unwrap_or_else(|| Err(anyhow!("no control could be tried: {verdict}")))
    }
}

impl<T: Send> Test for Experiment<T> {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let mut worker = Worker { session, jobs: self.jobs, stop: None };
        let result = (self.work)(&self.bundle, &mut worker);
        if let Some(stop) = worker.stop {
            return Err(stop);
        }
        *lock(&self.result) = Some(result);
        Ok(Verdict::Interesting)
    }
}
