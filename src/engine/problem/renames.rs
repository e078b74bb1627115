//! Finds the renames in an edit, so that the names in a failure's signature can follow them.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use syntax::name_of;
use syntax::words::{is_keyword, is_word_byte, words_in};

use crate::analysis::Bundle;
use crate::edit::{Action, Edit};

/// No name of a module, with its dots or slashes, is longer.
const MAX_NAME_BYTES: usize = 256;

/// Each old name with its new one. To put a name that exists in the place of some uses of another is no rename.
pub fn in_edit(before: &Bundle, edit: &Edit) -> BTreeMap<String, String> {
    let mut replacements: BTreeMap<(&[u8], &[u8]), u32> = BTreeMap::new();
    for (path, action) in &edit.patches {
        if let Action::Splice(range, new) = action
            && is_name(new)
            && !before.build().is_make_source(path)
            && let Some(old) = before.snapshot.get(path).and_then(|entry| entry.blob.bytes.get(range.clone()))
            && let Some(old) = last_part(old)
        {
            *replacements.entry((old, new)).or_default() += 1;
        }
    }
    let replaced: BTreeSet<_> = replacements.keys().map(|(old, _)| *old).collect();
    let mut renames = BTreeMap::new();
    for ((old, new), places) in replacements {
        let is_free = before.occurrences(name_of(new)) == 0 || replaced.contains(new);
        let replaces_all = || places >= before.occurrences(name_of(old));
        if old != new && (is_free || replaces_all()) {
            renames.insert(old.to_str_lossy().into(), new.to_str_lossy().into());
        }
    }
    renames
}

fn is_name(text: &[u8]) -> bool {
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && text.iter().all(|byte| is_word_byte(*byte))
        && !is_keyword(text)
}

/// The name itself, or the last word of a module's name, by which a signature holds it.
fn last_part(text: &[u8]) -> Option<&[u8]> {
    if text.len() > MAX_NAME_BYTES || !text.iter().all(|byte| is_word_byte(*byte) || b"./-\"".contains(byte)) {
        return None;
    }
    words_in(text).map(|(_, word)| word).last().filter(|word| is_name(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::{Renames, Snapshot};

    /// Replaces the first `count` places of each word.
    fn renames(text: &str, changes: &[(&str, &str, usize)]) -> BTreeMap<String, String> {
        let bundle = Bundle::new(Snapshot::from_listing(&format!("//--- a.cc\n{text}")), Default::default());
        let mut edit = Edit::default();
        for (old, new, count) in changes {
            for (at, _) in words_in(text.as_bytes()).filter(|(_, word)| word == &old.as_bytes()).take(*count) {
                edit.replace(&bundle.file(0).path, at..at + old.len(), new);
            }
        }
        in_edit(&bundle, &edit)
    }

    #[test]
    fn a_name_is_followed_through_a_rename_and_a_swap() {
        let first = renames("int count, g; int h = count;", &[("count", "f", 2)]);
        let swap = renames("int f, g; int h = f;", &[("f", "g", 2), ("g", "f", 1)]);
        let all = Renames::default().followed_by(&first).followed_by(&swap);
        assert_eq!(["count", "g", "h"].map(|name| all.present_name(name)), ["g", "f", "h"]);
        assert_eq!(["g", "f", "h"].map(|name| all.first_name(name)), ["count", "g", "h"]);
    }

    #[test]
    fn a_use_of_another_name_is_no_rename() {
        assert!(renames("Alias x; struct A; using Alias = A;", &[("Alias", "A", 1)]).is_empty());
        assert!(renames("Alias x;", &[("Alias", "int", 1)]).is_empty());
    }
}
