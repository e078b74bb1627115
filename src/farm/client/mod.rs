//! Tests on a build farm, through Bazel's Remote Execution API.
//!
//! `connection` and `storage` speak to the server, `merkle` puts a tree in its terms, `execution`
//! sees one action through, and `wrapper` says what an action runs. `replay` gives it the modules that
//! earlier ones have built, by what `inputs` says they depend on.

mod connection;
mod execution;
mod headers;
mod inputs;
mod merkle;
mod replay;
mod retry;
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
use crate::human::last_lines;
use crate::oracle::{Executor, Finished, Job, Remote, Reuse};
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, as_error};
use crate::workspace::{Digest, Snapshot};
use connection::Connection;
use wrapper::Order;

/// What a run has sent to the farm.
#[derive(Default, serde::Serialize)]
pub struct Traffic {
    bytes_uploaded: AtomicU64,
    blobs_uploaded: AtomicU64,
    actions: AtomicU64,
    /// The modules that a test has got from an earlier one.
    commands_replayed: AtomicU64,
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
    /// What commands have made within tests, by what they depend on.
    made: Mutex<FxHashMap<Digest, replay::Made>>,
    pub traffic: Arc<Traffic>,
}

impl Farm {
    pub fn connect(settings: FarmSettings) -> Result<Arc<Farm>> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let traffic = Arc::new(Traffic::default());
        let connection = runtime.block_on(Connection::open(&settings, traffic.clone()))?;
        let mut farm = Farm {
            runtime,
            connection,
            properties: settings.properties,
            root: RootLayout::Folder,
            digests: Mutex::default(),
            stored: Mutex::default(),
            made: Mutex::default(),
            traffic,
        };
        match settings.root {
            Some(root) => farm.choose_root(&[root])?,
            None => farm.choose_root(&[RootLayout::Folder, RootLayout::Chroot])?,
        }
        Ok(Arc::new(farm))
    }

    /// Takes the first of these layouts in which a trivial action succeeds.
    fn choose_root(&mut self, layouts: &[RootLayout]) -> Result<()> {
        const PROBE_TIME: Duration = Duration::from_secs(60);
        let nothing = Snapshot::new(Vec::new(), []);
        let invocation = Invocation::new(["true"]);
        let probe = Order { is_probe: true, ..Order::whole(&nothing, &invocation, Limits::time(PROBE_TIME)) };
        let mut causes = Vec::new();
        for layout in layouts {
            self.root = *layout;
            match self.perform(&probe, &Cancel::default()) {
                Ok(done) if done.finished.exit == Exit::SUCCESS => return Ok(()),
                Ok(done) => causes.extend([done.finished.output, done.finished.logs]),
                Err(stop) if self.connection.has_given_up() => return Err(as_error(stop)),
                Err(stop) => causes.push(as_error(stop).to_string().into()),
            }
        }
        bail!(
            "the farm cannot run a shell. Its workers need sh and coreutils; pick others with --remote-property. It \
             says:{}",
            last_lines(&causes.join(&b'\n'))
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
        let may_reuse = matches!(job.reuse, Reuse::Shared | Reuse::PerWorker);
        if may_reuse && let Some(finished) = replay::run(self, job, invocation, cancel)? {
            return Ok(finished);
        }
        Ok(self.perform(&Order::whole(&job.tree, invocation, job.limits), cancel)?.finished)
    }
}

fn count(counter: &AtomicU64, more: usize) {
    counter.fetch_add(more as u64, Relaxed);
}
