//! Runs libclang's indexer over the units, in processes of their own.

use std::path::Path;

use anyhow::{Context, Result, bail};
use decl_graph::{Place, Sightings};
use rayon::prelude::*;
use syntax::Name;
use toolchain::indexer::{self, Index, Position};

use super::reader::Reader;
use super::units::{Lines, Unit};
use super::{MAX_RUN_TIME, Reading};
use crate::analysis::diagnostics::{identity, parse};
use crate::process::Limits;

/// What libclang has seen in all units that it can read. The error is that of the first, if it can read none.
pub(super) fn sightings(reading: Reading, clang: &Path) -> Result<Seen> {
    let library = indexer::library_of(clang)
        .with_context(|| format!("{} has no libclang beside it, which Debian calls libclang1", clang.display()))?;
    let units = &reading.units.list;
    let read = |number: usize| {
        read_unit(reading, clang, number)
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

/// Each unit gets a reader of its own, so that a crash costs no other, and its memory is freed at once.
fn read_unit(Reading { units, cancel, .. }: Reading, clang: &Path, number: usize) -> Result<Index> {
    let reader = Reader::start(clang, &units.folder.join(format!("reader{number}")), Limits::time(MAX_RUN_TIME))?;
    let index = reader.index(units, &units.list[number], MAX_RUN_TIME, cancel)?;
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
