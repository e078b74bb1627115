//! The channel to a server, what that server can do, and how long we wait for it.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Status};

use super::headers::Headers;
use super::retry::{self, is_busy, is_denied};
use super::{FarmSettings, Traffic, api, count};
use crate::process::Stop;
use crate::sync::lock;

/// gRPC's usual limit on a message, less room for what surrounds the blobs.
const MAX_BATCH_BYTES: usize = (4 << 20) - (256 << 10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long we wait for a server that has never been reached, as it may be just starting.
const FIRST_CONTACT_PATIENCE: Duration = Duration::from_secs(5);

pub struct Connection {
    pub channel: Channel,
    pub instance: String,
    pub batch_bytes: usize,
    headers: Headers,
    patience: Duration,
    /// The cause, once one test has waited for the farm in vain, so that the others need not.
    given_up: Mutex<Option<String>>,
    traffic: Arc<Traffic>,
}

fn describe(status: &Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |error| error.source());
    format!("{:?}: {}", status.code(), causes.last().map_or(status.message().into(), ToString::to_string))
}

fn endpoint(settings: &FarmSettings) -> Result<Endpoint> {
    let url = &settings.url;
    let address = match url.split_once("://") {
        Some(("grpc", _)) if settings.authority.is_some() || settings.identity.is_some() => {
            bail!("certificates need TLS; write grpcs:// in the place of grpc://")
        }
        Some(("grpc", host)) => format!("http://{host}"),
        Some(("grpcs", host)) => format!("https://{host}"),
        _ => bail!("write --remote {url} as grpc://HOST:PORT, or grpcs://HOST:PORT for TLS"),
    };
    // Servers take more frequent pings for abuse.
    let endpoint = Channel::from_shared(address)
        .with_context(|| format!("{url} is no address; write grpc://HOST:PORT"))?
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_keepalive(Some(Duration::from_secs(30)))
        .http2_keep_alive_interval(Duration::from_secs(300));
    if !url.starts_with("grpcs") {
        return Ok(endpoint);
    }
    let mut tls = match &settings.authority {
        Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = &settings.identity {
        tls = tls.identity(Identity::from_pem(certificate, key));
    }
    endpoint.tls_config(tls).context("cannot use the certificates; each must be a PEM file")
}

impl Connection {
    pub async fn open(settings: &FarmSettings, traffic: Arc<Traffic>) -> Result<Connection> {
        let url = &settings.url;
        let mut connection = Connection {
            channel: endpoint(settings)?.connect_lazy(),
            instance: settings.instance.clone(),
            batch_bytes: MAX_BATCH_BYTES,
            headers: Headers::new(settings.headers.clone())?,
            patience: settings.patience,
            given_up: Mutex::default(),
            traffic,
        };
        connection.learn_capabilities().await.with_context(|| format!("cannot use the farm at {url}"))?;
        Ok(connection)
    }

    async fn learn_capabilities(&mut self) -> Result<()> {
        let capabilities = self.ask_for_capabilities().await?;
        let cache = capabilities.cache_capabilities.unwrap_or_default();
        ensure!(
            capabilities.execution_capabilities.is_some_and(|execution| execution.exec_enabled),
            "it is only a cache; name a server that executes"
        );
        let has_sha256 = cache.digest_functions.is_empty()
            || cache.digest_functions.contains(&(api::digest_function::Value::Sha256 as i32));
        ensure!(has_sha256, "it does not take SHA-256 digests; name an instance that does");
        if let Ok(limit @ 1..) = usize::try_from(cache.max_batch_total_size_bytes) {
            self.batch_bytes = self.batch_bytes.min(limit);
        }
        Ok(())
    }

    async fn ask_for_capabilities(&self) -> Result<api::ServerCapabilities> {
        let mut client = api::capabilities_client::CapabilitiesClient::new(self.channel.clone());
        let mut backoff = retry::new_backoff();
        loop {
            let question = self.request(api::GetCapabilitiesRequest { instance_name: self.instance.clone() });
            let answer = tokio::time::timeout(2 * CONNECT_TIMEOUT, client.get_capabilities(question)).await;
            let status = match answer.context("it does not answer; check the address")? {
                Ok(answer) => return Ok(answer.into_inner()),
                Err(status) => status,
            };
            if is_denied(&status) {
                bail!("it refuses us ({:?}); check --remote-header and --remote-cert", status.code());
            }
            // Only an error of our own side has a source. Its likeliest cause is a wrong address.
            let has_answered = std::error::Error::source(&status).is_none();
            let patience = if has_answered { self.patience } else { self.patience.min(FIRST_CONTACT_PATIENCE) };
            if !is_busy(&status) || !retry::wait(&mut backoff, &status, patience).await {
                bail!("{}; check the address, grpc:// against grpcs://, and --remote-instance", describe(&status));
            }
            count(&self.traffic.retries, 1);
        }
    }

    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        self.headers.add_to(&mut request);
        request
    }

    pub fn has_given_up(&self) -> bool {
        lock(&self.given_up).is_some()
    }

    /// Repeats an attempt, with growing pauses, for as long as its trouble may pass. An attempt that has got
    /// somewhere before it failed sets `has_progressed`, and the patience starts anew.
    pub async fn persist<T>(
        &self,
        has_progressed: &Cell<bool>,
        mut attempt: impl AsyncFnMut() -> Result<T, Status>,
    ) -> Result<T, Stop> {
        let mut backoff = retry::new_backoff();
        loop {
            if let Some(cause) = lock(&self.given_up).clone() {
                return Err(Stop::Fault(cause));
            }
            let status = match attempt().await {
                Ok(value) => return Ok(value),
                Err(status) => status,
            };
            let is_denied = is_denied(&status);
            let is_wrong = matches!(status.code(), Code::InvalidArgument | Code::Unimplemented | Code::OutOfRange);
            if is_wrong || (is_denied && !self.headers.has_file()) {
                return Err(Stop::Fault(format!("the farm refuses a request ({})", describe(&status))));
            }
            if has_progressed.take() {
                backoff.reset();
            }
            if !retry::wait(&mut backoff, &status, self.patience).await {
                let trouble = if is_denied { "refused the headers of --remote-header" } else { "been away" };
                *lock(&self.given_up) =
                    Some(format!("the farm has {trouble} for {:?} ({})", self.patience, describe(&status)));
                continue;
            }
            count(&self.traffic.retries, 1);
            if is_denied {
                self.headers.read_again();
            }
        }
    }
}
