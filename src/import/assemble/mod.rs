//! Copying what a failure needs, with the paths in commands, maps and includes rewritten.

mod places;
mod rules;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use base::path;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use modulemap::{MemberKind, Text};
use regex::bytes::Regex;
use toolchain::{Argument, Role, flags};
use walkdir::WalkDir;

use super::build::{Build, overlay};
use super::command::{Command, absolute};
use super::compiler::{is_clangs_own, system_folders};
use super::path_map::{PathMap, is_within};
use super::replay::{Failure, Needed};
use crate::edit::rewrite;
use crate::platform;
use crate::process::CommandRunner;
use crate::rewrite::{spell_include, with_its_line};
use crate::workspace::{Entry, Kind, Root, Snapshot};
use run::Run;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Like `Lean`, and with no flag that names a place on this machine.
    Portable,
    /// Without the variables of the environment, and without the textual headers that maps list and nothing reads.
    /// Bazel lists every system header so.
    Lean,
    Full,
}

pub struct Copy {
    pub tree: Snapshot,
    /// The files that it was made from.
    pub sources: Vec<PathBuf>,
    /// The folders of the user's own files, none of which the copy may read.
    pub original_folders: Vec<PathBuf>,
    /// The folder that the top of the tree stands for.
    pub project: BString,
}

struct Assembly<'a> {
    extent: Extent,
    build: &'a Build,
    /// Where the files really are that the compiler sees under other names.
    overlay: BTreeMap<Vec<u8>, Vec<u8>>,
    needed: &'a [Needed],
    files: BTreeSet<Vec<u8>>,
    /// Those that a path passes through on its way up with `..`.
    passages: BTreeSet<Vec<u8>>,
    /// Each module map, with the folder from which its paths start if that is a command's.
    maps: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
}

pub fn bundle(build: &Build, failure: &Failure, extent: Extent, runner: &CommandRunner) -> Result<Copy> {
    let commands: Vec<_> = failure.needed.iter().map(|needed| &build.commands[needed.command]).collect();
    let outputs: Vec<_> = commands.iter().flat_map(|command| command.outputs()).collect();
    let system = commands.iter().map(|command| system_folders(command, runner)).collect::<Result<Vec<_>>>()?;
    let mut assembly = Assembly {
        extent,
        build,
        overlay: overlay(&commands)?,
        needed: &failure.needed,
        files: BTreeSet::new(),
        passages: BTreeSet::new(),
        maps: BTreeMap::new(),
    };
    let mut probes = Probes::new();
    for ((command, needed), system) in commands.iter().zip(&failure.needed).zip(&system) {
        if command.is_a_run {
            // Those that it names by their whole paths belong to the project, like its sources.
            assembly.files.extend(needed.reads.iter().filter(|name| name.starts_with(b"/")).map(|name| name.to_vec()));
            continue;
        }
        let named = command.args.iter().filter(|arg| !arg.is_overlay()).filter_map(Argument::path);
        let mut names: Vec<Vec<u8>> = named.chain(needed.reads.iter().map(|name| &name[..])).map(Vec::from).collect();
        names.extend(assembly.probed_files(command, &names, system, &mut probes));
        names.extend(assembly.overlay.keys().cloned());
        for name in names {
            assembly.add(command, &command.dir, &name);
        }
    }
    assembly.files.retain(|file| !outputs.contains(file));
    let folders: Vec<_> = commands.iter().flat_map(|command| search_folders(command)).collect();
    // A `.gch` file is found by its place, so it keeps that as a source does.
    let precompiled: BTreeSet<_> = commands.iter().filter_map(|command| command.gch_output()).collect();
    assembly.passages.extend(precompiled.iter().map(|file| path::parent(file).to_vec()));
    let mut at_top: Vec<_> = commands.iter().filter_map(|command| command.target()).chain(outputs).collect();
    at_top.retain(|output| !precompiled.contains(output));
    let places = PathMap::new(&(&assembly.files | &precompiled), &folders, system.concat(), at_top);
    let mut entries = assembly.copies(&places)?;
    let mut sources: Vec<_> = assembly.files.iter().map(|file| assembly.on_disk(file).into()).collect();
    for (command, needed) in commands.iter().zip(&failure.needed).filter(|(command, _)| command.is_a_run) {
        sources.extend(Run::new(command, needed, &places).copy_data_files(&mut entries)?);
    }
    entries.extend(
        assembly.build_files(&places, &system).into_iter().map(|(name, text)| (name.into(), Entry::file(text))),
    );
    let tree = Snapshot::new(vec![Root::WHOLE_TREE], entries.into_iter().map(|(name, entry)| (name.into(), entry)));
    Ok(Copy { tree, sources, original_folders: assembly.original_folders(&places), project: places.project().into() })
}

