//! The workers.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::attempts::perform;
use super::{Executor, Job, Report};
use crate::process::Cancel;
use crate::sync::lock;

type Order = (u64, Job, Cancel);

/// Every submitted job gets exactly one report, also if it is cancelled.
pub struct Pool {
    orders: Option<Sender<Order>>,
    cancels: Arc<Mutex<HashMap<u64, Cancel>>>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn new(executors: Vec<Box<dyn Executor>>, deliver: impl Fn(u64, Report) + Clone + Send + 'static) -> Pool {
        let (orders, queue) = mpsc::channel::<Order>();
        let (queue, cancels) = (Arc::new(Mutex::new(queue)), Arc::new(Mutex::new(HashMap::new())));
        let start = |mut executor: Box<dyn Executor>| {
            let (queue, cancels, deliver): (Arc<Mutex<Receiver<Order>>>, _, _) =
                (queue.clone(), cancels.clone(), deliver.clone());
            std::thread::spawn(move || {
                let next = || lock(&queue).recv();
                while let Ok((ticket, job, cancel)) = next() {
                    let report = perform(&job, executor.as_mut(), &cancel);
                    lock(&cancels).remove(&ticket);
                    deliver(ticket, report);
                }
            })
        };
        Pool { workers: executors.into_iter().map(start).collect(), orders: Some(orders), cancels }
    }

    pub fn submit(&self, ticket: u64, job: Job) {
        let cancel = Cancel::default();
        lock(&self.cancels).insert(ticket, cancel.clone());
        if let Some(orders) = &self.orders {
            let _ = orders.send((ticket, job, cancel));
        }
    }

    pub fn cancel(&self, ticket: u64) {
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
        self.orders = None;
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}
