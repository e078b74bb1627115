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
            merged.patches.extend(change.fate.map(|fate| (path.clone(), fate.clone())));
        }
        (merged, taken)
    }
}

/// Splices by start and end. None overlaps another.
type Splices<'a> = BTreeMap<(usize, usize), &'a [u8]>;

#[derive(Default)]
struct File<'a> {
    splices: Splices<'a>,
    fate: Option<&'a Action>,
}

enum Undo<'a> {
    Splice(&'a TreePath, (usize, usize), Option<&'a [u8]>),
    Fate(&'a TreePath, Option<&'a Action>),
}

#[derive(Default)]
pub(super) struct Merger<'a> {
    files: BTreeMap<&'a TreePath, File<'a>>,
    undo: Vec<Undo<'a>>,
}

impl<'a> Merger<'a> {
    pub(super) fn add_all(&mut self, patches: &'a [(TreePath, Action)]) -> bool {
        self.undo.clear();
        let fits = patches.iter().all(|(path, action)| match action {
            Action::Splice(range, text) => self.add_splice(path, range.clone(), text),
            _ => self.add_fate(path, action),
        });
        while let Some(step) = self.undo.pop().filter(|_| !fits) {
            match step {
                Undo::Splice(path, key, Some(text)) => {
                    _ = self.files.entry(path).or_default().splices.insert(key, text)
                }
                Undo::Splice(path, key, None) => _ = self.files.entry(path).or_default().splices.remove(&key),
                Undo::Fate(path, fate) => self.files.entry(path).or_default().fate = fate,
            }
        }
        fits
    }

    fn add_fate(&mut self, path: &'a TreePath, fate: &'a Action) -> bool {
        let old = self.files.entry(path).or_default().fate.replace(fate);
        self.undo.push(Undo::Fate(path, old));
        old.is_none_or(|old| old == fate)
    }

    /// Removals unite, and swallow what lies wholly inside them. Any other overlap is a collision.
    fn add_splice(&mut self, path: &'a TreePath, mut range: Range<usize>, text: &'a [u8]) -> bool {
        if range.start > range.end {
            return false;
        }
        let splices = &mut self.files.entry(path).or_default().splices;
        if let Some(same) = splices.get(&(range.start, range.end)).filter(|same| !text.is_empty() || same.is_empty()) {
            return *same == text || (same.is_empty() && !range.is_empty());
        }
        if range.is_empty() && text.is_empty() {
            return true;
        }
        let before = splices.range(..(range.end, 0)).rev();
        let overlaps: Vec<_> =
            before.take_while(|((_, end), _)| *end > range.start).map(|(key, text)| (*key, *text)).collect();
        for ((start, end), other) in overlaps {
            let (inside, around) = (range.start <= start && end <= range.end, start <= range.start && range.end <= end);
            match (text.is_empty(), other.is_empty()) {
                (_, true) if around => return true,
                (true, true) => range = range.start.min(start)..range.end.max(end),
                (true, false) if inside => {}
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
        let change = |file: File<'a>| {
            let kept = file.splices.into_iter().filter(|_| file.fate != Some(&Action::Delete));
            FileChange { splices: kept.map(|((start, end), text)| (start..end, text)).collect(), fate: file.fate }
        };
        let touched = self.files.into_iter().filter(|(_, file)| file.fate.is_some() || !file.splices.is_empty());
        touched.map(|(path, file)| (path, change(file))).collect()
    }
}
