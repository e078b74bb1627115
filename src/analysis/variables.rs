//! The variables that pass between a Makefile, its environment and the programs that it runs.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use makefile::Makefile;

use super::scripts::{command_text, named_files, source_text};
use crate::platform;
use crate::workspace::Snapshot;

/// The places of a variable's name. Unlike in C++, a `$` before it is no part of the word.
fn places<'a>(text: &'a [u8], name: &'a [u8]) -> impl Iterator<Item = usize> {
    let is_in_a_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    text.find_iter(name).filter(move |at| !is_in_a_word(text[..*at].last()) && !is_in_a_word(text.get(at + name.len())))
}

fn mentions(text: &[u8], name: &[u8]) -> bool {
    places(text, name).next().is_some()
}

/// The commands other than compilers, and the scripts that they name.
pub fn commands_and_scripts(tree: &Snapshot, makefile: &Makefile) -> Vec<u8> {
    let mut text = command_text(tree, makefile);
    for file in named_files(tree, makefile) {
        if !super::scripts::is_source(&file, source_text(tree, &file)) {
            text.extend([b"\n", source_text(tree, &file)].concat());
        }
    }
    text
}

/// The exported variables whose names are in no other line or file of the tree, and in no program that a recipe or a
/// script names. Only a compiler may still read them.
pub fn unread_exports(tree: &Snapshot, makefile: &Makefile) -> BTreeSet<BString> {
    let mut names: BTreeSet<BString> =
        makefile.jobs.iter().flat_map(|job| &job.exports).map(|(name, _)| name.clone()).collect();
    for (path, entry) in tree.entries() {
        let is_makefile = makefile.sources.iter().any(|source| source[..] == path[..]);
        let is_used = |name: &BString| match is_makefile {
            true => refers_to(&entry.blob.bytes, name),
            false => mentions(&entry.blob.bytes, name),
        };
        names.retain(|name| !is_used(name));
    }
    if names.is_empty() {
        return names;
    }
    let commands = commands_and_scripts(tree, makefile);
    for word in commands.split(|byte| b" \t\r\n;&|()@'\"`".contains(byte)).collect::<BTreeSet<_>>() {
        let is_compiler = toolchain::compiler::family(word).is_some();
        if let (Ok(program), false) = (which::which(platform::os(word)), is_compiler) {
            let code = std::fs::read(program).unwrap_or_default();
            names.retain(|name| !mentions(&code, name));
        }
    }
    names
}

/// Whether make or a shell would put the variable's value into the text, or let it decide what the text says.
fn refers_to(text: &[u8], name: &[u8]) -> bool {
    places(text, name).any(|at| {
        let (before, after) = (&text[..at], text[at + name.len()..].trim_start());
        ["$", "$(", "${", "ifdef ", "ifndef "].iter().any(|start| before.ends_with(start.as_bytes()))
            || after.starts_with(b"?=")
            || after.starts_with(b"+=")
    })
}

/// A variable of our own environment that a build refers to.
pub struct Inherited {
    pub name: BString,
    /// Whether it reaches a program other than a compiler, which would do something else without it.
    pub decides_commands: bool,
}

/// Those that any machine has, and those that name a compiler, do not count.
pub fn inherited(tree: &Snapshot, makefile: &Makefile) -> Vec<Inherited> {
    const EVERYWHERE: [&str; 10] =
        ["HOME", "LANG", "LD_LIBRARY_PATH", "LOGNAME", "MAKEFLAGS", "PATH", "PWD", "SHELL", "TMPDIR", "USER"];
    let commands = commands_and_scripts(tree, makefile);
    let mut inherited = Vec::new();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (platform::bytes(&name), platform::bytes(&value));
        let is_set = |variable: &makefile::Variable| {
            let definition = super::scripts::span_text(tree, makefile, &variable.span);
            variable.name == name && !refers_to(definition, name)
        };
        if EVERYWHERE.iter().any(|known| known.as_bytes() == name)
            || name == b"_"
            || toolchain::compiler::family(value).is_some()
            || makefile.variables.iter().any(is_set)
        {
            continue;
        }
        let decides_commands = refers_to(&commands, name);
        if decides_commands || makefile.sources.iter().any(|source| refers_to(source_text(tree, source), name)) {
            inherited.push(Inherited { name: name.into(), decides_commands });
        }
    }
    inherited
}
