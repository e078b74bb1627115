//! Which command reads which file, and what the goal of the build needs.

use std::ops::Range;
use std::sync::OnceLock;

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::{Graph, Resolver, Target};
use modulemap::{HeaderRole, MemberKind};
use rustc_hash::FxHashMap;
use toolchain::{Mapper, Role, flags};

use super::{Bundle, Class, File, FileId};
use crate::workspace::Step;

/// A line of a module map that names a file.
#[derive(Clone)]
pub struct Listing {
    pub map: FileId,
    /// The outermost module, as an index into the map's.
    pub module: usize,
    pub member: Range<usize>,
    pub path: Range<usize>,
    /// The offset of the word `header`, if the file is compiled into the module.
    pub modular: Option<usize>,
}

/// Vectors are by file, unless they say otherwise.
#[derive(Default)]
pub struct Reach {
    /// For each reference in a file that is read, the files that it leads to.
    pub targets: Vec<Vec<Vec<FileId>>>,
    /// The files that refer to it, each with the index of the reference.
    pub includers: Vec<Vec<(FileId, usize)>>,
    pub listings: Vec<Vec<Listing>>,
    /// The steps that compile it into a module.
    pub owners: Vec<Vec<usize>>,
    /// By step: the files that it starts from.
    pub roots: Vec<Vec<FileId>>,
    /// By step: the map and the module in it that it compiles.
    pub map_modules: Vec<Option<(FileId, usize)>>,
    /// By step: whether it is an end of the build.
    pub goals: Vec<bool>,
    /// Whether any command reads it.
    pub read: Vec<bool>,
    home_is_cwd: Option<BString>,
    analysed: OnceLock<Weights>,
}

/// The graph of what needs what, from the goals down.
struct Weights {
    graph: Graph,
    depths: Vec<Option<u32>>,
    held: OnceLock<Vec<u64>>,
    /// By file: the node of its first reference.
    first_reference: Vec<usize>,
}

impl Reach {
    pub(super) fn new(bundle: &Bundle) -> Reach {
        let (files, steps) = (bundle.files(), &bundle.build().steps);
        let mut reach = Reach {
            targets: vec![Vec::new(); files.len()],
            includers: vec![Vec::new(); files.len()],
            listings: vec![Vec::new(); files.len()],
            owners: vec![Vec::new(); files.len()],
            read: vec![false; files.len()],
            goals: steps.iter().map(|step| step.needed).collect(),
            home_is_cwd: steps.iter().find(|step| step.has_flag(flags::MAP_HOME_IS_CWD)).map(|step| step.dir.clone()),
            ..Reach::default()
        };
        for used in steps.iter().filter(|step| step.needed).flat_map(|step| &step.uses) {
            reach.goals[*used] = false;
        }
        let modular = reach.read_maps(bundle);
        for (index, step) in steps.iter().enumerate() {
            reach.add_step(bundle, index, step, &modular);
        }
        reach.follow_references(bundle);
        reach
    }

    /// The folder from which a map's paths start.
    pub fn home_of<'a>(&'a self, map: &'a [u8]) -> &'a [u8] {
        self.home_is_cwd.as_ref().map_or(path::parent(map), |dir| dir)
    }

    /// Returns the modular headers of each module.
    fn read_maps(&mut self, bundle: &Bundle) -> FxHashMap<(FileId, usize), Vec<FileId>> {
        let mut modular: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for map in bundle.files_of(Class::ModuleMap) {
            let (modules, home) = (&map.blob.module_map().modules, self.home_of(&map.path).to_vec());
            let mut outermost: Vec<usize> = Vec::new();
            for (index, module) in modules.iter().enumerate() {
                outermost.push(module.parent.map_or(index, |parent| outermost[parent]));
                let headers = modular.entry((map.id, outermost[index])).or_default();
                for member in &module.members {
                    match &member.kind {
                        MemberKind::Header(header) => {
                            let Some(file) = bundle.find(&path::join(&home, &header.path.value)) else { continue };
                            let compiled = matches!(header.role, HeaderRole::Modular | HeaderRole::Umbrella)
                                .then_some(header.keyword);
                            headers.extend(compiled.map(|_| file));
                            let (member, path) = (member.range.clone(), header.path.range.clone());
                            self.listings[file].push(Listing {
                                map: map.id,
                                module: outermost[index],
                                member,
                                path,
                                modular: compiled,
                            });
                        }
                        MemberKind::UmbrellaDirectory(dir) => {
                            let dir = path::join(&home, &dir.value);
                            headers.extend(
                                bundle
                                    .files_of(Class::Cpp)
                                    .filter(|file| path::below(&dir, &file.path).is_some())
                                    .map(|file| file.id),
                            );
                        }
                        _ => {}
                    }
                }
            }
        }
        modular
    }

