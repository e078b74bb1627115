//! Changing an input where it is. That is for the working folder, a mount point, a folder of another owner, and file
//! systems that cannot swap. All that needs space is written before anything is removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use base::path;

use super::staging::flush;
use crate::platform;
use crate::workspace::{Root, Snapshot, disk};

/// The folder inside an input that holds the next result, while that moves in.
pub const INCOMING: &str = ".modshrink-staged";

/// `stage` writes the result's folder to the path that it is given.
pub fn update_folder(
    result: &Snapshot,
    root: &Root,
    place: &Path,
    stage: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let old = disk::load(&[(root.clone(), place.to_owned())]).map_err(io::Error::other)?;
    let incoming = place.join(INCOMING);
    stage(&incoming)?;
    let place_of = |name: &[u8]| path::below(&root.path, name).map(|inside| place.join(platform::path(inside)));
    for (name, entry) in old.entries() {
        let stays = result.get(name).is_some_and(|new| new.kind == entry.kind);
        let Some(outdated) = place_of(name) else { continue };
        if stays || (outdated.is_dir() && !outdated.is_symlink() && result.has_folder(name)) {
            continue;
        }
        fs::remove_file(&outdated).or_else(|_| fs::remove_dir(&outdated))?;
        let mut folder = path::parent(name);
        while !result.has_folder(folder)
            && folder != root.path
            && place_of(folder).is_some_and(|empty| fs::remove_dir(empty).is_ok())
        {
            folder = path::parent(folder);
        }
    }
    move_content(&incoming, place)?;
    disk::remove(&incoming)?;
    flush(place)
}

fn move_content(from: &Path, to: &Path) -> io::Result<()> {
    for item in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let target = to.join(item.file_name());
        if item.file_type()?.is_dir() && target.is_dir() {
            move_content(&item.path(), &target)?;
        } else {
            fs::rename(item.path(), target)?;
        }
    }
    Ok(())
}

/// The file is not emptied first, so that a result of no more than its size needs no new space.
pub fn update_file(content: &[u8], place: &Path) -> io::Result<()> {
    let mut file = File::options().write(true).open(place)?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}
