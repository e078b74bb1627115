//! Deleting and moving files, with all that refers to them.

use std::collections::BTreeMap;
use std::ops::Range;

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use syntax::include_guard;
use toolchain::{Role, flags};

use super::{MakefileEdit, compile_by_path, cut};
use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::{Action, Edit, rewrite};
use crate::workspace::Snapshot;

/// Deletes a file with its lines in maps and its place among prerequisites.
pub fn forget_file(bundle: &Bundle, file: &File) -> Edit {
    let mut edit = Edit::default();
    edit.delete(&file.path);
    for listing in bundle.reach().listings[file.id].iter() {
        cut(&mut edit, bundle.file(listing.map), listing.member.clone());
    }
    for span in bundle.build().prerequisite_spans(&file.path) {
        super::makefile_edit::replace_span(&mut edit, bundle, span, b"");
    }
    edit
}

/// Empties the header that GCC 15 and later need to exist, although nothing includes it. `None` for any other file.
pub fn forget_probed_header(bundle: &Bundle, file: &File) -> Option<Edit> {
    let has_gcc_modules = || bundle.build().steps.iter().any(|step| step.action.mapper.is_some());
    if !file.path.ends_with(toolchain::GCC_PROBED_HEADER) || !has_gcc_modules() {
        return None;
    }
    let mut edit = Edit::default();
    edit.remove(&file.path, 0..file.text().len());
    Some(edit)
}

/// Deletes a file with all that names it, its includes too.
pub fn remove_file(bundle: &Bundle, file: &File) -> Edit {
    let mut edit = forget_file(bundle, file);
    for (includer, reference) in &bundle.reach().includers[file.id] {
        let includer = bundle.file(*includer);
        cut(&mut edit, includer, includer.blob.scan().references[*reference].range.clone());
    }
    edit
}

/// How a file at `from` includes one at `to` without any search path.
pub fn spell_include(from: &[u8], to: &[u8]) -> Vec<u8> {
    [b"\"", &path::relative(path::parent(from), to)[..], b"\""].concat()
}

/// The line with which the file at `from` includes a header. A library's header is named as its library does, so that
/// it counts as the system's where it did before.
pub fn include_line(bundle: &Bundle, from: &[u8], header: FileId) -> Vec<u8> {
    let by_path = || spell_include(from, &bundle.file(header).path);
    [b"#include ", &library_name(bundle, header).map_or_else(by_path, <[u8]>::to_vec)[..], b"\n"].concat()
}

/// The name in angle brackets by which some file includes a header.
pub fn library_name(bundle: &Bundle, header: FileId) -> Option<&[u8]> {
    let reach = bundle.reach();
    for (includer, index) in &reach.includers[header] {
        let file = bundle.file(*includer);
        let reference = &file.blob.scan().references[*index];
        let is_angled = matches!(reference.target, Target::Header { angled: true, next: false, .. });
        if is_angled && reach.targets[*includer][*index].len() == 1 {
            return Some(&file.text()[reference.operand.clone()]);
        }
    }
    None
}

/// The three lines of a header's guard, and then any `#pragma once`.
pub fn guard_lines(header: &File) -> Vec<Range<usize>> {
    let (text, scan) = (header.text(), header.blob.scan());
    let guard = include_guard(text, scan, header.source()).into_iter().flatten();
    let once = scan.directives.iter().filter(|directive| directive.is_pragma_once(text));
    guard.chain(once).map(|directive| directive.range.clone()).collect()
}

/// The text of a header without its guard, fit to stand in `host`.
pub fn content_for(bundle: &Bundle, header: &File, host: &File) -> Vec<u8> {
    let (text, scan) = (header.text(), header.blob.scan());
    let mut changes: Vec<_> = guard_lines(header).into_iter().map(|line| (line, Vec::new())).collect();
    for (reference, targets) in scan.references.iter().zip(&bundle.reach().targets[header.id]) {
        let (Target::Header { name, angled, next }, [target]) = (&reference.target, &targets[..]) else { continue };
        let target = &bundle.file(*target).path;
        let beside = !angled && path::join(path::parent(&header.path), name) == **target;
        let changes_its_folder = beside && path::parent(&header.path) != path::parent(&host.path);
        if *next || changes_its_folder {
            changes.push((reference.range.clone(), [b"#include ", &spell_include(&host.path, target)[..]].concat()));
        }
    }
    let start = base::bom_length(text);
    rewrite(text, start..text.len(), changes).trim().to_vec()
}

