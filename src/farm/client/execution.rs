//! One action, from its upload to its result, through whatever trouble the farm has.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use api::execution_client::ExecutionClient;
use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{CancelOperationRequest, operation};
use bstr::ByteSlice;
use prost::Message;
use tonic::{Code, Status};

use super::merkle::Blobs;
use super::retry::{as_call_status, is_busy};
use super::wrapper::{Order, in_tree, unpack};
use super::{Farm, api, count};
use crate::oracle::Finished;
use crate::process::{Cancel, Exit, SIGN_OF_A_FULL_DISK, SIGNS_OF_A_KILL, Stop};
use crate::sync::lock;

/// How long an action may wait for a worker before we ask again.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(600);
const MAX_ACTION_TIME: Duration = Duration::from_secs(365 * 24 * 3600);
const MAX_RESULTS: usize = 10_000;

pub struct Executed {
    pub finished: Finished,
    /// By their paths in the tree.
    pub outputs: BTreeMap<Vec<u8>, api::Digest>,
}

/// What survives from one attempt to the next.
struct Execution<'a> {
    farm: &'a Farm,
    action: api::Digest,
    blobs: Blobs,
    /// With it, a broken stream can be taken up again.
    operation: Option<String>,
    skip_cache: bool,
    /// Set when a stream that was taken up again tells that the action is still under way.
    has_progressed: &'a Cell<bool>,
    /// From then on, an action that is still under way is stuck.
    overdue_at: Instant,
}

pub enum Performed {
    Ran(Arc<Executed>),
    Cached(Arc<Executed>),
    /// The server has lost an output of an earlier action.
    InputLost,
}

impl Farm {
    pub(super) fn perform(&self, order: &Order, cancel: &Cancel) -> Result<Arc<Executed>, Stop> {
        match self.perform_step(order, cancel)? {
            Performed::Ran(done) | Performed::Cached(done) => Ok(done),
            Performed::InputLost => Err(Stop::Fault("the farm asks for a file that we never named".into())),
        }
    }

    pub(super) fn perform_step(&self, order: &Order, cancel: &Cancel) -> Result<Performed, Stop> {
        let (action, blobs) = self.pack(order)?;
        if let Some(known) = lock(&self.results).get(&action) {
            return Ok(Performed::Cached(known.clone()));
        }
        count(&self.traffic.actions, 1);
        let (has_progressed, longest) = (&Cell::new(false), order.limits.time.min(MAX_ACTION_TIME) + MAX_QUEUE_TIME);
        let (skip_cache, overdue_at) = (!order.may_be_cached, Instant::now() + longest);
        let mut execution =
            Execution { farm: self, action, blobs, operation: None, skip_cache, has_progressed, overdue_at };
        let cancelled = async {
            while !cancel.fired() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let attempt = async || match tokio::time::timeout(longest, execution.attempt()).await {
            Ok(Err(status)) if order.is_probe && !is_busy(&status) => Ok(Err(Stop::Fault(status.message().into()))),
            Ok(outcome) => outcome,
            Err(_) => Err(Status::unavailable("no worker has taken the test")),
        };
        let outcome = self.runtime.block_on(async {
            tokio::select! {
                outcome = self.connection.persist(has_progressed, attempt) => outcome?,
                () = cancelled => Err(Stop::Cancelled),
            }
        });
        match (&outcome, execution.operation) {
            (Err(Stop::Cancelled), Some(name)) => {
                let (mut client, request) = (
                    OperationsClient::new(self.connection.channel.clone()),
                    self.connection.request(CancelOperationRequest { name }),
                );
                self.runtime.spawn(async move { drop(client.cancel_operation(request).await) });
            }
            (Ok(Performed::Ran(done) | Performed::Cached(done)), _)
                if order.may_be_cached && done.finished.exit == Exit::SUCCESS =>
            {
                let mut results = lock(&self.results);
                if results.len() >= MAX_RESULTS {
                    results.clear();
                }
                results.insert(execution.action, done.clone());
                lock(&self.stored).extend(done.outputs.values().cloned());
            }
            _ => {}
        }
        outcome
    }
}

impl Execution<'_> {
    /// The outer error may pass; the inner one is the test's own.
    async fn attempt(&mut self) -> Result<Result<Performed, Stop>, Status> {
        let outcome = self.run().await;
        // The server has evicted a blob, or was restarted. Nothing that we knew of its store holds.
        if outcome.as_ref().map_or_else(
            |status| matches!(status.code(), Code::FailedPrecondition | Code::NotFound),
            |done| matches!(done, Ok(Performed::InputLost)),
        ) {
            lock(&self.farm.stored).clear();
            lock(&self.farm.results).clear();
            (self.operation, self.skip_cache) = (None, true);
        }
        outcome
    }

