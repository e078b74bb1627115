//! The options of `modshrink DIR`, which needs no test.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use regex::bytes::Regex;

use super::options::seconds;
use crate::commands::reduce::Criterion;
use crate::failure::{BuiltIn, Options};
use crate::workspace::digest;

#[derive(Args)]
#[command(next_help_heading = "Without a test")]
pub struct BuiltInOptions {
    /// Keep output that matches this, in the place of the failure that is found
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    signature: Option<Regex>,
    /// A compiler without the bug, which must accept every candidate
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    /// The bug is a command that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hang: Option<Duration>,
}

impl BuiltInOptions {
    pub fn any(&self) -> bool {
        self.signature.is_some() || self.good_compiler.is_some() || self.hang.is_some()
    }

    pub fn criterion(self, folder: &Path, renames: bool) -> Result<Criterion> {
        let good_compiler = self.good_compiler.map(super::locate_compiler).transpose()?;
        let options = Options { pattern: self.signature, good_compiler, hang: self.hang, renames };
        let Options { pattern, good_compiler, hang, .. } = &options;
        let fingerprint = digest(&postcard::to_stdvec(&(pattern.as_ref().map(Regex::as_str), good_compiler, hang))?);
        let test = Arc::new(BuiltIn { options, expectation: OnceLock::new() });
        let command = format!("make -C {}", super::shell_word(folder));
        Ok(Criterion { test: test.clone(), built_in: Some(test), fingerprint, command, file: None })
    }
}
