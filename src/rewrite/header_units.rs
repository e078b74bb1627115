//! Edits to the commands that make header units, and to the imports of those.

use base::path;
use bstr::ByteSlice;
use include_graph::Reference;
use toolchain::Role;

use super::{MakefileEdit, cut, spell_include};
use crate::analysis::{Bundle, File, FileId};
use crate::edit::Edit;

/// The header that a step compiles to a header unit.
pub fn header_unit(bundle: &Bundle, step: usize) -> Option<&File> {
    let step = &bundle.build().steps[step];
    if !step.action.makes_header_unit() {
        return None;
    }
    Some(bundle.file(bundle.id_of(step.header(&bundle.snapshot)?)?))
}

/// The `import` declarations that name a file, each with the file in which it stands.
pub fn imports_of(bundle: &Bundle, imported: FileId) -> impl Iterator<Item = (&File, &Reference)> {
    let references = bundle.reach().includers[imported].iter().map(|(importer, index)| {
        let importer = bundle.file(*importer);
        (importer, &importer.blob.scan().references[*index])
    });
    references.filter(|(_, reference)| reference.import)
}

/// How `importer` names the header unit of a step. GCC tells units apart by the path at which it finds them.
pub fn spell_import(bundle: &Bundle, step: usize, header: &File, importer: &File) -> Vec<u8> {
    match &bundle.build().steps[step].action {
        toolchain::Action { searches_input: true, header: Some(searched), .. } => {
            [b"<", &searched.name[..], b">"].concat()
        }
        _ => spell_include(&importer.path, &header.path),
    }
}

/// Turns imports of header units into includes. Those after a module's declaration move to its global fragment.
pub fn include_instead<'a>(edit: &mut Edit, importer: &File, imports: impl IntoIterator<Item = &'a Reference>) {
    let (text, scan) = (importer.text(), importer.blob.scan());
    let mut moved = Vec::new();
    for import in imports {
        let mut include = [b"#include ", &text[import.operand.clone()]].concat();
        if scan.module.as_ref().is_some_and(|module| module.range.start < import.range.start) {
            cut(edit, importer, import.range.clone());
            moved.extend(include);
            moved.push(b'\n');
            continue;
        }
        if text[import.range.end..].lines().next().is_some_and(|rest| !rest.trim().is_empty()) {
            include.push(b'\n');
        }
        edit.replace(&importer.path, import.range.clone(), include);
    }
    if let Some(module) = &scan.module
        && !moved.is_empty()
    {
        let opening: &[u8] = if scan.global_fragment.is_some() { b"" } else { b"module;\n" };
        edit.replace(&importer.path, module.range.start..module.range.start, [opening, &moved].concat());
    }
}

/// Makes a step compile the file at `file`, named by its path and not looked up.
pub fn compile_by_path(makefile_edit: &mut MakefileEdit, index: usize, file: &[u8]) {
    let step = &makefile_edit.bundle.build().steps[index];
    for (place, arg) in step.line().args.iter().enumerate() {
        match (arg.role, step.action.without_search(&arg.value)) {
            (Role::Input, _) => makefile_edit.set_value(index, place, &path::relative(&step.dir, file)),
            (Role::Language | Role::EmitModule, Some(plain)) => makefile_edit.set_value(index, place, plain.as_bytes()),
            _ => {}
        }
    }
}