    async fn run(&mut self) -> Result<Result<Performed, Stop>, Status> {
        let farm = self.farm;
        if self.operation.is_none() && !farm.upload(&self.blobs).await? {
            return Ok(Ok(Performed::InputLost));
        }
        let response = self.response().await?;
        let (status, result) = (response.status.unwrap_or_default(), response.result);
        let result = match (Code::from(status.code), result) {
            (Code::DeadlineExceeded, _) => return Ok(Err(Stop::Timeout(Vec::new()))),
            (Code::Ok, Some(result)) => result,
            (Code::Ok, None) => return Err(Status::internal("the answer holds no result")),
            _ => return Err(as_call_status(status)),
        };
        let (stdout, stderr) = tokio::try_join!(
            farm.download(result.stdout_raw, result.stdout_digest),
            farm.download(result.stderr_raw, result.stderr_digest)
        )?;
        let mut troubles = [SIGN_OF_A_FULL_DISK].into_iter().chain(SIGNS_OF_A_KILL);
        if let Some(trouble) = troubles.find(|trouble| result.exit_code != 0 && stdout.contains_str(trouble)) {
            return Ok(Err(Stop::Fault(format!("a worker of the farm reports: {trouble}"))));
        }
        // These are the statuses of `timeout`. What a dying worker leaves gives no verdict either.
        if matches!(result.exit_code, 124 | 137 | 143 | ..0) {
            return Ok(Err(Stop::Timeout(stdout)));
        }
        let outputs = result
            .output_files
            .into_iter()
            .filter_map(|file| Some((in_tree(&file.path).to_vec(), file.digest?)))
            .collect();
        let done = Arc::new(Executed { finished: unpack(result.exit_code, stdout, &stderr), outputs });
        count(&farm.traffic.actions_cached, response.cached_result.into());
        Ok(Ok(if response.cached_result { Performed::Cached(done) } else { Performed::Ran(done) }))
    }

    async fn response(&mut self) -> Result<api::ExecuteResponse, Status> {
        let connection = &self.farm.connection;
        let mut client = ExecutionClient::new(connection.channel.clone()).max_decoding_message_size(usize::MAX);
        let is_resumed = self.operation.is_some();
        let stream = match self.operation.clone() {
            Some(name) => {
                client.wait_execution(connection.request(api::WaitExecutionRequest { name })).await.map_err(|status| {
                    match status.code() {
                        Code::Unimplemented | Code::InvalidArgument => Status::not_found(status.message()),
                        _ => status,
                    }
                })
            }
            None => {
                let (instance_name, action_digest) = (connection.instance.clone(), Some(self.action.clone()));
                let request = api::ExecuteRequest {
                    instance_name,
                    action_digest,
                    skip_cache_lookup: self.skip_cache,
                    inline_stdout: true,
                    inline_stderr: true,
                    ..Default::default()
                };
                client.execute(connection.request(request)).await
            }
        };
        let mut stream = stream?.into_inner();
        while let Some(update) = stream.message().await? {
            self.operation = Some(update.name).filter(|name| !name.is_empty() && !update.done);
            if is_resumed && !update.done && Instant::now() < self.overdue_at {
                self.has_progressed.set(true);
            }
            match update.result {
                Some(operation::Result::Response(any)) if update.done => {
                    return api::ExecuteResponse::decode(&any.value[..])
                        .map_err(|error| Status::internal(error.to_string()));
                }
                Some(operation::Result::Error(status)) => {
                    return Err(as_call_status(status));
                }
                _ => {}
            }
        }
        Err(Status::unavailable("the stream ended before the action did"))
    }
}
