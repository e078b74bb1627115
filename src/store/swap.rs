//! Exchanging a place for a new version, without losing what someone saves there at that moment.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::Store;
use crate::platform;
use crate::workspace::{Digest, Root, Snapshot, disk};

/// What has been swapped out of a place. A program that had opened a file before may still write to it.
pub(super) struct Retired {
    pub root: Root,
    pub place: PathBuf,
    /// The content that the history has already.
    pub known: Option<Digest>,
}

/// Afterwards `other` holds what `place` did, but for `.git` and its like. False if the file system cannot do that.
pub(super) fn swap(other: &Path, place: &Path) -> io::Result<bool> {
    if !place.exists() {
        fs::create_dir_all(place.parent().unwrap_or(place))?;
        fs::rename(other, place)?;
    } else if platform::exchange(other, place).is_err() {
        // Some file systems cannot exchange. A second name keeps a file's old content there.
        let old = super::with_suffix(other, "-link");
        if fs::hard_link(place, &old).is_err() {
            return Ok(false);
        }
        fs::rename(other, place)?;
        fs::rename(old, other)?;
    }
    return_unmanaged(other, place)?;
    File::open(place.parent().unwrap_or(place))?.sync_all()?;
    Ok(true)
}

/// Moves `.git` and its like back into the place that they were swapped out of.
pub(super) fn return_unmanaged(from: &Path, place: &Path) -> io::Result<()> {
    let mut items = WalkDir::new(from).min_depth(1).into_iter();
    while let Some(item) = items.next() {
        let Ok(item) = item else { continue };
        if !disk::is_unmanaged(item.file_name()) {
            continue;
        }
        if item.file_type().is_dir() {
            items.skip_current_dir();
        }
        let mut target = place.join(item.path().strip_prefix(from).map_err(io::Error::other)?);
        fs::create_dir_all(target.parent().unwrap_or(place))?;
        // A program may have made a new one in the moment in which there was none.
        if target.exists() {
            platform::exchange(item.path(), &target)?;
            while target.exists() {
                target = super::with_suffix(&target, ".new");
            }
        }
        fs::rename(item.path(), &target)?;
    }
    Ok(())
}

impl Store {
    /// Makes a version of what someone else has put in the places. The run may go on from it if it is whole.
    pub(super) fn keep_edit(&mut self, found: Snapshot) -> Result<()> {
        self.holds_other_work = true;
        let number = self.history.add(&found)?;
        self.notes.push(format!("files were changed during the run; `modshrink history` has them as version {number}"));
        if found.roots().len() == self.places.len() {
            self.edit = Some(found);
        }
        Ok(())
    }

    /// Deletes what has been swapped out, once the history has all of it.
    pub fn clear_retired(&mut self) -> Result<()> {
        for Retired { root, place, known } in std::mem::take(&mut self.retired) {
            let found = disk::load(&[(root, place.clone())])?;
            let is_saved = self.history.versions.iter().any(|version| version.digest == found.digest());
            if Some(found.digest()) != known && !is_saved {
                self.keep_edit(found)?;
            }
            disk::remove(&place)?;
        }
        Ok(())
    }
}
