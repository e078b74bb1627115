//! The options that send tests to a build farm.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::farm::{self, FarmSettings, RootLayout};
use crate::oracle::Remote;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "On a build farm")]
pub struct FarmOptions {
    /// Run tests on a server of the Remote Execution API, at grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The server's instance name
    #[arg(long, value_name = "NAME", requires = "remote")]
    remote_instance: Option<String>,
    /// Send this header; @FILE has one on each line, and is read again when the farm refuses them
    #[arg(long, value_name = "NAME=VALUE", requires = "remote")]
    remote_header: Vec<String>,
    /// Ask for workers with this property, such as container-image=docker://...
    #[arg(long, value_name = "NAME=VALUE", requires = "remote")]
    remote_property: Vec<String>,
    /// Trust this CA certificate, in the place of the system's
    #[arg(long, value_name = "PEM", requires = "remote")]
    remote_ca: Option<PathBuf>,
    /// Show this client certificate
    #[arg(long, value_name = "PEM", requires_all = ["remote", "remote_key"])]
    remote_cert: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "PEM", requires = "remote_cert")]
    remote_key: Option<PathBuf>,
    /// What the server makes of the input root [default: try both]
    #[arg(long, value_enum, value_name = "LAYOUT", requires = "remote")]
    remote_root: Option<RootLayout>,
}

fn read(file: &Path) -> Result<Vec<u8>> {
    crate::text::read(file).with_context(|| format!("cannot read {}", file.display()))
}

impl FarmOptions {
    pub fn is_used(&self) -> bool {
        self.remote.is_some()
    }

    /// `None` unless a farm was asked for.
    pub fn connect(&self, patience: Duration) -> Result<Option<Arc<dyn Remote>>> {
        let Some(url) = self.remote.clone() else { return Ok(None) };
        let mut properties = BTreeMap::new();
        for property in &self.remote_property {
            let Some((name, value)) = property.split_once('=') else {
                bail!("write --remote-property {property} as NAME=VALUE");
            };
            properties.insert(name.into(), value.into());
        }
        let identity = match (&self.remote_cert, &self.remote_key) {
            (Some(certificate), Some(key)) => Some((read(certificate)?, read(key)?)),
            _ => None,
        };
        let settings = FarmSettings {
            url,
            instance: self.remote_instance.clone().unwrap_or_default(),
            headers: self.remote_header.clone(),
            properties,
            authority: self.remote_ca.as_deref().map(read).transpose()?,
            identity,
            root: self.remote_root,
            patience,
        };
        farm::connect(settings).map(Some)
    }
}
