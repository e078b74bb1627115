//! Copying what a failure needs, with the paths in commands, maps and includes rewritten.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;

use anyhow::{Context, Result};
use base::path;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use makefile::quote_in_recipe;
use modulemap::{MemberKind, Text};
use toolchain::{Role, Toolchain};
use walkdir::WalkDir;

use super::command::{Argument, Command, absolute};
use super::compiler::{is_clangs_own, system_folders};
use super::path_map::{PathMap, is_within};
use super::replay::{Failure, Needed};
use super::source::Build;
use crate::edit::rewrite;
use crate::platform;
use crate::process::CommandRunner;
use crate::rewrite::{spell_include, with_its_line};
use crate::workspace::{Entry, Kind, Root, Snapshot};

const FOLDER_ROLES: [Role; 5] = [Role::QuoteDir, Role::IncludeDir, Role::SystemDir, Role::AfterDir, Role::Sysroot];

struct Assembly<'a> {
    lean: bool,
    build: &'a Build,
    needed: &'a [Needed],
    files: BTreeSet<Vec<u8>>,
    /// Those that a path passes through on its way up with `..`.
    passages: BTreeSet<Vec<u8>>,
    /// Each module map, with the folder from which its paths start if that is a command's.
    maps: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
}

/// A `lean` one lacks the textual headers that maps list and nothing reads. Bazel lists every system header so.
pub fn bundle(build: &Build, failure: &Failure, lean: bool, runner: &CommandRunner) -> Result<Snapshot> {
    let commands: Vec<_> = failure.needed.iter().map(|needed| &build.commands[needed.command]).collect();
    let outputs: Vec<_> = commands.iter().flat_map(|command| command.outputs()).collect();
    let (files, passages, maps) = Default::default();
    let mut assembly = Assembly { lean, build, needed: &failure.needed, files, passages, maps };
    for (command, needed) in commands.iter().zip(&failure.needed) {
        let named = command.args.iter().filter(|arg| !arg.is_flag("-ivfsoverlay")).filter_map(Argument::path);
        let names =
            named.chain(needed.reads.iter().map(|name| &name[..])).chain(build.overlay.keys().map(Vec::as_slice));
        for name in names {
            assembly.add(command, &command.dir, name);
        }
    }
    assembly.files.retain(|file| !outputs.contains(file));
    let system = commands.iter().map(|command| system_folders(command, runner)).collect::<Result<Vec<_>>>()?;
    let folders: Vec<_> = commands.iter().flat_map(|command| command.paths(&FOLDER_ROLES)).collect();
    // A `.gch` file is found by its place, so it keeps that as a source does.
    let precompiled: BTreeSet<_> = commands.iter().filter_map(|command| command.gch_output()).collect();
    assembly.passages.extend(precompiled.iter().map(|file| path::parent(file).to_vec()));
    let mut at_top: Vec<_> = commands.iter().filter_map(|command| command.target()).chain(outputs).collect();
    at_top.retain(|output| !precompiled.contains(output));
    let places = PathMap::new(&(&assembly.files | &precompiled), &folders, system.concat(), at_top);
    let mut entries = assembly.copies(&places)?;
    entries.insert(b"Makefile".to_vec(), Entry::file(assembly.makefile(&places, &system)));
    Ok(Snapshot::new(vec![Root::WHOLE_TREE], entries.into_iter().map(|(name, entry)| (name.into(), entry))))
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
        platform::path(self.build.overlay.get(file).map_or(file, Vec::as_slice))
    }

    fn holds_files(&self, folder: &[u8]) -> bool {
        self.files
            .range(folder.to_vec()..)
            .take_while(|file| file.starts_with(folder))
            .any(|file| is_within(folder, file))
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
            let from_command = command.has_flag("-fmodule-map-file-home-is-cwd").then(|| command.dir.clone());
            let home = from_command.clone().unwrap_or(path::parent(&file).to_vec());
            let map = modulemap::parse(&fs::read(self.on_disk(&file)).unwrap_or_default());
            let optional: BTreeSet<_> =
                textual_headers(&map).filter(|_| self.lean).map(|(_, listed)| listed.range.start).collect();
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
        let (mut entries, mut first_names) = (BTreeMap::new(), BTreeMap::new());
        for file in &self.files {
            let (real, place) = (self.on_disk(file).canonicalize()?, places.of(file));
            // To a compiler, two names of one file are not two files.
            let first: &Vec<u8> = first_names.entry(real.clone()).or_insert(place.clone());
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
        let (place, mut changes) = (places.of(file), Vec::new());
        if let Some(from_command) = self.maps.get(file) {
            let (old_home, new_home) =
                from_command.as_ref().map_or((path::parent(file), path::parent(&place)), |dir| (dir, &[]));
            let map = modulemap::parse(&text);
            for (line, listed) in textual_headers(&map).filter(|_| self.lean) {
                let target = absolute(old_home, &listed.value);
                let is_left_out = !self.files.contains(&target) && !is_clangs_own(&target);
                changes.extend(is_left_out.then(|| (with_its_line(&text, line.clone()), Vec::new())));
            }
            for listed in paths_in(&map) {
                let target = absolute(old_home, &listed.value);
                let name = path::relative(new_home, &[&places.of(&target)[..], b"/"].concat());
                let name = or_dot(name.trim_end_with(|c| c == '/').to_vec());
                changes.extend(
                    (self.holds_files(&target) && name != listed.value)
                        .then(|| (listed.range.clone(), modulemap::quote(&name))),
                );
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

    fn words(&self, command: &Command, arg: &Argument, places: &PathMap) -> Vec<BString> {
        let Some(file) = arg.path().map(|name| absolute(&command.dir, name)) else { return arg.words.clone() };
        match arg.role {
            Role::ModuleCachePath => arg.with_path(b"module-cache"),
            Role::PrebuiltModulePath if places.outputs.keys().any(|output| path::parent(output) == file) => {
                arg.with_path(b".")
            }
            _ if arg.is_flag("-ivfsoverlay") && !self.build.overlay.is_empty() => Vec::new(),
            _ if is_clangs_own(&[&file[..], b"/"].concat()) => arg.words.clone(),
            Role::Output if command.gch_output().is_some() => arg.with_path(&places.of(&file)),
            _ if places.outputs.contains_key(&file) || self.files.contains(&file) => arg.with_path(&places.of(&file)),
            role if FOLDER_ROLES.contains(&role)
                || role == Role::PrebuiltModulePath
                || arg.words[0].starts_with(b"-L") =>
            {
                let is_used = self.holds_files(&file) || self.passages.contains(&file);
                if is_used { arg.with_path(&or_dot(places.of(&file))) } else { Vec::new() }
            }
            _ => arg.words.clone(),
        }
    }

    /// Puts the copies in the place of the folders that the compiler would search on its own.
    fn system_flags(&self, command: &Command, folders: &[Vec<u8>], places: &PathMap) -> Vec<BString> {
        let (mut words, mut flag) = (Vec::<BString>::new(), "-isystem");
        for folder in folders {
            if is_clangs_own(folder) {
                flag = "-idirafter";
            } else if self.holds_files(folder) {
                words.extend([flag.into(), places.of(folder).into()]);
            }
        }
        if !words.is_empty() {
            words.insert(0, command.toolchain().unwrap_or(Toolchain::Gcc).no_system_headers_flag().into());
        }
        words
    }

    fn makefile(&self, places: &PathMap, system: &[Vec<Vec<u8>>]) -> Vec<u8> {
        let commands = &self.build.commands;
        let target = |index: usize| {
            let name = commands[index].target().and_then(|file| makefile::quote_target(&places.of(&file)));
            name.map_or(b"check".to_vec(), Into::into)
        };
        let compilers =
            self.needed.iter().map(|needed| &commands[needed.command]).filter(|command| command.is_compiler);
        let compiler = compilers.map(|command| command.program.clone()).next_back().unwrap_or_default();
        let goal = self.needed.last().map(|needed| target(needed.command)).unwrap_or_default();
        let mut text =
            bstr::concat([b"CXX = ", &quote_in_recipe(&compiler).replace("#", "\\#")[..], b"\n\nall: ", &goal, b"\n"]);
        for (needed, folders) in self.needed.iter().zip(system) {
            let command = &commands[needed.command];
            let program = match &command.program {
                program if *program == compiler => "$(CXX)".into(),
                program if command.is_compiler => quote_in_recipe(program),
                program => [b"./", &places.of(&absolute(&command.dir, program))[..]].concat().into(),
            };
            let words = command
                .args
                .iter()
                .flat_map(|arg| self.words(command, arg, places))
                .chain(self.system_flags(command, folders, places));
            let sources = command.paths(&[Role::Input]).into_iter().filter(|input| self.files.contains(input));
            let sources =
                sources.filter_map(|source| makefile::quote_target(&places.of(&source))).map(|name| name.to_vec());
            let prerequisites = sources.chain(needed.uses.iter().map(|used| target(*used)));
            let prerequisites = bstr::concat(prerequisites.map(|name| [&b" "[..], &name].concat()));
            let recipe = bstr::join(" ", [program].into_iter().chain(words.map(|word| quote_in_recipe(&word))));
            text.extend(bstr::concat([
                b"\n",
                &target(needed.command)[..],
                b":",
                &prerequisites,
                b"\n\t",
                &recipe,
                b"\n",
            ]));
        }
        text
    }
}
