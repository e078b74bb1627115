//! Lets a module that re-exports a whole library, as `std` does, keep only what its importers name.
//!
//! Its list of using-declarations makes every name of the library look needed, and its includes every header.

use include_graph::DirectiveKind;
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Name};

use super::bytes_with_includes;
use super::culprit::Culprit;
use crate::analysis::{Bundle, File, FileId};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::include_line;
use crate::rewrite::{cut, is_balanced};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let is_a_library =
        |file: &&File| file.blob.scan().module.is_some() && !bundle.reach().includers[file.id].is_empty();
    for unit in bundle.sources().filter(is_a_library) {
        let Some(module) = ReExports::of(bundle, unit) else { continue };
        let named = names_in_importers(bundle, unit);
        // Lookup finds an operator by its operands, so no importer names it. And the least header that seems to give a
        // name may do so only under another standard.
        for (with_operators, choices) in [(false, 1), (true, 1), (false, 3)] {
            let (edit, kept) = module.narrowed(bundle, &named, with_operators, choices);
            let all = bytes_with_includes(bundle, unit.id);
            if kept * 2 < all {
                let cost = bundle.costs().of_share(kept as f64 / all as f64);
                hints.push(edit).frees(all - kept).cost(cost).known_as((&unit.path, with_operators, choices)).alone();
            }
        }
    }
}

struct ReExports<'a> {
    unit: &'a File,
    /// Where the module's declaration starts.
    purview: usize,
    /// The unit, and the files that it includes after its declaration.
    lists: Vec<&'a File>,
    /// The headers of its global fragment. One that only includes others stands for those.
    headers: Vec<FileId>,
}

impl<'a> ReExports<'a> {
    /// `None` unless nearly all that the module declares are using-declarations.
    fn of(bundle: &'a Bundle, unit: &'a File) -> Option<ReExports<'a>> {
        let (reach, purview) = (bundle.reach(), unit.blob.scan().module.as_ref()?.range.start);
        let (mut lists, mut open) = (vec![unit], Vec::new());
        for (reference, targets) in unit.blob.scan().references.iter().zip(&reach.targets[unit.id]) {
            if reference.range.start < purview {
                open.extend(targets);
            } else if !reference.import {
                lists.extend(targets.iter().map(|file| bundle.file(*file)));
            }
        }
        let decls =
            || lists.iter().flat_map(|file| &file.source().decls).filter(|decl| decl.kind != DeclKind::Namespace);
        let usings = decls().filter(|decl| decl.kind == DeclKind::Using).count();
        if usings * 2 <= decls().count() {
            return None;
        }
        let mut headers = Vec::new();
        for header in open {
            // Such a header, as `bits/stdc++.h` is, brings more along than the rest of the fragment does.
            let is_an_umbrella = bundle.file(header).source().is_empty()
                && bytes_with_includes(bundle, header) * 10 > bytes_with_includes(bundle, unit.id) * 8;
            headers.extend(if is_an_umbrella { reach.targets[header].concat() } else { vec![header] });
        }
        Some(ReExports { unit, purview, lists, headers })
    }

    /// The edit, and the bytes of the headers that the module still includes.
    fn narrowed(&self, bundle: &Bundle, named: &FxHashSet<Name>, with_operators: bool, choices: usize) -> (Edit, u64) {
        let mut edit = Edit::default();
        let (headers, declared) = self.headers_for(bundle, named, choices);
        for file in &self.lists {
            let source = file.source();
            let is_kept = |decl: &Decl| {
                let is_operator = decl.span().any(|at| source.at(at) == b"operator");
                let name = decl.name(source).filter(|name| declared.contains(name));
                decl.kind == DeclKind::Using
                    && name.is_some_and(|name| {
                        named.contains(&name) || (is_operator && with_operators && is_outermost_name(source, decl))
                    })
            };
            let mut done = 0;
            for (place, decl) in source.decls.iter().enumerate() {
                let range = source.bytes(decl.span());
                let is_module_line =
                    file.blob.scan().module.as_ref().is_some_and(|module| range.start <= module.range.start);
                if range.start < done || is_module_line {
                    continue;
                }
                let inside = source.decls[place..].iter().take_while(|inner| inner.span().start < decl.span().end);
                if !inside.clone().any(is_kept) && is_balanced(file, range.clone()) {
                    done = range.end;
                    cut(&mut edit, file, range);
                }
            }
        }
        let (text, scan) = (self.unit.text(), self.unit.blob.scan());
        for line in scan.directives.iter().filter(|line| line.range.start < self.purview) {
            if line.kind(text) == DirectiveKind::Include {
                cut(&mut edit, self.unit, line.range.clone());
            }
        }
        let lines: Vec<u8> = headers.iter().flat_map(|header| include_line(bundle, &self.unit.path, *header)).collect();
        edit.replace(&self.unit.path, self.purview..self.purview, lines);
        let kept = bundle.reach().closure(headers, |_| true);
        (edit, kept.into_iter().map(|file| bundle.file(file).blob.nonblank).sum())
    }

    /// The least headers that define the re-exported ones among these names and lead to the culprit, and all that they
    /// declare. Each name gets this many `choices` of them.
    fn headers_for(&self, bundle: &Bundle, named: &FxHashSet<Name>, choices: usize) -> (Vec<FileId>, FxHashSet<Name>) {
        let reach = bundle.reach();
        let usings = self.lists.iter().flat_map(|file| file.source().decls.iter().map(|decl| (file.source(), decl)));
        let usings = usings.filter(|(_, decl)| decl.kind == DeclKind::Using);
        let wanted: FxHashSet<Name> =
            usings.filter_map(|(source, decl)| decl.name(source)).filter(|name| named.contains(name)).collect();

        // By name: the files that declare it, each with whether it says all that there is to say.
        let mut declarers: FxHashMap<Name, Vec<(bool, FileId)>> = FxHashMap::default();
        for file in reach.closure(self.headers.iter().copied(), |_| true) {
            for (name, is_complete) in declarations(bundle.file(file)).filter(|(name, _)| wanted.contains(name)) {
                declarers.entry(name).or_default().push((is_complete, file));
            }
        }
        let mut needs: Vec<Vec<FileId>> = Culprit::of(bundle).map(|culprit| vec![culprit.header]).into_iter().collect();
        for files in declarers.into_values() {
            let is_anywhere_complete = files.iter().any(|(is_complete, _)| *is_complete);
            needs.push(
                files
                    .into_iter()
                    .filter(|(is_complete, _)| *is_complete == is_anywhere_complete)
                    .map(|(_, file)| file)
                    .collect(),
            );
        }
        needs.sort();

        let mut by_size: Vec<_> = self
            .headers
            .iter()
            .map(|header| (bytes_with_includes(bundle, *header), *header, reach.closure([*header], |_| true)))
            .collect();
        by_size.sort();
        let mut chosen = FxHashSet::default();
        for files in needs {
            let least = by_size.iter().filter(|(.., included)| files.iter().any(|file| included.contains(file)));
            chosen.extend(least.take(choices).map(|(_, header, _)| *header));
        }
        let headers: Vec<FileId> = self.headers.iter().copied().filter(|header| chosen.remove(header)).collect();
        let included = reach.closure(headers.iter().copied(), |_| true);
        (headers, included.into_iter().flat_map(|file| declarations(bundle.file(file))).map(|(name, _)| name).collect())
    }
}

