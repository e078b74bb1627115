//! Putting a snapshot in the place of the inputs, so that no moment leaves them broken for good.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base::path;
use walkdir::WalkDir;

use super::{Store, attributes, in_place, state_folder, with_suffix};
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

/// Names the version that is being published, wherever that takes more than one step.
const JOURNAL: &str = "journal";
/// With more files than this, flushing the whole file system is faster.
const MAX_FILES_TO_FLUSH: usize = 200;

impl Store {
    /// Writes `INPUT.orig` for each input. An input that is no result of ours may be another bundle under an old
    /// name, so it gets `INPUT.orig.1` or a later name if that is taken.
    pub fn keep_original(&mut self, original: &Snapshot) -> Result<()> {
        let is_ours = self.history.versions.iter().any(|version| version.digest == original.digest());
        for (root, place) in &self.places {
            let first = with_suffix(place, ".orig");
            let mut backup = first.clone();
            let is_taken = |backup: &Path| fs::symlink_metadata(backup).is_ok();
            let mut number = 0;
            while is_taken(&backup) && !is_ours && !holds(&backup, original, root) {
                number += 1;
                backup = with_suffix(&first, &format!(".{number}"));
            }
            if !is_taken(&backup) {
                let staged = self.staging_place(place);
                self.stage(original, root, place, &staged, true)
                    .and_then(|_| fs::rename(staged, &backup))
                    .with_context(|| format!("cannot write {}; nothing was changed", backup.display()))?;
            }
            if number > 0 {
                self.notes.push(format!(
                    "{} holds other content than this input, whose original is in {}",
                    first.display(),
                    backup.display()
                ));
            }
        }
        Ok(())
    }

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
                self.stage(snapshot, root, place, &self.staging_place(place), true).with_context(|| {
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
            let stage = |incoming: &Path| self.stage(snapshot, root, place, incoming, false).map(drop);
            in_place::update_folder(snapshot, root, place, stage)
        } else {
            in_place::update_file(snapshot.get(&root.path).map_or(&[][..], |entry| &entry.blob.bytes), place)
        }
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
            for (root, place) in ours.iter().flatten() {
                if root.is_folder {
                    disk::remove(&place.join(in_place::INCOMING))?;
                }
            }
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
        for (_, place) in &self.places {
            disk::remove(&self.staging_place(place))?;
        }
        Ok(())
    }

    /// Where a root is written so that it can be renamed to `place`.
    fn staging_place(&self, place: &Path) -> PathBuf {
        if state_folder(place) == self.folder {
            self.folder.join("staged")
        } else {
            with_suffix(place, ".modshrink-staged")
        }
    }

    /// Writes the root of `place` to `staged`, whole or not at all, and `with_unmanaged` files such as `.git`. Says
    /// whether its folders have the owners that they have in `place`.
    fn stage(
        &self,
        snapshot: &Snapshot,
        root: &Root,
        place: &Path,
        staged: &Path,
        with_unmanaged: bool,
    ) -> io::Result<bool> {
        disk::remove(staged)?;
        let write = || {
            if root.is_folder {
                fs::create_dir_all(staged)?;
                let _ = platform::make_private(staged);
            }
            disk::write_root(snapshot, root, staged, Some(std::time::SystemTime::now()))?;
            if root.is_folder && with_unmanaged && place.exists() {
                copy_unmanaged(place, staged)?;
            }
            let input = self.places.iter().zip(&self.inputs).find(|((_, other), _)| other == place);
            let keeps_owners = match input {
                Some((_, input)) if !place.exists() || self.known.is_none() => {
                    attributes::copy_privacy(std::slice::from_ref(input), staged).map(|()| true)?
                }
                // An old version may have folders that only the backup still has.
                _ => attributes::copy_all(&[place.to_owned(), with_suffix(place, ".orig")], staged)?,
            };
            flush(staged).map(|()| keeps_owners)
        };
        write().inspect_err(|_| drop(disk::remove(staged)))
    }
}

/// Whether `place` holds just what the snapshot has under this root.
fn holds(place: &Path, snapshot: &Snapshot, root: &Root) -> bool {
    let Ok(found) = disk::load(&[(root.clone(), place.to_owned())]) else { return false };
    let is_inside = |name: &[u8]| *name == root.path || path::below(&root.path, name).is_some();
    let mut inside = snapshot.entries().filter(|(name, _)| is_inside(name));
    let has_all = found.entries().all(|(name, entry)| snapshot.get(name).is_some_and(|other| other.same(entry)));
    has_all && inside.all(|(name, _)| found.get(name).is_some())
}

fn swap(staged: &Path, root: &Root, place: &Path) -> io::Result<()> {
    if root.is_folder && place.exists() {
        platform::exchange(staged, place)?;
    } else {
        fs::rename(staged, place)?;
    }
    File::open(place.parent().unwrap_or(place))?.sync_all()
}

pub(super) fn flush(place: &Path) -> io::Result<()> {
    let items: Vec<_> = WalkDir::new(place).into_iter().take(MAX_FILES_TO_FLUSH + 1).collect::<Result<_, _>>()?;
    if items.len() > MAX_FILES_TO_FLUSH {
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
