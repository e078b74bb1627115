use crate::analysis::Bundle;
use crate::passes::Hints;

/// It only adds a word, so it is tried as a detour: a textual header can then be inlined or merged.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let listings = || bundle.reach().listings.iter().flatten();
    for listing in listings().filter(|_| bundle.focus().complete) {
        let siblings = listings()
            .filter(|other| (other.map, other.module) == (listing.map, listing.module) && other.modular.is_some());
        if let Some(keyword) = listing.modular.filter(|_| siblings.count() > 1) {
            hints.replace(bundle.file(listing.map), keyword..keyword, "textual").alone();
        }
    }
}
