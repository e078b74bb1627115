//! Edits as data: how they are applied, merged, and moved over one another.

mod advice;
mod diff;
mod merge;
mod rebase;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::workspace::{Entry, Snapshot, TreePath};
pub use advice::Advice;

/// A change to one file.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Splice(Range<usize>, Vec<u8>),
    Delete,
    Create(Vec<u8>),
    Rename(TreePath),
}

/// Changes to any number of files that belong together. Paths and ranges refer to the snapshot
/// before the edit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
    pub patches: Vec<(TreePath, Action)>,
}

type Splice<'a> = (Range<usize>, &'a [u8]);

/// All that an edit does to one file. The splices are in order and do not overlap.
#[derive(Default)]
struct FileChange<'a> {
    splices: Vec<Splice<'a>>,
    /// Whether the file is created, deleted or renamed.
    whole_file: Option<&'a Action>,
}

impl Edit {
    #[cfg(test)]
    pub fn with(mut self, path: &TreePath, action: Action) -> Edit {
        self.patches.push((path.clone(), action));
        self
    }

    pub fn replace(&mut self, path: &TreePath, range: Range<usize>, text: impl AsRef<[u8]>) {
        // Most edits have one patch, and a big bundle has millions of them.
        if self.patches.is_empty() {
            self.patches.reserve_exact(1);
        }
        self.patches.push((path.clone(), Action::Splice(range, text.as_ref().to_vec())));
    }

    pub fn remove(&mut self, path: &TreePath, range: Range<usize>) {
        self.replace(path, range, b"");
    }

    pub fn delete(&mut self, path: &TreePath) {
        self.patches.push((path.clone(), Action::Delete));
    }

    pub fn deleting(path: &TreePath) -> Edit {
        Edit { patches: vec![(path.clone(), Action::Delete)] }
    }

    pub fn extend(&mut self, other: Edit) {
        self.patches.extend(other.patches);
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    /// `None` if the edit names a file or range that is not there, collides with itself, or puts a
    /// file where there can be none.
    pub fn apply(&self, before: &Snapshot) -> Option<Snapshot> {
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for (path, change) in self.by_file()? {
            if let Some(Action::Create(text)) = change.whole_file {
                added.push((path.clone(), Entry::file(text.clone())));
                continue;
            }
            let old = before.get(path)?;
            removed.push(path);
            let place = match change.whole_file {
                // An INPUT exists in every version, so it is emptied instead.
                Some(Action::Delete) if before.is_root(path) => {
                    added.push((path.clone(), old.with_text(Vec::new())));
                    continue;
                }
                Some(Action::Delete) => continue,
                Some(Action::Rename(_)) if before.is_root(path) => return None,
                Some(Action::Rename(to)) => to,
                _ => path,
            };
            let entry = if change.splices.is_empty() {
                old.clone()
            } else {
                old.with_text(splice(old.text()?, &change.splices)?)
            };
            added.push((place.clone(), entry));
        }
        before.changed(&removed, added)
    }

    /// `None` if the patches collide with one another.
    fn by_file(&self) -> Option<BTreeMap<&TreePath, FileChange<'_>>> {
        let mut merger = merge::Merger::default();
        if !merger.add_all(&self.patches) {
            return None;
        }
        Some(merger.into_files())
    }
}

fn splice(text: &[u8], splices: &[Splice]) -> Option<Vec<u8>> {
    let mut result = Vec::with_capacity(text.len());
    let mut at = 0;
    for (range, replacement) in splices {
        result.extend_from_slice(text.get(at..range.start)?);
        result.extend_from_slice(replacement);
        at = range.end;
    }
    result.extend_from_slice(text.get(at..)?);
    Some(result)
}

/// `text` with the given ranges replaced. Where two overlap, the one that starts first wins.
pub fn rewrite(text: &[u8], within: Range<usize>, mut changes: Vec<(Range<usize>, Vec<u8>)>) -> Vec<u8> {
    changes.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let mut result = Vec::new();
    let mut at = within.start;
    for (range, replacement) in changes {
        if range.start >= at && range.end <= within.end {
            result.extend_from_slice(&text[at..range.start]);
            result.extend(replacement);
            at = range.end;
        }
    }
    result.extend_from_slice(&text[at..within.end]);
    result
}
