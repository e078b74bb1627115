//! The outputs of successful compiler commands, by the command and the content of all that it read.
//!
//! The key is the command line, its folder, the environment and the compiler's file. An entry is valid while all that the
//! command has read has the same content, and `-MD` with system headers and module files gives that list. Neither the
//! compiler nor timestamps are trusted: Clang 19 loads a PCM whose `-isystem` header has changed. A module's identity
//! covers its inputs, as a PCM need not change when one that it imports does.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::protocol::Outcome;
use crate::platform::Stamp;
use crate::process::Cancel;
use crate::sync::lock;
use crate::workspace::Digest;

/// A lookup tries the versions of a command one by one, so only this many are kept.
const MAX_VERSIONS: usize = 48;
const MAX_ENTRIES: usize = 3000;
/// A worker that waits for another looks this often whether its own test has been cancelled.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Output {
    pub name: BString,
    /// This digest covers the file's content and all that went into it.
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
    /// Puts the file at `place`, unless it has changed since it was stored. A hard link is safe here, as a test that
    /// writes through it changes the stamp.
    pub fn restore(&self, place: &Path) -> Option<Stamp> {
        let _ = fs::remove_file(place);
        fs::hard_link(&self.stored, place).ok()?;
        let intact = fs::metadata(place).is_ok_and(|metadata| Stamp::of_content(&metadata) == self.stamp);
        if !intact {
            let _ = fs::remove_file(place);
            return None;
        }
        Some(self.stamp)
    }
}

pub struct Entry {
    pub reads: Arc<[BString]>,
    /// The digest of each file in `reads`, in the same order.
    pub digests: Vec<Digest>,
    pub outputs: Vec<Output>,
    pub outcome: Outcome,
    /// The folder of the only worker that may use the entry, if its outputs hold that path.
    pub home: Option<PathBuf>,
}

impl Entry {
    fn bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.bytes).sum()
    }
}

#[derive(Clone)]
struct Version {
    /// The cache's clock at the last use.
    used_at: u64,
    entry: Arc<Entry>,
}

/// The versions of each command, in the order of their last use.
type Index = FxHashMap<Digest, Vec<Version>>;

pub struct Cache {
    folder: PathBuf,
    capacity: u64,
    /// This counter orders the uses, and names the stored files.
    clock: AtomicU64,
    index: Mutex<Index>,
    /// The commands that are running, each with the content of what it is expected to read.
    claimed: Mutex<FxHashSet<Digest>>,
    released: Condvar,
}

/// While this lives, other workers wait for a command and do not run it too.
pub struct Claim<'a> {
    cache: &'a Cache,
    work: Digest,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.cache.claimed).remove(&self.work);
        self.cache.released.notify_all();
    }
}

impl Cache {
    pub fn new(folder: PathBuf, capacity: u64) -> std::io::Result<Cache> {
        fs::create_dir_all(&folder)?;
        Ok(Cache {
            folder,
            capacity,
            clock: AtomicU64::new(0),
            index: Mutex::default(),
            claimed: Mutex::default(),
            released: Condvar::new(),
        })
    }

    /// What the latest version of a command has read, if any worker may use its outputs.
    pub fn last_reads(&self, key: Digest) -> Option<Arc<[BString]>> {
        let entry = lock(&self.index).get(&key)?.last()?.entry.clone();
        entry.home.is_none().then(|| entry.reads.clone())
    }

