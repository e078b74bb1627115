//! The helper for the unit tests of passes.

use super::Hints;
use crate::analysis::Bundle;
use crate::workspace::Snapshot;

type Propose = fn(&Bundle, &mut Hints);

/// A text is a listing with `//--- path` lines, or else the content of one C++ file.
fn snapshot(text: &str) -> Snapshot {
    Snapshot::from_listing(&if text.starts_with("//--- ") { text.to_owned() } else { format!("//--- a.cc\n{text}") })
}

/// The words and signs of all files, with single blanks only where two words meet.
fn squeezed(snapshot: &Snapshot) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut text = String::new();
    for piece in snapshot.listing().split_whitespace() {
        if text.ends_with(is_in_word) && piece.starts_with(is_in_word) {
            text.push(' ');
        }
        text += piece;
    }
    text
}

fn results(propose: Propose, before: &str) -> Vec<String> {
    let bundle = Bundle::new(snapshot(before), Default::default());
    let mut hints = Hints::default();
    propose(&bundle, &mut hints);
    let edits = hints.list.iter().map(|hint| &hint.edit).filter(|edit| !edit.is_empty());
    edits.map(|edit| squeezed(&edit.apply(&bundle.snapshot).expect("each hint should apply"))).collect()
}

/// Asserts that one hint of the pass turns `before` into `after`, blank space apart.
#[track_caller]
pub fn check(propose: Propose, before: &str, after: &str) {
    let results = results(propose, before);
    assert!(results.contains(&squeezed(&snapshot(after))), "no hint gives\n{after}\nbut only\n{}", results.join("\n"));
}

/// Asserts that the first hint of the pass turns the only file into `after`, byte for byte.
#[track_caller]
pub fn check_exactly(propose: Propose, before: &str, after: &str) {
    let bundle = Bundle::new(snapshot(before), Default::default());
    let mut hints = Hints::default();
    propose(&bundle, &mut hints);
    assert_eq!(hints.list[0].edit.apply(&bundle.snapshot).unwrap().listing(), snapshot(after).listing());
}

/// Asserts that the pass has no hint for this code.
#[track_caller]
pub fn check_none(propose: Propose, before: &str) {
    assert_eq!(results(propose, before), [""; 0]);
}
