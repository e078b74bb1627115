//! Every version that was ever published. Each is stored as its difference from the version before it.
//!
//! A file holds one or more versions, and is named after the first of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::delta::Delta;
use super::record;
use crate::workspace::{Digest, Entry, Kind, Root, Size, Snapshot, digest};

const FORMAT: u32 = 2;
/// So many versions get a file each. Later ones share files, as a disk block is far bigger than most versions.
const UNSHARED_VERSIONS: u32 = 64;
/// A shared file is written anew for each version that it gains, so it gains none beyond this size.
const MAX_SHARED_BYTES: u64 = 32 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub saved_at: SystemTime,
    pub size: Size,
    pub digest: Digest,
    pub roots: Vec<Root>,
}

/// One version on disk.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: Version,
    /// The number of the version that the paths below are changes to. Without one, they start from an empty tree.
    base: Option<u32>,
    removed: Vec<BString>,
    changed: Vec<(BString, Kind, Digest)>,
    /// The contents that no earlier version has had, by their digests.
    new_contents: Vec<(Digest, Content)>,
}

#[derive(Serialize, Deserialize)]
enum Content {
    Whole(BString),
    /// The delta applies to the content with this digest, which an earlier version holds.
    Changed(Digest, Delta),
}

/// A file of format 1 has one version. It lists all paths, and holds each new content whole.
#[derive(Deserialize)]
struct StoredInFormat1 {
    version: Version,
    entries: Vec<(BString, Kind, Digest)>,
    new_contents: Vec<BString>,
}

impl Stored {
    fn decode(format: u32, body: &[u8]) -> Option<Vec<Stored>> {
        if format == FORMAT {
            return postcard::from_bytes(body).ok();
        }
        let StoredInFormat1 { version, entries, new_contents } = postcard::from_bytes(body).ok()?;
        let new_contents = new_contents.into_iter().map(|text| (digest(&text), Content::Whole(text))).collect();
        Some(vec![Stored { version, base: None, removed: Vec::new(), changed: entries, new_contents }])
    }
}

pub struct History {
    folder: PathBuf,
    /// The versions that can be restored, oldest first. One that builds on a damaged file cannot.
    pub versions: Vec<Version>,
    /// The digests of the contents that can be restored.
    stored: FxHashSet<Digest>,
    /// The last of the versions, once this process has seen it.
    latest: Option<Snapshot>,
    /// The versions in the last file, while the next one may join them.
    shared: Vec<Stored>,
    next_number: u32,
}

impl History {
    /// The history of the result at `place`. It can be read while a run goes on.
    pub fn of(place: &Path) -> Result<History> {
        Self::open(super::state_folder(place).join("versions"), &mut Vec::new())
    }

    pub(super) fn open(folder: PathBuf, notes: &mut Vec<String>) -> Result<History> {
        fs::create_dir_all(&folder)?;
        let names = fs::read_dir(&folder)?.flatten().filter_map(|item| item.file_name().into_string().ok());
        let mut numbers: Vec<u32> = names.filter_map(|name| name.trim_end_matches(".damaged").parse().ok()).collect();
        numbers.sort_unstable();
        let next_number = numbers.last().map_or(0, |last| last + 1);
        let mut history = History {
            folder,
            versions: Vec::new(),
            stored: FxHashSet::default(),
            latest: None,
            shared: Vec::new(),
            next_number,
        };
        for number in numbers {
            for stored in history.read(number, notes)? {
                history.register(&stored);
            }
        }
        Ok(history)
    }

