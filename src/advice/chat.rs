//! One request to an OpenAI-compatible chat endpoint.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::oracle::Cancel;

const KEY_VARIABLES: [&str; 2] = ["MODSHRINK_LLM_API_KEY", "OPENAI_API_KEY"];
const LONGEST_REPLY_IN_TOKENS: u32 = 1024;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Endpoint {
    url: String,
    model: String,
    key: Option<String>,
    agent: ureq::Agent,
}

pub enum Reply {
    Text(String),
    /// Worth asking again, after this long.
    Trouble(String, Duration),
}

impl Endpoint {
    /// `url` may be the server's root, its `/v1`, or the whole path.
    pub fn new(url: &str, model: String, timeout: Duration) -> Result<Endpoint> {
        let parsed =
            url.parse::<ureq::http::Uri>().ok().filter(|parsed| matches!(parsed.scheme_str(), Some("http" | "https")));
        let parsed =
            parsed.with_context(|| format!("{url} is no URL for --llm; give one such as http://localhost:8080/v1"))?;
        let url = match parsed.path().trim_end_matches('/') {
            path if path.ends_with("/chat/completions") => url.into(),
            "" => format!("{}/v1/chat/completions", url.trim_end_matches('/')),
            _ => format!("{}/chat/completions", url.trim_end_matches('/')),
        };
        let roots = rustls_native_certs::load_native_certs()
            .certs
            .into_iter()
            .map(|root| Certificate::from_der(&root).to_owned());
        #[expect(deprecated, reason = "the gRPC client has ring already, and the other provider needs CMake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::from(roots)).unversioned_rustls_crypto_provider(provider);
        // A redirect would send the code to a host that the user has not named.
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0);
        let key = KEY_VARIABLES.iter().find_map(|name| std::env::var(name).ok());
        Ok(Endpoint { url, model, key, agent: config.build().into() })
    }

    /// An error means that asking again is pointless.
    pub fn ask(&self, messages: Vec<Value>, cancel: &Cancel) -> Result<Reply> {
        let (endpoint, (sender, receiver)) = (self.clone(), mpsc::channel());
        std::thread::spawn(move || sender.send(endpoint.post(messages)));
        loop {
            match receiver.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) if !cancel.fired() => {}
                reply => return reply?,
            }
        }
    }

    fn post(&self, messages: Vec<Value>) -> Result<Reply> {
        const PAUSE: Duration = Duration::from_secs(1);
        let mut request = self.agent.post(&self.url).header("Content-Type", "application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let body =
            json!({"model": self.model, "messages": messages, "max_tokens": LONGEST_REPLY_IN_TOKENS, "stream": false});
        let mut response = match request.send(body.to_string()) {
            Ok(response) => response,
            Err(error) => return Ok(Reply::Trouble(error.to_string(), PAUSE)),
        };
        let asked = response
            .headers()
            .get("retry-after")
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        match response.status().as_u16() {
            200 => {}
            status @ (401 | 403) => {
                bail!("the server refuses the request ({status}); put its key in {}", KEY_VARIABLES[0])
            }
            status @ (301..=308 | 404) => bail!("the server answers {status}; check the URL, and --llm-model"),
            status => {
                return Ok(Reply::Trouble(
                    format!("the server answers {status}"),
                    asked.unwrap_or(PAUSE).min(LONGEST_PAUSE),
                ));
            }
        }
        let reply: Value =
            serde_json::from_slice(&response.body_mut().read_to_vec().unwrap_or_default()).unwrap_or_default();
        Ok(Reply::Text(reply["choices"][0]["message"]["content"].as_str().unwrap_or_default().into()))
    }
}

pub fn pause(length: Duration, cancel: &Cancel) {
    let started = Instant::now();
    while started.elapsed() < length && !cancel.fired() {
        std::thread::sleep(TICK);
    }
}
