//! What the outputs of a command depend on, as far as the bundle tells without a build.

use std::collections::BTreeSet;

use toolchain::Role;

use crate::analysis::{Bundle, Class, FileId};
use crate::workspace::Step;

/// GCC's modules are files that no command names, and a precompiled header holds the times of its sources.
pub fn are_known(bundle: &Bundle) -> bool {
    let build = bundle.build();
    let mut commands = build.makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
    let is_plain = |step: &Step| {
        let has_unnamed_files = step.action.mapper.is_some() || step.action.gch_output().is_some();
        !has_unnamed_files && !step.line().has(Role::IncludePch) && step.line().program == 0
    };
    build.makefile.is_list_of_commands()
        && build.module_count() > 0
        && build.steps.iter().all(is_plain)
        && commands.all(|command| command.is_compiler)
}

/// The step itself, and those whose outputs it needs.
pub fn needs(bundle: &Bundle, step: usize) -> Vec<usize> {
    (0..=step).filter(|other| *other == step || bundle.build().depends_on(step, *other)).collect()
}

/// All that these steps read, and all that the maps among that list. Clang checks the sources of a module that it loads.
pub fn inputs(bundle: &Bundle, steps: &[usize]) -> BTreeSet<FileId> {
    let reach = bundle.reach();
    let read: BTreeSet<_> =
        reach.closure(steps.iter().flat_map(|step| reach.roots[*step].iter().copied()), |_| true).into_iter().collect();
    let is_listed = |id: FileId| reach.listings[id].iter().any(|listing| read.contains(&listing.map));
    // Links and empty folders may lie on the way to a file.
    bundle
        .files()
        .iter()
        .filter(|file| read.contains(&file.id) || is_listed(file.id) || file.class == Class::Opaque)
        .map(|file| file.id)
        .collect()
}
