//! Putting a snapshot in the place of the inputs, so that no moment leaves them broken for good.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::staging::Unmanaged;
use super::{Store, in_place, state_folder};
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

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

    /// Makes a version of what someone else has put in the places, before `result` overwrites it.
    fn keep_changes(&mut self, result: &Snapshot) -> Result<()> {
        let Some(found) = self.changes()? else { return Ok(()) };
        self.holds_other_work = true;
        if found.digest() != result.digest() {
            let number = self.history.add(&found)?;
            self.notes
                .push(format!("files were changed during the run; `modshrink history` has them as version {number}"));
            self.edit = Some(found);
        }
        Ok(())
    }

    pub fn publish(&mut self, snapshot: &Snapshot) -> Result<()> {
        if self.known == Some(snapshot.digest()) && self.changes()?.is_none() {
            return Ok(());
        }
        let published = self.stage_and_swap(snapshot);
        for (_, place) in &self.places {
            disk::remove(&self.staging_place(place))?;
        }
        published
    }

    /// All places are staged before the first one changes, so that a full disk leaves them all as they were.
    fn stage_and_swap(&mut self, snapshot: &Snapshot) -> Result<()> {
        let working_folder = std::env::current_dir().unwrap_or_default();
        let mut may_swap = Vec::new();
        for (root, place) in &self.places {
            // A swap would leave the user's shell in a deleted folder.
            if working_folder.starts_with(place) {
                may_swap.push(false);
                continue;
            }
            let keeps_owners =
                self.stage(snapshot, root, place, &self.staging_place(place), Unmanaged::Copy).with_context(|| {
                    format!("cannot write {}; it holds the last result, so mend that and run again", place.display())
                })?;
            may_swap.push(keeps_owners);
        }
        self.keep_changes(snapshot)?;
        self.known = Some(snapshot.digest());
        let number = self.history.add(snapshot)?;
        if self.places.len() > 1 {
            self.write(JOURNAL, &(number, &self.places))?;
        }
        for ((root, place), may_swap) in self.places.iter().zip(may_swap) {
            let staged = self.staging_place(place);
            if may_swap && swap(&staged, root, place).is_ok() {
                continue;
            }
            disk::remove(&staged)?;
            self.write(JOURNAL, &(number, &self.places))?;
            self.update_in_place(snapshot, root, place).with_context(|| {
                format!("cannot write {}; mend that, and the same command completes the result", place.display())
            })?;
        }
        Ok(disk::remove(&self.folder.join(JOURNAL))?)
    }

    fn update_in_place(&self, snapshot: &Snapshot, root: &Root, place: &Path) -> io::Result<()> {
        if root.is_folder {
            let stage = |incoming: &Path| self.stage(snapshot, root, place, incoming, Unmanaged::Leave).map(drop);
            in_place::update_folder(snapshot, root, place, stage)
        } else {
            in_place::update_file(snapshot.get(&root.path).map_or(&[][..], |entry| &entry.blob.bytes), place)
        }
    }

    /// Completes a publication that was cut short, and clears what it has left.
    pub(super) fn recover(&mut self) -> Result<()> {
        if let Some((number, places)) = self.read(JOURNAL)? {
            self.complete(number, places)?;
        }
        for (_, place) in &self.places {
            disk::remove(&self.staging_place(place))?;
        }
        Ok(())
    }

    fn complete(&mut self, number: u32, recorded: Vec<(Root, PathBuf)>) -> Result<()> {
        let places = self.places_to_complete(recorded);
        for (root, place) in places.iter().flatten() {
            if root.is_folder {
                disk::remove(&place.join(in_place::INCOMING))?;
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
        self.publish(&snapshot)?;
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

fn swap(staged: &Path, root: &Root, place: &Path) -> io::Result<()> {
    if root.is_folder && place.exists() {
        platform::exchange(staged, place)?;
    } else {
        fs::rename(staged, place)?;
    }
    File::open(place.parent().unwrap_or(place))?.sync_all()
}
