//! Which commands must have run before another: by the files that it names, and by the modules that it imports.
//!
//! GCC finds modules and `.gch` files that no flag names, and so does Clang in a folder of prebuilt modules.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::BString;
use include_graph::Target;
use toolchain::{Mapper, Mapping, Role, flags};

use super::command::{Command, absolute};
use crate::platform;

/// What the sources of one command with GCC's modules say. A module is known by its file, as two may share a name.
#[derive(Default)]
struct Unit {
    provides: Vec<Vec<u8>>,
    imports: Vec<Vec<u8>>,
    /// The file names of the header units that it imports.
    imported_headers: Vec<Vec<u8>>,
    /// The files that its mapper lists, if it has such a mapper.
    listed: Option<Vec<Vec<u8>>>,
    /// Whether any later command may use it unannounced: it is a header unit, or its source cannot be read.
    is_implicit: bool,
}

/// For each command, the others that it needs. The order of the list counts only where nothing else tells.
pub fn needs(commands: &[Command]) -> Vec<BTreeSet<usize>> {
    let mut needs = vec![BTreeSet::new(); commands.len()];
    let makers = Makers::new(commands);
    for (index, command) in commands.iter().enumerate() {
        needs[index].extend(command.wants().iter().filter_map(|file| makers.of(file, index)));
    }
    add_prebuilt_modules(commands, &makers, &mut needs);
    add_modules(commands, &mut needs);
    add_precompiled_headers(commands, &mut needs);
    for (index, needed) in needs.iter_mut().enumerate() {
        needed.remove(&index);
    }
    needs
}

/// The command, after all that it needs.
pub fn with_needs(goal: usize, needs: &[BTreeSet<usize>]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut seen = BTreeSet::new();
    let mut open = vec![(goal, false)];
    while let Some((index, is_ready)) = open.pop() {
        if is_ready {
            order.push(index);
        } else if seen.insert(index) {
            open.push((index, true));
            open.extend(needs[index].iter().rev().map(|needed| (*needed, false)));
        }
    }
    order
}

/// The commands that write each file, in order.
pub struct Makers(BTreeMap<Vec<u8>, Vec<usize>>);

impl Makers {
    pub fn new(commands: &[Command]) -> Makers {
        let mut makers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, command) in commands.iter().enumerate() {
            for output in command.outputs() {
                makers.entry(output).or_default().push(index);
            }
        }
        Makers(makers)
    }

    /// The command whose file `user` gets. A script may write one several times.
    pub fn of(&self, file: &[u8], user: usize) -> Option<usize> {
        let makers = self.0.get(file)?;
        makers.iter().rfind(|maker| **maker < user).or(makers.first()).copied()
    }
}

fn read_source(command: &Command, name: &[u8]) -> Option<Vec<u8>> {
    std::fs::read(platform::path(&absolute(&command.dir, name))).ok()
}

/// Whether one of a command's sources is the interface of this module.
pub fn declares(command: &Command, module: &[u8]) -> bool {
    let mut texts = command.sources().filter_map(|source| read_source(command, source));
    texts.any(|text| include_graph::scan(&text).module.is_some_and(|own| own.importable && own.name == module))
}

pub fn makes_a_named_module(command: &Command) -> bool {
    let mut texts = command.sources().filter_map(|source| read_source(command, source));
    texts.any(|text| include_graph::scan(&text).module.is_some_and(|own| own.importable))
}

/// Clang looks for the module `a:b` as `a-b.pcm`.
fn add_prebuilt_modules(commands: &[Command], makers: &Makers, needs: &mut [BTreeSet<usize>]) {
    let mut unsure = Vec::new();
    for (index, command) in commands.iter().enumerate().filter(|(_, command)| command.has(Role::PrebuiltModulePath)) {
        let folders = command.paths(&[Role::PrebuiltModulePath]);
        for source in command.sources() {
            let scan = include_graph::scan(&read_source(command, source).unwrap_or_default());
            let mut names: Vec<_> = scan.module.iter().filter(|own| !own.importable).map(|own| &own.name).collect();
            for reference in &scan.references {
                match &reference.target {
                    Target::Module(name) => names.push(name),
                    _ => unsure.push(index),
                }
            }
            for name in names {
                let file = flags::prebuilt_file_name(name);
                needs[index].extend(folders.iter().find_map(|folder| makers.of(&path::join(folder, &file), index)));
            }
        }
    }
    // A header may import any module that does not need this one, or be a module's own.
    unsure.dedup();
    for index in unsure {
        let folders = commands[index].paths(&[Role::PrebuiltModulePath]);
        let is_inside =
            |file: &&Vec<u8>| flags::is_clang_module(file) && folders.iter().any(|folder| folder == path::parent(file));
        for maker in makers.0.keys().filter(is_inside).filter_map(|file| makers.of(file, index)) {
            if maker < index && !with_needs(maker, needs).contains(&index) {
                needs[index].insert(maker);
            }
        }
    }
}

