//! The modes, owners and extended attributes that a snapshot does not record.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::platform;

/// Gives a new tree the folder modes, the owners and the attributes that it has in the first of the `models` that holds
/// each path. What none holds takes the mode and the owner of its folder. Says whether all folders have their owners.
pub fn copy_all(models: &[PathBuf], new: &Path) -> io::Result<bool> {
    let mut keeps_owners = true;
    for item in WalkDir::new(new) {
        let item = item?;
        let Some((place, model)) = model_for(&item, new, models)? else { continue };
        let has_owner = platform::copy_owner(&model, item.path()).is_ok();
        if item.file_type().is_dir() {
            keeps_owners &= has_owner;
            fs::set_permissions(item.path(), model.permissions())?;
        }
        platform::copy_extended_attributes(place.as_deref(), item.path())?;
    }
    Ok(keeps_owners)
}

/// Gives a copy the folder modes, the groups and the attributes of the `models`. The copy stays ours, and writable.
pub fn copy_modes(models: &[PathBuf], new: &Path) -> io::Result<()> {
    for item in WalkDir::new(new) {
        let item = item?;
        let Some((place, model)) = model_for(&item, new, models)? else { continue };
        let _ = platform::copy_group(&model, item.path());
        platform::copy_extended_attributes(place.as_deref(), item.path())?;
        if item.file_type().is_dir() {
            platform::set_mode(&fs::File::open(item.path())?, platform::mode(&model) | 0o700)?;
        }
    }
    Ok(())
}

/// The model's path is `None` where the item's folder stands in.
fn model_for(
    item: &walkdir::DirEntry,
    top: &Path,
    models: &[PathBuf],
) -> io::Result<Option<(Option<PathBuf>, Metadata)>> {
    let inside = item.path().strip_prefix(top).map_err(io::Error::other)?;
    for model in models {
        // Joining nothing would add a slash, which a file cannot have.
        let place = if item.depth() == 0 { model.clone() } else { model.join(inside) };
        if let Ok(metadata) = fs::symlink_metadata(&place)
            && (metadata.is_dir(), metadata.is_symlink()) == (item.file_type().is_dir(), item.path_is_symlink())
        {
            return Ok(Some((Some(place), metadata)));
        }
    }
    match item.path().parent() {
        Some(folder) if item.depth() > 0 => Ok(Some((None, fs::metadata(folder)?))),
        _ => Ok(None),
    }
}
