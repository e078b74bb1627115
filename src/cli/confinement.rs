//! The options that say what a bundle's commands may change.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::platform::Rules;
use crate::process::confinement::confine;

#[derive(Args)]
#[command(next_help_heading = "Confinement")]
pub struct ConfinementOptions {
    /// Let the bundle's commands really change this file or folder
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
    /// Let them change whatever you can
    #[arg(long, conflicts_with = "allow_write")]
    no_confine: bool,
    /// Also give them no network
    #[arg(long, conflicts_with = "no_confine")]
    pub isolate: bool,
}

impl ConfinementOptions {
    pub fn apply(&self) -> Result<()> {
        let mut rules = Rules { is_offline: self.isolate, ..Rules::default() };
        for path in &self.allow_write {
            let missing = || format!("--allow-write cannot find {}; create it, or name its folder", path.display());
            rules.writable.push(path.canonicalize().with_context(missing)?.into());
        }
        confine(if self.no_confine { None } else { Some(rules) });
        Ok(())
    }
}
