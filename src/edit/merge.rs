//! Joining edits that were made for the same snapshot.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Action, Edit, FileChange};
use crate::workspace::TreePath;

impl Edit {
    /// Takes each edit whole or not at all, in order, and says which it took.
    pub fn merge(edits: &[&Edit]) -> (Edit, Vec<bool>) {
        let mut merger = Merger::default();
        let taken = edits.iter().map(|edit| merger.add_all(&edit.patches)).collect();
        let mut merged = Edit::default();
        for (path, change) in merger.into_files() {
            for (range, text) in change.splices {
                merged.replace(path, range, text);
            }
            if let Some(action) = change.whole_file {
                merged.patches.push((path.clone(), action.clone()));
            }
        }
        (merged, taken)
    }
}

/// The new text for each range of a file, by its start and end. No range overlaps another.
type Splices<'a> = BTreeMap<(usize, usize), &'a [u8]>;

#[derive(Default)]
struct File<'a> {
    splices: Splices<'a>,
    whole_file: Option<&'a Action>,
}

/// What a place in the merger held before the edit that is being added changed it.
enum Undo<'a> {
    Splice(&'a TreePath, (usize, usize), Option<&'a [u8]>),
    WholeFile(&'a TreePath, Option<&'a Action>),
}

#[derive(Default)]
pub(super) struct Merger<'a> {
    files: BTreeMap<&'a TreePath, File<'a>>,
    undo: Vec<Undo<'a>>,
}

impl<'a> Merger<'a> {
    /// Adds all of the patches or none, and says which.
    pub(super) fn add_all(&mut self, patches: &'a [(TreePath, Action)]) -> bool {
        self.undo.clear();
        let fits = patches.iter().all(|(path, action)| match action {
            Action::Splice(range, text) => self.add_splice(path, range.clone(), text),
            _ => self.add_whole_file(path, action),
        });
        if !fits {
            self.take_back();
        }
        fits
    }

    fn take_back(&mut self) {
        while let Some(step) = self.undo.pop() {
            match step {
                Undo::Splice(path, key, Some(text)) => {
                    self.files.entry(path).or_default().splices.insert(key, text);
                }
                Undo::Splice(path, key, None) => {
                    self.files.entry(path).or_default().splices.remove(&key);
                }
                Undo::WholeFile(path, action) => self.files.entry(path).or_default().whole_file = action,
            }
        }
    }

    fn add_whole_file(&mut self, path: &'a TreePath, action: &'a Action) -> bool {
        let old = self.files.entry(path).or_default().whole_file.replace(action);
        self.undo.push(Undo::WholeFile(path, old));
        old.is_none_or(|old| old == action)
    }

    /// Removals unite, and swallow what lies wholly inside them. Any other overlap is a collision.
    fn add_splice(&mut self, path: &'a TreePath, mut range: Range<usize>, text: &'a [u8]) -> bool {
        if range.start > range.end {
            return false;
        }
        let splices = &mut self.files.entry(path).or_default().splices;
        if let Some(same) = splices.get(&(range.start, range.end))
            && (!text.is_empty() || same.is_empty())
        {
            return *same == text || (same.is_empty() && !range.is_empty());
        }
        if range.is_empty() && text.is_empty() {
            return true;
        }
        let before = splices.range(..(range.end, 0)).rev();
        let overlaps: Vec<_> =
            before.take_while(|((_, end), _)| *end > range.start).map(|(key, text)| (*key, *text)).collect();
        for ((start, end), other) in overlaps {
            let is_inside = range.start <= start && end <= range.end;
            let is_around = start <= range.start && range.end <= end;
            match (text.is_empty(), other.is_empty()) {
                (_, true) if is_around => return true,
                (true, true) => range = range.start.min(start)..range.end.max(end),
                (true, false) if is_inside => {}
                _ => return false,
            }
            splices.remove(&(start, end));
            self.undo.push(Undo::Splice(path, (start, end), Some(other)));
        }
        splices.insert((range.start, range.end), text);
        self.undo.push(Undo::Splice(path, (range.start, range.end), None));
        true
    }

    pub(super) fn into_files(self) -> BTreeMap<&'a TreePath, FileChange<'a>> {
        let mut changes = BTreeMap::new();
        for (path, mut file) in self.files {
            if file.whole_file == Some(&Action::Delete) {
                file.splices.clear();
            }
            if file.whole_file.is_some() || !file.splices.is_empty() {
                let splices = file.splices.into_iter().map(|((start, end), text)| (start..end, text)).collect();
                changes.insert(path, FileChange { splices, whole_file: file.whole_file });
            }
        }
        changes
    }
}
