//! Tests on a build farm, through Bazel's Remote Execution API.
//!
//! `connection` and `storage` speak to the server, `merkle` puts a tree in its terms, `execution`
//! sees one action through, and `wrapper` says what an action runs. `steps` makes one action of
//! each compiler command, where a whole test need not be one.

mod connection;
mod execution;
mod headers;
mod merkle;
mod retry;
mod steps;
mod storage;
mod wrapper;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FarmSettings, RootLayout};
use crate::oracle::{Executor, Finished, Job, Remote, Reuse};
use crate::process::{Cancel, Exit, Invocation, Limits, Program, Stop};
use crate::workspace::{Digest, Snapshot};
use connection::Connection;
use execution::Executed;
use wrapper::Order;

/// What a run has sent to the farm.
#[derive(Default, serde::Serialize)]
pub struct Traffic {
    bytes_uploaded: AtomicU64,
    blobs_uploaded: AtomicU64,
    actions: AtomicU64,
    /// Those that the server's cache has answered.
    actions_cached: AtomicU64,
    retries: AtomicU64,
}

pub struct Farm {
    runtime: tokio::runtime::Runtime,
    connection: Connection,
    properties: BTreeMap<String, String>,
    root: RootLayout,
    /// The server's digest of each content, by ours.
    digests: Mutex<FxHashMap<Digest, api::Digest>>,
    /// The blobs that the server is believed to have.
    stored: Mutex<FxHashSet<api::Digest>>,
    /// The successes that the server's cache would answer with, which saves asking it.
    results: Mutex<FxHashMap<api::Digest, Arc<Executed>>>,
    pub traffic: Arc<Traffic>,
}

impl Farm {
    pub fn connect(settings: FarmSettings) -> Result<Arc<Farm>> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let traffic = Arc::new(Traffic::default());
        let connection = runtime.block_on(Connection::open(&settings, traffic.clone()))?;
        let (digests, stored, results) = Default::default();
        let mut farm = Farm {
            runtime,
            connection,
            properties: settings.properties,
            root: RootLayout::Folder,
            digests,
            stored,
            results,
            traffic,
        };
        let (nothing, mut causes) = (Snapshot::new(Vec::new(), []), Vec::new());
        for root in settings.root.map_or(vec![RootLayout::Folder, RootLayout::Chroot], |root| vec![root]) {
            farm.root = root;
            let invocation = Invocation { words: vec!["true".into()], ..Invocation::default() };
            let order = Order::whole(&nothing, &invocation, Limits::time(Duration::from_secs(60)));
            match farm.perform(&Order { is_probe: true, ..order }, &Cancel::default()) {
                Ok(done) if done.finished.exit == Exit::SUCCESS => return Ok(Arc::new(farm)),
                Ok(done) => causes.extend([done.finished.output.clone(), done.finished.logs.clone()]),
                Err(stop) if farm.connection.has_given_up() => return Err(crate::process::as_error(stop)),
                Err(stop) => causes.push(crate::process::as_error(stop).to_string().into()),
            }
        }
        bail!(
            "the farm cannot run a shell. Its workers need sh and coreutils; pick others with --remote-property. It says:{}",
            crate::human::last_lines(&causes.join(&b'\n'))
        )
    }
}

impl Remote for Farm {
    fn executor(self: Arc<Self>) -> Box<dyn Executor> {
        Box::new(self)
    }

    fn traffic(&self) -> serde_json::Value {
        serde_json::json!(self.traffic)
    }
}

impl Executor for Arc<Farm> {
    fn run(&mut self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let may_split = invocation.program == Program::Make && matches!(job.reuse, Reuse::Shared | Reuse::PerWorker);
        match may_split.then(|| steps::run(self, job, invocation, cancel)).transpose()?.flatten() {
            Some(finished) => Ok(finished),
            None => Ok(self.perform(&Order::whole(&job.tree, invocation, job.limits), cancel)?.finished.clone()),
        }
    }
}

fn count(counter: &AtomicU64, more: usize) {
    counter.fetch_add(more as u64, Relaxed);
}
