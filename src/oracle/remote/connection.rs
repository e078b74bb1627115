//! The channel to a server, what that server can do, and how long we wait for it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};
use tonic::{Code, Request, Status};

use super::{FarmSettings, Traffic, api, count};
use crate::lock;
use crate::oracle::Stop;

/// gRPC's usual limit on a message, less room for what surrounds the blobs.
const LARGEST_BATCH: usize = (4 << 20) - (256 << 10);
const CONNECTING: Duration = Duration::from_secs(10);
const PAUSES: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(5);

pub struct Connection {
    pub channel: Channel,
    pub instance: String,
    pub batch_bytes: usize,
    headers: Vec<(AsciiMetadataKey, AsciiMetadataValue)>,
    patience: Duration,
    /// Set once one test has waited in vain, so that the others need not.
    given_up: Mutex<Option<String>>,
    traffic: Arc<Traffic>,
}

fn describe(status: &Status) -> String {
    let causes = std::iter::successors(std::error::Error::source(status), |error| error.source());
    format!("{:?}: {}", status.code(), causes.last().map_or(status.message().into(), ToString::to_string))
}

impl Connection {
    pub async fn open(settings: &FarmSettings, traffic: Arc<Traffic>) -> Result<Connection> {
        let url = &settings.url;
        let address = match url.split_once("://") {
            Some(("grpc", _)) if settings.authority.is_some() || settings.identity.is_some() => {
                bail!("certificates need TLS; write grpcs:// in the place of grpc://")
            }
            Some(("grpc", host)) => format!("http://{host}"),
            Some(("grpcs", host)) => format!("https://{host}"),
            _ => bail!("write --remote {url} as grpc://HOST:PORT, or grpcs://HOST:PORT for TLS"),
        };
        let endpoint =
            Channel::from_shared(address).with_context(|| format!("{url} is no address; write grpc://HOST:PORT"))?;
        // Servers take more frequent pings for abuse.
        let mut endpoint = endpoint
            .connect_timeout(CONNECTING)
            .tcp_keepalive(Some(Duration::from_secs(30)))
            .http2_keep_alive_interval(Duration::from_secs(300));
        if url.starts_with("grpcs") {
            let mut tls = ClientTlsConfig::new();
            tls = if let Some(pem) = &settings.authority {
                tls.ca_certificate(Certificate::from_pem(pem))
            } else {
                tls.with_native_roots()
            };
            if let Some((certificate, key)) = &settings.identity {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            endpoint = endpoint.tls_config(tls).context("cannot use the certificates; each must be a PEM file")?;
        }
        let header = |(name, value): &(String, String)| {
            let mut value: AsciiMetadataValue = value.parse().ok()?;
            value.set_sensitive(true);
            Some((name.parse().ok()?, value))
        };
        let headers = settings
            .headers
            .iter()
            .map(header)
            .collect::<Option<_>>()
            .context("a --remote-header has a character that no header may have")?;
        let (channel, instance, patience) = (endpoint.connect_lazy(), settings.instance.clone(), settings.patience);
        let mut connection = Connection {
            channel,
            instance,
            batch_bytes: LARGEST_BATCH,
            headers,
            patience,
            given_up: Mutex::default(),
            traffic,
        };
        connection.learn_capabilities().await.with_context(|| format!("cannot use the farm at {url}"))?;
        Ok(connection)
    }

    async fn learn_capabilities(&mut self) -> Result<()> {
        let mut client = api::capabilities_client::CapabilitiesClient::new(self.channel.clone());
        let question =
            client.get_capabilities(self.request(api::GetCapabilitiesRequest { instance_name: self.instance.clone() }));
        let able = match tokio::time::timeout(2 * CONNECTING, question)
            .await
            .context("it does not answer; check the address")?
        {
            Ok(answer) => answer.into_inner(),
            Err(status) if matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied) => {
                bail!("it refuses us ({:?}); check --remote-header and --remote-cert", status.code())
            }
            Err(status) => {
                bail!("{}; check the address, grpc:// against grpcs://, and --remote-instance", describe(&status))
            }
        };
        let cache = able.cache_capabilities.unwrap_or_default();
        ensure!(
            able.execution_capabilities.is_some_and(|execution| execution.exec_enabled),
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

    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        self.headers.iter().for_each(|(name, value)| _ = request.metadata_mut().append(name.clone(), value.clone()));
        request
    }

    /// Repeats an attempt, with growing pauses, for as long as its trouble may pass.
    pub async fn persist<T>(&self, mut attempt: impl AsyncFnMut() -> Result<T, Status>) -> Result<T, Stop> {
        let (mut pause, mut since) = (*PAUSES.start(), None);
        loop {
            lock(&self.given_up).clone().map_or(Ok(()), |cause| Err(Stop::Fault(cause)))?;
            let status = match attempt().await {
                Ok(value) => return Ok(value),
                Err(status) => status,
            };
            use Code::{InvalidArgument, OutOfRange, PermissionDenied, Unauthenticated, Unimplemented};
            if matches!(
                status.code(),
                InvalidArgument | PermissionDenied | Unauthenticated | Unimplemented | OutOfRange
            ) {
                return Err(Stop::Fault(format!("the farm refuses a request ({})", describe(&status))));
            } else if since.get_or_insert_with(Instant::now).elapsed() >= self.patience {
                *lock(&self.given_up) =
                    Some(format!("the farm has been away for {:?} ({})", self.patience, describe(&status)));
                continue;
            }
            count(&self.traffic.retries, 1);
            // Many tests meet the same trouble, and should not all come back at once.
            tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32())).await;
            pause = (pause * 2).min(*PAUSES.end());
        }
    }
}