    fn add_step(
        &mut self,
        bundle: &Bundle,
        index: usize,
        step: &Step,
        modular: &FxHashMap<(FileId, usize), Vec<FileId>>,
    ) {
        let search =
            || bundle.build().search_paths.iter().flat_map(|search| search.quoted.iter().chain(&search.angled));
        let locate = |name: &BString| {
            [&step.dir].into_iter().chain(search()).find_map(|dir| bundle.find(&path::join(dir, name)))
        };
        let find_input = |input: &BString| bundle.id_of(step.find_input(&bundle.snapshot, input)?);
        let mut roots: Vec<_> = step.line().values(Role::Input).filter_map(find_input).collect();
        let map = roots.iter().map(|id| bundle.file(*id)).find(|file| file.class == Class::ModuleMap);
        let map_module = map.and_then(|map| {
            let name = step.line().values(Role::ModuleName).last()?;
            let named = |module: &modulemap::Module| {
                module.parent.is_none() && module.id.first().is_some_and(|id| id.value == **name)
            };
            Some((map.id, map.blob.module_map().modules.iter().position(named)?))
        });
        roots.extend(map_module.and_then(|module| modular.get(&module)).into_iter().flatten());
        for file in roots.iter().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp) {
            if step.makes_module || file.blob.scan().module.as_ref().is_some_and(|module| module.importable) {
                self.owners[file.id].push(index);
            }
        }
        roots.extend(step.line().values(Role::ForcedInclude).filter_map(locate));
        // Any other argument may name a file too: a map, a list for a sanitizer, a ready PCM.
        let others = step
            .line()
            .args
            .iter()
            .filter(|arg| !matches!(arg.role, Role::Input | Role::Warning | Role::Define | Role::ModuleOption));
        roots.extend(others.filter_map(|arg| bundle.find(&path::join(&step.dir, arg.value.rsplit_str("=").next()?))));
        if let Some(Mapper::File { name, .. }) = &step.action.mapper {
            roots.extend(bundle.find(&path::join(&step.dir, name)));
        }
        self.roots.push(roots);
        self.map_modules.push(map_module);
    }

    /// Without commands, any source may be the one that is compiled.
    fn start_files<'a>(&'a self, bundle: &'a Bundle) -> impl Iterator<Item = FileId> {
        let unexplained = self.roots.iter().all(Vec::is_empty);
        bundle.files().iter().filter(move |file| unexplained && file.class != Class::Opaque).map(|file| file.id)
    }

    fn follow_references(&mut self, bundle: &Bundle) {
        let mut open: Vec<FileId> = self.roots.iter().flatten().copied().chain(self.start_files(bundle)).collect();
        let declared = |id: &FileId| {
            Some(bundle.file(*id))
                .filter(|file| file.class == Class::Cpp)
                .and_then(|file| file.blob.scan().module.as_ref())
        };
        let providers: FxHashMap<_, _> =
            open.iter().filter_map(|id| Some((&declared(id).filter(|module| module.importable)?.name, *id))).collect();
        // With implicit modules, the compiler finds maps and compiles their headers on its own.
        let steps = &bundle.build().steps;
        if steps.iter().any(|step| step.action.uses_module_maps) && !steps.iter().any(|step| step.makes_module) {
            open.extend(bundle.files_of(Class::ModuleMap).map(|map| map.id));
            open.extend(
                (0..self.listings.len())
                    .filter(|id| self.listings[*id].iter().any(|listing| listing.modular.is_some())),
            );
        }
        let observations = &bundle.context.preprocessed.observations;
        let resolver = Resolver {
            search_paths: &bundle.build().search_paths,
            observations,
            find: |path: &[u8]| bundle.find(path),
        };
        while let Some(id) = open.pop() {
            let file = bundle.file(id);
            if std::mem::replace(&mut self.read[id], true) || file.class == Class::Opaque {
                continue;
            } else if file.class == Class::ModuleMap {
                let externs = file.blob.module_map().modules.iter().filter_map(|module| module.extern_path.as_ref());
                open.extend(
                    externs.filter_map(|other| bundle.find(&path::join(self.home_of(&file.path), &other.value))),
                );
                continue;
            }
            for (index, reference) in file.blob.scan().references.iter().enumerate() {
                let targets = match &reference.target {
                    Target::Module(name) => providers.get(name).copied().into_iter().collect(),
                    _ => resolver.resolve(&file.path, file.text(), reference),
                };
                for target in targets.iter() {
                    self.includers[*target].push((id, index));
                }
                open.extend(&targets);
                self.targets[id].push(targets);
            }
        }
    }

    /// Its nodes are the files, the steps, the root and then the references.
    fn weights(&self, bundle: &Bundle) -> &Weights {
        self.analysed.get_or_init(|| {
            let (files, steps, mut graph) = (bundle.files(), &bundle.build().steps, Graph::default());
            for file in files.iter() {
                graph.add_node(file.blob.nonblank);
            }
            for step in steps.iter() {
                graph.add_node(step.words().iter().map(|word| word.text.len() as u64).sum());
            }
            let root = graph.add_node(0);
            for file in self.start_files(bundle) {
                graph.add_edge(root, file);
            }
            for (index, step) in steps.iter().enumerate() {
                let node = files.len() + index;
                if self.goals[index] {
                    graph.add_edge(root, node);
                }
                for file in self.roots[index].iter() {
                    graph.add_edge(node, *file);
                }
                // A module file is needed if its content is imported. Any other input is needed as it stands.
                let implemented = self.roots[index].iter().any(|id| is_implementation_unit(bundle.file(*id)));
                let consumed = [Role::IncludePch, Role::Input]
                    .into_iter()
                    .flat_map(|role| step.paths(role))
                    .filter_map(|input| bundle.build().producer(&input));
                let interfaces = if implemented { &step.uses[..] } else { &[] };
                for used in consumed.chain(interfaces.iter().copied()) {
                    graph.add_edge(node, files.len() + used);
                }
            }
            let mut first_reference = Vec::new();
            let mut next = root + 1;
            for (file, references) in self.targets.iter().enumerate() {
                for step in self.owners[file].iter() {
                    graph.add_edge(file, files.len() + step);
                }
                first_reference.push(next);
                next += references.len();
                for targets in references {
                    let node = graph.add_node(0);
                    graph.add_edge(file, node);
                    for target in targets.iter() {
                        graph.add_edge(node, *target);
                    }
                }
            }
            Weights { depths: graph.depths(root), graph, held: OnceLock::new(), first_reference }
        })
    }

    /// The distance from a goal, if one needs the file.
    pub fn depth(&self, bundle: &Bundle, file: FileId) -> Option<u32> {
        self.weights(bundle).depths[file]
    }

    /// Whether a goal imports what the step makes, directly or not.
    pub fn is_alive(&self, bundle: &Bundle, step: usize) -> bool {
        self.weights(bundle).depths[self.read.len() + step].is_some()
    }

    fn held(&self, bundle: &Bundle, node: usize) -> u64 {
        let weights = self.weights(bundle);
        weights.held.get_or_init(|| weights.graph.held_bytes(self.read.len() + self.roots.len()))[node]
    }

    /// The bytes that nothing would need without this file, its own included.
    pub fn held_by_file(&self, bundle: &Bundle, file: FileId) -> u64 {
        self.held(bundle, file)
    }

    pub fn held_by_step(&self, bundle: &Bundle, step: usize) -> u64 {
        self.held(bundle, self.read.len() + step)
    }

    pub fn held_by_reference(&self, bundle: &Bundle, file: FileId, reference: usize) -> u64 {
        if reference < self.targets[file].len() {
            self.held(bundle, self.weights(bundle).first_reference[file] + reference)
        } else {
            0
        }
    }

    /// The files that `from` leads to, itself included, entering only those that pass the filter.
    pub fn closure(&self, from: impl IntoIterator<Item = FileId>, enter: impl Fn(FileId) -> bool) -> Vec<FileId> {
        let mut seen = vec![false; self.read.len()];
        let mut found: Vec<_> = from.into_iter().filter(|id| !std::mem::replace(&mut seen[*id], true)).collect();
        let mut next = 0;
        while let Some(&file) = found.get(next) {
            found.extend(
                self.targets[file]
                    .iter()
                    .flatten()
                    .filter(|id| enter(**id) && !std::mem::replace(&mut seen[**id], true)),
            );
            next += 1;
        }
        found
    }

    /// The files that a step compiles itself, as opposed to importing them.
    pub fn compiled_by(&self, step: usize) -> Vec<FileId> {
        self.closure(self.roots[step].iter().copied(), |file| self.owners[file].is_empty())
    }

    /// Whether a command reads the file, or a map that is read insists on it.
    pub fn is_held(&self, file: FileId) -> bool {
        self.read[file] || self.listings[file].iter().any(|listing| self.read[listing.map])
    }

    /// Whether some command starts from this file.
    pub fn is_root(&self, file: FileId) -> bool {
        self.roots.iter().any(|roots| roots.contains(&file))
    }
}

fn is_implementation_unit(file: &File) -> bool {
    file.class == Class::Cpp && file.blob.scan().module.as_ref().is_some_and(|module| !module.importable)
}
