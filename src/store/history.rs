//! Every version that was ever published. Each file holds one, with the contents that were new in it.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::record;
use crate::workspace::{Digest, Entry, Kind, Root, Size, Snapshot, digest};

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    pub saved_at: SystemTime,
    pub size: Size,
    pub digest: Digest,
    pub roots: Vec<Root>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: Version,
    entries: Vec<(BString, Kind, Digest)>,
    new_contents: Vec<BString>,
}

pub struct History {
    folder: PathBuf,
    pub versions: Vec<Version>,
    stored: FxHashSet<Digest>,
    next_number: u32,
}

impl History {
    /// Of the result at `place`. It can be read while a run goes on.
    pub fn of(place: &std::path::Path) -> Result<History> {
        Self::open(super::state_folder(place).join("versions"), &mut Vec::new())
    }

    pub(super) fn open(folder: PathBuf, notes: &mut Vec<String>) -> Result<History> {
        fs::create_dir_all(&folder)?;
        let names = fs::read_dir(&folder)?.flatten().filter_map(|item| item.file_name().into_string().ok());
        let mut numbers: Vec<u32> = names.filter_map(|name| name.trim_end_matches(".damaged").parse().ok()).collect();
        numbers.sort_unstable();
        let next_number = numbers.last().map_or(0, |last| last + 1);
        let mut history = History { folder, versions: Vec::new(), stored: FxHashSet::default(), next_number };
        for number in numbers {
            if let Some(stored) = record::read::<Stored>(&history.file(number), notes)? {
                history.stored.extend(stored.new_contents.iter().map(|content| digest(content)));
                if stored.entries.iter().all(|(_, _, content)| history.stored.contains(content)) {
                    history.versions.push(stored.version);
                }
            }
        }
        Ok(history)
    }

    fn file(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:06}"))
    }

    /// Returns the number of the version, which is the last one if nothing has changed.
    pub fn add(&mut self, snapshot: &Snapshot) -> Result<u32> {
        if let Some(same) = self.versions.last().filter(|last| last.digest == snapshot.digest()) {
            return Ok(same.number);
        }
        let (number, size, roots) = (self.next_number, snapshot.size(), snapshot.roots().to_vec());
        let version = Version { number, saved_at: SystemTime::now(), size, digest: snapshot.digest(), roots };
        let blobs = snapshot.entries().map(|(_, entry)| &entry.blob).filter(|blob| !self.stored.contains(&blob.digest));
        let new: FxHashMap<_, _> = blobs.map(|blob| (blob.digest, &blob.bytes[..])).collect();
        let entries: Vec<_> = snapshot
            .entries()
            .map(|(path, entry)| (bstr::BStr::new(&path[..]), entry.kind, entry.blob.digest))
            .collect();
        // The same encoding as `Stored`, without a copy of the contents.
        let contents: Vec<_> = new.values().map(bstr::BStr::new).collect();
        record::write(&self.file(number), &(&version, entries, contents))?;
        self.stored.extend(new.keys());
        self.versions.push(version);
        self.next_number += 1;
        Ok(number)
    }

    pub fn load(&self, number: u32) -> Result<Snapshot> {
        let read = |number| record::read::<Stored>(&self.file(number), &mut Vec::new());
        let missing = || format!("there is no version {number}; `modshrink history INPUT` lists them");
        let wanted = read(number)?.with_context(missing)?;
        let needed: FxHashSet<_> = wanted.entries.iter().map(|(_, _, content)| *content).collect();
        let mut contents = FxHashMap::default();
        for earlier in 0..=number {
            let found = read(earlier)?.into_iter().flat_map(|stored| stored.new_contents);
            contents
                .extend(found.map(|content| (digest(&content), content)).filter(|(digest, _)| needed.contains(digest)));
        }
        let entry = |(path, kind, content): (BString, Kind, Digest)| {
            Some((path.as_slice().into(), Entry::new(kind, contents.get(&content)?.to_vec())))
        };
        let entries: Vec<_> = wanted.entries.into_iter().map(entry).collect::<Option<_>>().with_context(missing)?;
        Ok(Snapshot::new(wanted.version.roots, entries))
    }
}
