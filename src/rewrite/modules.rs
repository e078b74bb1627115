//! Taking commands out of a build.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::BString;
use modulemap::MemberKind;
use toolchain::{Role, flags};

use super::{MakefileEdit, cut};
use crate::analysis::{Bundle, Class};
use crate::edit::Edit;
use crate::workspace::Step;

/// Removes steps with their rules, flags and module declarations. Their users get what they used
/// themselves, and the step named beside each, if any.
pub fn remove_steps(bundle: &Bundle, gone: &BTreeMap<usize, Option<usize>>) -> Option<Edit> {
    let (build, reach, mut makefile_edit) = (bundle.build(), bundle.reach(), MakefileEdit::new(bundle));
    for step in gone.keys() {
        makefile_edit.remove_step(*step, stand_ins(bundle, gone, *step));
    }
    let modules: BTreeSet<_> = gone.keys().filter_map(|step| reach.map_modules[*step]).collect();
    let is_emptied = |map: usize| {
        let declared = bundle.file(map).blob.module_map().modules.iter().enumerate();
        declared.filter(|(_, module)| module.parent.is_none()).all(|(index, _)| modules.contains(&(map, index)))
    };
    let emptied: BTreeSet<&[u8]> =
        modules.iter().filter(|(map, _)| is_emptied(*map)).map(|(map, _)| &bundle.file(*map).path[..]).collect();
    for (index, step) in build.steps.iter().enumerate().filter(|(index, _)| !gone.contains_key(index)) {
        let mut loaded: BTreeSet<_> =
            step.paths(Role::ModuleFile).filter_map(|file| build.producer(&file)).chain([index]).collect();
        for (place, arg) in step.line().args.iter().enumerate() {
            match arg.role {
                Role::ModuleMapFile if emptied.contains(&step.path_of(arg)[..]) => makefile_edit.drop_arg(index, place),
                Role::ModuleFile | Role::IncludePch | Role::Input => {
                    let Some(used) =
                        build.producer(&step.path_of(arg)).and_then(|used| makefile_edit.removed.get(&used))
                    else {
                        continue;
                    };
                    let passed_on = used.iter().filter(|other| {
                        arg.role == Role::ModuleFile && build.steps[**other].makes_module && loaded.insert(**other)
                    });
                    let flags = passed_on
                        .filter_map(|other| loading_flag(bundle, step, *other))
                        .map(|flag| vec![flag])
                        .collect();
                    makefile_edit.replace_arg(index, place, flags);
                }
                _ => {}
            }
        }
    }
    let mut edit = makefile_edit.finish()?;
    remove_declarations(bundle, &modules, &mut edit);
    Some(edit)
}

fn stand_ins(bundle: &Bundle, gone: &BTreeMap<usize, Option<usize>>, step: usize) -> Vec<usize> {
    let (mut seen, mut open) = (BTreeSet::new(), vec![step]);
    while let Some(next) = open.pop() {
        if let Some(heir) = gone.get(&next) {
            open.extend(bundle.build().steps[next].uses.iter().chain(heir).filter(|used| seen.insert(**used)));
        }
    }
    seen.into_iter().filter(|other| !gone.contains_key(other)).collect()
}

/// The flag with which `user` loads the module of another step.
fn loading_flag(bundle: &Bundle, user: &Step, module: usize) -> Option<BString> {
    let outputs = &bundle.build().steps[module].outputs;
    let file = outputs.iter().find(|output| flags::is_clang_module(output)).or(outputs.first())?;
    let mut sources =
        bundle.reach().roots[module].iter().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp);
    let name = sources.find_map(|file| file.blob.scan().module.as_ref()).map(|module| &module.name[..]);
    Some(flags::load_module(name, &path::relative(&user.dir, file)))
}

fn remove_declarations(bundle: &Bundle, modules: &BTreeSet<(usize, usize)>, edit: &mut Edit) {
    let declaration = |(map, index): &(usize, usize)| &bundle.file(*map).blob.module_map().modules[*index];
    for module in modules.iter() {
        cut(edit, bundle.file(module.0), declaration(module).range.clone());
    }
    let names: BTreeSet<_> =
        modules.iter().filter_map(|module| declaration(module).id.first()).map(|name| &name.value).collect();
    if names.is_empty() {
        return;
    }
    for map in bundle.files_of(Class::ModuleMap) {
        for member in map.blob.module_map().modules.iter().flat_map(|module| &module.members) {
            if let MemberKind::Use(id) | MemberKind::Export(id) | MemberKind::Conflict(id) = &member.kind
                && id.first().is_some_and(|name| names.contains(&name.value))
            {
                cut(edit, map, member.range.clone());
            }
        }
    }
}
