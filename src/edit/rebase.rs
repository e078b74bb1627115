//! Moving an edit onto the snapshot that another edit has produced.

use std::ops::Range;

use rustc_hash::FxHashMap;
use search::Rebased;

use super::merge::Merger;
use super::{Action, Edit, Splice};

/// What becomes of one splice.
enum Moved {
    To(Range<usize>),
    /// The finished edit has made the same change, or has removed the place.
    Done,
    Collides,
}

/// The splices of the finished edit in one file, and by how much each has shifted what follows it.
struct Shifts<'a> {
    splices: Vec<Splice<'a>>,
    growth_before: Vec<isize>,
}

impl<'a> Shifts<'a> {
    fn new(splices: Vec<Splice<'a>>) -> Self {
        let mut growth_before = vec![0];
        for (index, (range, text)) in splices.iter().enumerate() {
            growth_before.push(growth_before[index] + text.len() as isize - range.len() as isize);
        }
        Shifts { splices, growth_before }
    }

    fn moved(&self, range: &Range<usize>, text: &[u8]) -> Moved {
        let first = self.splices.partition_point(|(other, _)| other.end <= range.start);
        let last = first + self.splices[first..].partition_point(|(other, _)| other.start < range.end);
        if range.is_empty() && first > 0 && self.splices[first - 1] == (range.clone(), text) {
            return Moved::Done;
        }
        let Range { mut start, mut end } = *range;
        for (other, replacement) in &self.splices[first..last] {
            let inside = range.start <= other.start && other.end <= range.end;
            let around = other.start <= range.start && range.end <= other.end;
            let is_the_same_edit = inside && *replacement == text;
            if around && (replacement.is_empty() || is_the_same_edit) {
                return Moved::Done;
            }
            if inside && !around && is_stub(text) {
                continue;
            }
            if !text.is_empty() || !(inside || replacement.is_empty()) {
                return Moved::Collides;
            }
            start = start.min(other.start);
            end = end.max(other.end);
        }
        Moved::To(
            start.saturating_add_signed(self.growth_before[first])..end.saturating_add_signed(self.growth_before[last]),
        )
    }
}

/// Such a text, like the `;` in the place of a body, owes nothing to what it replaces.
fn is_stub(text: &[u8]) -> bool {
    matches!(text, b";" | b"{}" | decl_graph::TRAP)
}

impl Edit {
    /// Both edits were made for the same snapshot, and `done` has been applied to it.
    pub fn rebase(&self, done: &Edit) -> Rebased<Edit> {
        let files = done.by_file().unwrap_or_default().into_iter();
        let files: FxHashMap<_, _> =
            files.map(|(path, change)| (path, (Shifts::new(change.splices), change.whole_file))).collect();
        let mut moved = Edit::default();
        let mut is_whole = true;
        for (path, action) in &self.patches {
            let Some((shifts, whole_file)) = files.get(path) else {
                moved.patches.push((path.clone(), action.clone()));
                continue;
            };
            let place = if let Some(Action::Rename(to)) = whole_file { to } else { path };
            match (action, whole_file) {
                (_, Some(whole_file)) if **whole_file == Action::Delete || *whole_file == action => {}
                (Action::Splice(range, text), _) => match shifts.moved(range, text) {
                    Moved::To(range) => moved.replace(place, range, text),
                    Moved::Done => {}
                    Moved::Collides => is_whole = false,
                },
                (Action::Delete, _) | (_, None) => moved.patches.push((place.clone(), action.clone())),
                _ => is_whole = false,
            }
        }
        // A removal that has grown over what was done may now reach into one of its own neighbours.
        let mut merger = Merger::default();
        let fits: Vec<bool> = moved.patches.iter().map(|patch| merger.add_all(std::slice::from_ref(patch))).collect();
        if fits.contains(&false) {
            is_whole = false;
            moved.patches =
                moved.patches.into_iter().zip(fits).filter(|(_, fits)| *fits).map(|(patch, _)| patch).collect();
        }
        if !is_whole {
            Rebased::Partial(moved)
        } else if moved.is_empty() {
            Rebased::Done
        } else {
            Rebased::Whole(moved)
        }
    }
}
