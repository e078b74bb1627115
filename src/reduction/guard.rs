//! Candidates that are rejected without a test.

use rustc_hash::FxHashSet;

use crate::analysis::{Bundle, Class};
use crate::hint::Edit;

/// Parsing a longer file would take a noticeable part of a test's time.
const LONGEST_CHECKED_FILE: usize = 8000;

/// Whether a short file that was well-formed no longer is.
pub fn breaks_syntax(before: &Bundle, after: &Bundle, edit: &Edit) -> bool {
    // The grammar lacks some valid C++, so only small removals are judged by it.
    let [(path, crate::hint::Action::Splice(_, text)), ..] = &edit.patches[..] else { return false };
    let (Some(old), Some(new)) = (before.id_of(path).map(|id| before.file(id)), after.snapshot.get(path)) else {
        return false;
    };
    // With no compiler in sight, the test may not care.
    let judged = !before.build().steps.is_empty()
        && edit.patches.len() <= 2
        && text.trim_ascii().is_empty()
        && old.class == Class::Cpp
        && old.text().len() <= LONGEST_CHECKED_FILE;
    judged && !old.blob.tree().has_errors && new.blob.tree().has_errors
}

/// Whether make would run a command, other than a compiler's, that it did not run before. Without
/// `$(OUT)`, `rm -rf $(OUT)/*` is another command; and without the first rule, `install` may be the goal.
pub fn changes_other_commands(before: &Bundle, after: &Bundle) -> bool {
    fn others(bundle: &Bundle) -> impl Iterator<Item = (bool, &bstr::BString, Vec<&bstr::BString>)> {
        let commands = bundle
            .build()
            .makefile
            .jobs
            .iter()
            .flat_map(|job| job.commands.iter().map(|command| (job.needed, command)));
        let others = commands.filter(|(_, command)| command.compiler.is_none());
        others.map(|(needed, command)| (needed, &command.dir, command.words.iter().map(|word| &word.text).collect()))
    }
    if std::ptr::eq(before.build(), after.build()) {
        return false;
    }
    let known: FxHashSet<_> =
        others(before).flat_map(|(needed, dir, words)| [(needed, dir, words.clone()), (false, dir, words)]).collect();
    others(after).any(|command| !known.contains(&command))
}
