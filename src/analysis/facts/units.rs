//! The flat units as libclang reads them: with Clang's flags, and over a copy of the bundle without module syntax.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use base::path;
use bstr::{BString, ByteSlice};
use include_graph::{DirectiveKind, Target};
use rustc_hash::FxHashMap;
use toolchain::{Role, Toolchain, flags, gcc_dialect, stand_in};

use crate::analysis::flat_units::{Imports, flat_units};
use crate::analysis::{Bundle, Class, File, FileId};
use crate::platform;
use crate::workspace::{Entry, Root, Snapshot, Step};

pub struct Units {
    pub folder: PathBuf,
    /// The copy of the bundle that they include.
    pub top: PathBuf,
    pub list: Vec<Unit>,
    /// What has to be written into the folder.
    pub files: Snapshot,
}

pub struct Unit {
    /// The source of its command, for messages.
    pub name: BString,
    pub dir: BString,
    /// All words after the program's.
    pub arguments: Vec<OsString>,
}

impl Units {
    pub fn new(bundle: &Bundle, folder: &Path) -> Result<Units> {
        let (mut list, mut files) = (Vec::new(), plain_files(bundle));
        let is_mentioned = std::cell::RefCell::new(FxHashMap::default());
        // A macro that no file mentions does not set a command apart. The host's headers may mention any.
        let flags_of = |step: &Step| {
            let mut flags = stand_in::flags(&step.texts(), step.action.toolchain);
            if step.line().has(Role::NoStandardIncludes) {
                flags.retain(|flag| {
                    let name = flag.value.split_str("=").next().unwrap_or_default();
                    let search = || bundle.files_of(Class::Cpp).any(|file| file.text().contains_str(name));
                    flag.role != Role::Define || *is_mentioned.borrow_mut().entry(name.to_vec()).or_insert_with(search)
                });
            }
            flags
        };
        for unit in flat_units(bundle, Imports::AsText, flags_of) {
            let step = &bundle.build().steps[unit.step];
            let prelude = if step.action.toolchain == Some(Toolchain::Clang) { "" } else { gcc_dialect::PRELUDE };
            let source = format!("unit{}", unit.step);
            files.push((source.as_bytes().into(), Entry::file([prelude.as_bytes(), &unit.text(bundle)].concat())));
            let words = unit.flags.iter().flat_map(|flag| &flag.words).map(|word| platform::os(word).into());
            let language = if unit.is_c(bundle) { flags::AS_C } else { flags::AS_CXX };
            list.push(Unit {
                name: unit.files.last().map_or_else(BString::default, |file| bundle.file(*file).path[..].into()),
                dir: step.dir.clone(),
                arguments: words.chain([language.into(), folder.join(source).into()]).collect(),
            });
        }
        ensure!(!list.is_empty(), "no command is known that compiles a source of the input");
        let files = Snapshot::new(vec![Root::WHOLE_TREE], files);
        Ok(Units { folder: folder.into(), top: folder.join("tree"), list, files })
    }

    /// The file of the bundle that Clang has named so while it read this unit.
    pub fn file(&self, bundle: &Bundle, unit: &Unit, name: &[u8]) -> Option<FileId> {
        let name = path::join(&unit.dir, name);
        bundle.find(path::below(platform::bytes(&self.top), &name).unwrap_or(&name))
    }
}

/// The files of the copy, in which module units are plain headers. Each declaration keeps its line and its column.
fn plain_files(bundle: &Bundle) -> Vec<(Arc<[u8]>, Entry)> {
    let (reach, has_modules) = (bundle.reach(), bundle.module_count() > 0);
    let mut files = Vec::new();
    for (file, (path, entry)) in bundle.files().iter().zip(bundle.snapshot.entries()) {
        let mut entry = entry.clone();
        if file.class == Class::Cpp && reach.read[file.id] {
            let mut text = gcc_dialect::for_clang(&plain_text(file));
            // Each module reads its headers by itself, so they often have lost their guards.
            if has_modules && !is_included_twice_by_one_file(bundle, file.id) && !defines_macros(file) {
                text.extend(b"\n#pragma once\n");
            }
            entry = entry.with_text(text);
        }
        files.push(([b"tree/", &path[..]].concat().into(), entry));
    }
    files
}

fn is_included_twice_by_one_file(bundle: &Bundle, file: FileId) -> bool {
    bundle.reach().includers[file].windows(2).any(|pair| pair[0].0 == pair[1].0)
}

/// Such a file has a guard, or may be meant to give other code each time.
fn defines_macros(file: &File) -> bool {
    let is_about_a_macro = |kind| matches!(kind, DirectiveKind::Define | DirectiveKind::Undef | DirectiveKind::If);
    file.blob.scan().directives.iter().any(|line| is_about_a_macro(line.kind(file.text())))
}

fn plain_text(file: &File) -> Vec<u8> {
    let (scan, source) = (file.blob.scan(), file.source());
    let mut hidden: Vec<_> = scan.module_lines().cloned().collect();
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

    let mut text = file.text().to_vec();
    for byte in hidden.into_iter().flatten() {
        if text[byte] != b'\n' {
            text[byte] = b' ';
        }
    }
    let imports = scan.references.iter().rev().filter(|reference| reference.import);
    for import in imports.filter(|import| matches!(import.target, Target::Header { .. })) {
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