    /// Claims a piece of work. If another worker has done so, this waits for its end and gives `None`.
    pub fn claim_or_wait(&self, work: Digest, cancel: &Cancel) -> Option<Claim<'_>> {
        let mut claimed = lock(&self.claimed);
        if claimed.insert(work) {
            return Some(Claim { cache: self, work });
        }
        while claimed.contains(&work) && !cancel.fired() {
            claimed = self.released.wait_timeout(claimed, CANCEL_INTERVAL).ok()?.0;
        }
        None
    }

    /// The most recently used version of a command that `fits`.
    pub fn find(&self, key: Digest, mut fits: impl FnMut(&Entry) -> bool) -> Option<Arc<Entry>> {
        let versions = lock(&self.index).get(&key)?.clone();
        let entry = versions.into_iter().rev().find(|version| fits(&version.entry))?.entry;
        self.mark_used(key, entry.clone());
        Some(entry)
    }

    pub fn keep_output(&self, name: BString, place: &Path, identity: Digest) -> Option<Output> {
        let stored = self.folder.join(self.clock.fetch_add(1, Relaxed).to_string());
        let metadata = fs::symlink_metadata(place).ok().filter(fs::Metadata::is_file)?;
        fs::hard_link(place, &stored).ok()?;
        Some(Output { name, identity, stored, stamp: Stamp::of_content(&metadata), bytes: metadata.len() })
    }

    pub fn insert(&self, key: Digest, entry: Entry) {
        self.mark_used(key, Arc::new(entry));
        self.evict();
    }

    fn mark_used(&self, key: Digest, entry: Arc<Entry>) {
        let mut index = lock(&self.index);
        let versions = index.entry(key).or_default();
        versions.retain(|other| !Arc::ptr_eq(&other.entry, &entry));
        versions.push(Version { used_at: self.clock.fetch_add(1, Relaxed), entry });
        versions.drain(..versions.len().saturating_sub(MAX_VERSIONS));
    }

    /// A full cache drops what was used longest ago, down to three quarters, so that this is seldom needed.
    fn evict(&self) {
        let mut index = lock(&self.index);
        let mut versions: Vec<&Version> = index.values().flatten().collect();
        let bytes: u64 = versions.iter().map(|version| version.entry.bytes()).sum();
        if versions.len() <= MAX_ENTRIES && bytes <= self.capacity {
            return;
        }
        versions.sort_unstable_by_key(|version| Reverse(version.used_at));
        let mut kept_bytes = 0;
        let mut oldest_kept = u64::MAX;
        for version in versions.iter().take(MAX_ENTRIES * 3 / 4) {
            kept_bytes += version.entry.bytes();
            if kept_bytes > self.capacity / 4 * 3 {
                break;
            }
            oldest_kept = version.used_at;
        }
        index.retain(|_, versions| {
            versions.retain(|version| version.used_at >= oldest_kept);
            !versions.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Exit;

    /// Stores a command whose only output has 100 bytes.
    fn insert(cache: &Cache, folder: &Path, key: Digest) {
        let place = folder.join(key.to_string());
        fs::write(&place, [0; 100]).unwrap();
        let outputs = vec![cache.keep_output("a.pcm".into(), &place, key).unwrap()];
        let outcome = Outcome { exit: Exit::SUCCESS, stdout: "".into(), stderr: "".into() };
        cache.insert(key, Entry { reads: Arc::default(), digests: Vec::new(), outputs, outcome, home: None });
    }

    #[test]
    fn a_full_cache_drops_what_was_used_longest_ago() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("cache"), 400).unwrap();
        for key in 0..4 {
            insert(&cache, folder.path(), key);
        }
        assert!(cache.find(0, |_| true).is_some());
        insert(&cache, folder.path(), 4);
        let kept: Vec<Digest> = (0..5).filter(|key| cache.find(*key, |_| true).is_some()).collect();
        assert_eq!(kept, [0, 3, 4]);
        assert_eq!(fs::read_dir(folder.path().join("cache")).unwrap().count(), 3);
    }

    #[test]
    fn a_worker_that_misses_the_same_output_waits_for_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, cancel) = (Cache::new(folder.path().join("cache"), 400).unwrap(), Cancel::default());
        let claim = cache.claim_or_wait(7, &cancel).unwrap();
        assert!(cache.claim_or_wait(8, &cancel).is_some());
        std::thread::scope(|scope| {
            let second = scope.spawn(|| {
                cache.claim_or_wait(7, &cancel);
                cache.find(0, |_| true).is_some()
            });
            std::thread::sleep(CANCEL_INTERVAL * 3);
            insert(&cache, folder.path(), 0);
            drop(claim);
            assert!(second.join().unwrap());
        });
        let _claim = cache.claim_or_wait(7, &cancel).unwrap();
        cancel.fire();
        assert!(cache.claim_or_wait(7, &cancel).is_none());
    }

    #[test]
    fn an_output_that_a_test_has_changed_is_not_restored() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("cache"), 400).unwrap();
        insert(&cache, folder.path(), 0);
        let entry = cache.find(0, |_| true).unwrap();
        let place = folder.path().join("restored");
        assert!(entry.outputs[0].restore(&place).is_some());
        fs::write(&place, "spoilt").unwrap();
        assert!(entry.outputs[0].restore(&place).is_none());
        assert!(!place.exists());
    }
}