    fn file(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:06}"))
    }

    /// A file that is missing or damaged has no versions.
    fn read(&self, number: u32, notes: &mut Vec<String>) -> Result<Vec<Stored>> {
        Ok(record::read_any_format(&self.file(number), FORMAT, notes, Stored::decode)?.unwrap_or_default())
    }

    /// Takes note of what a stored version makes it possible to restore.
    fn register(&mut self, stored: &Stored) {
        self.next_number = self.next_number.max(stored.version.number + 1);
        for (digest, content) in &stored.new_contents {
            if !matches!(content, Content::Changed(source, _) if !self.stored.contains(source)) {
                self.stored.insert(*digest);
            }
        }
        if stored.base.is_none_or(|base| self.has(base))
            && stored.changed.iter().all(|(_, _, content)| self.stored.contains(content))
        {
            self.versions.push(stored.version.clone());
        }
    }

    fn has(&self, number: u32) -> bool {
        self.versions.binary_search_by_key(&number, |version| version.number).is_ok()
    }

    /// Returns the number of the version, which is the last one if nothing has changed.
    pub fn add(&mut self, snapshot: &Snapshot) -> Result<u32> {
        let number = match self.versions.last() {
            Some(last) if last.digest == snapshot.digest() => last.number,
            _ => self.write(snapshot)?,
        };
        self.latest = Some(snapshot.without_views());
        Ok(number)
    }

    fn write(&mut self, snapshot: &Snapshot) -> Result<u32> {
        let number = self.next_number;
        let version = Version {
            number,
            saved_at: SystemTime::now(),
            size: snapshot.size(),
            digest: snapshot.digest(),
            roots: snapshot.roots().to_vec(),
        };
        let stored = match self.base() {
            Some((base, before)) => Stored { base: Some(base), ..self.changes(version, &before, snapshot) },
            None => self.changes(version, &Snapshot::new(Vec::new(), []), snapshot),
        };
        let mut in_file = std::mem::take(&mut self.shared);
        in_file.push(stored);
        let file = self.file(in_file[0].version.number);
        record::write(&file, FORMAT, &in_file)?;
        self.register(&in_file[in_file.len() - 1]);
        if number >= UNSHARED_VERSIONS && fs::metadata(&file)?.len() < MAX_SHARED_BYTES {
            self.shared = in_file;
        }
        Ok(number)
    }

    /// The version that the next one builds on.
    fn base(&self) -> Option<(u32, Snapshot)> {
        let number = self.versions.last()?.number;
        Some((number, self.latest.clone().or_else(|| self.load(number).ok())?))
    }

    fn changes(&self, version: Version, before: &Snapshot, after: &Snapshot) -> Stored {
        let gone = before.entries().filter(|(path, _)| after.get(path).is_none());
        let removed = gone.map(|(path, _)| path[..].into()).collect();
        let mut changed = Vec::new();
        let mut new_contents = BTreeMap::new();
        for (path, entry) in after.entries() {
            let old = before.get(path);
            if old.is_some_and(|old| old.same(entry)) {
                continue;
            }
            let blob = &entry.blob;
            changed.push((path[..].into(), entry.kind, blob.digest));
            if !self.stored.contains(&blob.digest) {
                new_contents.entry(blob.digest).or_insert_with(|| match old {
                    Some(old) => Content::Changed(old.blob.digest, Delta::between(&old.blob.bytes, &blob.bytes)),
                    None => Content::Whole(blob.bytes[..].into()),
                });
            }
        }
        Stored { version, base: None, removed, changed, new_contents: new_contents.into_iter().collect() }
    }

    pub fn load(&self, number: u32) -> Result<Snapshot> {
        let missing = || format!("there is no version {number}; `modshrink history INPUT` lists them");
        ensure!(self.has(number), missing());
        let mut all = Vec::new();
        for first in 0..=number {
            all.extend(self.read(first, &mut Vec::new())?);
        }
        let mut by_number = BTreeMap::new();
        let mut contents = FxHashMap::default();
        for mut stored in all {
            for (digest, content) in stored.new_contents.drain(..) {
                // A content that damage has cut off from its source may have been stored again.
                if !matches!(&content, Content::Changed(source, _) if !contents.contains_key(source)) {
                    contents.entry(digest).or_insert(content);
                }
            }
            by_number.insert(stored.version.number, stored);
        }
        assemble(number, &by_number, &contents).with_context(missing)
    }
}

/// Puts a version together. `None` if a part of it is missing, or the result is not what was saved.
fn assemble(number: u32, by_number: &BTreeMap<u32, Stored>, contents: &FxHashMap<Digest, Content>) -> Option<Snapshot> {
    let wanted = by_number.get(&number)?;
    let mut chain = vec![wanted];
    while let Some(base) = chain.last()?.base {
        chain.push(by_number.get(&base)?);
    }
    let mut listing = BTreeMap::new();
    for stored in chain.into_iter().rev() {
        for path in &stored.removed {
            listing.remove(path);
        }
        listing.extend(stored.changed.iter().map(|(path, kind, content)| (path, (*kind, *content))));
    }
    let mut entries = Vec::new();
    for (path, (kind, content)) in listing {
        entries.push((path.as_slice().into(), Entry::new(kind, rebuild(content, contents)?)));
    }
    let snapshot = Snapshot::new(wanted.version.roots.clone(), entries);
    (snapshot.digest() == wanted.version.digest).then_some(snapshot)
}

