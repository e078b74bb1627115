//! The headers that go with each request. No message repeats one, as it may hold a secret.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use tonic::Request;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};

use crate::sync::lock;
use crate::text;

type Header = (AsciiMetadataKey, AsciiMetadataValue);

pub struct Headers {
    /// Each of these is `NAME=VALUE` or `@FILE`.
    given: Vec<String>,
    current: Mutex<Vec<Header>>,
}

impl Headers {
    pub fn new(given: Vec<String>) -> Result<Headers> {
        Ok(Headers { current: Mutex::new(parse(&given)?), given })
    }

    pub fn add_to<T>(&self, request: &mut Request<T>) {
        for (name, value) in lock(&self.current).iter() {
            request.metadata_mut().append(name.clone(), value.clone());
        }
    }

    /// Whether a token that has expired may be replaced by a new one.
    pub fn has_file(&self) -> bool {
        self.given.iter().any(|given| given.starts_with('@'))
    }

    /// A file that is being rewritten may be missing or half there. The old headers then stay until the next try.
    pub fn read_again(&self) {
        if let Ok(headers) = parse(&self.given) {
            *lock(&self.current) = headers;
        }
    }
}

fn parse(given: &[String]) -> Result<Vec<Header>> {
    let mut lines = String::new();
    for given in given {
        match given.strip_prefix('@') {
            Some(file) => {
                let text = text::read(Path::new(file)).with_context(|| format!("cannot read {file}"))?;
                lines += &String::from_utf8_lossy(&text);
            }
            None => lines += given,
        }
        lines += "\n";
    }
    lines.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(header).collect()
}

fn header(line: &str) -> Result<Header> {
    const ODD: &str = "a --remote-header has a character that no header may have";
    let (name, value) = line.split_once(['=', ':']).context("write each --remote-header as NAME=VALUE")?;
    let mut value: AsciiMetadataValue = value.trim().parse().ok().context(ODD)?;
    value.set_sensitive(true);
    Ok((name.trim().to_lowercase().parse().ok().context(ODD)?, value))
}
