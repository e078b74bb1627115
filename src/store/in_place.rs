//! Changing an input where it is. That is for the working folder, a mount point, a folder of another owner, and file
//! systems that cannot swap. All that needs space is written before anything is removed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base::path;

use super::staging::flush;
use crate::platform;
use crate::workspace::{Kind, Root, Snapshot, disk};

/// The folder inside an input that holds the next result while that moves in, and the last one while it moves out.
pub const WORKSPACE: &str = ".modshrink-staged";

/// `seen` is what the place was last seen to hold, and `stage` writes the result's folder to the path that it is given.
/// Returns the folder to which the old files have gone.
pub fn update_folder(
    result: &Snapshot,
    seen: &Snapshot,
    root: &Root,
    place: &Path,
    stage: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let [incoming, outgoing] = ["new", "old"].map(|name| place.join(WORKSPACE).join(name));
    fs::create_dir_all(&outgoing)?;
    platform::make_private(&place.join(WORKSPACE))?;
    if let Err(error) = stage(&incoming) {
        disk::remove(&place.join(WORKSPACE))?;
        return Err(error);
    }
    let (mode, staged_mode) = (platform::mode(&place.metadata()?), platform::mode(&incoming.metadata()?));
    if mode & staged_mode != mode {
        let _ = platform::set_mode(&File::open(place)?, mode & staged_mode);
    }
    let inside = |name| path::below(&root.path, name).map(platform::path);
    for (name, entry) in seen.entries() {
        let stays = result.get(name).is_some_and(|new| new.kind == entry.kind);
        let Some(outdated) = inside(name) else { continue };
        let is_a_folder_of_the_result = entry.kind == Kind::EmptyFolder && result.has_folder(name);
        if stays || is_a_folder_of_the_result {
            continue;
        }
        move_out(&place.join(outdated), &outgoing.join(outdated))?;
        let mut folder = path::parent(name);
        while !result.has_folder(folder)
            && folder != root.path
            && inside(folder).is_some_and(|empty| fs::remove_dir(place.join(empty)).is_ok())
        {
            folder = path::parent(folder);
        }
    }
    move_content(&incoming, place, &outgoing)?;
    flush(place)?;
    Ok(outgoing)
}

fn move_out(file: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if file.symlink_metadata().is_ok() { fs::rename(file, to) } else { Ok(()) }
}

fn move_content(from: &Path, to: &Path, outgoing: &Path) -> io::Result<()> {
    for item in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let target = to.join(item.file_name());
        if item.file_type()?.is_dir() && target.is_dir() {
            move_content(&item.path(), &target, &outgoing.join(item.file_name()))?;
        } else if platform::exchange(&item.path(), &target).is_ok() {
            move_out(&item.path(), &outgoing.join(item.file_name()))?;
        } else {
            move_out(&target, &outgoing.join(item.file_name()))?;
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