/// For each file, the names that it asks for with `__has_include` or `#embed`.
type Probes = BTreeMap<Vec<u8>, Vec<Vec<u8>>>;

fn search_folders(command: &Command) -> impl Iterator<Item = Vec<u8>> {
    let searched = command.args.iter().filter(|arg| arg.is_search_folder() && arg.role != Role::PrebuiltModulePath);
    searched.filter_map(Argument::path).map(|name| absolute(&command.dir, name))
}

/// The paths in a map.
fn paths_in(map: &modulemap::ModuleMap) -> impl Iterator<Item = &Text> {
    let members = map.modules.iter().flat_map(|module| &module.members).filter_map(|member| match &member.kind {
        MemberKind::Header(header) => Some(&header.path),
        MemberKind::UmbrellaDirectory(folder) => Some(folder),
        _ => None,
    });
    members.chain(map.modules.iter().filter_map(|module| module.extern_path.as_ref()))
}

/// Each textual header's line and path.
fn textual_headers(map: &modulemap::ModuleMap) -> impl Iterator<Item = (&Range<usize>, &Text)> {
    map.modules.iter().flat_map(|module| &module.members).filter_map(|member| match &member.kind {
        MemberKind::Header(header) if header.role == modulemap::HeaderRole::Textual => {
            Some((&member.range, &header.path))
        }
        _ => None,
    })
}

fn or_dot(name: Vec<u8>) -> Vec<u8> {
    if name.is_empty() { b".".to_vec() } else { name }
}

