//! Snapshots to and from folders. Links are never followed.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use base::path;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::{Entry, Kind, Root, Snapshot, TreePath};
use crate::human::human_bytes;
use crate::platform;

/// A run takes at most so many times the bytes of a large input.
const MEMORY_PER_BYTE: u64 = 8;
/// The length of a token has 30 bits.
const MAX_BYTES_IN_A_FILE: u64 = (1 << 30) - 1;
const MAX_FILES: usize = 1_000_000;
const MAX_DEPTH: usize = 200;

/// Version control data is neither reduced nor shown to the test.
pub fn is_unmanaged(name: &std::ffi::OsStr) -> bool {
    [".git", ".hg", ".svn", ".jj"].iter().any(|unmanaged| name == *unmanaged)
}

/// Reads each root from its place on disk.
pub fn load(places: &[(Root, PathBuf)]) -> Result<Snapshot> {
    let mut found = Vec::new();
    let mut hard_links: BTreeMap<_, Vec<TreePath>> = BTreeMap::new();
    let (mut bytes, max_bytes) = (0, platform::usable_memory() / MEMORY_PER_BYTE);
    for (root, place) in places {
        let is_managed = |item: &DirEntry| item.depth() == 0 || !is_unmanaged(item.file_name());
        for item in WalkDir::new(place).into_iter().filter_entry(is_managed) {
            let item = item.with_context(|| format!("cannot read {}", place.display()))?;
            let metadata = fs::symlink_metadata(item.path())?;
            let name = item.path().display();
            bytes += metadata.len();
            if bytes > max_bytes || metadata.len() > MAX_BYTES_IN_A_FILE {
                bail!(
                    "the input is too big at {name}: one file may have 1 GiB, and all of them {}, which is an eighth \
                     of the memory that this process may use; move out what the test does not need",
                    human_bytes(max_bytes)
                );
            }
            if found.len() >= MAX_FILES || item.depth() > MAX_DEPTH {
                bail!(
                    "the input is too big at {name}: the limits are {MAX_FILES} files and {MAX_DEPTH} nested folders; \
                     name a smaller folder"
                );
            }
            let Some(kind) = kind_of(&item, &metadata)? else { continue };
            let path = TreePath::from(path::join(&root.path, platform::bytes(item.path().strip_prefix(place)?)));
            if let Some(file) = platform::identity_if_linked(&metadata) {
                hard_links.entry((place, file)).or_default().push(path.clone());
            }
            found.push((path, kind, item.into_path()));
        }
    }
    let read = |(path, kind, place): (TreePath, Kind, PathBuf)| Ok((path, read_entry(&place, kind)?));
    let mut entries: Vec<_> = found.into_par_iter().map(read).collect::<Result<_>>()?;
    // To a compiler, two names of one file are not two files. A symbolic link says the same, and survives an edit.
    for mut names in hard_links.into_values() {
        names.sort();
        for name in &names[1..] {
            entries.push((name.clone(), Entry::new(Kind::Symlink, path::relative(path::parent(name), &names[0]))));
        }
    }
    Ok(Snapshot::new(places.iter().map(|(root, _)| root.clone()).collect(), entries))
}

/// `None` for a folder that needs no entry, as it is a root or has content.
fn kind_of(item: &DirEntry, metadata: &Metadata) -> Result<Option<Kind>> {
    if metadata.is_symlink() {
        return Ok(Some(Kind::Symlink));
    }
    if metadata.is_file() {
        return Ok(Some(Kind::File { mode: platform::mode(metadata) }));
    }
    if !metadata.is_dir() {
        let name = item.path().display();
        bail!("{name} is a device, pipe or socket, which cannot be copied for the test; move it out of the input");
    }
    if item.depth() > 0 && fs::read_dir(item.path())?.next().is_none() {
        return Ok(Some(Kind::EmptyFolder));
    }
    Ok(None)
}

fn read_entry(place: &Path, kind: Kind) -> Result<Entry> {
    let content = match kind {
        Kind::File { .. } => fs::read(place),
        Kind::Symlink => fs::read_link(place).map(|target| platform::bytes(&target).to_vec()),
        Kind::EmptyFolder => Ok(Vec::new()),
    };
    Ok(Entry::new(kind, content.with_context(|| format!("cannot read {}", place.display()))?))
}

/// Creates one entry and the folders above it. Nothing may be in its place.
pub fn write_entry(place: &Path, entry: &Entry, modified: Option<SystemTime>) -> io::Result<()> {
    let create = || match entry.kind {
        Kind::EmptyFolder => fs::create_dir_all(place),
        Kind::Symlink => platform::symlink(platform::path(&entry.blob.bytes), place),
        Kind::File { mode } => {
            let mut file = File::create_new(place)?;
            file.write_all(&entry.blob.bytes)?;
            platform::set_mode(&file, mode)?;
            if let Some(time) = modified {
                file.set_modified(time)?;
            }
            Ok(())
        }
    };
    match (create(), place.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(parent)?;
            create()
        }
        (result, _) => result,
    }
}

/// Writes one root of the snapshot to `place`, which must not exist.
pub fn write_root(snapshot: &Snapshot, root: &Root, place: &Path, modified: Option<SystemTime>) -> io::Result<()> {
    if !root.is_folder {
        let Some(entry) = snapshot.get(&root.path) else { return Ok(()) };
        return write_entry(place, entry, modified);
    }
    fs::create_dir_all(place)?;
    for (path, entry) in snapshot.entries() {
        if let Some(name) = path::below(&root.path, path) {
            write_entry(&place.join(platform::path(name)), entry, modified)?;
        }
    }
    Ok(())
}

/// Writes the whole snapshot below `top`, as a test sees it.
pub fn write_tree(snapshot: &Snapshot, top: &Path) -> io::Result<()> {
    // All files get the same time, so that make finds none of them newer than another.
    let now = Some(SystemTime::now());
    for root in snapshot.roots() {
        write_root(snapshot, root, &top.join(platform::path(&root.path)), now)?;
    }
    Ok(())
}

/// Removes a file or folder if it exists, even one that a test has made read-only.
pub fn remove(place: &Path) -> io::Result<()> {
    match fs::symlink_metadata(place) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(place).or_else(|_| {
            unlock_all(place);
            fs::remove_dir_all(place)
        }),
        _ => fs::remove_file(place),
    }
}

/// A walk cannot enter a folder that it has only just opened up, so each round gets one level further.
fn unlock_all(top: &Path) {
    let unlock = |item: &DirEntry| item.file_type().is_dir() && platform::unlock_folder(item.path()).is_ok();
    for _ in 0..MAX_DEPTH {
        let closed = WalkDir::new(top).into_iter().filter_entry(unlock).filter(Result::is_err).count();
        if closed == 0 {
            return;
        }
    }
}

/// Reads a folder as the whole of a tree.
pub fn load_folder(folder: &Path) -> Result<Snapshot> {
    let place = folder.canonicalize().with_context(|| format!("cannot read the bundle {}", folder.display()))?;
    if !place.is_dir() {
        bail!("{} is no folder; name a bundle, or make one with `modshrink import`", folder.display());
    }
    load(&[(Root::WHOLE_TREE, place)])
}

pub fn is_missing_or_empty(place: &Path) -> bool {
    !place.exists() || fs::read_dir(place).is_ok_and(|mut items| items.next().is_none())
}
