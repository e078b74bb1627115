//! Edits from outside, which were made for an earlier snapshot.

use super::{Action, Edit};
use crate::workspace::{Snapshot, TreePath};

pub struct Advice {
    pub made_for: Snapshot,
    pub edits: Vec<Edit>,
}

impl Advice {
    /// The edits that still apply: each range lies before or after all that has changed in its file.
    pub fn for_snapshot<'a>(&'a self, now: &'a Snapshot) -> impl Iterator<Item = Edit> {
        let mut margins = rustc_hash::FxHashMap::default();
        let mut moved = move |(path, action): &(TreePath, Action)| {
            let Action::Splice(range, text) = action else {
                return (now.get(path).is_none() == matches!(action, Action::Create(_)))
                    .then(|| (path.clone(), action.clone()));
            };
            let (old, new) = (self.made_for.get(path)?.text()?, now.get(path)?.text()?);
            let (head, tail) = *margins.entry(path.clone()).or_insert_with(|| common_ends(old, new));
            let start = if range.end <= head {
                range.start
            } else {
                (range.start >= old.len() - tail).then(|| range.start + new.len() - old.len())?
            };
            Some((path.clone(), Action::Splice(start..start + range.len(), text.clone())))
        };
        self.edits
            .iter()
            .filter_map(move |edit| Some(Edit { patches: edit.patches.iter().map(&mut moved).collect::<Option<_>>()? }))
    }
}

/// How many bytes two texts share at their start, and then at their end.
fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let head = old.iter().zip(new).take_while(|(one, other)| one == other).count();
    (head, old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(one, other)| one == other).count())
}

impl Edit {
    /// Turns `old` into `new`, with one splice for each run of lines that differs.
    pub fn between(path: &TreePath, old: &[u8], new: &[u8]) -> Edit {
        let [old_lines, new_lines] =
            [old, new].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let mut edit = Edit::default();
        for change in similar::capture_diff_slices(similar::Algorithm::Myers, &old_lines, &new_lines) {
            let (before, after) = (old_lines[change.old_range()].concat(), new_lines[change.new_range()].concat());
            let start: usize = old_lines[..change.old_range().start].iter().map(|line| line.len()).sum();
            let (head, tail) = common_ends(&before, &after);
            if before != after {
                edit.replace(path, start + head..start + before.len() - tail, &after[head..after.len() - tail]);
            }
        }
        edit
    }
}
