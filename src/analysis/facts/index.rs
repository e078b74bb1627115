//! Runs libclang's indexer over the units, in processes of their own.

use std::ffi::{CString, OsString};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use decl_graph::{Place, Sightings};
use toolchain::indexer::{self, Index, Position};

use super::Reading;
use super::units::Lines;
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

pub(super) fn sightings(reading: Reading, clang: &Path) -> Result<Sightings> {
    let Reading { bundle, units, .. } = reading;
    let library = indexer::library_of(clang)
        .with_context(|| format!("{} has no libclang beside it, which Debian calls libclang1", clang.display()))?;
    let (mut sightings, output) = (Sightings::default(), units.folder.join("index"));
    for unit in &units.list {
        let own = [std::env::current_exe()?.into(), INDEXER.into(), output.clone().into(), clang.into()];
        let invocation = Invocation {
            words: own.into_iter().chain(unit.arguments.iter().cloned()).collect(),
            env: vec![(indexer::LIBRARY_VARIABLE.into(), library.clone().into())],
            dir: unit.dir.to_vec(),
            ..Invocation::default()
        };
        let (exit, _) = reading.run(invocation).map_err(as_error)?;
        let index: Result<Index, String> = match exit {
            Exit::SUCCESS => postcard::from_bytes(&std::fs::read(&output)?)?,
            _ => Err(format!("it has ended with {exit}")),
        };
        let index = index.map_err(|cause| anyhow!("{} cannot read {}: {cause}", library.display(), unit.name))?;
        if let Some(error) = index.fatal_error {
            bail!("{} cannot read {}: {error}", library.display(), unit.name);
        }

        let file_of =
            |name: &bstr::BString| units.file(bundle, unit, name).map(|id| (id, Lines::of(bundle.file(id).text())));
        let files: Vec<_> = index.files.iter().map(file_of).collect();
        let place = |(file, line, column): Position| -> Option<Place> {
            let (id, lines) = files.get(file as usize)?.as_ref()?;
            Some((*id, lines.offset(line, column)?))
        };
        let pair = |(from, to): (Position, Position)| place(from).zip(place(to));
        sightings.references.extend(index.references.into_iter().filter_map(pair));
        sightings.definitions.extend(index.definitions.into_iter().filter_map(pair));
        sightings.instantiated.extend(index.instantiated.into_iter().filter_map(pair));
        sightings.errors.extend(index.errors.into_iter().filter_map(place));
    }
    Ok(sightings)
}
