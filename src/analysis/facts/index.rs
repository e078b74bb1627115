//! Runs libclang's indexer over the units, in processes of their own.

use std::ffi::{CString, OsString};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use decl_graph::{Place, Sightings};
use rayon::prelude::*;
use syntax::Name;
use toolchain::indexer::{self, Index, Position};

use super::Reading;
use super::units::{Lines, Unit};
use crate::analysis::diagnostics::{identity, parse};
use crate::platform;
use crate::process::{Exit, Invocation, as_error};

/// With this first argument, this binary acts as the indexer.
pub const INDEXER: &str = "--act-as-indexer";

/// `words` are the file to write, and Clang's command.
pub fn act_as_indexer(words: &[OsString]) -> Result<()> {
    let (output, command) = words.split_first().context("the indexer needs a file to write")?;
    let command: Vec<_> = command.iter().map(|word| CString::new(platform::bytes(word))).collect::<Result<_, _>>()?;
    Ok(std::fs::write(output, postcard::to_stdvec(&indexer::index(&command))?)?)
}

/// What libclang has seen in all units that it can read. The error is that of the first, if it can read none.
pub(super) fn sightings(reading: Reading, clang: &Path) -> Result<Seen> {
    let library = indexer::library_of(clang)
        .with_context(|| format!("{} has no libclang beside it, which Debian calls libclang1", clang.display()))?;
    let units = &reading.units.list;
    let read = |number: usize| {
        read_unit(reading, clang, &library, number)
            .with_context(|| format!("{} cannot read {}", library.display(), units[number].name))
    };
    let threads = rayon::ThreadPoolBuilder::new().num_threads(reading.threads.min(units.len())).build()?;
    let indexes: Vec<_> = threads.install(|| (0..units.len()).into_par_iter().with_max_len(1).map(read).collect());

    let (mut seen, mut first_error) = (Seen::default(), None);
    for (unit, index) in units.iter().zip(indexes) {
        match index {
            Ok(index) => seen.add(reading, unit, index),
            Err(error) => {
                seen.unread_units += 1;
                first_error.get_or_insert(error);
            }
        }
    }
    match first_error {
        Some(error) if seen.unread_units == units.len() => Err(error),
        _ => Ok(seen),
    }
}

fn read_unit(reading: Reading, clang: &Path, library: &Path, number: usize) -> Result<Index> {
    let (unit, output) = (&reading.units.list[number], reading.units.folder.join(format!("index{number}")));
    let own = [std::env::current_exe()?.into(), INDEXER.into(), output.clone().into(), clang.into()];
    let invocation = Invocation {
        words: own.into_iter().chain(unit.arguments.iter().cloned()).collect(),
        env: vec![(indexer::LIBRARY_VARIABLE.into(), library.into())],
        dir: unit.dir.to_vec(),
        ..Invocation::default()
    };
    let (exit, _) = reading.run(invocation).map_err(as_error)?;
    ensure!(exit == Exit::SUCCESS, "it has ended with {exit}");
    let index: Result<Index, String> = postcard::from_bytes(&std::fs::read(&output)?)?;
    let index = index.map_err(|cause| anyhow!(cause))?;
    if let Some(error) = index.fatal_error {
        bail!("{error}");
    }
    Ok(index)
}

#[derive(Default)]
pub(super) struct Seen {
    pub sightings: Sightings,
    /// The identities of the errors.
    pub errors: Vec<Name>,
    pub unread_units: usize,
}

impl Seen {
    fn add(&mut self, Reading { bundle, units, .. }: Reading, unit: &Unit, index: Index) {
        let file_of =
            |name: &bstr::BString| units.file(bundle, unit, name).map(|id| (id, Lines::of(bundle.file(id).text())));
        let files: Vec<_> = index.files.iter().map(file_of).collect();
        let place = |(file, line, column): Position| -> Option<Place> {
            let (id, lines) = files.get(file as usize)?.as_ref()?;
            Some((*id, lines.offset(line, column)?))
        };
        let pair = |(from, to): (Position, Position)| place(from).zip(place(to));
        let sightings = &mut self.sightings;
        sightings.references.extend(index.references.into_iter().filter_map(pair));
        sightings.definitions.extend(index.definitions.into_iter().filter_map(pair));
        sightings.instantiated.extend(index.instantiated.into_iter().filter_map(pair));
        sightings.errors.extend(index.errors.into_iter().filter_map(place));
        self.errors.extend(index.messages.iter().flat_map(|line| parse(line)).map(|error| identity(&error)));
    }
}