/// New paths for files and outputs, and new names for modules.
#[derive(Default, Clone)]
pub struct Moves {
    pub files: BTreeMap<FileId, Vec<u8>>,
    pub outputs: BTreeMap<Vec<u8>, Vec<u8>>,
    pub modules: BTreeMap<BString, BString>,
    /// Whether every include is spelled anew, so that the search paths can go.
    pub drop_search_paths: bool,
    /// Whether includes stay as they are, as their folder moves in `outputs` and the search path follows it.
    pub keep_includes: bool,
}

impl Moves {
    pub fn edit(&self, bundle: &Bundle) -> Option<Edit> {
        let mut edit = self.in_commands(bundle)?;
        edit.patches
            .extend(self.files.iter().map(|(id, to)| (bundle.file(*id).path.clone(), Action::Rename(to[..].into()))));
        for file in bundle.files_of(Class::Cpp) {
            self.in_source(bundle, file, &mut edit);
        }
        let reach = bundle.reach();
        for (id, listings) in reach.listings.iter().enumerate() {
            for listing in
                listings.iter().filter(|listing| self.files.contains_key(&id) || self.files.contains_key(&listing.map))
            {
                let name = path::relative(reach.home_of(self.place(bundle, listing.map)), self.place(bundle, id));
                edit.replace(&bundle.file(listing.map).path, listing.path.clone(), modulemap::quote(&name));
            }
        }
        for map in bundle.files_of(Class::ModuleMap) {
            for module in &map.blob.module_map().modules {
                let mentioned = module.members.iter().filter_map(|member| match &member.kind {
                    modulemap::MemberKind::Use(id)
                    | modulemap::MemberKind::Export(id)
                    | modulemap::MemberKind::Conflict(id) => id.first(),
                    _ => None,
                });
                let own = if module.parent.is_none() { module.id.first() } else { None };
                for name in own.into_iter().chain(mentioned) {
                    if let Some(new) = self.modules.get(name.value.as_bstr()) {
                        edit.replace(&map.path, name.range.clone(), modulemap::spell_module_name(new));
                    }
                }
            }
        }
        Some(edit)
    }

    fn place<'a>(&'a self, bundle: &'a Bundle, file: FileId) -> &'a [u8] {
        self.files.get(&file).map_or(&bundle.file(file).path, |moved| moved)
    }

    fn in_source(&self, bundle: &Bundle, file: &File, edit: &mut Edit) {
        let scan = file.blob.scan();
        if let Some((module, new)) =
            scan.module.as_ref().and_then(|module| Some((module, self.modules.get(&module.name)?)))
        {
            edit.replace(&file.path, module.operand.clone(), new);
        }
        for (reference, targets) in scan.references.iter().zip(&bundle.reach().targets[file.id]) {
            match (&reference.target, &targets[..]) {
                (Target::Module(name), _) => {
                    let Some(new) = self.modules.get(name) else { continue };
                    edit.replace(&file.path, reference.operand.clone(), &new[new.find_byte(b':').unwrap_or(0)..]);
                }
                _ if self.keep_includes => {}
                (_, [target])
                    if self.drop_search_paths
                        || self.files.contains_key(target)
                        || self.files.contains_key(&file.id) =>
                {
                    let name = spell_include(self.place(bundle, file.id), self.place(bundle, *target));
                    let (before, after): (&[u8], &[u8]) =
                        if reference.import { (b"", b"") } else { (b"#include ", b"") };
                    let range = if reference.import { &reference.operand } else { &reference.range };
                    edit.replace(&file.path, range.clone(), [before, &name, after].concat());
                }
                _ => {}
            }
        }
    }

