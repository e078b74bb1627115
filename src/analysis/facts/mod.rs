//! Asks Clang what each name in the build refers to, and what its aliases and constants come to.
//!
//! Each command is read with its own flags, but without modules. That serves builds with GCC too, and keeps clear of
//! the bug.
//!
//! The build's own Clang is asked first, and the newest on `PATH` if that finds errors. The indexer reports no reference in
//! a system header, so the reading treats none as one. It shows nothing of instantiated classes, signatures or constraints.
//! Below 512 KB, `-ast-dump` also tells which overloads were never chosen.

mod checker;
mod index;
mod reader;
mod units;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use decl_graph::Edges;
use syntax::Name;
use toolchain::Toolchain;
use tuning::slices::TOLERATED_ERRORS;

use super::{Bundle, dependencies};
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, run_process};
use crate::workspace::disk;
pub use checker::Checker;
use index::Seen;
pub use reader::{READER, TooSlow, act_as_reader};
use units::Units;
pub use values::Values;

const MAX_RUN_TIME: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Facts {
    pub edges: Edges,
    pub values: Arc<Values>,
    /// The identities of the errors that Clang has found, which the build's own commands do not mind.
    pub errors: Vec<Name>,
    /// The Clang that has read the bundle best, which is the one to ask from now on.
    pub clang: Option<PathBuf>,
}

/// How the programs that read a bundle are run.
#[derive(Clone, Copy)]
struct Reading<'a> {
    bundle: &'a Bundle,
    units: &'a Units,
    threads: usize,
    cancel: &'a Cancel,
}

impl Reading<'_> {
    fn run(self, invocation: Invocation) -> Result<(Exit, Vec<u8>), Stop> {
        let invocation = invocation.with_temp_folder(&self.units.folder).within(&self.units.folder);
        run_process(&invocation, &self.units.top, Limits::time(MAX_RUN_TIME), self.cancel)
    }
}

/// Asks the `clangs` in turn until one reads the bundle well. Works in `folder`, which it removes again.
pub fn gather(bundle: &Bundle, clangs: &[PathBuf], folder: &Path, threads: usize, cancel: &Cancel) -> Result<Facts> {
    ensure!(bundle.fits_a_graph(), "the bundle has too many declarations as yet");
    let units = Units::new(bundle, folder)?;
    let written = disk::write_tree(&units.files, folder).context("its copy cannot be written");
    let facts = written.and_then(|()| ask(Reading { bundle, units: &units, threads, cancel }, clangs));
    let _ = disk::remove(folder);
    facts
}

fn ask(reading: Reading, clangs: &[PathBuf]) -> Result<Facts> {
    let earlier = &reading.bundle.context.facts;
    let clangs = earlier.clang.as_ref().map_or(clangs, std::slice::from_ref);
    let flaws = |seen: &Seen| (seen.unread_units, seen.errors.len());
    let (mut best, mut cause) = (None::<(&PathBuf, Seen)>, None);
    for clang in clangs {
        match index::sightings(reading, clang) {
            Ok(seen) if best.as_ref().is_none_or(|(_, best)| flaws(&seen) < flaws(best)) => best = Some((clang, seen)),
            Ok(_) => {}
            Err(error) => _ = cause.get_or_insert(error),
        }
        // GCC's code has errors under any Clang, so the newest is as good as it gets.
        let is_own = reading.bundle.build().steps.iter().any(|step| step.action.toolchain == Some(Toolchain::Clang));
        // A Clang that has the bug without modules too sees nothing of the code behind its error.
        let has_the_bug =
            |seen: &Seen| seen.errors.iter().any(|it| reading.bundle.context.expected_errors.contains(it));
        let is_good = |seen: &Seen| flaws(seen) <= (0, TOLERATED_ERRORS) && !has_the_bug(seen);
        if best.as_ref().is_some_and(|(_, best)| !is_own || is_good(best)) {
            break;
        }
    }
    let (clang, seen) = best.ok_or_else(|| cause.unwrap_or(anyhow!("there is no clang++ on PATH")))?;
    let graph = dependencies::graph(reading.bundle, &Edges::default());
    // The edges are worth having without the values.
    let values = values::dump(reading, clang, &graph).ok().flatten();
    Ok(Facts {
        edges: Edges::new(&graph, &seen.sightings),
        values: values.map_or_else(|| Arc::clone(&earlier.values), Arc::new),
        errors: seen.errors,
        clang: Some(clang.clone()),
    })
}
