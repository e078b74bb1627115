//! All declarations of a bundle by name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Bundle, FileId};
use crate::syntax::words::words_in;
use crate::syntax::{Decl, DeclKind, Name, Source, name_of};

/// A file, and an index into its declarations.
pub type DeclId = (FileId, usize);

pub fn decl_of(bundle: &Bundle, (file, index): DeclId) -> (&Source, &Decl) {
    let source = bundle.file(file).source();
    (source, &source.decls[index])
}

/// The declarations around this one, from the inside out.
pub fn ancestors(source: &Source, index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(source.decls[index].parent(), |outer| source.decls[*outer].parent())
}

/// The named namespaces around a declaration, from the inside out.
pub fn namespaces_around(source: &Source, index: usize) -> impl Iterator<Item = Name> {
    let namespaces =
        ancestors(source, index).map(|outer| &source.decls[outer]).filter(|outer| outer.kind == DeclKind::Namespace);
    namespaces.flat_map(|outer| {
        (outer.head()..outer.body().unwrap_or(0))
            .rev()
            .filter(|at| source.is_name(*at) && !source.at(*at).starts_with(b"__a"))
            .map(|at| source.name(at))
    })
}

#[derive(Default)]
pub struct Index {
    /// At namespace scope.
    pub globals: FxHashMap<Name, Vec<DeclId>>,
    /// In classes.
    pub members: FxHashMap<Name, Vec<DeclId>>,
    /// Members defined outside their class, by the names of class and member.
    pub outside: FxHashMap<(Name, Name), Vec<DeclId>>,
    pub namespaces: FxHashSet<Name>,
    pub classes: FxHashSet<Name>,
    /// The names in each macro's definition.
    pub macros: FxHashMap<Name, Vec<Name>>,
}

impl Index {
    pub fn new(bundle: &Bundle) -> Index {
        let mut index = Index::default();
        for file in bundle.sources() {
            let source = file.source();
            index.namespaces.extend(source.decls.iter().filter(|decl| decl.kind == DeclKind::Namespace).flat_map(
                |decl| {
                    (decl.head()..decl.body().unwrap_or(0)).filter(|at| source.is_name(*at)).map(|at| source.name(at))
                },
            ));
            for line in
                file.blob.scan().directives.iter().filter(|line| &file.text()[line.keyword.clone()] == b"define")
            {
                let mut names = words_in(&file.text()[line.operand.clone()]).map(|(_, word)| name_of(word));
                names.next().into_iter().for_each(|name| index.macros.entry(name).or_default().extend(names.by_ref()));
            }
        }
        for file in bundle.sources() {
            let source = file.source();
            for (place, decl) in source.decls.iter().enumerate().filter(|(_, decl)| decl.kind != DeclKind::Namespace) {
                let in_class = decl.parent().is_some_and(|parent| source.decls[parent].kind == DeclKind::Class);
                let owner =
                    decl.qualifier(source).map(|at| source.name(at)).filter(|owner| !index.namespaces.contains(owner));
                for name in decl.names(source) {
                    let list = match owner.filter(|_| decl.kind != DeclKind::Using) {
                        _ if in_class => index.members.entry(name).or_default(),
                        Some(owner) => index.outside.entry((owner, name)).or_default(),
                        None => index.globals.entry(name).or_default(),
                    };
                    list.push((file.id, place));
                }
                index.classes.extend(
                    decl.name(source).filter(|_| !in_class && matches!(decl.kind, DeclKind::Class | DeclKind::Enum)),
                );
            }
        }
        index
    }
}
