//! Tests on a build farm. The client is left out of a build without the feature `farm`.

#[cfg(feature = "farm")]
mod client;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::oracle::Remote;

#[cfg_attr(not(feature = "farm"), expect(dead_code))]
pub struct FarmSettings {
    pub url: String,
    pub instance: String,
    /// Each header is `NAME=VALUE` or `@FILE`.
    pub headers: Vec<String>,
    /// The platform properties, sorted by name as the API demands.
    pub properties: BTreeMap<String, String>,
    /// The certificate of the CA to trust, in the place of the system's.
    pub authority: Option<Vec<u8>>,
    /// The client's certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    pub root: Option<RootLayout>,
    pub patience: Duration,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum RootLayout {
    /// It is a folder on a worker that has the compiler
    Folder,
    /// It becomes /, with the worker's /usr mounted in it
    Chroot,
}

#[cfg(feature = "farm")]
pub fn connect(settings: FarmSettings) -> Result<Arc<dyn Remote>> {
    Ok(client::Farm::connect(settings)?)
}

#[cfg(not(feature = "farm"))]
pub fn connect(_: FarmSettings) -> Result<Arc<dyn Remote>> {
    anyhow::bail!("this build has no --remote; build modshrink without --no-default-features")
}
