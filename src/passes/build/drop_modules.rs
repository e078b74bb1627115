use makefile::Role;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::passes::tools::Rework;

/// For header modules. Named ones go one by one, as their code has to move.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (reach, steps, mut rework) = (bundle.reach(), &bundle.build().steps, Rework::new(bundle));
    if !steps.iter().any(|step| step.has_flag("-fmodules"))
        || (0..steps.len()).any(|step| reach.goals[step] && steps[step].makes_module)
    {
        return;
    }
    for (index, step) in steps.iter().enumerate() {
        if step.makes_module {
            rework.remove_step(index, Vec::new());
            continue;
        }
        for (place, arg) in step.line.args.iter().enumerate() {
            if matches!(
                arg.role,
                Role::ModuleOption
                    | Role::ModuleFile
                    | Role::ModuleMapFile
                    | Role::ModuleName
                    | Role::ModuleCachePath
                    | Role::PrebuiltModulePath
            ) {
                rework.drop_arg(index, place);
            }
        }
    }
    if let Some(edit) = rework.finish() {
        let maps = bundle.files_of(crate::analysis::Class::ModuleMap).map(|map| map.blob.nonblank).sum();
        hints.push(edit).frees(maps).known_as(()).cost(bundle.costs().steps.iter().copied().max().unwrap_or(0));
    }
}
