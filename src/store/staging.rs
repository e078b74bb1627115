//! Writing a version beside its place and flushing it, so that it can then be moved in at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{Store, attributes, state_folder, with_suffix};
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

/// With more files than this, flushing the whole file system is faster.
const MAX_FILES_TO_FLUSH: usize = 200;

/// What becomes of `.git` and its like, which a snapshot does not hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unmanaged {
    Copy,
    Leave,
}

impl Store {
    /// Where a root is written so that it can be renamed to `place`.
    pub(super) fn staging_place(&self, place: &Path) -> PathBuf {
        if state_folder(place) == self.folder {
            self.folder.join("staged")
        } else {
            with_suffix(place, ".modshrink-staged")
        }
    }

    /// Writes the root of `place` to `staged`, whole or not at all. Says whether its folders have the owners that
    /// they have in `place`.
    pub(super) fn stage(
        &self,
        snapshot: &Snapshot,
        root: &Root,
        place: &Path,
        staged: &Path,
        unmanaged: Unmanaged,
    ) -> io::Result<bool> {
        disk::remove(staged)?;
        let write = || {
            if root.is_folder {
                fs::create_dir_all(staged)?;
                let _ = platform::make_private(staged);
            }
            disk::write_root(snapshot, root, staged, Some(SystemTime::now()))?;
            if root.is_folder && unmanaged == Unmanaged::Copy && place.exists() {
                copy_unmanaged(place, staged)?;
            }
            let input = self.places.iter().zip(&self.inputs).find(|((_, other), _)| other == place);
            let keeps_owners = match input {
                Some((_, input)) if !place.exists() || self.known.is_none() => {
                    attributes::copy_privacy(std::slice::from_ref(input), staged)?;
                    true
                }
                // An old version may have folders that only the backup still has.
                _ => attributes::copy_all(&[place.to_owned(), with_suffix(place, ".orig")], staged)?,
            };
            flush(staged)?;
            Ok(keeps_owners)
        };
        let written = write();
        if written.is_err() {
            let _ = disk::remove(staged);
        }
        written
    }
}

/// Makes all that lies at `place` durable.
pub(super) fn flush(place: &Path) -> io::Result<()> {
    let items: Vec<_> = WalkDir::new(place).into_iter().take(MAX_FILES_TO_FLUSH + 1).collect::<Result<_, _>>()?;
    if items.len() > MAX_FILES_TO_FLUSH {
        return platform::flush_file_system(place);
    }
    for item in items.iter().filter(|item| !item.path_is_symlink()) {
        File::open(item.path())?.sync_all()?;
    }
    Ok(())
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
        } else if item.file_type().is_file() {
            let is_object = name.iter().any(|part| part == "objects");
            if !is_object || fs::hard_link(item.path(), &copy).is_err() {
                fs::copy(item.path(), &copy)?;
            }
        }
    }
    Ok(())
}
