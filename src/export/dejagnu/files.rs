//! The files of a DejaGnu test, and the commands that the harness would make of them.

use std::collections::BTreeMap;

use base::shell::quote;
use bstr::{BString, ByteSlice};
use include_graph::Target;

use super::{Goal, Input, Test, Unit};
use crate::analysis::FileId;
use crate::edit::rewrite;
use crate::workspace::{Entry, Root, Snapshot};

/// What the harness adds unless a file has `dg-options`.
const DEFAULT_FLAGS: &str = "-pedantic-errors -Wno-long-long";
/// The harness replaces this by the folder of the test.
const SOURCE_FOLDER: &str = "[srcdir]";

impl Test<'_> {
    pub(super) fn file_name(&self, unit: usize) -> String {
        let extension = if self.units[unit].is_header { 'H' } else { 'C' };
        format!("{}_{}.{extension}", self.name, char::from(b'a' + unit as u8))
    }

    /// The headers that are only included, with their new names.
    fn textual_headers(&self) -> BTreeMap<FileId, String> {
        let bundle = &self.case.bundle;
        let compiled: Vec<_> = self.units.iter().filter_map(Unit::file).collect();
        let roots = compiled.iter().chain(self.units.iter().flat_map(|unit| &unit.forced)).copied();
        let mut headers = bundle.reach().closure(roots, |_| true);
        headers.retain(|file| !compiled.contains(file));
        headers.sort_unstable();
        let name = |index: usize| match headers.len() {
            1 => format!("{}.h", self.name),
            _ => format!("{}-{}.h", self.name, index + 1),
        };
        headers.iter().enumerate().map(|(index, file)| (*file, name(index))).collect()
    }

    fn flags(&self, unit: &Unit) -> Vec<u8> {
        let headers = self.textual_headers();
        let forced = unit.forced.iter().filter_map(|file| headers.get(file));
        let forced = forced.map(|name| BString::from(format!("-include {SOURCE_FOLDER}/{name}")));
        // `-fmodule-header` switches modules on by itself.
        let is_implied = |flag: &&BString| unit.is_header && (*flag == "-fmodules" || *flag == "-fmodules-ts");
        bstr::join(" ", unit.flags.iter().filter(|flag| !is_implied(flag)).cloned().chain(forced))
    }

    pub(super) fn heading(&self, index: usize) -> String {
        let unit = &self.units[index];
        let mut text = String::new();
        if index == 0 {
            text += &format!("// {}\n", self.case.heading().replace("dg-", "dg "));
            text += match self.goal {
                Goal::Compile => "",
                Goal::Link => "// { dg-module-do link }\n",
                Goal::Run => "// { dg-module-do run }\n",
            };
        }
        let directive = if self.has_default_flags { "dg-additional-options" } else { "dg-options" };
        text += &format!("// {{ {directive} \"{}\" }}\n", self.flags(unit).as_bstr());
        let module = unit.file().and_then(|file| self.case.bundle.file(file).blob.scan().module.as_ref());
        let module = module.filter(|module| module.importable).map(|module| module.name.to_string());
        // The harness deletes only the compiled modules that it is told of.
        if let Some(name) = if unit.is_header { Some("{}".into()) } else { module } {
            let has_errors = self.case.signature.crashes_on_invalid_code() && index + 1 == self.units.len();
            text += &format!("// {{ dg-module-cmi {}{name} }}\n", if has_errors { "!" } else { "" });
        }
        text + "\n"
    }

    /// A file of the bundle, with the new names in its includes and imports.
    fn content(&self, id: FileId, headers: &BTreeMap<FileId, String>) -> Vec<u8> {
        let bundle = &self.case.bundle;
        let file = bundle.file(id);
        let mut changes = Vec::new();
        for (reference, targets) in file.blob.scan().references.iter().zip(&bundle.reach().targets[id]) {
            let Target::Header { name, next, .. } = &reference.target else { continue };
            let unit = self.units.iter().position(|unit| match &unit.input {
                Input::File(file) => targets.contains(file),
                Input::SystemHeader(header) => header == name,
            });
            let new_name = unit.map(|unit| self.file_name(unit));
            if let Some(new_name) = new_name.or(targets.iter().find_map(|target| headers.get(target).cloned())) {
                // `#include_next` would skip the one folder that all files are in now.
                let (start, directive) =
                    if *next { (reference.range.start, "#include ") } else { (reference.operand.start, "") };
                changes.push((start..reference.operand.end, format!("{directive}\"{new_name}\"").into_bytes()));
            }
        }
        let text = rewrite(file.text(), 0..file.text().len(), changes);
        // DejaGnu would run a directive in the user's text as Tcl.
        let directive = regex::bytes::Regex::new(r"\{([ \t]+)dg-").expect("the pattern is valid");
        directive.replace_all(base::without_bom(&text), &b"{${1}dg_"[..]).into_owned()
    }

    /// The files, each with this before its name.
    pub(super) fn tree(&self, prefix: &str) -> Snapshot {
        let headers = self.textual_headers();
        let mut files: Vec<_> = headers.iter().map(|(id, name)| (name.clone(), self.content(*id, &headers))).collect();
        for (index, unit) in self.units.iter().enumerate() {
            let content = match &unit.input {
                Input::File(id) => self.content(*id, &headers),
                Input::SystemHeader(name) => format!("#include <{name}>\n").into(),
            };
            let mut text = self.heading(index).into_bytes();
            for (number, line) in (1..).zip(content.lines()) {
                text.extend(line);
                text.extend(if unit.error_lines.contains(&number) { "  // { dg-error \"\" }\n" } else { "\n" }.bytes());
            }
            files.push((self.file_name(index), text));
        }
        let entry = |(name, text): (String, _)| (format!("{prefix}{name}").as_bytes().into(), Entry::file(text));
        Snapshot::new(vec![Root::WHOLE_TREE], files.into_iter().map(entry))
    }

    /// The harness runs in another folder than the one with the tests.
    pub(super) fn as_installed(&self) -> Snapshot {
        self.tree("modules/")
    }

    /// The commands that the harness would run.
    pub(super) fn script(&self, compiler: &[u8]) -> Vec<u8> {
        let compiler = quote(compiler);
        let defaults = if self.has_default_flags { DEFAULT_FLAGS } else { "" };
        let mut text = String::from("set -e\n");
        let mut linked = String::new();
        for (index, unit) in self.units.iter().enumerate() {
            let name = self.file_name(index);
            let flags = self.flags(unit);
            let flags = flags.split_str(" ").filter(|word| !word.is_empty()).map(|word| {
                match word.strip_prefix(SOURCE_FOLDER.as_bytes()) {
                    Some(rest) => [b"\"$PWD\"/modules", rest].concat().into(),
                    None => quote(word),
                }
            });
            let flags = BString::from(bstr::join(" ", flags));
            text += &format!("{compiler} \"$PWD\"/modules/{name} {defaults} {flags} -S -o {name}.s\n");
            if !unit.is_header {
                linked += &format!(" {name}.s");
            }
        }
        if self.goal >= Goal::Link {
            text += &format!("{compiler}{linked} -o test.exe\n");
        }
        if self.goal == Goal::Run {
            text += "./test.exe\n";
        }
        text.into()
    }
}
