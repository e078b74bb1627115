//! Takes away what a wrong program does before and after the wrong code. The hints rule each other out, and the boldest
//! comes first.

use super::unused_objects::Linking;
use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{test_as_main, with_new_main};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(wrong_code) = &bundle.context.wrong_code else { return };
    let file_at = |path: &[u8]| bundle.id_of(path).map(|id| bundle.file(id));
    let mut rank = 0;
    let mut offer = |edit: Edit, identity: &[u8]| {
        rank += 1;
        let size = bundle.snapshot.size().nonblank;
        // Each step has to shrink the bundle, so one that adds code also drops the objects that it has freed.
        let grown = edit.apply(&bundle.snapshot).filter(|tree| tree.size().nonblank >= size);
        let linking = grown.and_then(|tree| Linking::new(&Bundle::new(tree, Default::default()), edit.clone()));
        let objects = bundle.build().link_steps().last().map(|link| link.line().args.len());
        // It frees nearly all that the old `main` has used.
        let hint = hints.push(edit).frees(size / rank).alone().known_as(identity);
        if let Some(linking) = linking {
            hint.known_as((identity, objects)).inquiry(linking);
        }
    };
    for call in &wrong_code.calls {
        if let Some(source) = file_at(&call.source) {
            offer(with_new_main(bundle, source, call.main.as_bytes()), call.main.as_bytes());
        }
    }
    for (number, files) in wrong_code.early_ends.iter().enumerate() {
        if files.iter().all(|it| file_at(&it.path).is_some_and(|file| file.blob.digest == it.old)) {
            let mut edit = Edit::default();
            for (file, new) in files.iter().filter_map(|it| Some((file_at(&it.path)?, &it.new))) {
                edit.replace(&file.path, 0..file.text().len(), new.clone());
            }
            offer(edit, &number.to_le_bytes());
        }
    }
    for head in &wrong_code.failing_tests {
        if let Some(edit) = test_as_main(bundle, head, wrong_code.way_to_fail) {
            offer(edit, head);
        }
    }
}
