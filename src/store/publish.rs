//! Putting a snapshot in the place of the inputs, so that no moment leaves them broken for good.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_graph::path;
use walkdir::WalkDir;

use super::{Store, state_folder, with_suffix};
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

/// Names the version that is being published, wherever that takes more than one step.
const JOURNAL: &str = "journal";
/// With more files than this, flushing the whole file system is faster.
const MOST_FILES_TO_FLUSH: usize = 200;

impl Store {
    /// Writes `INPUT.orig` for each input that has none.
    pub fn keep_original(&self, original: &Snapshot) -> Result<()> {
        for (root, place) in &self.places {
            let backup = with_suffix(place, ".orig");
            if fs::symlink_metadata(&backup).is_err() {
                let staged =
                    self.stage(original, root, place).with_context(|| format!("cannot write {}", backup.display()))?;
                fs::rename(staged, &backup)?;
            }
        }
        Ok(())
    }

    /// Makes a version of what someone else has put in the places, before it is overwritten.
    fn keep_changes(&mut self) -> Result<()> {
        if let Some(known) = self.known.filter(|_| self.places.iter().all(|(_, place)| place.exists())) {
            let found = self.load_published()?;
            if found.digest() != known {
                let number = self.history.add(&found)?;
                self.notes.push(format!(
                    "files were changed during the run; `modshrink history` has them as version {number}"
                ));
            }
        }
        Ok(())
    }

    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.keep_changes()?;
        self.known = Some(snapshot.digest());
        let number = self.history.add(snapshot)?;
        let mut journaled = self.places.len() > 1;
        if journaled {
            self.write(JOURNAL, &(number, &self.places))?;
        }
        let working_folder = std::env::current_dir().unwrap_or_default();
        for (root, place) in &self.places {
            let context = || {
                format!("cannot write {}; it holds the last result, so free some space and run again", place.display())
            };
            // A swap would leave the user's shell in a deleted folder.
            if !working_folder.starts_with(place) {
                let staged = self.stage(snapshot, root, place).with_context(context)?;
                let swapped = if root.is_folder && place.exists() {
                    platform::exchange(&staged, place)
                } else {
                    fs::rename(&staged, place)
                };
                let flushed = swapped.and_then(|()| File::open(place.parent().unwrap_or(place))?.sync_all());
                disk::remove(&staged)?;
                if flushed.is_ok() {
                    continue;
                }
            }
            if !std::mem::replace(&mut journaled, true) {
                self.write(JOURNAL, &(number, &self.places))?;
            }
            update_in_place(snapshot, root, place).with_context(context)?;
        }
        Ok(disk::remove(&self.folder.join(JOURNAL))?)
    }

    pub(super) fn recover(&mut self) -> Result<()> {
        if let Some((number, places)) = self.read::<(u32, Vec<(Root, PathBuf)>)>(JOURNAL)? {
            // A copy of the folder must not be completed in the place of the original.
            let ours = match (&self.places[..], &places[..]) {
                ([(_, place)], [(root, _)]) => Some(vec![(root.clone(), place.clone())]),
                (given, _) if given.iter().map(|place| &place.0).eq(places.iter().map(|place| &place.0)) => {
                    Some(given.to_vec())
                }
                _ => Some(places)
                    .filter(|places| places.first().is_some_and(|(_, first)| state_folder(first) == self.folder)),
            };
            let (Ok(snapshot), Some(ours)) = (self.history.load(number), ours) else {
                self.notes.push("the last run ended while it wrote a result, which cannot be completed; `modshrink history` has whole versions".into());
                return Ok(disk::remove(&self.folder.join(JOURNAL))?);
            };
            let given = std::mem::replace(&mut self.places, ours);
            // The user may have worked on the half-written files since.
            if let Ok(found) = self.load_published() {
                self.history.add(&found)?;
            }
            self.publish(&snapshot)?;
            self.places = given;
            self.notes.push("completed a result that the last run was writing when it ended".into());
        }
        Ok(disk::remove(&self.folder.join("staged"))?)
    }

    /// Writes a root where it can be renamed to `place`.
    fn stage(&self, snapshot: &Snapshot, root: &Root, place: &Path) -> io::Result<PathBuf> {
        let beside = place.parent() == self.folder.parent();
        let staged = if beside { self.folder.join("staged") } else { with_suffix(place, ".modshrink-staged") };
        disk::remove(&staged)?;
        let write = || {
            disk::write_root(snapshot, root, &staged, Some(std::time::SystemTime::now()))?;
            if root.is_folder && place.exists() {
                copy_unmanaged(place, &staged)?;
                fs::set_permissions(&staged, place.metadata()?.permissions())?;
            }
            flush(&staged)
        };
        write().inspect_err(|_| drop(disk::remove(&staged))).map(|()| staged)
    }
}

fn flush(place: &Path) -> io::Result<()> {
    let items: Vec<_> = WalkDir::new(place).into_iter().take(MOST_FILES_TO_FLUSH + 1).collect::<Result<_, _>>()?;
    if items.len() > MOST_FILES_TO_FLUSH {
        return platform::flush_file_system(place);
    }
    items.iter().filter(|item| !item.path_is_symlink()).try_for_each(|item| File::open(item.path())?.sync_all())
}

/// Carries `.git` and its like over. Objects never change, so they are linked.
fn copy_unmanaged(from: &Path, to: &Path) -> io::Result<()> {
    for item in WalkDir::new(from).min_depth(1) {
        let item = item?;
        let name = item.path().strip_prefix(from).map_err(io::Error::other)?;
        if !name.iter().any(disk::is_unmanaged) {
            continue;
        }
        let copy = to.join(name);
        fs::create_dir_all(if item.file_type().is_dir() { &copy } else { copy.parent().unwrap_or(to) })?;
        if item.path_is_symlink() {
            platform::symlink(fs::read_link(item.path())?, &copy)?;
        } else if item.file_type().is_file()
            && !(name.iter().any(|part| part == "objects") && fs::hard_link(item.path(), &copy).is_ok())
        {
            fs::copy(item.path(), &copy)?;
        }
    }
    Ok(())
}

/// For the working folder, a mount point, and file systems that cannot swap.
fn update_in_place(snapshot: &Snapshot, root: &Root, place: &Path) -> io::Result<()> {
    if !root.is_folder {
        fs::write(place, snapshot.get(&root.path).map_or(&[][..], |entry| &entry.blob.bytes))?;
        return flush(place);
    }
    let old = disk::load(&[(root.clone(), place.to_owned())]).map_err(io::Error::other)?;
    let place_of = |name: &[u8]| path::below(&root.path, name).map(|inside| place.join(platform::path(inside)));
    for (name, entry) in old.entries().filter(|(name, entry)| snapshot.get(name).is_none_or(|new| !new.same(entry))) {
        let Some(outdated) = place_of(name) else { continue };
        if entry.kind == crate::workspace::Kind::EmptyFolder {
            fs::remove_dir(&outdated)?
        } else {
            fs::remove_file(&outdated)?
        }
        outdated
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != place && fs::remove_dir(folder).is_ok())
            .for_each(drop);
    }
    for (name, entry) in snapshot.entries().filter(|(name, entry)| old.get(name).is_none_or(|old| !old.same(entry))) {
        place_of(name).map_or(Ok(()), |new| disk::write_entry(&new, entry, None))?;
    }
    flush(place)
}
