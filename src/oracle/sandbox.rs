//! A worker's copy of the tree. Only what differs is rewritten between tests.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base::path;
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use crate::platform::{self, Stamp};
use crate::workspace::{Digest, Kind, Snapshot, TreePath, disk};

/// Every file gets this time. A PCM records the times of its sources, so they must agree between
/// sandboxes, and any write by a test shows.
const WRITTEN_AT: Duration = Duration::from_secs(1_000_000_000);

struct Written {
    kind: Kind,
    digest: Digest,
    stamp: Stamp,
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

    /// The content of a file, if it is still as it was written.
    pub fn digest(&self, name: &[u8], metadata: &Metadata) -> Option<Digest> {
        self.written.get(name).filter(|file| file.stamp == Stamp::of(metadata)).map(|file| file.digest)
    }

    /// Makes the folder equal to `tree`, for a test that starts in `dir`.
    pub fn fill(&mut self, tree: &Snapshot, dir: &[u8]) -> io::Result<()> {
        // Whatever a test has done that cannot be undone piece by piece, start anew.
        if self.scrub().is_err() {
            self.written.clear();
            disk::remove(&self.top)?;
        }
        let differs = |name: &[u8], file: &Written| {
            tree.get(name).is_none_or(|new| (new.kind, new.blob.digest) != (file.kind, file.digest))
        };
        let outdated: Vec<_> =
            self.written.extract_if(|name, file| differs(name, file)).map(|(name, _)| name).collect();
        for name in &outdated {
            disk::remove(&self.top.join(platform::path(name)))?;
        }
        for name in &outdated {
            let mut folder = path::parent(name);
            while !tree.has_folder(folder) && fs::remove_dir(self.top.join(platform::path(folder))).is_ok() {
                folder = path::parent(folder);
            }
        }
        for (name, entry) in tree.entries() {
            if !self.written.contains_key(name) {
                let place = self.top.join(platform::path(name));
                disk::write_entry(&place, entry, Some(SystemTime::UNIX_EPOCH + WRITTEN_AT))?;
                let stamp = Stamp::of(&fs::symlink_metadata(&place)?);
                self.written.insert(name.clone(), Written { kind: entry.kind, digest: entry.blob.digest, stamp });
            }
        }
        let folders = tree.roots().iter().filter(|root| root.is_folder).map(|root| &root.path[..]);
        folders.chain([dir]).try_for_each(|folder| fs::create_dir_all(self.top.join(platform::path(folder))))
    }

    /// What a test wrote about errors into files of its own.
    pub fn logs_in(top: &Path, is_input: impl Fn(&[u8]) -> bool) -> Vec<u8> {
        const MAX_LOG_BYTES: u64 = 1 << 20;
        let files =
            WalkDir::new(top).sort_by_file_name().into_iter().flatten().filter(|item| item.file_type().is_file());
        let new = files.filter(|item| !is_input(name_below(top, item.path())));
        let short = new.filter(|item| item.metadata().is_ok_and(|metadata| metadata.len() < MAX_LOG_BYTES));
        let texts = short.filter_map(|item| fs::read(item.path()).ok());
        texts.filter(|text| !text.contains(&0) && text.contains_str("error: ")).take(4).flatten().collect()
    }

    /// Removes all that a test has added or changed.
    fn scrub(&mut self) -> io::Result<()> {
        let mut intact = FxHashSet::default();
        let mut inhabited: FxHashSet<Vec<u8>> = FxHashSet::default();
        for item in WalkDir::new(&self.top).follow_root_links(false).contents_first(true) {
            let item = item?;
            let (name, metadata) = (name_below(&self.top, item.path()), fs::symlink_metadata(item.path())?);
            let ours = self.written.get_key_value(name).filter(|(_, file)| match file.kind {
                Kind::EmptyFolder => metadata.is_dir(),
                _ => file.stamp == Stamp::of(&metadata),
            });
            if metadata.is_dir() && platform::mode(&metadata) & 0o700 != 0o700 {
                platform::unlock_folder(item.path())?;
            }
            if ours.is_some() || (metadata.is_dir() && inhabited.contains(name)) {
                intact.extend(ours.map(|(name, _)| name.clone()));
                if !inhabited.contains(path::parent(name)) {
                    inhabited.insert(path::parent(name).to_vec());
                }
            } else {
                disk::remove(item.path())?;
            }
        }
        self.written.retain(|name, _| intact.contains(name));
        Ok(())
    }
}

fn name_below<'a>(top: &Path, place: &'a Path) -> &'a [u8] {
    platform::bytes(place).get(platform::bytes(top).len() + 1..).unwrap_or_default()
}
