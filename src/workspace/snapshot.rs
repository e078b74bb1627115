//! One immutable version of the inputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use base::path;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Renames;
use super::blob::{Blob, Digest};

/// A `/`-separated path from the top of the folder in which tests run.
pub type TreePath = Arc<[u8]>;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Kind {
    File {
        mode: u32,
    },
    /// The blob holds its target.
    Symlink,
    /// Other folders exist through their content.
    EmptyFolder,
}

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub blob: Arc<Blob>,
}

impl Entry {
    pub fn new(kind: Kind, bytes: Vec<u8>) -> Entry {
        Entry { kind, blob: Arc::new(Blob::new(bytes)) }
    }

    pub fn file(text: Vec<u8>) -> Entry {
        Entry::new(Kind::File { mode: 0o644 }, text)
    }

    pub fn with_text(&self, text: Vec<u8>) -> Entry {
        Entry::new(self.kind, text)
    }

    /// The content, if this is a regular file.
    pub fn text(&self) -> Option<&[u8]> {
        matches!(self.kind, Kind::File { .. }).then_some(&self.blob.bytes)
    }

    pub fn same(&self, other: &Entry) -> bool {
        self.kind == other.kind && self.blob.digest == other.blob.digest
    }
}

/// One INPUT of the command line. It exists in every version.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Root {
    pub path: Vec<u8>,
    pub is_folder: bool,
}

impl Root {
    pub const WHOLE_TREE: Root = Root { path: Vec::new(), is_folder: true };
}

#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Size {
    pub nonblank: u64,
    pub files: u64,
    pub bytes: u64,
}

#[derive(Clone)]
pub struct Snapshot {
    roots: Arc<[Root]>,
    entries: Arc<BTreeMap<TreePath, Entry>>,
    size: Size,
    /// The number of symbolic links. Most trees have none, which makes `follow` quick.
    links: u64,
    digest: Digest,
    /// The renames that have led here. They are no part of the content.
    renames: Arc<Renames>,
}

fn entry_digest(path: &[u8], entry: &Entry) -> Digest {
    let kind = match entry.kind {
        Kind::File { mode } => u64::from(mode),
        Kind::Symlink => 1 << 32,
        Kind::EmptyFolder => 2 << 32,
    };
    let named = xxhash_rust::xxh3::xxh3_128_with_seed(path, kind);
    super::digest([named.to_le_bytes(), entry.blob.digest.to_le_bytes()].as_flattened())
}

impl Snapshot {
    pub fn new(roots: Vec<Root>, entries: impl IntoIterator<Item = (TreePath, Entry)>) -> Snapshot {
        let entries: BTreeMap<_, _> = entries.into_iter().collect();
        let mut snapshot = Snapshot {
            roots: roots.into(),
            entries: Arc::default(),
            size: Size::default(),
            links: 0,
            digest: 0,
            renames: Arc::default(),
        };
        for (path, entry) in &entries {
            snapshot.count(path, entry, 1);
        }
        Snapshot { entries: Arc::new(entries), ..snapshot }
    }

    /// Adds an entry to the totals, or with a `sign` of -1 takes it out. The digest is a sum too, so that a change
    /// costs only what it touches.
    fn count(&mut self, path: &[u8], entry: &Entry, sign: i64) {
        self.size.nonblank = self.size.nonblank.wrapping_add_signed(sign * entry.blob.nonblank as i64);
        self.size.bytes = self.size.bytes.wrapping_add_signed(sign * entry.blob.bytes.len() as i64);
        self.size.files = self.size.files.wrapping_add_signed(sign * i64::from(entry.kind != Kind::EmptyFolder));
        self.links = self.links.wrapping_add_signed(sign * i64::from(entry.kind == Kind::Symlink));
        self.digest = self.digest.wrapping_add(entry_digest(path, entry).wrapping_mul(i128::from(sign) as u128));
    }

