//! All declarations of a program in the order in which a compiler meets them, by name and by scope.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Name, Source};

use crate::edges::{Bound, Edges};
use crate::keys::Keys;

/// One file of the program.
pub struct File {
    /// The caller's number for it.
    pub id: usize,
    pub source: Arc<Source>,
    /// The macros that it defines, each with the names in its definition.
    pub macros: Vec<(Name, Vec<Name>)>,
    /// The file and the offset of its first include. If that stands in a class, this file declares members.
    pub included_at: Option<(usize, usize)>,
}

/// Of two declarations, the one with the lower id comes first in a unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct DeclId(u32);

impl DeclId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A place in [`Graph::namespaces`]. All blocks of one namespace share it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub(crate) struct NamespaceId(u32);

impl NamespaceId {
    pub const GLOBAL: NamespaceId = NamespaceId(0);
}

pub(crate) struct Namespace {
    parent: NamespaceId,
    pub name: Name,
    /// A hash of its name and those around it.
    path: u64,
    is_inline: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Entry {
    /// Its file's place in [`Graph::files`], and its own among the declarations of that.
    file: u32,
    place: u32,
    /// The class or the block of a namespace in which it stands.
    pub parent: Option<DeclId>,
    /// Its parent, if that is a class.
    pub class: Option<DeclId>,
    /// The namespace that it is in or, for a block, the one that it opens.
    pub namespace: NamespaceId,
    /// The name of the class that it is a member of, also if it is defined outside.
    pub owner: Option<Name>,
    pub name: Option<Name>,
    pub is_friend: bool,
    /// Whether it is a template with parameters, or stands in one.
    pub is_templated: bool,
    keys: Keys,
}

impl Entry {
    /// The name of its class. A friend stands in a class and is no member of it.
    pub fn member_of(&self) -> Option<Name> {
        if self.is_friend { None } else { self.owner }
    }

    /// Whether it defines a member outside its class.
    pub fn is_outside(&self) -> bool {
        self.class.is_none() && self.owner.is_some()
    }
}

#[derive(Default)]
pub struct Graph {
    /// In the order of their declarations, each with its first one.
    files: Vec<(File, DeclId)>,
    place_of_file: FxHashMap<usize, usize>,
    entries: Vec<Entry>,
    namespaces: Vec<Namespace>,
    namespace_ids: FxHashMap<(NamespaceId, Name), NamespaceId>,
    pub(crate) namespace_names: FxHashSet<Name>,
    /// The namespaces that a using-directive names.
    pub(crate) nominated: FxHashSet<Name>,
    /// The classes and enumerations at namespace scope.
    pub(crate) class_names: FxHashSet<Name>,
    /// What is declared at namespace scope, and the friends of classes.
    globals: FxHashMap<Name, Vec<DeclId>>,
    members_by_name: FxHashMap<Name, Vec<DeclId>>,
    /// The members and their definitions outside the class, by the names of class and member.
    members_by_class: FxHashMap<(Name, Name), Vec<DeclId>>,
    children: FxHashMap<DeclId, Vec<DeclId>>,
    /// The names in each macro's definition.
    pub(crate) macros: FxHashMap<Name, Vec<Name>>,
    pub(crate) edges: Bound,
}

impl Graph {
    /// Each file comes after those that it includes. The edges may be those of an earlier version of the files.
    pub fn new(files: Vec<File>, edges: &Edges) -> Graph {
        let mut graph = Graph::default();
        graph.namespaces.push(Namespace { parent: NamespaceId::GLOBAL, name: 0, path: 0, is_inline: false });
        for mut file in files {
            for (name, definition) in std::mem::take(&mut file.macros) {
                graph.macros.entry(name).or_default().extend(definition);
            }
            let first = DeclId(graph.entries.len() as u32);
            let place_of_file = graph.files.len() as u32;
            let entry = |place: usize| Entry { file: place_of_file, place: place as u32, ..Entry::default() };
            graph.entries.extend((0..file.source.decls.len()).map(entry));
            graph.place_of_file.insert(file.id, graph.files.len());
            graph.files.push((file, first));
        }
        // A file may lie in a scope of its includer, which comes after it.
        for file in (0..graph.files.len()).rev() {
            graph.place_declarations(file);
        }
        for id in graph.ids() {
            graph.list(id);
        }
        graph.edges = edges.bind(&graph);
        graph
    }

