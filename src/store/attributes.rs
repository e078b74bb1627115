//! The modes and owners that a snapshot does not record.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::platform;

/// Gives a new tree the folder modes and the owners that it has in the first of the `models` that holds each path.
/// What none holds takes them from its folder. Says whether all folders could be given their owners.
pub fn copy_all(models: &[PathBuf], new: &Path) -> io::Result<bool> {
    let mut keeps_owners = true;
    for item in WalkDir::new(new) {
        let item = item?;
        let Some(model) = model_for(&item, new, models)? else { continue };
        let has_owner = platform::copy_owner(&model, item.path()).is_ok();
        if item.file_type().is_dir() {
            keeps_owners &= has_owner;
            fs::set_permissions(item.path(), model.permissions())?;
        }
    }
    Ok(keeps_owners)
}

/// Makes the folders of a copy no more open than those of the `models`. The copy stays ours, and writable.
pub fn copy_privacy(models: &[PathBuf], new: &Path) -> io::Result<()> {
    for item in WalkDir::new(new) {
        let item = item?;
        if item.file_type().is_dir()
            && let Some(model) = model_for(&item, new, models)?
        {
            platform::set_mode(&fs::File::open(item.path())?, platform::mode(&model) | 0o700)?;
        }
    }
    Ok(())
}

fn model_for(item: &walkdir::DirEntry, top: &Path, models: &[PathBuf]) -> io::Result<Option<Metadata>> {
    let inside = item.path().strip_prefix(top).map_err(io::Error::other)?;
    for model in models {
        // Joining nothing would add a slash, which a file cannot have.
        let place = if item.depth() == 0 { model.clone() } else { model.join(inside) };
        if let Ok(metadata) = fs::symlink_metadata(place)
            && metadata.is_dir() == item.file_type().is_dir()
        {
            return Ok(Some(metadata));
        }
    }
    match item.path().parent() {
        Some(folder) if item.depth() > 0 => fs::metadata(folder).map(Some),
        _ => Ok(None),
    }
}
