use bstr::ByteSlice;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;

/// Blank space makes no test slower, so it waits until it is a good part of a file.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle
        .focus()
        .order
        .iter()
        .map(|id| bundle.file(*id))
        .filter(|file| file.text().len() < 100_000 && !bundle.context.awaits_preprocessor)
    {
        let (mut edit, mut at, mut removed) = (Edit::default(), 0, 0);
        for line in file.text().lines_with_terminator() {
            let (content, end) = (
                line.trim_ascii_end(),
                line.len() - usize::from(line.ends_with(b"\n")) - usize::from(line.ends_with(b"\r\n")),
            );
            let range = if content.is_empty() { at..at + line.len() } else { at + content.len()..at + end };
            removed += range.len();
            if !range.is_empty() {
                edit.remove(&file.path, range);
            }
            at += line.len();
        }
        if removed > 50 && removed * 10 > file.text().len() {
            hints.push(edit).cost(bundle.costs().files[file.id] * 20);
        }
    }
}
