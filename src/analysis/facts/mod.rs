//! Asks Clang what each name in the build refers to, and what its aliases and constants come to.
//!
//! Each command is read with its own flags, but without modules. That serves builds with GCC too, and keeps clear of
//! the bug.

mod checker;
mod index;
mod units;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use decl_graph::Edges;

use super::{Bundle, dependencies};
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, run_process};
use crate::workspace::disk;
pub use checker::{CHECKER, Checker, act_as_checker};
pub use index::{INDEXER, act_as_indexer};
use units::Units;
pub use values::Values;

const MAX_RUN_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct Facts {
    pub edges: Arc<Edges>,
    pub values: Arc<Values>,
    /// The Clang that has read the bundle best, which is the one to ask from now on.
    pub clang: Option<PathBuf>,
}

/// How the programs that read a bundle are run.
#[derive(Clone, Copy)]
struct Reading<'a> {
    bundle: &'a Bundle,
    units: &'a Units,
    cancel: &'a Cancel,
}

impl Reading<'_> {
    fn run(self, invocation: Invocation) -> Result<(Exit, Vec<u8>), Stop> {
        let invocation = invocation.with_temp_folder(&self.units.folder).within(&self.units.folder);
        run_process(&invocation, &self.units.top, Limits::time(MAX_RUN_TIME), self.cancel)
    }
}

/// Asks the `clangs` in turn until one reads the bundle without errors. Works in `folder`, which it removes again.
pub fn gather(bundle: &Bundle, clangs: &[PathBuf], folder: &Path, cancel: &Cancel) -> Result<Facts> {
    ensure!(bundle.fits_a_graph(), "the bundle has too many declarations as yet");
    let units = Units::write(bundle, &units::without_module_syntax(bundle)?, folder);
    let facts = units.and_then(|units| ask(Reading { bundle, units: &units, cancel }, clangs));
    let _ = disk::remove(folder);
    facts
}

fn ask(reading: Reading, clangs: &[PathBuf]) -> Result<Facts> {
    let earlier = &reading.bundle.context.facts;
    let clangs = earlier.clang.as_ref().map_or(clangs, std::slice::from_ref);
    let (mut best, mut cause) = (None::<(&PathBuf, decl_graph::Sightings)>, None);
    for clang in clangs {
        match index::sightings(reading, clang) {
            Ok(found) if best.as_ref().is_none_or(|(_, best)| found.errors.len() < best.errors.len()) => {
                best = Some((clang, found))
            }
            Ok(_) => {}
            Err(error) => cause = Some(error),
        }
        if best.as_ref().is_some_and(|(_, best)| best.errors.is_empty()) {
            break;
        }
    }
    let (clang, sightings) = best.ok_or_else(|| cause.unwrap_or(anyhow!("there is no clang++ on PATH")))?;
    let graph = dependencies::graph(reading.bundle, &Edges::default());
    let values = values::dump(reading, clang, &graph).context("its dump cannot be read")?;
    Ok(Facts {
        edges: Arc::new(Edges::new(&graph, &sightings)),
        values: values.map_or_else(|| Arc::clone(&earlier.values), Arc::new),
        clang: Some(clang.clone()),
    })
}
