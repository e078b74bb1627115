//! Moves what a test has shown to a later version that has had none.

use bstr::ByteSlice;
use search::Rebased;

use crate::analysis::Bundle;
use crate::analysis::diagnostics::{Diagnostic, locate};
use crate::edit::{Action, Edit};

/// `steps` lead from `before` to `after`.
pub fn report(before: &Bundle, after: &Bundle, steps: &[Edit]) {
    if let Some(report) = before.last_report() {
        let failure = before.failure().map(|failure| moved(failure, before, after, steps));
        let _ = after.inherited.set((report.clone(), failure));
    }
}

/// A line whose place is gone has none.
fn moved(line: &Diagnostic, before: &Bundle, after: &Bundle, steps: &[Edit]) -> Diagnostic {
    let all = |lines: &[Diagnostic]| lines.iter().map(|line| moved(line, before, after, steps)).collect();
    let (number, column) = new_place(line, before, after, steps).unwrap_or_default();
    Diagnostic { line: number, column, notes: all(&line.notes), stack: all(&line.stack), ..line.clone() }
}

fn new_place(line: &Diagnostic, before: &Bundle, after: &Bundle, steps: &[Edit]) -> Option<(usize, usize)> {
    let (file, offset) = locate(before, line)?;
    let mut marker = Edit::default();
    marker.replace(&before.file(file).path, offset..offset + 1, "?");
    for step in steps {
        let Rebased::Whole(moved) = marker.rebase(step) else { return None };
        marker = moved;
    }
    let (path, Action::Splice(range, _)) = marker.patches.first()? else { return None };
    let above = after.snapshot.get(path)?.blob.bytes.get(..range.start)?;
    Some((above.find_iter("\n").count() + 1, above.len() - above.rfind_byte(b'\n').map_or(0, |end| end + 1) + 1))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::oracle::Report;
    use crate::workspace::Snapshot;

    #[test]
    fn the_failure_follows_its_text() {
        let before = Bundle::new(Snapshot::from_listing("//--- a.cc\nint a;\nint b; int c = d;\n"), Default::default());
        before.report.set(Arc::new(Report::of_log(b"a.cc:2:16: error: no d\n".into()))).unwrap();
        let mut edit = Edit::default();
        edit.remove(&before.file(0).path, 0..14);
        let after = Bundle::new(edit.apply(&before.snapshot).unwrap(), Default::default());
        report(&before, &after, &[edit]);
        assert_eq!(after.failure().map(|failure| (failure.line, failure.column)), Some((1, 9)));
    }
}
