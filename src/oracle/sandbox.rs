//! A worker's copy of the tree. Only what differs is rewritten between tests.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base::path;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use crate::platform::{self, Stamp};
use crate::workspace::{Digest, Kind, Snapshot, TreePath, disk};

/// Every file gets this time. A PCM records the times of its sources, so they must agree between
/// sandboxes, and any write by a test shows.
const WRITTEN_AT: Duration = Duration::from_secs(1_000_000_000);

/// An entry of the tree as we have put it on disk.
struct Written {
    kind: Kind,
    digest: Digest,
    stamp: Stamp,
}

impl Written {
    fn is_intact(&self, found: &Metadata) -> bool {
        match self.kind {
            Kind::EmptyFolder => found.is_dir(),
            _ => self.stamp == Stamp::of(found),
        }
    }
}

pub struct Sandbox {
    top: PathBuf,
    written: FxHashMap<TreePath, Written>,
}

impl Sandbox {
    pub fn new(top: PathBuf) -> Sandbox {
        Sandbox { top, written: FxHashMap::default() }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.written.keys().map(|name| &name[..])
    }

    /// The digest of a file, if it is still as it was written.
    pub fn digest(&self, name: &[u8], metadata: &Metadata) -> Option<Digest> {
        self.written.get(name).filter(|file| file.stamp == Stamp::of(metadata)).map(|file| file.digest)
    }

    /// Makes the folder equal to `tree`, for a test that starts in `dir`.
    pub fn fill(&mut self, tree: &Snapshot, dir: &[u8]) -> io::Result<()> {
        // If a test has done what cannot be undone piece by piece, the sandbox is written anew.
        if self.scrub().is_err() {
            self.written.clear();
            disk::remove(&self.top)?;
        }
        self.remove_outdated(tree)?;
        for (name, entry) in tree.entries() {
            if !self.written.contains_key(name) {
                let place = self.place(name);
                disk::write_entry(&place, entry, Some(SystemTime::UNIX_EPOCH + WRITTEN_AT))?;
                let stamp = Stamp::of(&fs::symlink_metadata(&place)?);
                self.written.insert(name.clone(), Written { kind: entry.kind, digest: entry.blob.digest, stamp });
            }
        }
        for root in tree.roots().iter().filter(|root| root.is_folder) {
            fs::create_dir_all(self.place(&root.path))?;
        }
        fs::create_dir_all(self.place(dir))
    }

    fn place(&self, name: &[u8]) -> PathBuf {
        self.top.join(platform::path(name))
    }

    /// Removes the files that `tree` lacks or has in another form, and the folders that it no longer has.
    fn remove_outdated(&mut self, tree: &Snapshot) -> io::Result<()> {
        let is_current = |name: &[u8], file: &Written| {
            tree.get(name).is_some_and(|new| new.kind == file.kind && new.blob.digest == file.digest)
        };
        let outdated: Vec<_> =
            self.written.extract_if(|name, file| !is_current(name, file)).map(|(name, _)| name).collect();
        for name in &outdated {
            disk::remove(&self.place(name))?;
        }
        for name in &outdated {
            let mut folder = path::parent(name);
            while !tree.has_folder(folder) && fs::remove_dir(self.place(folder)).is_ok() {
                folder = path::parent(folder);
            }
        }
        Ok(())
    }

    /// Removes all that a test has added or changed.
    fn scrub(&mut self) -> io::Result<()> {
        let mut intact = FxHashSet::default();
        let mut needed_folders: FxHashSet<Vec<u8>> = FxHashSet::default();
        for item in WalkDir::new(&self.top).follow_root_links(false).contents_first(true) {
            let item = item?;
            let name = name_below(&self.top, item.path());
            let metadata = fs::symlink_metadata(item.path())?;
            if metadata.is_dir() && platform::mode(&metadata) & 0o700 != 0o700 {
                platform::unlock_folder(item.path())?;
            }
            if let Some((name, file)) = self.written.get_key_value(name)
                && file.is_intact(&metadata)
            {
                intact.insert(name.clone());
            } else if !(metadata.is_dir() && needed_folders.contains(name)) {
                disk::remove(item.path())?;
                continue;
            }
            // Most files share their folder, and looking first saves copying its name.
            if !needed_folders.contains(path::parent(name)) {
                needed_folders.insert(path::parent(name).to_vec());
            }
        }
        self.written.retain(|name, _| intact.contains(name));
        Ok(())
    }
}

/// What a test that ran on `tree` below `top` has written about errors into files of its own.
pub fn logs_in(top: &Path, tree: &Snapshot) -> Vec<u8> {
    const MAX_LOG_BYTES: u64 = 1 << 20;
    const MAX_LOGS: usize = 4;
    let files = WalkDir::new(top).sort_by_file_name().into_iter().flatten().filter(|item| item.file_type().is_file());
    let new = files.filter(|item| tree.get(name_below(top, item.path())).is_none());
    let short = new.filter(|item| item.metadata().is_ok_and(|metadata| metadata.len() < MAX_LOG_BYTES));
    let texts = short.filter_map(|item| fs::read(item.path()).ok());
    texts
        .filter(|text| !text.contains(&0) && toolchain::diagnostics::mentions_an_error(text))
        .take(MAX_LOGS)
        .flatten()
        .collect()
}

fn name_below<'a>(top: &Path, place: &'a Path) -> &'a [u8] {
    platform::bytes(place).get(platform::bytes(top).len() + 1..).unwrap_or_default()
}