impl Assembly<'_> {
    fn on_disk<'a>(&'a self, file: &'a [u8]) -> &'a std::path::Path {
        platform::path(self.overlay.get(file).map_or(file, Vec::as_slice))
    }

    fn holds_files(&self, folder: &[u8]) -> bool {
        self.files
            .range(folder.to_vec()..)
            .take_while(|file| file.starts_with(folder))
            .any(|file| is_within(folder, file))
    }

    /// The files whose mere presence counts. GCC lists none of them, nor does Clang after a crash.
    fn probed_files(
        &self,
        command: &Command,
        read: &[Vec<u8>],
        system: &[Vec<u8>],
        probes: &mut Probes,
    ) -> Vec<Vec<u8>> {
        static PROBE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)(?:__has_(?:include|include_next|embed)\s*\(|#\s*embed)\s*["<]([^">\n]+)"#)
                .expect("the pattern is valid")
        });
        let folders: Vec<_> = search_folders(command).chain(system.iter().cloned()).collect();
        let mut found = Vec::new();
        if command.action.as_ref().is_some_and(|action| action.mapper.is_some()) {
            let is_read_from =
                |folder: &&Vec<u8>| read.iter().any(|file| is_within(folder, &absolute(&command.dir, file)));
            found.extend(
                folders.iter().filter(is_read_from).map(|folder| absolute(folder, toolchain::GCC_PROBED_HEADER)),
            );
        }
        for file in read.iter().map(|name| absolute(&command.dir, name)).filter(|file| !is_clangs_own(file)) {
            let names = probes.entry(file.clone()).or_insert_with(|| {
                let is_file = self.on_disk(&file).is_file();
                let text = if is_file { fs::read(self.on_disk(&file)).unwrap_or_default() } else { Vec::new() };
                PROBE.captures_iter(&text).map(|probe| probe[1].to_vec()).collect()
            });
            for name in names {
                let places = [path::parent(&file)].into_iter().chain(folders.iter().map(Vec::as_slice));
                found.extend(places.map(|folder| absolute(folder, name)).find(|file| self.on_disk(file).is_file()));
            }
        }
        found
    }

    fn original_folders(&self, places: &PathMap) -> Vec<PathBuf> {
        let own = self.files.iter().filter(|file| !places.is_system(file));
        let mut folders: BTreeSet<&[u8]> = own.map(|file| path::parent(platform::bytes(self.on_disk(file)))).collect();
        folders.extend(self.needed.iter().map(|needed| &self.build.commands[needed.command].dir[..]));
        folders.insert(places.project());
        // The compiler needs the system's own files.
        let holds_the_system =
            |folder: &[u8]| matches!(folder, b"/" | b"/usr" | b"/etc" | b"/dev") || places.is_system(folder);
        folders
            .into_iter()
            .filter(|folder| !holds_the_system(folder))
            .map(|folder| platform::path(folder).into())
            .collect()
    }

    /// The textual headers that the copy does without, unless something reads them.
    fn optional_headers<'m>(&self, map: &'m modulemap::ModuleMap) -> Vec<(&'m Range<usize>, &'m Text)> {
        if self.extent != Extent::Full { textual_headers(map).collect() } else { Vec::new() }
    }

    /// Adds a file if it is one. A map brings all that it lists, as Clang looks for each of those.
    fn add(&mut self, command: &Command, dir: &[u8], name: &[u8]) {
        let mut open = vec![(dir.to_vec(), name.to_vec())];
        while let Some((dir, name)) = open.pop() {
            let file = absolute(&dir, &name);
            if !self.on_disk(&file).is_file() || is_clangs_own(&file) {
                continue;
            }
            self.passages.extend(name.find("/../").map(|up| absolute(&dir, &name[..up])));
            let is_map = matches!(path::extension(&file), b"cppmap" | b"modulemap" | b"map");
            if !self.files.insert(file.clone()) || !(is_map || command.paths(&[Role::ModuleMapFile]).contains(&file)) {
                continue;
            }
            let from_command = if command.has_flag(flags::MAP_HOME_IS_CWD) { Some(command.dir.clone()) } else { None };
            let home = from_command.clone().unwrap_or(path::parent(&file).to_vec());
            let map = modulemap::parse(&fs::read(self.on_disk(&file)).unwrap_or_default());
            let optional: BTreeSet<_> =
                self.optional_headers(&map).iter().map(|(_, listed)| listed.range.start).collect();
            for listed in paths_in(&map).filter(|listed| !optional.contains(&listed.range.start)) {
                let below =
                    WalkDir::new(platform::path(&absolute(&home, &listed.value))).min_depth(1).into_iter().flatten();
                let names =
                    below.map(|item| platform::bytes(item.path()).to_vec()).chain([absolute(&home, &listed.value)]);
                open.extend(names.map(|name| (home.clone(), name)));
            }
            self.maps.insert(file, from_command);
        }
    }

    fn copies(&self, places: &PathMap) -> Result<BTreeMap<Vec<u8>, Entry>> {
        let mut entries = BTreeMap::new();
        let mut first_names = BTreeMap::new();
        for file in &self.files {
            let real = self.on_disk(file).canonicalize()?;
            let place = places.of(file);
            // To a compiler, two names of one file are not two files.
            let first: &Vec<u8> = first_names
                .entry(platform::identity_if_linked(&real.metadata()?).ok_or(real.clone()))
                .or_insert(place.clone());
            let entry = if *first == place {
                let text = fs::read(&real).with_context(|| format!("cannot read {}", real.display()))?;
                Entry::file(self.relocated(file, text, places))
            } else {
                Entry::new(Kind::Symlink, path::relative(path::parent(&place), first))
            };
            entries.insert(place, entry);
        }
        let passages = self.passages.iter().filter(|folder| !self.holds_files(folder)).map(|folder| places.of(folder));
        let in_project =
            passages.filter(|place| !place.is_empty() && !place.contains_str("/lib/gcc/") && !place.ends_with(b"/bin"));
        entries.extend(in_project.map(|place| (place, Entry::new(Kind::EmptyFolder, Vec::new()))));
        Ok(entries)
    }

    fn relocated(&self, file: &[u8], text: Vec<u8>, places: &PathMap) -> Vec<u8> {
        let place = places.of(file);
        let mut changes = Vec::new();
        if let Some(from_command) = self.maps.get(file) {
            let (old_home, new_home) =
                from_command.as_ref().map_or((path::parent(file), path::parent(&place)), |dir| (dir, &[]));
            let map = modulemap::parse(&text);
            for (line, listed) in self.optional_headers(&map) {
                let target = absolute(old_home, &listed.value);
                if !self.files.contains(&target) && !is_clangs_own(&target) {
                    changes.push((with_its_line(&text, line.clone()), Vec::new()));
                }
            }
            for listed in paths_in(&map) {
                let target = absolute(old_home, &listed.value);
                let name = path::relative(new_home, &[&places.of(&target)[..], b"/"].concat());
                let name = or_dot(name.trim_end_with(|c| c == '/').to_vec());
                if self.holds_files(&target) && name != listed.value {
                    changes.push((listed.range.clone(), modulemap::quote(&name)));
                }
            }
        } else if text.contains_str("\"/") || text.contains_str("</") {
            for reference in include_graph::scan(&text).references {
                if let Target::Header { name, .. } = &reference.target
                    && name.starts_with(b"/")
                    && self.files.contains(&absolute(b"/", name))
                {
                    changes.push((reference.operand, spell_include(&place, &places.of(&absolute(b"/", name)))));
                }
            }
        }
        rewrite(&text, 0..text.len(), changes)
    }
}
