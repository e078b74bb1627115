//! A diagnosis as one job of a reduction, so that tests can go on beside it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::{Diagnosis, Question, diagnose};
use crate::analysis::Bundle;
use crate::failure::builder::Worker;
use crate::oracle::{Session, Test, Verdict};
use crate::process::Stop;
use crate::sync::lock;

/// A control may get much further than the failing build, whose time therefore says little about it.
pub const CONTROL_ALLOWANCE: Duration = Duration::from_secs(600);

pub struct GuardSearch {
    question: Question,
    bundle: Arc<Bundle>,
    /// How many commands of a build may run at once.
    jobs: usize,
    result: Mutex<Option<Result<Diagnosis>>>,
}

impl GuardSearch {
    pub fn new(question: Question, bundle: Arc<Bundle>, jobs: usize) -> Arc<GuardSearch> {
        // The guards will read each candidate's Makefile without the commands that the first test has recorded.
        let is_exact = bundle.build().makefile.exact;
        let bundle = if is_exact { bundle } else { Arc::new(Bundle::new(bundle.snapshot.clone(), Default::default())) };
        Arc::new(GuardSearch { question, bundle, jobs, result: Mutex::default() })
    }

    /// `verdict` is that of its job. The error says why the bundle cannot be reduced safely.
    pub fn result(&self, verdict: &Verdict) -> Result<Diagnosis> {
        let result = lock(&self.result).take();
        let diagnosis = result.unwrap_or_else(|| Err(anyhow!("no control could be tried: {verdict}")))?;
        match &diagnosis.objection {
            Some(objection) => bail!("{}.\n{objection}. Nothing was changed", diagnosis.blame),
            None => Ok(diagnosis),
        }
    }
}

impl Test for GuardSearch {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let mut worker = Worker { session, jobs: self.jobs, stop: None };
        let result = diagnose(&self.bundle, &self.question, &mut worker);
        if let Some(stop) = worker.stop {
            return Err(stop);
        }
        *lock(&self.result) = Some(result);
        Ok(Verdict::Interesting)
    }
}
