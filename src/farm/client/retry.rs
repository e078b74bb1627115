//! When to ask the server again, and when to give up.

use std::time::Duration;

use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};

use crate::process::Backoff;

const MIN_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// `google.rpc.RetryInfo`, which the crate of the API lacks.
#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

/// A status inside an answer, as if the call had ended with it. Its details stay.
pub fn as_call_status(status: rpc::Status) -> Status {
    Status::with_details(Code::from(status.code), &status.message, status.encode_to_vec().into())
}

/// How long the server has asked us to wait.
fn asked_delay(status: &Status) -> Option<Duration> {
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let info = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(&info.value[..]).ok()?.retry_delay?;
    Some(Duration::new(delay.seconds.try_into().ok()?, delay.nanos.try_into().ok()?))
}

/// Whether the server says that the same request may well succeed later.
pub fn is_busy(status: &Status) -> bool {
    matches!(status.code(), Code::Unavailable | Code::ResourceExhausted) || asked_delay(status).is_some()
}

/// Whether the server does not accept our credentials.
pub fn is_denied(status: &Status) -> bool {
    matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied)
}

pub fn new_backoff() -> Backoff {
    Backoff::between(MIN_PAUSE, MAX_PAUSE)
}

/// Waits before the next try. False if the trouble has lasted for `patience`, or the server announces that it will.
pub async fn wait(backoff: &mut Backoff, status: &Status, patience: Duration) -> bool {
    let asked = asked_delay(status).unwrap_or_default();
    if backoff.has_lasted(patience) || asked > patience {
        return false;
    }
    tokio::time::sleep(asked + backoff.next_pause()).await;
    true
}
