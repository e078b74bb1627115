//! The options that send tests to a build farm.

use std::sync::Arc;

use crate::oracle::Farm;

#[derive(clap::Args, Clone)]
pub struct FarmOptions {}

impl FarmOptions {
    /// `None` unless a farm was asked for.
    pub fn connect(&self) -> anyhow::Result<Option<Arc<Farm>>> {
        Ok(None)
    }
}
