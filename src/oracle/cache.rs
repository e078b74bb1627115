//! The outputs of successful compiler commands, by the command and the content of all that it read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bstr::BString;
use rustc_hash::FxHashMap;

use super::shim::Outcome;
use crate::platform::Stamp;
use crate::sync::lock;
use crate::workspace::Digest;

/// Lookups try the versions of a command one by one.
const MAX_VERSIONS: usize = 48;
const MAX_ENTRIES: usize = 3000;

pub struct Output {
    pub name: BString,
    /// Stands for its content and for all that went into it.
    pub identity: Digest,
    stored: PathBuf,
    stamp: Stamp,
    bytes: u64,
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.stored);
    }
}

impl Output {
    /// A link is safe here: a test that writes through it changes the stamp, which ends the entry.
    pub fn restore(&self, place: &Path) -> Option<Stamp> {
        let _ = fs::remove_file(place);
        fs::hard_link(&self.stored, place).ok()?;
        let intact = fs::metadata(place).is_ok_and(|metadata| Stamp::of_content(&metadata) == self.stamp);
        intact.then_some(self.stamp).or_else(|| fs::remove_file(place).ok().and(None))
    }
}

pub struct Entry {
    pub reads: Arc<[BString]>,
    /// Of each file in `reads`.
    pub digests: Vec<Digest>,
    pub outputs: Vec<Output>,
    pub outcome: Outcome,
    /// The only sandbox in which it is valid, if its outputs hold that sandbox's path.
    pub home: Option<PathBuf>,
}

impl Entry {
    fn bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.bytes).sum()
    }
}

/// The versions of each command with the time of their last use, the latest last.
type Index = FxHashMap<Digest, Vec<(u64, Arc<Entry>)>>;

pub struct Cache {
    folder: PathBuf,
    capacity: u64,
    clock: AtomicU64,
    index: Mutex<Index>,
}

impl Cache {
    pub fn new(folder: PathBuf, capacity: u64) -> std::io::Result<Cache> {
        fs::create_dir_all(&folder)?;
        Ok(Cache { folder, capacity, clock: AtomicU64::new(0), index: Mutex::default() })
    }

    /// The most recently used version of a command that `fits`.
    pub fn find(&self, key: Digest, mut fits: impl FnMut(&Entry) -> bool) -> Option<Arc<Entry>> {
        let versions = lock(&self.index).get(&key)?.clone();
        let (_, entry) = versions.into_iter().rev().find(|(_, entry)| fits(entry))?;
        self.file(key, entry.clone());
        Some(entry)
    }

    pub fn keep_output(&self, name: BString, place: &Path, identity: Digest) -> Option<Output> {
        let stored = self.folder.join(self.clock.fetch_add(1, Relaxed).to_string());
        let metadata = fs::symlink_metadata(place).ok().filter(fs::Metadata::is_file)?;
        fs::hard_link(place, &stored).ok()?;
        Some(Output { name, identity, stored, stamp: Stamp::of_content(&metadata), bytes: metadata.len() })
    }

    pub fn insert(&self, key: Digest, entry: Entry) {
        self.file(key, Arc::new(entry));
        self.evict();
    }

    fn file(&self, key: Digest, entry: Arc<Entry>) {
        let mut index = lock(&self.index);
        let versions = index.entry(key).or_default();
        versions.retain(|(_, other)| !Arc::ptr_eq(other, &entry));
        versions.push((self.clock.fetch_add(1, Relaxed), entry));
        versions.drain(..versions.len().saturating_sub(MAX_VERSIONS));
    }

    fn evict(&self) {
        let mut index = lock(&self.index);
        let mut uses: Vec<_> = index.values().flatten().map(|(used, entry)| (*used, entry.bytes())).collect();
        if uses.len() <= MAX_ENTRIES && uses.iter().map(|(_, bytes)| bytes).sum::<u64>() <= self.capacity {
            return;
        }
        uses.sort_unstable_by(|a, b| b.cmp(a));
        let mut total = 0;
        let kept = uses.iter().take(MAX_ENTRIES * 3 / 4).take_while(|(_, bytes)| {
            total += bytes;
            total <= self.capacity / 4 * 3
        });
        let oldest = kept.last().map_or(u64::MAX, |(used, _)| *used);
        index.retain(|_, versions| {
            versions.retain(|(used, _)| *used >= oldest);
            !versions.is_empty()
        });
    }
}