/// Applies the deltas that lead from a whole content to the wanted one.
fn rebuild(mut wanted: Digest, contents: &FxHashMap<Digest, Content>) -> Option<Vec<u8>> {
    let mut deltas = Vec::new();
    let mut text = loop {
        match contents.get(&wanted)? {
            Content::Whole(text) => break text.to_vec(),
            Content::Changed(source, delta) => {
                deltas.push(delta);
                wanted = *source;
            }
        }
    };
    for delta in deltas.into_iter().rev() {
        text = delta.apply(&text)?;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(folder: &tempfile::TempDir) -> History {
        History::open(folder.path().into(), &mut Vec::new()).unwrap()
    }

    fn numbers(history: &History) -> Vec<u32> {
        history.versions.iter().map(|version| version.number).collect()
    }

    #[test]
    fn every_version_comes_back_and_all_take_less_than_twice_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut lines: Vec<_> = (0..3000).map(|line| format!("static const int value{line} = {line};\n")).collect();
        let mut headers: Vec<_> = (0..200).map(|header| format!("//--- {header}.h\nint in{header};\n")).collect();
        let mut history = open(&folder);
        let mut added = Vec::new();
        for round in 0..20 {
            // Every third version is the first of a resumed run.
            if round % 3 == 0 {
                history = open(&folder);
            }
            let snapshot = Snapshot::from_listing(&format!("{}//--- big.cc\n{}", headers.concat(), lines.concat()));
            assert_eq!(history.add(&snapshot).unwrap(), round);
            added.push(snapshot);
            headers.remove(random.usize(..headers.len()));
            for _ in 0..5 {
                lines.remove(random.usize(..lines.len()));
            }
        }
        // Going back to the original stores none of its contents again.
        history.add(&added[0]).unwrap();
        added.push(added[0].clone());

        let history = open(&folder);
        for (number, snapshot) in added.iter().enumerate() {
            assert_eq!(history.load(number as u32).unwrap().listing(), snapshot.listing(), "version {number}");
        }
        let bytes: u64 = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
        assert!(bytes < 2 * added[0].size().bytes, "{bytes} bytes for {}", added[0].size().bytes);
    }

    #[test]
    fn the_small_versions_of_a_long_run_share_files() {
        let folder = tempfile::tempdir().unwrap();
        let version =
            |number: u32| Snapshot::from_listing(&format!("//--- a\nwhat all of the versions share\n{number}\n"));
        for run in [0..80, 80..90] {
            let mut history = open(&folder);
            for number in run {
                assert_eq!(history.add(&version(number)).unwrap(), number);
            }
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), UNSHARED_VERSIONS as usize + 2);
        let history = open(&folder);
        assert_eq!(numbers(&history), Vec::from_iter(0..90));
        for number in [63, 64, 70, 79, 80, 89] {
            assert_eq!(history.load(number).unwrap().listing(), version(number).listing());
        }
    }

    #[test]
    fn damage_loses_only_the_versions_that_build_on_it() {
        let folder = tempfile::tempdir().unwrap();
        let version =
            |word: &str| Snapshot::from_listing(&format!("//--- a\nwhat all of the versions share\n{word}\n"));
        let mut history = open(&folder);
        for word in ["zero", "one", "two"] {
            history.add(&version(word)).unwrap();
        }
        fs::write(history.file(1), "damaged").unwrap();

        let mut history = open(&folder);
        assert_eq!(numbers(&history), [0]);
        assert!(history.load(2).is_err());
        history.add(&version("two")).unwrap();
        history.add(&version("one")).unwrap();
        let history = open(&folder);
        assert_eq!(numbers(&history), [0, 3, 4]);
        assert_eq!(history.load(3).unwrap().listing(), version("two").listing());
        assert_eq!(history.load(4).unwrap().listing(), version("one").listing());
    }
}
