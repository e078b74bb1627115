//! Asks Clang which declarations the build uses, and what its aliases and constants come to.
//!
//! All sources are compiled as one unit without modules. That serves builds with GCC too, and keeps clear of the bug.

use std::ffi::OsString;
use std::fs::File as DiskFile;
use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

use base::path;
use bstr::ByteSlice;
use include_graph::Target;
use rustc_hash::FxHashMap;
use toolchain::ast_dump::{self, Declarations, Usage, Value};
use toolchain::{Role, Toolchain, flags, gcc_dialect};

use super::dependencies::{Index, Keys};
use super::{Bundle, Class, File};
use crate::edit::Edit;
use crate::platform;
use crate::process::{Cancel, Confinement, Invocation, Limits, run_process};
use crate::workspace::disk;

const MAX_RUN_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct Fact {
    pub usage: Usage,
    pub values: Vec<Value>,
}

/// The facts about declarations, under both their exact and their loose keys.
#[derive(Default)]
pub struct Facts(FxHashMap<u64, Fact>);

impl Facts {
    pub fn of(&self, keys: Keys) -> Option<&Fact> {
        self.0.get(&keys.exact).or_else(|| self.0.get(&keys.loose))
    }

    fn add(&mut self, keys: Keys, usage: Usage, values: &[Value]) {
        for key in [keys.exact, keys.loose] {
            let fact = self.0.entry(key).or_default();
            fact.usage = fact.usage.max(usage);
            if fact.values.is_empty() {
                fact.values = values.to_vec();
            }
        }
    }
}

/// Works in `folder`, which it removes again. `None` if Clang gave up, say for a missing header.
pub fn gather(
    bundle: &Bundle,
    clang: &Path,
    folder: &Path,
    confinement: Option<Confinement>,
    cancel: &Cancel,
) -> Option<Facts> {
    let files = dump(bundle, clang, folder, Limits { confinement, ..Limits::time(MAX_RUN_TIME) }, cancel);
    let _ = disk::remove(folder);
    let files = files?;

    let (index, mut facts) = (Index::new(bundle), Facts::default());
    for (file, _) in &index.files {
        let Some(declarations) = files.get(file) else { continue };
        let (text, source) = (bundle.file(*file).text(), bundle.file(*file).source());
        let line_starts: Vec<usize> = [0].into_iter().chain(text.find_iter("\n").map(|end| end + 1)).collect();
        for (place, decl) in source.decls.iter().enumerate() {
            let (Some(name), Some(id)) = (decl.name_token(), index.id(*file, place)) else { continue };
            // The dump gives an explicit instantiation its own place, and not that of its template.
            for template in index.instantiated_templates(bundle, id) {
                facts.add(index.entry(template).keys, Usage::Used, &[]);
            }
            let offset = source.start(name - usize::from(source.before(name) == b"~"));
            let line = line_starts.partition_point(|start| *start <= offset);
            let position = (line as u32, (offset - line_starts[line - 1] + 1) as u32);
            let Some(found) = declarations.get(&position) else { continue };
            let usage = if found.invalid { Usage::Used } else { found.usage };
            facts.add(index.entry(id).keys, usage, &found.values);
            // Only one of a function's declarations carries the mark.
            if usage > Usage::Unused {
                for other in index.redeclarations(bundle, id) {
                    facts.add(index.entry(other).keys, usage, &[]);
                }
            }
        }
    }
    Some(facts)
}

fn dump(
    bundle: &Bundle,
    clang: &Path,
    folder: &Path,
    limits: Limits,
    cancel: &Cancel,
) -> Option<FxHashMap<usize, Declarations>> {
    let (top, output) = (folder.join("tree"), folder.join("dump"));
    let steps: Vec<_> = bundle.build().steps.iter().enumerate().filter(|(_, step)| step.needed).collect();
    let (_, last) = steps.last()?;
    disk::write_tree(&hide_module_syntax(bundle).apply(&bundle.snapshot)?, &top).ok()?;

    let is_clang = last.action.toolchain == Some(Toolchain::Clang);
    let mut unit = if is_clang { Vec::new() } else { gcc_dialect::PRELUDE.as_bytes().to_vec() };
    for (number, (step, _)) in steps.iter().enumerate() {
        for file in bundle.reach().roots[*step].iter().map(|id| bundle.file(*id)) {
            let line = [b"#include \"tree/", &file.path[..], b"\"\n"].concat();
            if file.class == Class::Cpp && !unit.contains_str(&line) {
                unit.extend(format!("#undef main\n#define main main{number}\n").bytes().chain(line));
            }
        }
    }
    let is_c = last.line().values(Role::Input).any(|input| matches!(path::extension(input), b"c" | b"i"));
    let source = folder.join("unit");
    std::fs::write(&source, unit).ok()?;

    let mut words: Vec<OsString> = vec![clang.into()];
    words.extend(ast_dump::FLAGS.map(OsString::from));
    for arg in last.line().args.iter().filter(|arg| arg.role.shapes_preprocessing()) {
        words.extend(last.text_of(arg).iter().map(|word| platform::os(word).into()));
    }
    words.extend([if is_c { flags::AS_C } else { flags::AS_CXX }.into(), source.into()]);
    let invocation = Invocation { words, dir: last.dir.to_vec(), ..Invocation::default() };
    // The dump is too long to pass through memory.
    let invocation = invocation.with_temp_folder(folder).with_output_to(&output);
    let (_, errors) = run_process(&invocation, &top, limits, cancel).ok()?;
    if ast_dump::is_cut_short(&errors) {
        return None;
    }

    let mut files: FxHashMap<usize, Declarations> = FxHashMap::default();
    for (name, declarations) in ast_dump::read(BufReader::with_capacity(1 << 20, DiskFile::open(output).ok()?)).ok()? {
        let name = path::join(&last.dir, &name);
        if let Some(file) = bundle.find(path::below(platform::bytes(&top), &name).unwrap_or(&name)) {
            files.entry(file).or_default().extend(declarations);
        }
    }
    Some(files).filter(|files| !files.is_empty())
}

/// Turns module units into plain headers, and leaves each declaration at its line and column.
fn hide_module_syntax(bundle: &Bundle) -> Edit {
    let mut edit = Edit::default();
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        let text = gcc_dialect::for_clang(&plain_text(file));
        if text != file.text() {
            edit.replace(&file.path, 0..file.text().len(), text);
        }
    }
    edit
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
        if directive.kind(file.text()) == include_graph::DirectiveKind::LineMarker {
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
