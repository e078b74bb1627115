//! Writing a version beside its place and flushing it, so that it can then be moved in at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{Store, attributes, audience, state_folder, with_suffix};
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

/// With more files than this, flushing the whole file system is faster.
const MAX_FILES_TO_FLUSH: usize = 200;

impl Store {
    /// Where a root is written so that it can be renamed to `place`.
    pub(super) fn staging_place(&self, place: &Path) -> PathBuf {
        if state_folder(place) == self.folder {
            self.folder.join("staged")
        } else {
            with_suffix(place, ".modshrink-staged")
        }
    }

    /// Where what has been swapped out of `place` waits to be compared and deleted.
    pub(super) fn retired_place(&self, place: &Path) -> PathBuf {
        with_suffix(&self.staging_place(place), "-old")
    }

    /// Writes the root of `place` to `staged`, whole or not at all. Says whether its folders have the owners that
    /// they have in `place`.
    pub(super) fn stage(&self, snapshot: &Snapshot, root: &Root, place: &Path, staged: &Path) -> io::Result<bool> {
        disk::remove(staged)?;
        let write = || {
            if root.is_folder {
                fs::create_dir_all(staged)?;
                let _ = platform::make_private(staged);
            }
            disk::write_root(snapshot, root, staged, Some(SystemTime::now()))?;
            let input = self.places.iter().zip(&self.inputs).find(|((_, other), _)| other == place);
            let (model, keeps_owners) = match input {
                Some((_, input)) if !place.exists() || self.known.is_none() => {
                    attributes::copy_modes(std::slice::from_ref(input), staged)?;
                    (input.as_path(), true)
                }
                // An old version may have folders that only the backup still has.
                _ => (place, attributes::copy_all(&[place.to_owned(), with_suffix(place, ".orig")], staged)?),
            };
            if root.is_folder {
                audience::restrict(staged, place, &unguarded_sources(model, place, staged))?;
            }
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

/// The files of `model` whose text may now be where their own modes, group and ACL do not guard it.
fn unguarded_sources(model: &Path, place: &Path, staged: &Path) -> Vec<PathBuf> {
    let guards = |file: &Path| Some((platform::group(&file.metadata().ok()?), platform::has_acl(file)));
    let stays = |file: &PathBuf| {
        let mut parts = file.ancestors().filter_map(|part| Some((part, staged.join(part.strip_prefix(model).ok()?))));
        model.parent() == place.parent() && parts.all(|(old, new)| guards(old) == guards(&new))
    };
    let mut files = audience::files_in(&[model.to_owned()]);
    // A result that is published in place is staged inside its model.
    let workspace = model.join(super::in_place::WORKSPACE);
    files.retain(|file| !file.starts_with(&workspace) && !stays(file));
    files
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
