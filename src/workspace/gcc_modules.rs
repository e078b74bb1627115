//! Which of GCC's commands make and use modules. Their words do not say, so their sources are read.

use base::path;
use bstr::BString;
use include_graph::{Observations, Resolver, Scan, Target};
use rustc_hash::FxHashMap;
use toolchain::Role;

use super::{Snapshot, Step, TreePath};

/// What one command makes for later ones to find.
#[derive(PartialEq, Eq, Hash)]
enum Provided {
    Named(BString),
    /// A header unit, or a precompiled header.
    Header(TreePath),
}

/// Marks the steps that make a module, names its file, and links each step to the earlier ones that it imports.
pub(super) fn add_to(steps: &mut [Step], snapshot: &Snapshot) {
    let mut providers: FxHashMap<Provided, usize> = FxHashMap::default();
    for (index, step) in steps.iter_mut().enumerate() {
        if step.action.gch_output().is_some()
            && let Some(header) = step.header(snapshot)
        {
            providers.insert(Provided::Header(header.clone()), index);
            continue;
        }
        if providers.is_empty() && step.action.mapper.is_none() {
            continue;
        }
        let inputs = step.line().values(Role::Input).filter_map(|input| step.find_input(snapshot, input));
        let sources: Vec<_> = inputs.filter_map(|file| Some((file, snapshot.get(file)?.blob.scan()))).collect();
        for (file, scan) in &sources {
            let used = wanted(step, snapshot, file, scan).into_iter().filter_map(|wanted| providers.get(&wanted));
            step.uses.extend(used);
        }

        let Some(mapper) = &step.action.mapper else { continue };
        if step.line().has(Role::SyntaxOnly) || step.line().has(Role::Preprocess) {
            continue;
        }
        let read = |name: &[u8]| Some(snapshot.get(snapshot.follow(&path::join(&step.dir, name))?)?.text()?.to_vec());
        let mapping = mapper.mapping(read);
        for (file, scan) in sources {
            let (provided, module_file) = match &scan.module {
                _ if step.action.makes_header_unit() => {
                    let name = path::relative(&step.dir, file);
                    (Provided::Header(file.clone()), mapping.as_ref().and_then(|mapping| mapping.file_of_header(&name)))
                }
                Some(module) if module.importable => {
                    let module_file = mapping.as_ref().and_then(|mapping| mapping.file_of(&module.name));
                    (Provided::Named(module.name.clone()), module_file)
                }
                _ => continue,
            };
            providers.insert(provided, index);
            step.makes_module = true;
            if let Some(name) = module_file {
                step.implied_outputs.push(path::join(&step.dir, &name));
            }
        }
    }
}

/// What a source names directly. An `#include` counts, as GCC takes the compiled form of a header where it has one.
fn wanted(step: &Step, snapshot: &Snapshot, file: &[u8], scan: &Scan) -> Vec<Provided> {
    let resolver = Resolver {
        search_paths: &[step.search_path()],
        observations: &Observations::default(),
        find: |name: &[u8]| snapshot.follow(name).cloned(),
    };
    let forced = step.paths(Role::ForcedInclude).filter_map(|name| snapshot.follow(&name).cloned());
    let mut wanted: Vec<_> = forced.map(Provided::Header).collect();
    for reference in &scan.references {
        match &reference.target {
            Target::Module(name) => wanted.push(Provided::Named(name.clone())),
            Target::Header { name, angled, next } => {
                wanted.extend(resolver.look_up(file, name, *angled, *next).into_iter().map(Provided::Header));
            }
            Target::Computed => {}
        }
    }
    if let Some(module) = &scan.module
        && !module.importable
    {
        wanted.push(Provided::Named(module.name.clone()));
    }
    wanted
}