    fn place_declarations(&mut self, file: usize) {
        let (source, first) = (Arc::clone(&self.files[file].0.source), self.files[file].1);
        let around = self.scope_of_file(file);
        for (place, decl) in source.decls.iter().enumerate() {
            let parent = decl.parent().map(|parent| DeclId(first.0 + parent as u32)).or(around);
            let class = parent.filter(|parent| self.decl(*parent).1.kind == DeclKind::Class);
            let mut namespace = parent.map_or(NamespaceId::GLOBAL, |parent| self.entry(parent).namespace);
            if decl.kind == DeclKind::Namespace {
                namespace = self.open_namespace(&source, decl, namespace);
            }
            let scope = class.map_or(self.namespace(namespace).path, |class| self.keys(class).loose);
            let has_parameters = decl.template_header(&source).is_some_and(|open| source.at(open + 1) != b">");
            let index = first.index() + place;
            self.entries[index] = Entry {
                parent,
                class,
                namespace,
                owner: class.and_then(|class| self.entry(class).name.or(self.entry(class).owner)),
                name: decl.name(&source),
                is_friend: class.is_some() && source.find(decl.head()..decl.span().end, b"friend").is_some(),
                is_templated: has_parameters || class.is_some_and(|class| self.entry(class).is_templated),
                keys: Keys::new(&source, decl, scope),
                ..self.entries[index]
            };
        }
    }

    /// The class or the block in whose braces a file is included.
    fn scope_of_file(&self, file: usize) -> Option<DeclId> {
        let (includer, offset) = self.files[file].0.included_at?;
        let includer = *self.place_of_file.get(&includer).filter(|includer| **includer > file)?;
        let (source, first) = (&self.files[includer].0.source, self.files[includer].1);
        let next = source.token_at(offset);
        let mut around = std::iter::successors(source.decl_at(next), |inner| source.decls[*inner].parent());
        let scope = around.find(|place| {
            let decl = &source.decls[*place];
            matches!(decl.kind, DeclKind::Class | DeclKind::Namespace) && decl.body().is_some_and(|open| open < next)
        });
        scope.map(|place| DeclId(first.0 + place as u32)).or_else(|| self.scope_of_file(includer))
    }

    /// A block without a name, such as `extern "C" {`, is part of the namespace around it.
    fn open_namespace(&mut self, source: &Source, block: &Decl, mut namespace: NamespaceId) -> NamespaceId {
        let head = block.head()..block.body().unwrap_or(block.head());
        // A name with brackets is a macro for an attribute.
        for at in source.top_level(head).filter(|at| source.is_name(*at) && source.at(at + 1) != b"(") {
            let (parent, name) = (namespace, source.name(at));
            let path = xxhash_rust::xxh3::xxh3_64_with_seed(source.at(at), self.namespace(parent).path);
            namespace = *self.namespace_ids.entry((parent, name)).or_insert_with(|| {
                self.namespaces.push(Namespace { parent, name, path, is_inline: false });
                NamespaceId(self.namespaces.len() as u32 - 1)
            });
            self.namespace_names.insert(name);
            self.namespaces[namespace.0 as usize].is_inline |= source.before(at) == b"inline";
        }
        namespace
    }

