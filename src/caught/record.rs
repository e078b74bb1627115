//! The files of `DIR.private` from which many failures can be sorted without a build.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Folders;
use crate::failure::{Menders, Sighting};

pub(super) const FAILURE: &str = "failure.json";
pub(super) const MENDERS: &str = "menders.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub sighting: Sighting,
    /// The verdict with its evidence.
    pub verdict: String,
    pub can_be_reduced: bool,
    /// The size of the unreduced bundle.
    pub bytes: u64,
    /// The folder that the top of the bundle is a copy of.
    pub project: BString,
    /// The options of `catch` on which the verdict rests.
    pub options: Vec<BString>,
}

pub(super) fn versioned(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::to_value(value)?;
    json["format_version"] = FORMAT_VERSION.into();
    serde_json::to_vec(&json)
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let damaged = || format!("{} is damaged", file.display());
    let json: serde_json::Value = serde_json::from_slice(&crate::text::read(file)?).with_context(damaged)?;
    crate::text::refuse_a_later_format(file, json["format_version"].as_u64().with_context(damaged)?, FORMAT_VERSION)?;
    serde_json::from_value(json).with_context(damaged)
}

impl Folders {
    pub fn record(&self) -> Result<Record> {
        let file = self.private.join(FAILURE);
        ensure!(file.exists(), "there is no {}; make the folder with `modshrink catch --no-reduce`", file.display());
        read(&file)
    }

    /// `None` if they have yet to be found, or have to be found again.
    pub fn menders(&self) -> Option<Menders> {
        read(&self.private.join(MENDERS)).ok().filter(Menders::are_up_to_date)
    }

    pub fn save_menders(&self, menders: &Menders) -> Result<()> {
        self.write_private(MENDERS, &versioned(menders)?)
    }
}
