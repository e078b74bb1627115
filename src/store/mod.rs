//! What a run keeps on disk: the result in the place of INPUT, `INPUT.orig`, and `INPUT.modshrink/`.

pub mod attributes;
pub mod audience;
mod delta;
mod history;
mod in_place;
mod layout;
mod original;
mod publish;
mod record;
mod staging;
mod swap;
mod writable;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform::{self, Listener};
use crate::workspace::{Digest, Root, Snapshot, disk};
pub use history::History;
pub use layout::Layout;

/// The state folder, locked for as long as this lives.
pub struct Store {
    folder: PathBuf,
    /// Where each root is published.
    places: Vec<(Root, PathBuf)>,
    pub history: History,
    /// What the user should hear about the state that was found.
    pub notes: Vec<String>,
    /// The digest of what we have last read or written in the places.
    pub known: Option<Digest>,
    /// With `-o`, the input of each place. The result's folders are made no more open than the input's.
    pub inputs: Vec<PathBuf>,
    /// The last change by someone else that was found in the places, for the run to take over.
    pub edit: Option<Snapshot>,
    /// Whether the history holds more than this run's input and results: earlier runs, or the user's edits.
    pub holds_other_work: bool,
    /// Whether this run has made the folder.
    is_new: bool,
    retired: Vec<swap::Retired>,
    lock: File,
    _claims: Vec<Listener>,
}

pub fn with_suffix(place: &Path, suffix: &str) -> PathBuf {
    let mut name = place.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub fn state_folder(place: &Path) -> PathBuf {
    with_suffix(place, ".modshrink")
}

/// Reads one file of the state of `place` without its lock. `None` if it is missing or cannot be read.
pub fn peek<T: DeserializeOwned>(place: &Path, name: &str) -> Option<T> {
    record::read(&state_folder(place).join(name), &mut Vec::new()).ok()?
}

/// Like [`peek`], for a kind of file that has had several formats.
pub fn peek_any_format<T>(place: &Path, name: &str, latest: u32, decode: fn(u32, &[u8]) -> Option<T>) -> Option<T> {
    record::read_any_format(&state_folder(place).join(name), latest, &mut Vec::new(), decode).ok()?
}

/// Returns the folder's lock file. The history holds all of the input's text, so only the input's owner may read it.
fn create_state_folder(folder: &Path, input: &Path) -> std::io::Result<File> {
    for folder in [folder, &folder.join("versions")] {
        fs::create_dir_all(folder)?;
        // Some file systems have no modes, and only root may give a folder away.
        let _ = platform::make_private(folder);
        let _ = input.metadata().and_then(|input| platform::copy_owner(&input, folder));
    }
    platform::create_private(&folder.join("lock"))
}

impl Store {
    /// Opens or creates the state of `place`, and completes a publication that was cut short.
    pub fn open(place: &Path, places: Vec<(Root, PathBuf)>) -> Result<Store> {
        let folder = state_folder(place);
        let is_new = !folder.exists();
        for (_, place) in &places {
            writable::check(place)?;
        }
        let lock = create_state_folder(&folder, place)
            .with_context(|| format!("cannot write {}; use -o to put the result elsewhere", folder.display()))?;
        // The lock holds across machines, but only for the first input. The claims hold for each, on this machine.
        let claims: Vec<_> = places.iter().map(|(_, place)| platform::claim(place)).collect();
        let is_taken =
            claims.iter().any(|claim| claim.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse));
        if is_taken || matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            bail!("another modshrink is working on {}; wait for it, or stop it first", place.display());
        }
        let mut notes = Vec::new();
        let history = History::open(folder.join("versions"), &mut notes)?;
        let mut store = Store {
            inputs: Vec::new(),
            edit: None,
            holds_other_work: !history.versions.is_empty(),
            folder,
            places,
            history,
            notes,
            known: None,
            is_new,
            retired: Vec::new(),
            lock,
            _claims: claims.into_iter().flatten().collect(),
        };
        store.recover()?;
        Ok(store)
    }

    /// What is in the published places now.
    pub fn load_published(&self) -> Result<Snapshot> {
        disk::load(&self.places)
    }

    pub fn read<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        record::read(&self.folder.join(name), &mut self.notes)
    }

    /// Reads a kind of file that has had several formats.
    pub fn read_any_format<T>(
        &mut self,
        name: &str,
        latest: u32,
        decode: fn(u32, &[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        record::read_any_format(&self.folder.join(name), latest, &mut self.notes, decode)
    }

    pub fn write_format(&self, name: &str, format: u32, value: &impl Serialize) -> Result<()> {
        record::write(&self.folder.join(name), format, value)
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        record::write(&self.folder.join(name), record::FIRST_FORMAT, value)
    }

    /// For a run that has refused its input. The state of earlier runs stays.
    pub fn discard_if_new(self) -> Result<()> {
        if self.is_new { self.discard() } else { Ok(()) }
    }

    /// Leaves no state behind.
    pub fn discard(self) -> Result<()> {
        // NFS keeps a file that is open, under another name, and so its folder.
        drop(self.lock);
        Ok(disk::remove(&self.folder)?)
    }
}