/// Whether a using-declaration names a member of an outermost namespace. Those further in may belong to any header.
fn is_outermost_name(source: &syntax::Source, decl: &Decl) -> bool {
    decl.span().filter(|at| source.at(*at) == b"::").count() == 1
}

/// The names at namespace scope, each with whether it is more than the declaration of a class.
fn declarations(file: &File) -> impl Iterator<Item = (Name, bool)> {
    let source = file.source();
    let is_outermost =
        |decl: &&Decl| decl.parent().is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace);
    let decls =
        source.decls.iter().filter(is_outermost).filter(|decl| decl.kind != DeclKind::Namespace && !decl.specializes);
    decls.filter_map(move |decl| Some((decl.name(source)?, decl.kind != DeclKind::Class || decl.body().is_some())))
}

/// The names that the importers of a module, direct or not, write after `::` or after a using-directive.
fn names_in_importers(bundle: &Bundle, unit: &File) -> FxHashSet<Name> {
    let (mut names, mut open, mut seen) = (FxHashSet::default(), vec![unit.id], FxHashSet::default());
    while let Some(file) = open.pop() {
        for importer in
            bundle.reach().includers[file].iter().map(|(importer, _)| *importer).filter(|it| seen.insert(*it))
        {
            let source = bundle.file(importer).source();
            let opens_a_namespace =
                (0..source.len()).any(|at| source.at(at) == b"using" && source.at(at + 1) == b"namespace");
            let is_looked_up = |at: &usize| source.is_name(*at) && (opens_a_namespace || source.before(*at) == b"::");
            names.extend((0..source.len()).filter(is_looked_up).map(|at| source.name(at)));
            open.push(importer);
        }
    }
    names
}
