//! Tests on a build farm, through Bazel's Remote Execution API.

use std::sync::Arc;

use super::Site;

pub struct Farm {}

/// What a run has sent to the farm.
#[derive(Default, serde::Serialize)]
pub struct Traffic {}

impl Farm {
    pub fn sites(self: &Arc<Self>, _workers: usize) -> Vec<Box<dyn Site>> {
        Vec::new()
    }

    pub fn traffic(&self) -> Traffic {
        Traffic {}
    }
}
