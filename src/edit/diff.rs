//! Making an edit from two versions of a text.

use super::Edit;
use crate::workspace::TreePath;

/// How many bytes two texts share at their start, and then at their end.
pub(super) struct CommonEnds {
    pub head: usize,
    pub tail: usize,
}

impl CommonEnds {
    pub fn of(old: &[u8], new: &[u8]) -> CommonEnds {
        let head = old.iter().zip(new).take_while(|(one, other)| one == other).count();
        let from_the_end = old[head..].iter().rev().zip(new[head..].iter().rev());
        CommonEnds { head, tail: from_the_end.take_while(|(one, other)| one == other).count() }
    }
}

impl Edit {
    /// Turns `old` into `new`, with one splice for each run of lines that differs.
    pub fn between(path: &TreePath, old: &[u8], new: &[u8]) -> Edit {
        let [old_lines, new_lines] =
            [old, new].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let mut edit = Edit::default();
        for change in similar::capture_diff_slices(similar::Algorithm::Myers, &old_lines, &new_lines) {
            let before = old_lines[change.old_range()].concat();
            let after = new_lines[change.new_range()].concat();
            if before == after {
                continue;
            }
            let start: usize = old_lines[..change.old_range().start].iter().map(|line| line.len()).sum();
            let CommonEnds { head, tail } = CommonEnds::of(&before, &after);
            edit.replace(path, start + head..start + before.len() - tail, &after[head..after.len() - tail]);
        }
        edit
    }
}
