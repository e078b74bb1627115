//! What `bazel aquery --output=jsonproto` prints.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::BString;
use serde::Deserialize;
use serde_json::Value;

use crate::import::command::Listed;
use crate::import::listing::Listing;
use crate::platform;

/// The field names are those of Bazel's `analysis_v2.proto`. An empty field is left out.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Graph {
    actions: Vec<Action>,
    targets: Vec<Target>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Action {
    target_id: Value,
    arguments: Vec<BString>,
    environment_variables: Vec<Variable>,
    param_files: Vec<ParameterFile>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Target {
    id: Value,
    label: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Variable {
    key: BString,
    value: BString,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct ParameterFile {
    exec_path: BString,
    arguments: Vec<BString>,
}

pub fn commands(text: &[u8], workspace: &Path, target: Option<&str>) -> Result<Listing> {
    let graph: Graph = serde_json::from_slice(text)
        .context("this is not what `bazel aquery --output=jsonproto` prints; run that again")?;
    // In a workspace, this link leads into the execution root.
    let outputs = workspace.join("bazel-out").canonicalize().unwrap_or(workspace.join("bazel-out"));
    let root = platform::bytes(outputs.parent().unwrap_or(workspace));
    let mut listing = Listing::of_file(graph.actions.iter().map(|action| action.listed(root)).collect());
    if let Some(wanted) = graph.targets.iter().find(|known| Some(known.label.trim_start_matches('@')) == target) {
        let actions = graph.actions.iter().filter(|action| action.target_id == wanted.id);
        listing.of_target = actions.map(|action| action.listed(root)).collect();
    }
    Ok(listing)
}

impl Action {
    fn listed(&self, root: &[u8]) -> Listed {
        let words = base::response_file::expand(self.arguments.clone(), &mut |name| {
            Some(self.param_files.iter().find(|file| file.exec_path == name)?.arguments.clone())
        });
        let env = self.environment_variables.iter().map(|variable| (variable.key.clone(), variable.value.clone()));
        Listed { env: env.collect(), ..Listed::new(root, words) }
    }
}
