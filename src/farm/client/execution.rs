//! One action, from its upload to its result, through whatever trouble the farm has.

use std::cell::Cell;
use std::time::{Duration, Instant};

use api::execution_client::ExecutionClient;
use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{CancelOperationRequest, operation};
use prost::Message;
use tonic::{Code, Status};

use super::merkle::Blobs;
use super::retry::{as_call_status, is_busy};
use super::wrapper::{Order, Stored, unpack};
use super::{Farm, api, count};
use crate::oracle::Finished;
use crate::process::{Cancel, MachineFault, Stop};
use crate::sync::lock;

/// How long an action may wait for a worker before we ask again.
const MAX_QUEUE_TIME: Duration = Duration::from_secs(600);
const MAX_ACTION_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

/// The result of an action.
pub struct Executed {
    pub finished: Finished,
    pub outputs: Stored,
}

/// What survives from one attempt to the next.
struct Execution<'a> {
    farm: &'a Farm,
    action: api::Digest,
    blobs: Blobs,
    /// The server's name for the running action, with which a broken stream can be taken up again.
    operation: Option<String>,
    /// This is set when a stream that was taken up again tells that the action is still under way.
    has_progressed: &'a Cell<bool>,
    /// From this time on, an action that is still under way is stuck.
    overdue_at: Instant,
}

impl Farm {
    pub(super) fn perform(&self, order: &Order, cancel: &Cancel) -> Result<Executed, Stop> {
        let done = self.perform_unless_lost(order, cancel)?;
        done.ok_or_else(|| Stop::Fault("the farm asks for a file that we never named".into()))
    }

    /// `None` if the server has lost an output of an earlier action.
    pub(super) fn perform_unless_lost(&self, order: &Order, cancel: &Cancel) -> Result<Option<Executed>, Stop> {
        let (action, blobs) = self.pack(order)?;
        count(&self.traffic.actions, 1);
        let has_progressed = &Cell::new(false);
        let longest = order.limits.time.min(MAX_ACTION_TIME) + MAX_QUEUE_TIME;
        let mut execution = Execution {
            farm: self,
            action,
            blobs,
            operation: None,
            has_progressed,
            overdue_at: Instant::now() + longest,
        };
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
            (Err(Stop::Cancelled), Some(name)) => self.cancel_operation(name),
            (Ok(Some(done)), _) => lock(&self.stored).extend(done.outputs.values().cloned()),
            _ => {}
        }
        outcome
    }

    /// Nothing waits for the answer, as a server need not support this.
    fn cancel_operation(&self, name: String) {
        let mut client = OperationsClient::new(self.connection.channel.clone());
        let request = self.connection.request(CancelOperationRequest { name });
        self.runtime.spawn(async move {
            let _ = client.cancel_operation(request).await;
        });
    }
}

impl Execution<'_> {
    /// The outer error may pass; the inner one is the test's own.
    async fn attempt(&mut self) -> Result<Result<Option<Executed>, Stop>, Status> {
        let outcome = self.run().await;
        let server_has_lost_something = match &outcome {
            Ok(done) => matches!(done, Ok(None)),
            Err(status) => matches!(status.code(), Code::FailedPrecondition | Code::NotFound),
        };
        // The server has evicted a blob, or was restarted. Nothing that we knew of its store holds.
        if server_has_lost_something {
            lock(&self.farm.stored).clear();
            lock(&self.farm.made).clear();
            self.operation = None;
        }
        outcome
    }

    async fn run(&mut self) -> Result<Result<Option<Executed>, Stop>, Status> {
        let farm = self.farm;
        if self.operation.is_none() && !farm.upload(&self.blobs).await? {
            return Ok(Ok(None));
        }
        let response = self.response().await?;
        let status = response.status.unwrap_or_default();
        let result = match (Code::from(status.code), response.result) {
            (Code::DeadlineExceeded, _) => return Ok(Err(Stop::Timeout(Vec::new()))),
            (Code::Ok, Some(result)) => result,
            (Code::Ok, None) => return Err(Status::internal("the answer holds no result")),
            _ => return Err(as_call_status(status)),
        };
        let (stdout, stderr) = tokio::try_join!(
            farm.download(result.stdout_raw, result.stdout_digest),
            farm.download(result.stderr_raw, result.stderr_digest)
        )?;
        if result.exit_code != 0
            && let Some((_, sign)) = MachineFault::reported_in(&[&stdout])
        {
            return Ok(Err(Stop::Fault(format!("a worker of the farm reports: {sign}"))));
        }
        // These are the statuses of `timeout`. What a dying worker leaves gives no verdict either.
        if matches!(result.exit_code, 124 | 137 | 143 | ..0) {
            return Ok(Err(Stop::Timeout(stdout)));
        }
        let outputs = result.output_files.into_iter().filter_map(|file| Some((file.path, file.digest?))).collect();
        Ok(Ok(Some(Executed { finished: unpack(result.exit_code, stdout, &stderr), outputs })))
    }

    async fn response(&mut self) -> Result<api::ExecuteResponse, Status> {
        let connection = &self.farm.connection;
        let mut client = ExecutionClient::new(connection.channel.clone()).max_decoding_message_size(usize::MAX);
        let is_resumed = self.operation.is_some();
        let stream = match self.operation.clone() {
            Some(name) => {
                match client.wait_execution(connection.request(api::WaitExecutionRequest { name })).await {
                    // A server that cannot take a stream up again gets the action anew, like one that has lost it.
                    Err(status) if matches!(status.code(), Code::Unimplemented | Code::InvalidArgument) => {
                        Err(Status::not_found(status.message()))
                    }
                    other => other,
                }
            }
            None => {
                let request = api::ExecuteRequest {
                    instance_name: connection.instance.clone(),
                    action_digest: Some(self.action.clone()),
                    skip_cache_lookup: true,
                    inline_stdout: true,
                    inline_stderr: true,
                    ..Default::default()
                };
                client.execute(connection.request(request)).await
            }
        };
        let mut stream = stream?.into_inner();
        while let Some(update) = stream.message().await? {
            self.operation = if update.done || update.name.is_empty() { None } else { Some(update.name) };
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
