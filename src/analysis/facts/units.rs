//! The build's commands as plain translation units, which Clang can read without any compiled module.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base::path;
use bstr::{BString, ByteSlice};
use include_graph::{DirectiveKind, Target};
use toolchain::{Argument, Role, Toolchain, flags, gcc_dialect, stand_in};

use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::Edit;
use crate::platform;
use crate::workspace::{Snapshot, Step, disk};

pub struct Units {
    pub folder: PathBuf,
    /// The copy of the bundle that they include.
    pub top: PathBuf,
    pub list: Vec<Unit>,
}

pub struct Unit {
    /// The source of its command, for messages.
    pub name: BString,
    pub dir: BString,
    /// All words after the program's.
    pub arguments: Vec<OsString>,
}

impl Units {
    /// A command gets no unit if a later one reads its sources with the same flags. `plain` is the bundle's tree
    /// [`without_module_syntax`].
    pub fn write(bundle: &Bundle, plain: &Snapshot, folder: &Path) -> Result<Units> {
        let top = folder.join("tree");
        disk::write_tree(plain, &top)?;
        let mut covered: Vec<(Vec<Argument>, Vec<bool>)> = Vec::new();
        let mut list = Vec::new();
        for (index, step) in bundle.build().steps.iter().enumerate().rev().filter(|(_, step)| step.needed) {
            let mut own = sources(bundle, index);
            if own.is_empty() {
                continue;
            }
            let (mut flags, imported) = (flags_of(bundle, step), imported(bundle, index));
            add_folders_of(&imported, bundle, step, &mut flags);
            let place = covered.iter().position(|(other, _)| *other == flags).unwrap_or(covered.len());
            if place == covered.len() {
                covered.push((flags.clone(), vec![false; bundle.files().len()]));
            }
            own.retain(|file| !covered[place].1[*file]);
            let Some(name) = own.first().map(|file| bundle.file(*file).path[..].into()) else { continue };
            let files: Vec<FileId> = imported.into_iter().chain(own).collect();
            for file in bundle.reach().closure(files.iter().copied(), |_| true) {
                covered[place].1[file] = true;
            }

            let is_clang = step.action.toolchain == Some(Toolchain::Clang);
            let mut text = if is_clang { Vec::new() } else { gcc_dialect::PRELUDE.as_bytes().to_vec() };
            for file in files {
                text.extend([b"#include \"tree/", &bundle.file(file).path[..], b"\"\n"].concat());
            }
            let source = folder.join(format!("unit{index}"));
            std::fs::write(&source, text)?;
            let words = flags.iter().flat_map(|flag| &flag.words).map(|word| platform::os(word).into());
            let language = if compiles_c(step) { flags::AS_C } else { flags::AS_CXX };
            let arguments = words.chain([language.into(), source.into()]).collect();
            list.push(Unit { name, dir: step.dir.clone(), arguments });
        }
        ensure!(!list.is_empty(), "no command is known that compiles a source of the input");
        Ok(Units { folder: folder.into(), top, list })
    }

    /// The file of the bundle that Clang has named so while it read this unit.
    pub fn file(&self, bundle: &Bundle, unit: &Unit, name: &[u8]) -> Option<FileId> {
        let name = path::join(&unit.dir, name);
        bundle.find(path::below(platform::bytes(&self.top), &name).unwrap_or(&name))
    }
}

fn compiles_c(step: &Step) -> bool {
    match step.line().values(Role::Language).last() {
        Some(language) => language == "c" || language == "c-header",
        None => step.line().values(Role::Input).any(|input| matches!(path::extension(input), b"c" | b"i")),
    }
}

/// A macro that no file mentions does not set a command apart. The host's headers may mention any.
fn flags_of(bundle: &Bundle, step: &Step) -> Vec<Argument> {
    let words: Vec<BString> = step.words().iter().map(|word| word.text.clone()).collect();
    let mut flags = stand_in::flags(&words, step.action.toolchain);
    let reads_outside = !step.line().has(Role::NoStandardIncludes);
    flags.retain(|flag| {
        let name = flag.value.split_str("=").next().unwrap_or_default();
        flag.role != Role::Define
            || reads_outside
            || bundle.files_of(Class::Cpp).any(|file| file.text().contains_str(name))
    });
    flags
}