    /// A `.gch` file is found by its header's name, so it moves exactly when that does.
    fn keep_beside_headers(&self, bundle: &Bundle, makefile_edit: &mut MakefileEdit) {
        for step in &bundle.build().steps {
            let (Some(output), Some(header)) = (step.action.gch_output(), step.header(&bundle.snapshot)) else {
                continue;
            };
            let output = path::join(&step.dir, output);
            match bundle.id_of(header).and_then(|id| self.files.get(&id)) {
                Some(moved) => makefile_edit.moved.insert(output, [moved, &b".gch"[..]].concat()),
                None => makefile_edit.moved.remove(&output),
            };
        }
    }

    fn in_commands(&self, bundle: &Bundle) -> Option<Edit> {
        let mut makefile_edit = MakefileEdit::new(bundle);
        makefile_edit.moved = self.outputs.clone();
        makefile_edit.moved.extend(self.files.iter().map(|(id, to)| (bundle.file(*id).path.to_vec(), to.clone())));
        self.keep_beside_headers(bundle, &mut makefile_edit);
        let renamed = |name: &[u8]| self.modules.get(name.as_bstr()).map_or(name.to_vec(), |new| new.to_vec());
        for (index, step) in bundle.build().steps.iter().enumerate() {
            for (place, arg) in step.line().args.iter().enumerate() {
                let old = step.path_of(arg);
                let file = makefile_edit.moved.get(&old).map(|new| path::relative(&step.dir, new));
                let value = match (arg.role, arg.value.split_once_str("=")) {
                    (Role::QuoteDir | Role::IncludeDir | Role::SystemDir | Role::AfterDir, _)
                        if self.drop_search_paths && !old.starts_with(b"/") =>
                    {
                        makefile_edit.drop_arg(index, place);
                        continue;
                    }
                    (Role::QuoteDir | Role::IncludeDir | Role::SystemDir | Role::AfterDir, _) if self.keep_includes => {
                        file.unwrap_or(arg.value.to_vec())
                    }
                    (Role::Input, _) if step.action.searches_input && self.keep_includes => continue,
                    (Role::Input, _) if step.action.searches_input => {
                        let found = step.find_input(&bundle.snapshot, &arg.value).and_then(|file| bundle.id_of(file));
                        if let Some(id) = found.filter(|id| self.drop_search_paths || self.files.contains_key(id)) {
                            compile_by_path(&mut makefile_edit, index, self.place(bundle, id));
                        }
                        continue;
                    }
                    (Role::PrebuiltModulePath, _) => {
                        match self.outputs.iter().find(|(from, _)| path::parent(from) == old) {
                            Some((_, to)) if path::parent(to) == step.dir => b".".to_vec(),
                            _ => continue,
                        }
                    }
                    (Role::ModuleName, _) => renamed(&arg.value),
                    (Role::ModuleFile, Some((name, old))) => [renamed(name), file.unwrap_or(old.to_vec())].join(&b'='),
                    (
                        Role::Input
                        | Role::Output
                        | Role::ModuleOutput
                        | Role::ModuleFile
                        | Role::ModuleMapFile
                        | Role::IncludePch
                        | Role::ForcedInclude,
                        _,
                    ) => file.unwrap_or(arg.value.to_vec()),
                    _ => continue,
                };
                makefile_edit.set_value(index, place, &value);
            }
        }
        if makefile_edit.is_empty() { Some(Edit::default()) } else { makefile_edit.finish() }
    }
}

/// The bundle that a tree holds, without what an earlier build has left in it.
pub fn fresh_bundle(tree: Snapshot) -> Bundle {
    let found = Bundle::new(super::without_header_rules(&tree, |_| false).unwrap_or(tree), Default::default());
    let edit = stale_outputs(&found);
    match edit.apply(&found.snapshot) {
        Some(fresh) if !edit.is_empty() => Bundle::new(fresh, Default::default()),
        _ => found,
    }
}

/// Deletes the files that the build makes.
pub fn stale_outputs(bundle: &Bundle) -> Edit {
    let (build, mut edit) = (bundle.build(), Edit::default());
    let is_output = |file: &[u8]| build.producer(file).is_some() || flags::is_gcc_module(file);
    let files = bundle.snapshot.entries().map(|(file, _)| file);
    for file in files.filter(|file| is_output(file) && !bundle.snapshot.is_root(file)) {
        edit.delete(file);
    }
    edit
}
