//! The threads that run jobs, each on an executor of its own.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::attempts::perform;
use super::{Executor, Job, Report};
use crate::process::Cancel;
use crate::sync::lock;

/// Names a submitted job, so that it can be cancelled and its report recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ticket {
    /// The job tests one of the search's candidates.
    Trial(search::Ticket),
    /// The job is any other test, such as the first or a cold one. These are numbered as they are submitted.
    Own(u64),
}

struct Submitted {
    ticket: Ticket,
    job: Job,
    cancel: Cancel,
}

/// Every submitted job gets exactly one report, also if it is cancelled.
pub struct Pool {
    /// Dropping the sender ends the workers.
    queue: Option<Sender<Submitted>>,
    /// Holds the jobs that are waiting or running.
    cancels: Arc<Mutex<HashMap<Ticket, Cancel>>>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    /// `deliver` gets each report, on the thread of its worker.
    pub fn new(executors: Vec<Box<dyn Executor>>, deliver: impl Fn(Ticket, Report) + Clone + Send + 'static) -> Pool {
        let (sender, receiver) = mpsc::channel();
        let receiver = Arc::new(Mutex::new(receiver));
        let mut pool = Pool { queue: Some(sender), cancels: Arc::default(), workers: Vec::new() };
        for mut executor in executors {
            let receiver = receiver.clone();
            let cancels = pool.cancels.clone();
            let deliver = deliver.clone();
            pool.workers.push(std::thread::spawn(move || {
                // In the head of the loop, the lock would be held while the job runs.
                let next = || lock(&receiver).recv();
                while let Ok(Submitted { ticket, job, cancel }) = next() {
                    let report = perform(&job, executor.as_mut(), &cancel);
                    lock(&cancels).remove(&ticket);
                    deliver(ticket, report);
                }
            }));
        }
        pool
    }

    pub fn submit(&self, ticket: Ticket, job: Job) {
        let cancel = Cancel::default();
        lock(&self.cancels).insert(ticket, cancel.clone());
        if let Some(queue) = &self.queue {
            let _ = queue.send(Submitted { ticket, job, cancel });
        }
    }

    pub fn cancel(&self, ticket: Ticket) {
        if let Some(cancel) = lock(&self.cancels).get(&ticket) {
            cancel.fire();
        }
    }

    pub fn cancel_all(&self) {
        for cancel in lock(&self.cancels).values() {
            cancel.fire();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.cancel_all();
        self.queue = None;
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}
