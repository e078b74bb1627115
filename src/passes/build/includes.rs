use crate::analysis::Bundle;
use crate::passes::Hints;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (reach, library) = (bundle.reach(), bundle.library());
    for file in bundle.sources() {
        let references = &file.blob.scan().references;
        let holders = library.holders(bundle, file.id);
        let mut order: Vec<_> = (0..references.len()).rev().collect();
        order.sort_by_key(|index| !holders[*index].is_empty());
        for index in order {
            let targets = reach.targets[file.id].get(index).map_or(&[][..], Vec::as_slice);
            let outer = bundle.focus().is_outer(file.id, references[index].range.start);
            let into_library = outer && targets.iter().any(|target| !bundle.focus().is_outer(*target, 0));
            // Many includes may hold a library together, with none that does so alone.
            let frees = reach.held_by_reference(bundle, file.id, index) + if into_library { library.share } else { 0 };
            let odds = match (targets.is_empty(), into_library, holders[index].is_empty()) {
                (true, ..) => 1.9,
                (_, true, true) => 1.5,
                (_, true, false) => 0.05,
                _ if outer => 0.3,
                _ => 0.1,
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
