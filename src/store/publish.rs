//! Putting a snapshot in the place of the inputs, so that no moment leaves them broken for good.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::swap::{Retired, return_unmanaged, swap};
use super::{Store, in_place, state_folder};
use crate::workspace::{Entry, Kind, Root, Snapshot, TreePath, disk};

/// This file names the version that is being published, wherever that takes more than one step.
const JOURNAL: &str = "journal";

impl Store {
    /// What is in the places, if that is not what we have last read or written there.
    pub fn changes(&self) -> Result<Option<Snapshot>> {
        let Some(known) = self.known else { return Ok(None) };
        let left: Vec<_> = self.places.iter().filter(|(_, place)| place.exists()).cloned().collect();
        let found = disk::load(&left)?;
        if found.digest() == known {
            return Ok(None);
        }
        let entries = found.entries().map(|(path, entry)| (path.clone(), entry.clone()));
        Ok(Some(Snapshot::new(self.places.iter().map(|(root, _)| root.clone()).collect(), entries)))
    }

    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.clear_retired()?;
        if self.known == Some(snapshot.digest()) && self.changes()?.is_none() {
            return Ok(());
        }
        let published = self.stage_and_swap(snapshot);
        self.clear_staging()?;
        published
    }

    fn clear_staging(&self) -> Result<()> {
        for (_, place) in &self.places {
            let staged = self.staging_place(place);
            return_unmanaged(&staged, place)?;
            disk::remove(&staged)?;
        }
        Ok(())
    }

    /// All places are staged before the first one changes, so that a full disk leaves them all as they were.
    fn stage_and_swap(&mut self, snapshot: &Snapshot) -> Result<()> {
        let mut may_swap = Vec::new();
        for (root, place) in &self.places {
            let keeps_owners = !holds_working_folder(place)
                && self.stage(snapshot, root, place, &self.staging_place(place)).with_context(|| {
                    format!("cannot write {}; it holds the last result, so mend that and run again", place.display())
                })?;
            may_swap.push(keeps_owners);
        }
        let seen = self.look_at_places(snapshot)?;
        self.known = Some(snapshot.digest());
        let number = self.history.add(snapshot)?;
        if self.places.len() > 1 {
            self.write(JOURNAL, &(number, &self.places))?;
        }
        for (((root, place), may_swap), seen) in self.places.clone().into_iter().zip(may_swap).zip(seen) {
            let (staged, retired) = (self.staging_place(&place), self.retired_place(&place));
            if may_swap && swap(&staged, &place).with_context(|| format!("cannot write {}", place.display()))? {
                if staged.symlink_metadata().is_ok() {
                    fs::rename(&staged, &retired)?;
                    self.retired.push(Retired { root, place: retired, known: Some(seen.digest()) });
                }
                continue;
            }
            disk::remove(&staged)?;
            self.write(JOURNAL, &(number, &self.places))?;
            self.update_in_place(snapshot, &seen, &root, &place).with_context(|| {
                format!("cannot write {}; mend that, and the same command completes the result", place.display())
            })?;
        }
        Ok(disk::remove(&self.folder.join(JOURNAL))?)
    }

    /// What each place holds now. If someone else has changed that, it becomes a version before `result` replaces it.
    fn look_at_places(&mut self, result: &Snapshot) -> Result<Vec<Snapshot>> {
        let mut seen = Vec::new();
        for place in &self.places {
            seen.push(disk::load(if place.1.exists() { std::slice::from_ref(place) } else { &[] })?);
        }
        let entries = seen.iter().flat_map(Snapshot::entries).map(|(path, entry)| (path.clone(), entry.clone()));
        let found = Snapshot::new(self.places.iter().map(|(root, _)| root.clone()).collect(), entries);
        if self.known.is_some_and(|known| known != found.digest()) {
            self.holds_other_work = true;
            if found.digest() != result.digest() {
                self.keep_edit(found)?;
            }
        }
        Ok(seen)
    }

    fn update_in_place(&mut self, snapshot: &Snapshot, seen: &Snapshot, root: &Root, place: &Path) -> Result<()> {
        if !root.is_folder {
            let content = snapshot.get(&root.path).map_or(&[][..], |entry| &entry.blob.bytes);
            return Ok(in_place::update_file(content, place)?);
        }
        let stage = |incoming: &Path| self.stage(snapshot, root, place, incoming).map(drop);
        let outgoing = in_place::update_folder(snapshot, seen, root, place, stage)?;
        let found = disk::load(&[(root.clone(), outgoing)])?;
        let is_seen = |(name, entry): (&TreePath, &Entry)| {
            entry.kind == Kind::EmptyFolder || seen.get(name).is_some_and(|old| old.same(entry))
        };
        if !found.entries().all(is_seen) {
            self.keep_edit(found)?;
        }
        Ok(disk::remove(&place.join(in_place::WORKSPACE))?)
    }

    /// Completes a publication that was cut short, and clears what it has left.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.clear_staging()?;
        for (root, place) in &self.places {
            let place = self.retired_place(place);
            if place.symlink_metadata().is_ok() {
                self.retired.push(Retired { root: root.clone(), place, known: None });
            }
        }
        self.clear_retired()?;
        self.edit = None;
        if let Some((number, places)) = self.read(JOURNAL)? {
            self.complete(number, places)?;
        }
        Ok(())
    }

    fn complete(&mut self, number: u32, recorded: Vec<(Root, PathBuf)>) -> Result<()> {
        let places = self.places_to_complete(recorded);
        for (root, place) in places.iter().flatten() {
            if root.is_folder {
                disk::remove(&place.join(in_place::WORKSPACE))?;
            }
        }
        let (Ok(snapshot), Some(places)) = (self.history.load(number), places) else {
            let note = "the last run ended while it wrote a result, which cannot be completed; `modshrink history` \
                        has whole versions";
            self.notes.push(note.into());
            return Ok(disk::remove(&self.folder.join(JOURNAL))?);
        };
        let given = std::mem::replace(&mut self.places, places);
        // The user may have worked on the half-written files since.
        if let Ok(found) = self.load_published() {
            self.history.add(&found)?;
        }
        self.clear_staging()?;
        self.publish(&snapshot)?;
        self.clear_retired()?;
        self.places = given;
        self.notes.push("completed a result that the last run was writing when it ended".into());
        Ok(())
    }

    /// Where the places that a journal has recorded are now. The state may have been copied along with its inputs,
    /// and the copy must not be completed in the place of the original.
    fn places_to_complete(&self, recorded: Vec<(Root, PathBuf)>) -> Option<Vec<(Root, PathBuf)>> {
        if let ([(_, place)], [(root, _)]) = (&self.places[..], &recorded[..]) {
            return Some(vec![(root.clone(), place.clone())]);
        }
        if self.places.iter().map(|(root, _)| root).eq(recorded.iter().map(|(root, _)| root)) {
            return Some(self.places.clone());
        }
        let (_, first) = recorded.first()?;
        if state_folder(first) == self.folder { Some(recorded) } else { None }
    }
}

/// A swap would leave the user's shell in a deleted folder.
pub(super) fn holds_working_folder(place: &Path) -> bool {
    std::env::current_dir().is_ok_and(|folder| folder.starts_with(place))
}