/// An imported module may find its headers in folders that only its own command names.
fn add_folders_of(imported: &[FileId], bundle: &Bundle, importer: &Step, flags: &mut Vec<Argument>) {
    for (step, roots) in bundle.build().steps.iter().zip(&bundle.reach().roots) {
        if step.dir != importer.dir || !step.makes_module || !roots.iter().any(|root| imported.contains(root)) {
            continue;
        }
        let words: Vec<BString> = step.words().iter().map(|word| word.text.clone()).collect();
        for flag in stand_in::flags(&words, step.action.toolchain) {
            if matches!(flag.role, Role::QuoteDir | Role::IncludeDir | Role::SystemDir) && !flags.contains(&flag) {
                flags.push(flag);
            }
        }
    }
}

/// The files that a command starts from, but for those that its flags include.
fn sources(bundle: &Bundle, step: usize) -> Vec<FileId> {
    let forced: Vec<_> = bundle.build().steps[step].line().values(Role::ForcedInclude).collect();
    let is_source = |id: &FileId| {
        let file = bundle.file(*id);
        file.class == Class::Cpp && !forced.iter().any(|name| path::file_name(name) == path::file_name(&file.path))
    };
    bundle.reach().roots[step].iter().copied().filter(is_source).collect()
}

/// The sources of the named modules and the precompiled headers that a command uses, each after those that it uses.
fn imported(bundle: &Bundle, step: usize) -> Vec<FileId> {
    let (steps, reach) = (&bundle.build().steps, bundle.reach());
    let mut files: Vec<FileId> = Vec::new();
    for header in steps[step].paths(Role::IncludePch).filter_map(|file| bundle.build().producer(&file)) {
        files.extend(sources(bundle, header));
    }
    let own = sources(bundle, step);
    let implemented: Vec<_> = own.iter().filter_map(|id| bundle.file(*id).blob.scan().module.as_ref()).collect();
    let interface = |id: &FileId| bundle.file(*id).blob.scan().module.as_ref().filter(|module| module.importable);
    let all = || (0..steps.len()).flat_map(|step| sources(bundle, step));
    let primary = all().filter(|id| interface(id).is_some_and(|it| implemented.iter().any(|own| own.name == it.name)));
    let used = reach.closure(primary.chain(own.iter().copied()), |_| true);
    for file in all().filter(|id| interface(id).is_some() && used.contains(id) && !own.contains(id)) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

/// Turns module units into plain headers, and leaves each declaration at its line and column.
pub fn without_module_syntax(bundle: &Bundle) -> Result<Snapshot> {
    let mut edit = Edit::default();
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        let text = gcc_dialect::for_clang(&plain_text(file));
        if text != file.text() {
            edit.replace(&file.path, 0..file.text().len(), text);
        }
    }
    edit.apply(&bundle.snapshot).context("its modules cannot be made plain")
}

fn plain_text(file: &File) -> Vec<u8> {
    let (scan, source) = (file.blob.scan(), file.source());
    let mut hidden: Vec<_> = scan.global_fragment.iter().chain(&scan.private_fragment).cloned().collect();
    hidden.extend(scan.module.iter().map(|module| module.range.clone()));
    for at in (0..source.len()).filter(|at| source.at(*at) == b"export") {
        hidden.push(source.bytes(at..at + 1));
        if let Some(close) = source.closer(at + 1, b"{") {
            hidden.extend([source.bytes(at + 1..at + 2), source.bytes(close..close + 1)]);
        }
    }
    for directive in &scan.directives {
        let kind = directive.kind(file.text());
        let makes_a_system_header =
            kind == DirectiveKind::Pragma && file.text()[directive.operand.clone()].ends_with(b"system_header");
        if kind == DirectiveKind::LineMarker || makes_a_system_header {
            hidden.push(directive.range.clone());
        }
    }
    let imports = scan.references.iter().filter(|reference| reference.import);
    hidden.extend(imports.clone().map(|import| import.range.clone()));

    let mut text = file.text().to_vec();
    for byte in hidden.into_iter().flatten() {
        if text[byte] != b'\n' {
            text[byte] = b' ';
        }
    }
    for import in imports.rev().filter(|import| matches!(import.target, Target::Header { .. })) {
        text.splice(import.range.clone(), [b"#include ", &file.text()[import.operand.clone()]].concat());
    }
    text
}

/// Turns the lines and columns that Clang gives into offsets.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &[u8]) -> Lines {
        Lines([0].into_iter().chain(text.find_iter("\n").map(|end| end + 1)).collect())
    }

    pub fn offset(&self, line: u32, column: u32) -> Option<usize> {
        Some(self.0.get((line as usize).checked_sub(1)?)? + (column as usize).checked_sub(1)?)
    }
}