    /// A copy with these changes. `None` if something is added where there is no room for it, or outside the inputs.
    pub fn changed(&self, removed: &[&TreePath], added: Vec<(TreePath, Entry)>) -> Option<Snapshot> {
        let mut next = self.clone();
        let mut entries = (*self.entries).clone();
        for path in removed {
            next.count(path, &entries.remove(*path)?, -1);
        }
        for (path, entry) in added {
            let is_new = !self.entries.contains_key(&path);
            if is_new && !(self.may_hold(&path) && has_room(&entries, &path)) {
                return None;
            }
            next.count(&path, &entry, 1);
            if entries.insert(path, entry).is_some() {
                return None;
            }
        }
        Some(Snapshot { entries: Arc::new(entries), ..next })
    }

    /// Whether a new file could have this path: it is plain, and lies in one of the inputs.
    fn may_hold(&self, new: &[u8]) -> bool {
        let plain = new.split_str("/").all(|part| !matches!(part, b"" | b"." | b".." | b".git")) && !new.contains(&0);
        plain && self.roots.iter().any(|root| root.is_folder && path::below(&root.path, new).is_some())
    }

    /// A copy of the content for keeping. What passes parse from it takes several times its size, and is not kept along.
    pub fn without_views(&self) -> Snapshot {
        let bare = |(path, entry): (&TreePath, &Entry)| {
            (path.clone(), Entry { kind: entry.kind, blob: Arc::new(entry.blob.without_views()) })
        };
        Snapshot { entries: Arc::new(self.entries().map(bare).collect()), ..self.clone() }
    }

    pub fn renames(&self) -> &Renames {
        &self.renames
    }

    pub fn with_renames(self, renames: Renames) -> Snapshot {
        Snapshot { renames: Arc::new(renames), ..self }
    }

    pub fn roots(&self) -> &[Root] {
        &self.roots
    }

    pub fn is_root(&self, path: &[u8]) -> bool {
        self.roots.iter().any(|root| root.path == path)
    }

    pub fn get(&self, path: &[u8]) -> Option<&Entry> {
        self.entries.get(path)
    }

    /// The regular file that `path` leads to, through any links in the tree.
    pub fn follow(&self, path: &[u8]) -> Option<&TreePath> {
        const MAX_LINKS: usize = 40;
        let mut path = std::borrow::Cow::Borrowed(path);
        for _ in 0..MAX_LINKS {
            if let Some((found, entry)) = self.entries.get_key_value(&*path)
                && entry.text().is_some()
            {
                return Some(found);
            }
            if self.links == 0 {
                return None;
            }
            let mut ends = path.find_iter("/").chain([path.len()]);
            let (end, link) =
                ends.find_map(|end| Some((end, self.get(&path[..end]).filter(|entry| entry.kind == Kind::Symlink)?)))?;
            path = path::join(path::parent(&path[..end]), &[&link.blob.bytes, &path[end..]].concat()).into();
        }
        None
    }

    pub fn entries(&self) -> impl Iterator<Item = (&TreePath, &Entry)> {
        self.entries.iter()
    }

    /// Whether `dir` has any content.
    pub fn has_folder(&self, dir: &[u8]) -> bool {
        dir.is_empty() || has_content(&self.entries, dir)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

fn has_content(entries: &BTreeMap<TreePath, Entry>, dir: &[u8]) -> bool {
    let prefix: TreePath = [dir, b"/"].concat().into();
    entries.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
}

/// Nothing is ever written through a link, or below a file.
fn has_room(entries: &BTreeMap<TreePath, Entry>, new: &[u8]) -> bool {
    !has_content(entries, new) && new.find_iter("/").all(|slash| !entries.contains_key(&new[..slash]))
}

#[cfg(test)]
impl Snapshot {
    /// Reads files in the form of LLVM's `split-file`.
    pub fn from_listing(listing: &str) -> Snapshot {
        let file = |part: &str| {
            let (name, text) = part.split_once('\n').unwrap();
            (name.as_bytes().into(), Entry::file(text.into()))
        };
        Snapshot::new(vec![Root::WHOLE_TREE], listing.split("//--- ").skip(1).map(file))
    }

    pub fn listing(&self) -> String {
        self.entries()
            .map(|(path, entry)| format!("//--- {}\n{}", path.as_bstr(), entry.blob.bytes.as_bstr()))
            .collect()
    }
}
