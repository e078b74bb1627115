//! What the runs have learned about their first input, for a command that goes back from the result to that.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::totals::{SavedTotals, TOTALS};
use crate::failure::Party;
use crate::process::flaky::Rate;
use crate::store::{History, peek};
use crate::workspace::{Digest, FirstNames, Snapshot, disk};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The result that has these names.
    pub published: Digest,
    pub first_names: FirstNames,
    pub party: Option<Party>,
    /// How often the bug shows, unless it always does.
    pub flaky: Option<Rate>,
}

impl Findings {
    pub const NAME: &str = "findings";
}

/// Both ends of the runs that have led to a result.
pub struct SavedReduction {
    pub original: Snapshot,
    pub result: Snapshot,
    /// A run of an earlier release has left none.
    pub findings: Option<Findings>,
}

impl SavedReduction {
    /// `None` unless the canonical `place` holds just what a run has left there, and that is not its input.
    pub fn at(place: &Path) -> Result<Option<SavedReduction>> {
        let totals: Option<SavedTotals> = peek(place, TOTALS);
        let Some(totals) = totals.filter(|totals| totals.first_input != totals.published) else { return Ok(None) };
        let history = History::of(place)?;
        let first = history.versions.iter().find(|version| version.digest == totals.first_input);
        let Some(first) = first.filter(|version| version.roots.len() == 1) else { return Ok(None) };
        let result = disk::load(&[(first.roots[0].clone(), place.into())])?;
        if result.digest() != totals.published {
            return Ok(None);
        }
        let findings: Option<Findings> = peek(place, Findings::NAME);
        let findings = findings.filter(|findings| findings.published == totals.published);
        Ok(Some(SavedReduction { original: history.load(first.number)?, result, findings }))
    }
}