fn add_modules(commands: &[Command], needs: &mut [BTreeSet<usize>]) {
    let units: BTreeMap<usize, Unit> =
        commands.iter().enumerate().filter_map(|(index, command)| Some((index, Unit::of(command)?))).collect();
    let makers: Vec<_> = units.iter().filter(|(_, unit)| unit.is_implicit || !unit.provides.is_empty()).collect();
    for (index, unit) in &units {
        for (maker, made) in &makers {
            let provides_one_of = |files: &[Vec<u8>]| made.provides.iter().any(|file| files.contains(file));
            let came_before = *maker < index && commands[**maker].dir == commands[*index].dir;
            let header = commands[**maker].action.as_ref().and_then(|action| action.header.as_ref());
            let is_imported = provides_one_of(&unit.imports)
                || header.is_some_and(|header| {
                    unit.imported_headers.iter().any(|name| name == path::file_name(&header.name))
                });
            // An import may hide in a header. Assuming one is safe where nothing imports this unit in turn.
            let may_be_imported = unit.provides.is_empty()
                && !unit.is_implicit
                && unit.listed.as_ref().map_or(came_before, |listed| provides_one_of(listed));
            if is_imported || may_be_imported || (made.is_implicit && came_before) {
                needs[*index].insert(**maker);
            }
        }
    }
}

/// A header that `-include` names serves those commands alone. Any other may serve all later ones.
fn add_precompiled_headers(commands: &[Command], needs: &mut [BTreeSet<usize>]) {
    for (maker, command) in commands.iter().enumerate() {
        let Some(output) = command.gch_output() else { continue };
        let is_forced = |user: &usize| {
            let forced = commands[*user].paths(&[Role::ForcedInclude]);
            commands[*user].gch_output().is_none()
                && forced.iter().any(|header| [header, &b".gch"[..]].concat() == output)
        };
        let mut users: Vec<usize> = (0..commands.len()).filter(is_forced).collect();
        if users.is_empty() {
            users.extend((maker + 1..commands.len()).filter(|later| commands[*later].is_compiler));
        }
        for user in users {
            needs[user].insert(maker);
        }
    }
}

impl Unit {
    fn of(command: &Command) -> Option<Unit> {
        let action = command.action.as_ref()?;
        let read = |name: &[u8]| read_source(command, name);
        let mapping = action.mapper.as_ref()?.mapping(read);
        let file_of = |module: &BString| match mapping.as_ref().and_then(|mapping| mapping.file_of(module)) {
            Some(file) => absolute(&command.dir, &file),
            None => module.to_vec(),
        };
        let mut unit = Unit { is_implicit: action.makes_header_unit(), ..Unit::default() };
        if let Some(Mapping::Listed(modules)) = &mapping {
            unit.listed = Some(modules.iter().map(|(name, _)| file_of(name)).collect());
        }
        for input in command.sources() {
            let Some(text) = read(input) else {
                unit.is_implicit |= action.searches_input;
                continue;
            };
            let scan = include_graph::scan(&text);
            if let Some(module) = &scan.module {
                let list = if module.importable { &mut unit.provides } else { &mut unit.imports };
                list.push(file_of(&module.name));
            }
            for reference in scan.references.iter().filter(|reference| reference.import) {
                match &reference.target {
                    Target::Module(name) => unit.imports.push(file_of(name)),
                    Target::Header { name, .. } => unit.imported_headers.push(path::file_name(name).to_vec()),
                    Target::Computed => {}
                }
            }
        }
        Some(unit)
    }
}

/// Whether the command asked for a mapper of its own. Import replaces all of those by one shared folder.
pub fn had_mapper(command: &Command) -> bool {
    command
        .action
        .as_ref()
        .is_some_and(|action| action.mapper.as_ref().is_some_and(|mapper| *mapper != Mapper::Default))
}
