//! One request to an OpenAI-compatible chat endpoint.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use serde_json::{Value, json};
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::process::{Cancel, TICK};

const KEY_VARIABLE: &str = "MODSHRINK_LLM_API_KEY";
/// A model's reasoning counts towards this limit too.
const MAX_REPLY_TOKENS: u32 = 4096;
/// The name of that limit. OpenAI's newer models refuse the old name, and some other servers the new one.
const LIMIT_NAME: &str = "max_completion_tokens";
const OLD_LIMIT_NAME: &str = "max_tokens";
/// A server that asks for a longer pause gets this one.
const MAX_ASKED_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Endpoint {
    url: String,
    model: String,
    key: Option<String>,
    agent: ureq::Agent,
    wants_old_limit_name: Arc<AtomicBool>,
}

pub enum Reply {
    Text(String),
    /// The request has failed for this reason, and is worth repeating. The server may have said after how long.
    Trouble(String, Option<Duration>),
}

impl Endpoint {
    /// `url` may be the server's root, its `/v1`, or the whole path.
    pub fn new(url: &str, model: String, timeout: Duration) -> Result<Endpoint> {
        let parsed = url.parse::<Uri>().ok().filter(|parsed| matches!(parsed.scheme_str(), Some("http" | "https")));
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
        let proxy = super::proxy::proxy_for(&parsed, |name| std::env::var(name).ok());
        let proxy = proxy.as_deref().map(ureq::Proxy::new).transpose();
        let proxy =
            proxy.context("the proxy that the environment names for --llm is no URL; mend it, or set no_proxy")?;
        // A redirect would send the code to a host that the user has not named.
        let config = ureq::Agent::config_builder()
            .proxy(proxy)
            .tls_config(tls.build())
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0);
        let key = key_variables(&parsed).iter().find_map(|name| std::env::var(name).ok().filter(|key| !key.is_empty()));
        Ok(Endpoint { url, model, key, agent: config.build().into(), wants_old_limit_name: Arc::default() })
    }

    /// An error means that asking again is pointless.
    pub fn ask(&self, messages: Vec<Value>, cancel: &Cancel) -> Result<Reply> {
        let endpoint = self.clone();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(endpoint.post(messages)));
        loop {
            match receiver.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) if !cancel.fired() => {}
                reply => return reply?,
            }
        }
    }

    fn post(&self, messages: Vec<Value>) -> Result<Reply> {
        let mut request = self.agent.post(&self.url).header("Content-Type", "application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let limit = if self.wants_old_limit_name.load(Relaxed) { OLD_LIMIT_NAME } else { LIMIT_NAME };
        let body = json!({"model": self.model, "messages": messages, limit: MAX_REPLY_TOKENS, "stream": false});
        let mut response = match request.send(body.to_string()) {
            Ok(response) => response,
            Err(error) => return Ok(Reply::Trouble(error.to_string(), None)),
        };
        let asked_seconds = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let asked_pause = asked_seconds.map(|seconds| Duration::from_secs(seconds).min(MAX_ASKED_PAUSE));
        let text = response.body_mut().read_to_vec().unwrap_or_default();
        let reply: Value = serde_json::from_slice(&text).unwrap_or_default();
        let status = response.status().as_u16();
        let choice = &reply["choices"][0];
        let answer = || format!("the server answers {status}: {}", self.message_in(&reply, &text));
        match (status, choice["message"]["content"].as_str().unwrap_or_default()) {
            (200, "") if choice["finish_reason"] == "length" => {
                Ok(Reply::Trouble(format!("the model has used all {MAX_REPLY_TOKENS} tokens to reason"), None))
            }
            (200, "") if choice.is_null() => Ok(Reply::Trouble(answer(), None)),
            (200, content) => Ok(Reply::Text(content.into())),
            (400 | 422, _) if limit == LIMIT_NAME && text.contains_str(LIMIT_NAME) => {
                self.wants_old_limit_name.store(true, Relaxed);
                self.post(messages)
            }
            (400 | 422, _) => bail!("{}", answer()),
            (401 | 403, _) => bail!("{}; put its key in {KEY_VARIABLE}", answer()),
            (301..=308 | 404, _) => bail!("{}; check the URL, and --llm-model", answer()),
            _ => Ok(Reply::Trouble(answer(), asked_pause)),
        }
    }

    /// What the server says about an error, on one line, and without the key, which some repeat.
    fn message_in(&self, reply: &Value, text: &[u8]) -> String {
        const MAX_MESSAGE_LENGTH: usize = 400;
        let places = [&reply["error"]["message"], &reply["error"], &reply["message"], &reply["detail"]];
        let mut message =
            places.iter().find_map(|place| place.as_str()).map_or(text.to_str_lossy().into(), String::from);
        if let Some(key) = &self.key {
            message = message.replace(key, "[the key]");
        }
        message.trim().replace(char::is_control, " ").chars().take(MAX_MESSAGE_LENGTH).collect()
    }
}

/// Many people have OpenAI's key set all the time, so it goes to no other server, and never unencrypted.
fn key_variables(url: &Uri) -> &'static [&'static str] {
    let is_openai = url.host().is_some_and(|host| host.eq_ignore_ascii_case("api.openai.com"));
    if is_openai && url.scheme_str() == Some("https") { &[KEY_VARIABLE, "OPENAI_API_KEY"] } else { &[KEY_VARIABLE] }
}

#[cfg(test)]
mod tests {
    #[test]
    fn openais_key_goes_only_to_openai_over_tls() {
        let gets_key = |url: &str| super::key_variables(&url.parse().unwrap()).contains(&"OPENAI_API_KEY");
        assert!(gets_key("https://api.openai.com/v1"));
        for url in
            ["http://api.openai.com/v1", "https://api.openai.com.example/v1", "https://api.openai.com@example.org/"]
        {
            assert!(!gets_key(url), "{url}");
        }
    }
}
