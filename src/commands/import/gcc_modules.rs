//! Which commands GCC needs to have run before another. It finds modules and `.gch` files that no flag names.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::BString;
use include_graph::Target;
use toolchain::{Mapper, Mapping, Role};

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

/// For each command, the others whose modules or precompiled headers it may find.
pub fn needs(commands: &[Command]) -> Vec<BTreeSet<usize>> {
    let mut needs = vec![BTreeSet::new(); commands.len()];
    add_modules(commands, &mut needs);
    add_precompiled_headers(commands, &mut needs);
    needs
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
        let read = |name: &[u8]| std::fs::read(platform::path(&absolute(&command.dir, name))).ok();
        let mapping = action.mapper.as_ref()?.mapping(read);
        let file_of = |module: &BString| match mapping.as_ref().and_then(|mapping| mapping.file_of(module)) {
            Some(file) => absolute(&command.dir, &file),
            None => module.to_vec(),
        };
        let mut unit = Unit { is_implicit: action.makes_header_unit(), ..Unit::default() };
        if let Some(Mapping::Listed(modules)) = &mapping {
            unit.listed = Some(modules.iter().map(|(name, _)| file_of(name)).collect());
        }
        for input in command.values(Role::Input).filter(|input| toolchain::is_source(input)) {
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
