//! Moving an edit onto the snapshot that another edit has produced.

use std::ops::Range;

use search::Rebased;

use super::{Action, Edit, Splice};

enum Moved {
    To(Range<usize>),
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
        let (mut start, mut end) = (range.start, range.end);
        if range.is_empty() && first > 0 && self.splices[first - 1] == (range.clone(), text) {
            return Moved::Done;
        }
        for (other, replacement) in &self.splices[first..last] {
            let inside = range.start <= other.start && other.end <= range.end;
            let around = other.start <= range.start && range.end <= other.end;
            if around && (replacement.is_empty() || (inside && *replacement == text)) {
                return Moved::Done;
            } else if inside && !around && is_stub(text) {
                continue;
            } else if !text.is_empty() || !(inside || replacement.is_empty()) {
                return Moved::Collides;
            }
            (start, end) = (start.min(other.start), end.max(other.end));
        }
        Moved::To(
            start.saturating_add_signed(self.growth_before[first])..end.saturating_add_signed(self.growth_before[last]),
        )
    }
}

/// Such a text, like the `;` in the place of a body, owes nothing to what it replaces.
fn is_stub(text: &[u8]) -> bool {
    matches!(text, b";" | b"{}")
}

impl Edit {
    /// Both edits were made for the same snapshot, and `done` has been applied to it.
    pub fn rebase(&self, done: &Edit) -> Rebased<Edit> {
        let files = done.by_file().unwrap_or_default().into_iter();
        let files: rustc_hash::FxHashMap<_, _> =
            files.map(|(path, change)| (path, (Shifts::new(change.splices), change.fate))).collect();
        let (mut moved, mut whole) = (Edit::default(), true);
        for (path, action) in &self.patches {
            let Some((shifts, fate)) = files.get(path) else {
                moved.patches.push((path.clone(), action.clone()));
                continue;
            };
            let place = if let Some(Action::Rename(to)) = fate { to } else { path };
            match (action, fate) {
                (_, Some(fate)) if **fate == Action::Delete || *fate == action => {}
                (Action::Splice(range, text), _) => match shifts.moved(range, text) {
                    Moved::To(range) => moved.replace(place, range, text),
                    Moved::Done => {}
                    Moved::Collides => whole = false,
                },
                (Action::Delete, _) | (_, None) => moved.patches.push((place.clone(), action.clone())),
                _ => whole = false,
            }
        }
        // A removal that has grown over what was done may now reach into one of its own neighbours.
        let mut merger = super::merge::Merger::default();
        let fits: Vec<bool> = moved.patches.iter().map(|patch| merger.add_all(std::slice::from_ref(patch))).collect();
        whole &= fits.iter().all(|fits| *fits);
        let mut fits = fits.into_iter();
        moved.patches.retain(|_| fits.next() == Some(true));
        match (whole, moved.is_empty()) {
            (true, true) => Rebased::Done,
            (true, false) => Rebased::Whole(moved),
            (false, _) => Rebased::Partial(moved),
        }
    }
}
