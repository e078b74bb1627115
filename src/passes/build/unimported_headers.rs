//! Takes the headers that nobody includes out of their modules.

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::forget_file;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let goals =
        reach.roots.iter().zip(&reach.goals).filter(|(_, goal)| **goal).flat_map(|(roots, _)| roots.iter().copied());
    let mut wanted = vec![false; bundle.files().len()];
    for file in reach.closure(goals, |_| true) {
        wanted[file] = true;
    }
    let modular = |id: usize| reach.listings[id].iter().any(|listing| listing.modular.is_some());
    for file in bundle.files().iter().filter(|file| !wanted[file.id] && reach.read[file.id] && modular(file.id)) {
        let mut edit = forget_file(bundle, file);
        // The headers that include it are as unwanted as it is, but each hint must stand alone.
        edit.patches.retain(|(path, _)| *path != file.path || reach.includers[file.id].is_empty());
        hints.push(edit).frees(reach.held_by_file(bundle, file.id)).known_as(&file.path);
    }
}
