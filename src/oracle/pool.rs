//! The workers, and the retries that a flaky test needs.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use super::{Cancel, Exit, Job, Report, Session, Site, Stop, Verdict};
use crate::lock;

type Order = (u64, Job, Cancel);

/// Every submitted job gets exactly one report, also if it is cancelled.
pub struct Pool {
    orders: Option<Sender<Order>>,
    cancels: Arc<Mutex<HashMap<u64, Cancel>>>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn new(sites: Vec<Box<dyn Site>>, deliver: impl Fn(u64, Report) + Clone + Send + 'static) -> Pool {
        let (orders, queue) = mpsc::channel::<Order>();
        let (queue, cancels) = (Arc::new(Mutex::new(queue)), Arc::new(Mutex::new(HashMap::new())));
        let start = |mut site: Box<dyn Site>| {
            let (queue, cancels, deliver): (Arc<Mutex<Receiver<Order>>>, _, _) =
                (queue.clone(), cancels.clone(), deliver.clone());
            std::thread::spawn(move || {
                let next = || lock(&queue).recv();
                while let Ok((ticket, job, cancel)) = next() {
                    let report = perform(&job, site.as_mut(), &cancel);
                    lock(&cancels).remove(&ticket);
                    deliver(ticket, report);
                }
            })
        };
        Pool { workers: sites.into_iter().map(start).collect(), orders: Some(orders), cancels }
    }

    pub fn submit(&self, ticket: u64, job: Job) {
        let cancel = Cancel::default();
        lock(&self.cancels).insert(ticket, cancel.clone());
        if let Some(orders) = &self.orders {
            let _ = orders.send((ticket, job, cancel));
        }
    }

    pub fn cancel(&self, ticket: u64) {
        lock(&self.cancels).get(&ticket).inspect(|cancel| cancel.fire());
    }

    pub fn cancel_all(&self) {
        lock(&self.cancels).values().for_each(Cancel::fire);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.cancel_all();
        self.orders = None;
        self.workers.drain(..).for_each(|worker| drop(worker.join()));
    }
}

fn perform(job: &Job, site: &mut dyn Site, cancel: &Cancel) -> Report {
    let started = Instant::now();
    let (mut attempts, mut successes, mut commands) = (0, 0, [0, 0]);
    loop {
        let mut session = Session { job, cancel, site, runs: Vec::new() };
        let mut verdict = job.test.judge(&mut session).unwrap_or_else(|stop| match stop {
            Stop::Timeout(_) => Verdict::CannotTell(format!("it took over {:.1} s", job.limits.time.as_secs_f64())),
            Stop::OutOfMemory => Verdict::CannotTell("it passed the memory limit".into()),
            Stop::Cancelled => Verdict::CannotTell("it was cancelled".into()),
            Stop::Fault(cause) => Verdict::Fault(cause),
        });
        let compilations = || session.runs.iter().flat_map(|run| &run.compilations);
        compilations().for_each(|command| commands[usize::from(command.cached)] += 1);
        attempts += 1;
        successes += u32::from(verdict == Verdict::Interesting);
        // Code that does not compile will not do so the next time either.
        let mut unwatched = session.runs.iter().filter(|run| run.compilations.is_empty()).map(|run| &run.logs);
        let rejected = compilations().any(|command| command.exit == Exit::Code(1) && !crashed(&command.diagnostics));
        let invalid = successes == 0
            && (rejected || unwatched.any(|log| bstr::ByteSlice::contains_str(&log[..], ": error: ") && !crashed(log)));
        if matches!(verdict, Verdict::Interesting | Verdict::Boring) && successes < job.successes {
            if attempts < job.attempts && !(invalid && attempts >= job.attempts.div_ceil(8)) {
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
