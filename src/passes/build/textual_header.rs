//! Turns a modular header into a textual one.

use crate::analysis::Bundle;
use crate::passes::Hints;

/// It only adds a word, so it is tried as a detour: a textual header can then be inlined or merged.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    let listings = || bundle.reach().listings.iter().flatten();
    for listing in listings() {
        let Some(keyword) = listing.modular else { continue };
        let mut siblings = listings()
            .filter(|other| (other.map, other.module) == (listing.map, listing.module) && other.modular.is_some());
        if siblings.nth(1).is_some() {
            hints.replace(bundle.file(listing.map), keyword..keyword, "textual").alone();
        }
    }
}
