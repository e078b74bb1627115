//! Gives modules, files and targets short regular names.

use std::collections::BTreeSet;

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use toolchain::Role;

use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};
use crate::rewrite::Moves;

/// Each module gets a letter, in the order of the build, and its files and its target are named after it.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    let pieces = Namer::new(bundle).pieces();
    let mut all = Moves::default();
    for piece in &pieces {
        all.files.extend(piece.files.clone());
        all.outputs.extend(piece.outputs.clone());
        all.modules.extend(piece.modules.clone());
    }
    // The script may look for the last target by name.
    let mut but_goals = all.clone();
    but_goals.outputs.retain(|old, _| bundle.build().producer(old).is_none_or(|step| !bundle.reach().goals[step]));
    let mut choices =
        if pieces.len() > 1 { vec![(all, odds::USUAL), (but_goals, odds::LESS_LIKELY)] } else { Vec::new() };
    choices.extend(pieces.into_iter().map(|piece| (piece, odds::LAST_RESORT)));
    for (moves, odds) in choices {
        if let Some(edit) = moves.edit(bundle) {
            hints.push(edit).odds(odds).frees(20).alone();
        }
    }
}

struct Namer<'a> {
    bundle: &'a Bundle,
    /// Paths and module names.
    taken: BTreeSet<Vec<u8>>,
    named: BTreeSet<usize>,
    pieces: Vec<Moves>,
}

fn stem(file: &[u8]) -> &[u8] {
    path::file_name(file).split_str(".").next().unwrap_or_default()
}

/// `a` to `z`, and then the same with numbers.
pub(super) fn letters() -> impl Iterator<Item = Vec<u8>> {
    (0..).flat_map(|round| {
        (b'a'..=b'z').map(move |letter| {
            [&[letter][..], if round == 0 { String::new() } else { round.to_string() }.as_bytes()].concat()
        })
    })
}

impl<'a> Namer<'a> {
    fn new(bundle: &'a Bundle) -> Self {
        let outputs = bundle.build().steps.iter().flat_map(|step| step.outputs.clone());
        Namer {
            bundle,
            taken: bundle.files().iter().map(|file| file.path.to_vec()).chain(outputs).collect(),
            named: BTreeSet::new(),
            pieces: Vec::new(),
        }
    }

    fn module_of(&self, step: usize) -> Option<BString> {
        let sources = self.bundle.reach().roots[step]
            .iter()
            .map(|id| self.bundle.file(*id))
            .filter(|file| file.class == Class::Cpp);
        let named = sources
            .filter_map(|file| file.blob.scan().module.as_ref())
            .find(|module| module.importable)
            .map(|module| module.name.clone());
        let step = &self.bundle.build().steps[step];
        if named.is_none() && step.makes_module { step.line().values(Role::ModuleName).last().cloned() } else { named }
    }

    fn pieces(mut self) -> Vec<Moves> {
        let (reach, steps) = (self.bundle.reach(), &self.bundle.build().steps);
        let modules: Vec<_> = (0..steps.len()).map(|step| self.module_of(step)).collect();
        // A partition's name has two parts, and each gets a letter of its own.
        let mut parts: Vec<(&[u8], Vec<u8>)> = Vec::new();
        let all_parts = || modules.iter().flatten().flat_map(|name| name.split_str(":"));
        let mut free = letters().filter(|letter| all_parts().all(|part| part != *letter));
        for part in all_parts() {
            if parts.iter().all(|(known, _)| *known != part) {
                parts.extend(
                    if part.len() == 1 { Some(part.to_vec()) } else { free.next() }.map(|letter| (part, letter)),
                );
            }
        }
        let mut used: BTreeSet<Vec<u8>> = parts.iter().map(|(_, letter)| letter.clone()).collect();
        for (index, step) in steps.iter().enumerate() {
            let renamed = modules[index].as_ref().map(|old| {
                let new = bstr::join(
                    ":",
                    old.split_str(":")
                        .filter_map(|part| parts.iter().find(|(known, _)| *known == part))
                        .map(|(_, letter)| letter),
                );
                (old.clone(), BString::from(new))
            });
            let name = match (&renamed, step.header(&self.bundle.snapshot)) {
                (Some((_, new)), _) => new.replace(":", "-"),
                (None, Some(header)) if stem(header).len() == 1 => stem(header).to_vec(),
                (None, Some(_)) => self.unused_letter(&mut used),
                (None, None) => b"main".to_vec(),
            };
            let mut piece =
                Moves { modules: renamed.into_iter().filter(|(old, new)| old != new).collect(), ..Moves::default() };
            // A module that is found by its folder must keep the name of its file.
            piece
                .outputs
                .extend(step.outputs.iter().filter_map(|old| Some((old.clone(), self.claim(old, &name, None)?))));
            self.pieces.push(piece);
            for file in reach.roots[index].iter().filter(|id| {
                self.bundle.file(**id).class == Class::Cpp
                    || reach.map_modules[index].is_some_and(|(map, _)| map == **id)
            }) {
                self.name_file(*file, &name);
            }
        }
        for file in self.bundle.files().iter().filter(|file| matches!(file.class, Class::Cpp | Class::ModuleMap)) {
            if !self.named.contains(&file.id) && stem(&file.path).len() > 1 {
                let letter = self.unused_letter(&mut used);
                self.name_file(file.id, &letter);
            }
        }
        self.pieces.retain(|piece| !(piece.files.is_empty() && piece.outputs.is_empty() && piece.modules.is_empty()));
        self.pieces
    }

    /// A letter that no file has and that is not in `used`, to which it is added.
    fn unused_letter(&self, used: &mut BTreeSet<Vec<u8>>) -> Vec<u8> {
        let is_free = |letter: &Vec<u8>| self.taken.iter().all(|other| stem(other) != *letter);
        letters().find(|letter| is_free(letter) && used.insert(letter.clone())).unwrap_or_default()
    }

    fn name_file(&mut self, id: usize, name: &[u8]) {
        let file = self.bundle.file(id);
        if self.named.contains(&id)
            || self.bundle.snapshot.is_root(&file.path)
            || self.bundle.context.protection.keeps(&file.path)
            || self.bundle.context.protection.is_marked(&file.path)
        {
            return;
        }
        let is_header = file.class == Class::Cpp
            && self.bundle.reach().includers[id].iter().any(|(by, index)| {
                !matches!(self.bundle.file(*by).blob.scan().references[*index].target, Target::Module(_))
            });
        let new = self.claim(&file.path, name, is_header.then_some(b"h"));
        if new.is_some() || stem(&file.path).len() <= name.len() {
            self.named.insert(id);
        }
        self.pieces.extend(new.map(|new| Moves { files: [(id, new)].into(), ..Moves::default() }));
    }

    /// The path with that stem, if it is shorter and free.
    fn claim(&mut self, old: &[u8], name: &[u8], extension: Option<&[u8]>) -> Option<Vec<u8>> {
        let extension = extension.unwrap_or(path::extension(old));
        let new =
            path::join(path::parent(old), &[name, if extension.is_empty() { b"" } else { b"." }, extension].concat());
        let is_shorter = stem(old).len() > name.len() || (stem(old) == name && new.len() < old.len());
        (is_shorter && self.taken.insert(new.clone())).then_some(new)
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn the_files_of_an_unknown_build_are_renamed_in_one_step() {
        check(
            propose,
            "//--- first.cc\n#include \"second.h\"\n//--- second.h\nint x;\n",
            "//--- a.cc\n#include \"b.h\"\n//--- b.h\nint x;\n",
        );
    }
}
