//! Deleting what an edit has cut loose, in the same candidate.
//!
//! Only what was needed before the edit goes. If the graph is wrong about a file, the hints that
//! concern it fail, and no others do.

use std::collections::BTreeMap;

use tuning::worth::MIN_SWEPT_MODULE_BYTES;

use crate::analysis::{Bundle, Class};
use crate::edit::{Action, Edit};
use crate::rewrite::{forget_file, forget_probed_header, remove_steps};

pub fn may_cut_loose(before: &Bundle, after: &Bundle, edit: &Edit) -> bool {
    let mut paths: Vec<_> =
        edit.patches.iter().map(|(path, action)| (path, matches!(action, Action::Splice(..)))).collect();
    paths.dedup();
    paths.into_iter().any(|(path, spliced)| {
        match (before.id_of(path).map(|id| before.file(id)), after.snapshot.get(path)) {
            (Some(old), Some(new)) if spliced && old.class == Class::Cpp => {
                let operands = |blob: &crate::workspace::Blob| {
                    blob.scan()
                        .references
                        .iter()
                        .map(|found| blob.bytes[found.operand.clone()].to_vec())
                        .collect::<Vec<_>>()
                };
                operands(&old.blob) != operands(&new.blob)
            }
            _ => true,
        }
    })
}

/// The modules that a goal no longer imports. Modules that stay are left as they are, even if
/// some of their headers are now unwanted: changing them would rebuild all their users.
pub fn modules(before: &Bundle, after: &Bundle) -> Edit {
    let steps = &after.build().steps;
    let was_alive = |step: usize| {
        steps[step]
            .outputs
            .first()
            .and_then(|output| before.build().producer(output))
            .is_some_and(|old| before.reach().is_alive(before, old))
    };
    let dead = (0..steps.len())
        .filter(|step| steps[*step].makes_module && !after.reach().is_alive(after, *step) && was_alive(*step));
    let dead: BTreeMap<_, _> = dead.map(|step| (step, None)).collect();
    let freed: u64 =
        dead.keys().flat_map(|step| after.reach().compiled_by(*step)).map(|file| after.file(file).blob.nonblank).sum();
    (freed >= MIN_SWEPT_MODULE_BYTES).then(|| remove_steps(after, &dead)).flatten().unwrap_or_default()
}

/// The files that no command reads any more, and no map lists.
pub fn files(before: &Bundle, after: &Bundle) -> Edit {
    let mut edit = Edit::default();
    let was_held = |path: &[u8]| {
        before.id_of(path).is_some_and(|id| before.reach().is_held(id) || before.build().is_make_source(path))
    };
    for file in after.files().iter().filter(|file| {
        !after.reach().is_held(file.id) && !after.build().is_make_source(&file.path) && was_held(&file.path)
    }) {
        edit.extend(forget_probed_header(after, file).unwrap_or_else(|| forget_file(after, file)));
    }
    edit
}
