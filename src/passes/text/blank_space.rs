//! Removes empty lines and blanks at the ends of lines.

use bstr::ByteSlice;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;

/// A file of this size waits for a stall, as each of its lines may give a patch.
const LARGE_FILE_BYTES: usize = 100_000;

/// Blank space makes no test slower, so it waits until it is a good part of a file. Once most lines are empty it counts
/// like code, as the run may be stopped at any time.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if bundle.context.preprocessed.is_awaited() {
        return;
    }
    for file in bundle.focus().order.iter().map(|id| bundle.file(*id)) {
        let empty_lines = file.text().lines().filter(|line| line.trim_ascii().is_empty()).count();
        let is_mostly_empty = empty_lines * 2 > file.text().lines().count();
        if file.text().len() >= LARGE_FILE_BYTES && !bundle.focus().complete && !is_mostly_empty {
            continue;
        }
        // To a compiler a lone CR ends a line, and to the other passes it does not.
        let has_lone_returns = file.text().contains(&b'\r') && !file.text().contains(&b'\n');
        if has_lone_returns {
            hints
                .replace(file, 0..file.text().len(), file.text().trim_ascii_end().replace("\r", "\n"))
                .frees(file.blob.nonblank);
            continue;
        }
        let mut edit = Edit::default();
        let (mut at, mut removed) = (0, 0);
        for line in file.text().lines_with_terminator() {
            let content = line.trim_ascii_end();
            let end = line.len() - usize::from(line.ends_with(b"\n")) - usize::from(line.ends_with(b"\r\n"));
            let range = if content.is_empty() { at..at + line.len() } else { at + content.len()..at + end };
            removed += range.len();
            if !range.is_empty() {
                edit.remove(&file.path, range);
            }
            at += line.len();
        }
        if removed > 50 && is_mostly_empty {
            hints.push(edit).frees(removed as u64);
        } else if removed > 50 && removed * 10 > file.text().len() {
            hints.push(edit).cost(bundle.costs().files[file.id] * 20);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check_exactly, check_none};

    #[test]
    fn empty_lines_go_once_they_are_many() {
        let text = format!("int a;{}", " \r\n".repeat(30));
        check_exactly(propose, &text, "int a;\r\n");
        check_none(propose, "int a;\n\n");
        check_exactly(propose, "// a\rint a;\r", "// a\nint a;");
    }
}