    /// Enters a declaration in the tables of names.
    fn list(&mut self, id: DeclId) {
        let source = Arc::clone(&self.files[self.entry(id).file as usize].0.source);
        let decl = &source.decls[self.entry(id).place as usize];
        if decl.kind == DeclKind::Namespace {
            return;
        }
        self.nominated.extend(nominated_namespace(&source, decl));
        match self.entry(id).class {
            Some(class) => self.children.entry(class).or_default().push(id),
            None if decl.kind != DeclKind::Using => {
                let qualifier = decl.qualifier(&source).map(|at| source.name(at));
                self.entries[id.index()].owner = qualifier.filter(|name| !self.namespace_names.contains(name));
            }
            None => {}
        }
        let Entry { class, owner, is_friend, .. } = *self.entry(id);
        for name in decl.names(&source) {
            if is_friend || (class.is_none() && owner.is_none()) {
                self.globals.entry(name).or_default().push(id);
                continue;
            }
            self.members_by_class.entry((owner.unwrap_or(0), name)).or_default().push(id);
            if class.is_some() {
                self.members_by_name.entry(name).or_default().push(id);
            }
        }
        if class.is_none() && owner.is_none() && matches!(decl.kind, DeclKind::Class | DeclKind::Enum) {
            self.class_names.extend(decl.name(&source));
        }
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = DeclId> + ExactSizeIterator + use<> {
        (0..self.entries.len() as u32).map(DeclId)
    }

    pub(crate) fn entry(&self, id: DeclId) -> &Entry {
        &self.entries[id.index()]
    }

    pub fn decl(&self, id: DeclId) -> (&Source, &Decl) {
        let entry = self.entry(id);
        let source = &self.files[entry.file as usize].0.source;
        (source, &source.decls[entry.place as usize])
    }

    /// The caller's number for the file of a declaration.
    pub fn file(&self, id: DeclId) -> usize {
        self.files[self.entry(id).file as usize].0.id
    }

    pub fn keys(&self, id: DeclId) -> Keys {
        self.entry(id).keys
    }

    pub fn name(&self, id: DeclId) -> Option<Name> {
        self.entry(id).name
    }

    /// The class in whose body a declaration stands.
    pub fn class(&self, id: DeclId) -> Option<DeclId> {
        self.entry(id).class
    }

    /// Whether this is a template with parameters, or stands in one.
    pub fn is_templated(&self, id: DeclId) -> bool {
        self.entry(id).is_templated
    }

    /// The innermost declaration around this offset, unless that is a namespace.
    pub fn at(&self, file: usize, offset: usize) -> Option<DeclId> {
        let (File { source, .. }, first) = &self.files[*self.place_of_file.get(&file)?];
        let place = source.decl_at(source.token_at(offset))?;
        (source.decls[place].kind != DeclKind::Namespace).then_some(DeclId(first.0 + place as u32))
    }

    /// The declarations of a name at namespace scope, and the friends of that name.
    pub fn globals(&self, name: Name) -> &[DeclId] {
        self.globals.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The members of this name in any class.
    pub fn members(&self, name: Name) -> &[DeclId] {
        self.members_by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    /// The members of this name in all classes of that name, and their definitions outside those.
    pub fn members_named(&self, class: Name, name: Name) -> &[DeclId] {
        self.members_by_class.get(&(class, name)).map_or(&[], Vec::as_slice)
    }

    pub fn members_of(&self, class: DeclId) -> &[DeclId] {
        self.children.get(&class).map_or(&[], Vec::as_slice)
    }

    pub fn is_class_name(&self, name: Name) -> bool {
        self.class_names.contains(&name)
    }

    /// The name by which code anywhere can refer to a declaration at namespace scope, as in `::n::f`.
    pub fn qualified_name(&self, id: DeclId) -> Option<Vec<u8>> {
        let (source, decl) = self.decl(id);
        let name = decl.name_token()?;
        let end = if source.at(name) == b"operator" { decl.parameters()? } else { name + 1 };
        let mut spelled = [b"::", source.text(name..end)].concat();
        for block in std::iter::successors(self.entry(id).parent, |inner| self.entry(*inner).parent) {
            let (source, block) = self.decl(block);
            let head = source.top_level(block.head()..block.body()?);
            let names: Vec<_> = head.filter(|at| source.is_name(*at) && source.at(at + 1) != b"(").collect();
            for at in names.into_iter().rev() {
                spelled = [b"::", source.at(at), &spelled].concat();
            }
        }
        Some(spelled)
    }

    pub(crate) fn namespace(&self, id: NamespaceId) -> &Namespace {
        &self.namespaces[id.0 as usize]
    }

    /// This namespace and those around it, from the inside out.
    pub(crate) fn enclosing(&self, id: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(id), |id| (*id != NamespaceId::GLOBAL).then(|| self.namespace(*id).parent))
    }

    /// The namespaces in which lookup finds a declaration: its own, and those that that is inline in.
    pub(crate) fn homes(&self, id: DeclId) -> impl Iterator<Item = NamespaceId> {
        let own = self.entry(id).namespace;
        std::iter::successors(Some(own), |id| Some(self.namespace(*id)).filter(|it| it.is_inline).map(|it| it.parent))
    }
}

/// The name of the namespace, if this is a using-directive.
pub(crate) fn nominated_namespace(source: &Source, decl: &Decl) -> Option<Name> {
    if decl.kind != DeclKind::Directive || source.at(decl.head()) != b"using" {
        return None;
    }
    decl.span().rfind(|at| source.is_name(*at)).map(|at| source.name(at))
}
