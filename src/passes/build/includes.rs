//! Removes an include or an import, with all that it alone holds.

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (reach, library) = (bundle.reach(), bundle.library());
    for file in bundle.sources() {
        let references = &file.blob.scan().references;
        let holders = library.holders(bundle, file.id);
        let mut order: Vec<_> = (0..references.len()).rev().collect();
        order.sort_by_key(|index| !holders[*index].is_empty());
        for index in order {
            let targets = reach.targets[file.id].get(index).map_or(&[][..], Vec::as_slice);
            let outer = bundle.own_code().contains(file.id, references[index].range.start);
            let into_library = outer && targets.iter().any(|target| !bundle.own_code().contains(*target, 0));
            // Many includes may hold a library together, with none that does so alone.
            let frees = reach.held_by_reference(bundle, file.id, index) + if into_library { library.share } else { 0 };
            // What a slice has kept is needed, so an include can go only if another leads to the same code.
            let frees = if bundle.live_library().is_some_and(|known| known.dead_bytes < frees) { 0 } else { frees };
            let odds = if targets.is_empty() {
                odds::VERY_LIKELY
            } else if into_library {
                if holders[index].is_empty() { odds::LIKELY } else { odds::LAST_RESORT }
            } else if outer {
                odds::UNLIKELY
            } else {
                odds::VERY_UNLIKELY
            };
            let frees = if outer && !into_library { frees.min(library.share.max(200)) } else { frees };
            hints
                .remove(file, references[index].range.clone())
                .frees(frees)
                .odds(odds)
                .salt(holders[index].len() as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn an_import_goes_like_an_include() {
        check(propose, "import a;\n#include <b>\n", "#include <b>\n");
    }
}
