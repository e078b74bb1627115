//! The figures of earlier runs, so that a resumed run reports on the whole reduction.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::findings::Findings;
use crate::analysis::Bundle;
use crate::progress::Progress;
use crate::rewrite::fresh_bundle;
use crate::store::Store;
use crate::workspace::{Digest, Snapshot};

pub const TOTALS: &str = "totals";

#[derive(Serialize, Deserialize)]
pub struct SavedTotals {
    /// The input of the first run.
    pub first_input: Digest,
    /// The result that the figures end with.
    pub published: Digest,
    /// They are JSON, so that a later release can add to them.
    pub figures: String,
}

/// Where the reduction began.
#[derive(Clone)]
pub struct Beginning {
    pub digest: Digest,
    pub bundle: Arc<Bundle>,
    /// What the runs since then have learned.
    pub findings: Findings,
}

/// Hands the earlier figures to the progress if this run starts where the last one stopped. `bundle` is `loaded`
/// without old outputs.
pub fn carry_on(
    store: &mut Store,
    loaded: &Snapshot,
    bundle: &Arc<Bundle>,
    findings: Findings,
    progress: &mut Progress,
) -> Result<Beginning> {
    if let Some(saved) = store.read::<SavedTotals>(TOTALS)?.filter(|saved| saved.published == loaded.digest())
        && let Some(version) = store.history.versions.iter().find(|version| version.digest == saved.first_input)
        && let Ok(first_input) = store.history.load(version.number)
        && let Ok(figures) = serde_json::from_str(&saved.figures)
    {
        progress.stats.carry_on(figures);
        return Ok(Beginning { digest: saved.first_input, bundle: Arc::new(fresh_bundle(first_input)), findings });
    }
    Ok(Beginning { digest: loaded.digest(), bundle: bundle.without_views(), findings })
}
