//! Keeps a copy from being readable by more people than its sources.
//!
//! A reduction moves text from file to file, so the top of a copy is closed to all who cannot read each source.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::platform;
use crate::workspace::{Snapshot, disk};

const OWNER: u32 = 0o700;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// The regular files at and below these places.
pub fn files_in(places: &[PathBuf]) -> Vec<PathBuf> {
    let is_managed = |item: &walkdir::DirEntry| !disk::is_unmanaged(item.file_name());
    let items = places.iter().flat_map(|place| WalkDir::new(place).into_iter().filter_entry(is_managed).flatten());
    items.filter(|item| item.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// The bits that the mode of a copy at `destination` may have, if it has this group. The folders that it shares with a
/// source guard both alike.
pub fn mask(sources: &[PathBuf], destination: &Path, group: Option<u32>) -> u32 {
    let folder = destination.parent().and_then(|folder| folder.join(".").canonicalize().ok()).unwrap_or_default();
    let destination = folder.join(destination.file_name().unwrap_or_default());
    let mut mask = OWNER | GROUP | OTHERS;
    for source in sources.iter().filter_map(|source| source.canonicalize().ok()) {
        for part in source.ancestors().take_while(|part| *part == source || !destination.starts_with(part)) {
            let Ok(found) = part.metadata() else { continue };
            let (mode, right) = (platform::mode(&found), if found.is_dir() { 0o111 } else { 0o444 });
            let (for_group, for_others) = (mode & right & GROUP != 0, mode & right & OTHERS != 0);
            let is_for_another_group = !for_others && group != Some(platform::group(&found));
            if platform::has_acl(part) || !for_group || is_for_another_group {
                return OWNER;
            } else if !for_others {
                mask &= !OTHERS;
            }
        }
    }
    mask
}

/// Closes `copy`, which is at `destination` or about to move there.
pub fn restrict(copy: &Path, destination: &Path, sources: &[PathBuf]) -> io::Result<()> {
    let found = copy.metadata()?;
    // An ACL that the copy has inherited gives the group's rights to further people.
    let group = if platform::has_acl(copy) { None } else { Some(platform::group(&found)) };
    let mode = platform::mode(&found) & mask(sources, destination, group);
    if mode == platform::mode(&found) { Ok(()) } else { platform::set_mode(&File::open(copy)?, mode) }
}

/// Writes something new at `place`, whole or not at all. `write` gets a path at which nothing is yet.
pub fn write_whole(place: &Path, sources: &[PathBuf], write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        let place = std::path::absolute(place)?;
        let parent = place.parent().unwrap_or(&place);
        fs::create_dir_all(parent)?;
        let staging = tempfile::tempdir_in(parent)?;
        platform::make_private(staging.path())?;
        let staged = staging.path().join("new");
        write(&staged)?;
        restrict(&staged, &place, sources)?;
        super::staging::flush(&staged)?;
        fs::rename(staged, &place)
    };
    write().with_context(|| format!("cannot write {}", place.display()))
}

/// Writes a file that only its owner can read, whole or not at all.
pub fn write_private(file: &Path, content: &[u8]) -> Result<()> {
    write_whole(file, &[], |staged| platform::create_private(staged)?.write_all(content))
}

/// Writes a tree into a folder that is missing or empty, for no more readers than its `sources` have.
pub fn write_new_folder(tree: &Snapshot, place: &Path, sources: &[PathBuf]) -> Result<()> {
    write_whole(place, sources, |staged| disk::write_tree(tree, staged))
}
