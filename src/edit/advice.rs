//! Edits from outside, which were made for an earlier snapshot.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::diff::CommonEnds;
use super::{Action, Edit};
use crate::workspace::{Snapshot, TreePath};

pub struct Advice {
    pub made_for: Snapshot,
    pub edits: Vec<Edit>,
}

/// What each file that has been compared still shares with its earlier self.
type Compared = FxHashMap<TreePath, CommonEnds>;

impl Advice {
    /// The edits that still apply: each range lies before or after all that has changed in its file.
    pub fn for_snapshot<'a>(&'a self, now: &'a Snapshot) -> impl Iterator<Item = Edit> {
        let mut compared = Compared::default();
        self.edits.iter().filter_map(move |edit| self.moved(edit, now, &mut compared))
    }

    fn moved(&self, edit: &Edit, now: &Snapshot, compared: &mut Compared) -> Option<Edit> {
        let mut moved = Edit::default();
        for (path, action) in &edit.patches {
            let exists = now.get(path).is_some();
            match action {
                Action::Splice(range, text) => moved.replace(path, self.moved_range(path, range, now, compared)?, text),
                Action::Create(_) if exists => return None,
                Action::Delete | Action::Rename(_) if !exists => return None,
                _ => moved.patches.push((path.clone(), action.clone())),
            }
        }
        Some(moved)
    }

    fn moved_range(
        &self,
        path: &TreePath,
        range: &Range<usize>,
        now: &Snapshot,
        compared: &mut Compared,
    ) -> Option<Range<usize>> {
        let old = self.made_for.get(path)?.text()?;
        let new = now.get(path)?.text()?;
        let ends = compared.entry(path.clone()).or_insert_with(|| CommonEnds::of(old, new));
        if range.end <= ends.head {
            return Some(range.clone());
        }
        if range.start < old.len() - ends.tail {
            return None;
        }
        let start = range.start + new.len() - old.len();
        Some(start..start + range.len())
    }
}
