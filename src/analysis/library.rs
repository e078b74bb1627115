//! Where the user's code uses the rest of the bundle. Those few uses keep most of its bytes alive.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{DeclKind, Name, name_of};
use tuning::worth::{UNSEEN_USES, USE_DISCOUNT};

use super::{Bundle, FileId};

#[derive(Default)]
pub struct LibraryUses {
    /// The bytes that are not the user's code.
    pub bytes: u64,
    /// The part of them that each use is taken to hold.
    pub share: u64,
    /// By file of the user's: the offsets of the library's names in it, in order.
    uses: FxHashMap<FileId, Vec<(usize, Name)>>,
    /// For each of those names, the files that declare it. It has none if it is a namespace.
    declarers: FxHashMap<Name, Vec<FileId>>,
}

impl LibraryUses {
    pub(super) fn new(bundle: &Bundle) -> LibraryUses {
        let outer = || {
            bundle.sources().filter_map(|file| {
                let range = bundle.own_code().range_in(file.id)?;
                Some((file, file.source().token_at(range.start)..file.source().token_at(range.end)))
            })
        };
        let tokens = || outer().flat_map(|(file, span)| span.map(move |index| (file, index)));
        let mut wanted: FxHashSet<Name> = tokens()
            .filter(|(file, index)| file.source().is_name(*index))
            .map(|(file, index)| file.source().name(index))
            .collect();
        for (file, span) in outer() {
            let own = file
                .source()
                .decls
                .iter()
                .filter(|decl| {
                    span.contains(&decl.span().start) && decl.kind != DeclKind::Namespace && !decl.specializes
                })
                .filter(|decl| !decl.is_macro_call(file.source()));
            for name in own.filter_map(|decl| decl.name(file.source())) {
                wanted.remove(&name);
            }
        }
        // A macro may open the library's namespace, so a qualifier counts as its unless it is ours.
        let mut qualifiers: FxHashSet<_> = tokens()
            .filter(|(file, at)| file.source().at(at + 1) == b"::")
            .map(|(file, at)| file.source().name(at))
            .collect();
        for (file, at) in tokens().filter(|(file, at)| {
            matches!(file.source().before(*at), b"namespace" | b"class" | b"typename")
                && file.source().at(at + 1) != b"::"
        }) {
            qualifiers.remove(&file.source().name(at));
        }
        let mut library = LibraryUses::default();
        for file in bundle.sources() {
            let (source, own) = (file.source(), bundle.own_code().range_in(file.id).unwrap_or_default());
            if own.len() == file.text().len() {
                continue;
            }
            library.bytes += (file.text().len() - own.len()) as u64;
            let at_namespace_scope =
                |parent: Option<usize>| parent.is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace);
            for decl in source
                .decls
                .iter()
                .filter(|decl| at_namespace_scope(decl.parent()) && !own.contains(&source.start(decl.span().start)))
            {
                if let Some(name) = decl.name(source).filter(|name| wanted.contains(name)) {
                    library
                        .declarers
                        .entry(name)
                        .or_default()
                        .extend((decl.kind != DeclKind::Namespace).then_some(file.id));
                }
            }
            let macros = file
                .blob
                .scan()
                .directives
                .iter()
                .filter(|directive| directive.kind(file.text()) == include_graph::DirectiveKind::Define);
            let macros = macros
                .filter_map(|directive| words_in(&file.text()[directive.operand.clone()]).next())
                .map(|(_, word)| name_of(word));
            for name in macros.filter(|name| wanted.contains(name)) {
                library.declarers.entry(name).or_default().push(file.id);
            }
        }
        if library.bytes == 0 {
            return library;
        }
        for name in qualifiers.intersection(&wanted) {
            library.declarers.entry(*name).or_default();
        }
        for (file, index) in tokens() {
            let source = file.source();
            // A plain word among the library's thousands is more often a local variable.
            let marked = source.before(index) == b"::"
                || matches!(source.at(index + 1), b"::" | b"<" | b"(")
                || source.is_name(index + 1);
            if marked
                && !matches!(source.before(index), b"." | b"->")
                && library.declarers.contains_key(&source.name(index))
            {
                library.uses.entry(file.id).or_default().push((source.start(index), source.name(index)));
            }
        }
        // A bug inside the library keeps much of that whichever uses go, and its dependencies tell what each holds.
        if bundle.context.phase.relies_on_slices() {
            return library;
        }
        let uses = library.uses.values().map(Vec::len).sum::<usize>() as u64;
        library.share = library.bytes / (uses + UNSEEN_USES) / USE_DISCOUNT;
        library
    }

    pub fn uses_in(&self, file: FileId, range: Range<usize>) -> &[(usize, Name)] {
        let uses = self.uses.get(&file).map_or(&[][..], Vec::as_slice);
        &uses[uses.partition_point(|(at, _)| *at < range.start)..uses.partition_point(|(at, _)| *at < range.end)]
    }

    pub fn declares(&self, name: Name) -> bool {
        self.declarers.contains_key(&name)
    }

    pub fn declarers(&self, name: Name) -> &[FileId] {
        self.declarers.get(&name).map_or(&[], Vec::as_slice)
    }

    /// For each reference in a file of the user's, the offsets of the uses that need it: those of names that
    /// its target declares, or that no other reference leads to.
    pub fn holders(&self, bundle: &Bundle, file: FileId) -> Vec<Vec<usize>> {
        let (reach, uses) = (bundle.reach(), self.uses_in(file, 0..usize::MAX));
        let targets = &reach.targets[file];
        let mut holders = vec![Vec::new(); bundle.file(file).blob.scan().references.len()];
        if uses.is_empty() {
            return holders;
        }
        let reached: Vec<FxHashSet<_>> =
            targets.iter().map(|from| reach.closure(from.iter().copied(), |_| true).into_iter().collect()).collect();
        for (offset, name) in uses {
            let declarers = &self.declarers[name];
            let leading: Vec<_> =
                (0..targets.len()).filter(|index| declarers.iter().any(|id| reached[*index].contains(id))).collect();
            let direct =
                |index: &&usize| leading.len() == 1 || targets[**index].iter().any(|id| declarers.contains(id));
            for index in leading.iter().filter(direct) {
                holders[*index].push(*offset);
            }
        }
        holders
    }
}
