//! All declarations of a bundle in the order in which a compiler meets them, by name and by scope.

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{Decl, DeclKind, Name, Source, name_of};

use super::keys::Keys;
use crate::analysis::{Bundle, Class, FileId};

/// A place in [`Index::entries`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct DeclId(pub(super) u32);

/// A place in [`Index::namespaces`]. All blocks of one namespace share it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct NamespaceId(u32);

impl NamespaceId {
    pub const GLOBAL: NamespaceId = NamespaceId(0);
}

pub struct Namespace {
    pub parent: NamespaceId,
    pub name: Name,
    pub is_inline: bool,
}

pub struct Entry {
    pub file: FileId,
    /// Its place among the declarations of its file.
    pub place: usize,
    /// The class in whose body it stands.
    pub class: Option<DeclId>,
    /// The namespace that it is in or, for a block, the one that it opens.
    pub namespace: NamespaceId,
    /// The name of the class that it is a member of, also if it is defined outside.
    pub owner: Option<Name>,
    pub is_friend: bool,
    pub keys: Keys,
}

#[derive(Default)]
pub struct Index {
    pub entries: Vec<Entry>,
    /// The files in the order of their entries, each with its first one.
    pub files: Vec<(FileId, DeclId)>,
    first_of_file: FxHashMap<FileId, DeclId>,
    namespaces: Vec<Namespace>,
    pub namespace_names: FxHashSet<Name>,
    /// The namespaces that a using-directive names.
    pub nominated: FxHashSet<Name>,
    pub class_names: FxHashSet<Name>,
    /// What is declared at namespace scope, and the friends of classes.
    pub globals: FxHashMap<Name, Vec<DeclId>>,
    /// The using-declarations among those.
    pub usings: FxHashMap<Name, Vec<DeclId>>,
    pub members: FxHashMap<Name, Vec<DeclId>>,
    /// The same by the names of class and member, as a name such as `size` has thousands.
    members_by_class: FxHashMap<(Name, Name), Vec<DeclId>>,
    /// The members that are defined outside their class, by the names of class and member.
    pub outside: FxHashMap<(Name, Name), Vec<DeclId>>,
    /// The names in each macro's definition.
    pub macros: FxHashMap<Name, Vec<Name>>,
}

impl Index {
    pub fn new(bundle: &Bundle) -> Index {
        let mut index = Index::default();
        index.namespaces.push(Namespace { parent: NamespaceId::GLOBAL, name: 0, is_inline: false });
        let mut known = FxHashMap::default();
        for file in in_include_order(bundle) {
            let first = DeclId(index.entries.len() as u32);
            index.files.push((file, first));
            index.first_of_file.insert(file, first);
            index.add_macros(bundle, file);
            for place in 0..bundle.file(file).source().decls.len() {
                index.add(bundle, file, place, &mut known);
            }
        }
        index
    }

    fn add_macros(&mut self, bundle: &Bundle, file: FileId) {
        let text = bundle.file(file).text();
        for directive in &bundle.file(file).blob.scan().directives {
            if directive.kind(text) == include_graph::DirectiveKind::Define {
                let mut names = words_in(&text[directive.operand.clone()]).map(|(_, word)| name_of(word));
                if let Some(name) = names.next() {
                    self.macros.entry(name).or_default().extend(names);
                }
            }
        }
    }

    fn add(
        &mut self,
        bundle: &Bundle,
        file: FileId,
        place: usize,
        known: &mut FxHashMap<(NamespaceId, Name), NamespaceId>,
    ) {
        let source = bundle.file(file).source();
        let decl = &source.decls[place];
        let id = DeclId(self.entries.len() as u32);
        let parent = decl.parent().map(|parent| DeclId(id.0 - (place - parent) as u32));
        let class = parent.filter(|parent| self.decl(bundle, *parent).1.kind == DeclKind::Class);
        let mut namespace = parent.map_or(NamespaceId::GLOBAL, |parent| self.entry(parent).namespace);
        if decl.kind == DeclKind::Namespace {
            namespace = self.open_namespace(source, decl, namespace, known);
        }

        let is_friend = class.is_some() && source.find(decl.head()..decl.span().end, b"friend").is_some();
        let qualifier =
            if decl.kind == DeclKind::Using { None } else { decl.qualifier(source).map(|at| source.name(at)) };
        let outside_of = qualifier.filter(|name| class.is_none() && !self.namespace_names.contains(name));
        let owner =
            class.and_then(|class| self.decl(bundle, class).1.name(source).or(self.entry(class).owner)).or(outside_of);
        let class_key = class.map_or(0, |class| self.entry(class).keys.loose);
        let keys = Keys::new(source, decl, self.namespace(namespace).name, class_key);
        self.entries.push(Entry { file, place, class, namespace, owner, is_friend, keys });

        if decl.kind == DeclKind::Namespace {
            return;
        }
        self.nominated.extend(nominated_namespace(source, decl));
        for name in decl.names(source) {
            match outside_of {
                Some(owner) => self.outside.entry((owner, name)).or_default().push(id),
                None if class.is_some() && !is_friend => {
                    self.members.entry(name).or_default().push(id);
                    self.members_by_class.entry((owner.unwrap_or(0), name)).or_default().push(id);
                }
                None => self.globals.entry(name).or_default().push(id),
            }
        }
        if class.is_none()
            && decl.kind == DeclKind::Using
            && let Some(name) = decl.name(source)
        {
            self.usings.entry(name).or_default().push(id);
        }
        if class.is_none() && matches!(decl.kind, DeclKind::Class | DeclKind::Enum) {
            self.class_names.extend(decl.name(source));
        }
    }

    /// A block without a name, such as `extern "C" {`, is part of the namespace around it.
    fn open_namespace(
        &mut self,
        source: &Source,
        block: &Decl,
        mut namespace: NamespaceId,
        known: &mut FxHashMap<(NamespaceId, Name), NamespaceId>,
    ) -> NamespaceId {
        let head = block.head()..block.body().unwrap_or(block.head());
        for at in source.top_level(head).filter(|at| source.is_name(*at)) {
            let (parent, name) = (namespace, source.name(at));
            namespace = *known.entry((parent, name)).or_insert_with(|| {
                self.namespaces.push(Namespace { parent, name, is_inline: false });
                NamespaceId(self.namespaces.len() as u32 - 1)
            });
            self.namespace_names.insert(name);
            self.namespaces[namespace.0 as usize].is_inline |=
                source.before(at) == b"inline" || source.at(block.head()) == b"inline";
        }
        namespace
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = DeclId> + use<> {
        (0..self.entries.len() as u32).map(DeclId)
    }

    pub fn entry(&self, id: DeclId) -> &Entry {
        &self.entries[id.0 as usize]
    }

    pub fn decl<'a>(&self, bundle: &'a Bundle, id: DeclId) -> (&'a Source, &'a Decl) {
        let entry = self.entry(id);
        let source = bundle.file(entry.file).source();
        (source, &source.decls[entry.place])
    }

    pub fn id(&self, file: FileId, place: usize) -> Option<DeclId> {
        Some(DeclId(self.first_of_file.get(&file)?.0 + place as u32))
    }

    /// The innermost declaration around this offset, unless that is a namespace.
    pub fn at(&self, bundle: &Bundle, file: FileId, offset: usize) -> Option<DeclId> {
        let source = bundle.file(file).source();
        let place = source.decl_at(source.token_at(offset))?;
        if source.decls[place].kind == DeclKind::Namespace { None } else { self.id(file, place) }
    }

    /// The first declaration that holds this word. It declares it, even where a macro or odd syntax hides that.
    pub fn first_to_mention(&self, bundle: &Bundle, name: Name) -> Option<DeclId> {
        self.files.iter().find_map(|(file, _)| {
            let source = bundle.file(*file).source();
            source.name_counts().iter().find(|(counted, _)| *counted == name)?;
            let token = (0..source.len()).find(|at| source.is_word(*at) && source.name(*at) == name)?;
            self.at(bundle, *file, source.start(token))
        })
    }

    /// Whether this is a template with parameters, or stands in one.
    pub fn is_in_template(&self, bundle: &Bundle, id: DeclId) -> bool {
        std::iter::successors(Some(id), |inner| self.entry(*inner).class).any(|id| {
            let (source, decl) = self.decl(bundle, id);
            decl.template_header(source).is_some_and(|open| source.at(open + 1) != b">")
        })
    }

    /// If this is an explicit instantiation of a class, or says that one exists elsewhere: the templates of its name.
    pub fn instantiated_templates(&self, bundle: &Bundle, id: DeclId) -> Vec<DeclId> {
        let (source, decl) = self.decl(bundle, id);
        let keyword = decl.head() + usize::from(source.at(decl.head()) == b"extern");
        if source.at(keyword) != b"template" || decl.kind != DeclKind::Class {
            return Vec::new();
        }
        let namesakes = decl.name(source).and_then(|name| self.globals.get(&name)).into_iter().flatten();
        namesakes.copied().filter(|other| self.decl(bundle, *other).1.body().is_some()).collect()
    }

    /// The members of this name in all classes of that name.
    pub fn members_named(&self, class: Name, name: Name) -> &[DeclId] {
        self.members_by_class.get(&(class, name)).map_or(&[], Vec::as_slice)
    }

    pub fn members_of(&self, bundle: &Bundle, class: DeclId) -> Vec<DeclId> {
        let (source, decl) = self.decl(bundle, class);
        let following = &source.decls[self.entry(class).place + 1..];
        let inside = following.iter().take_while(|member| member.span().start < decl.span().end).count() as u32;
        (class.0 + 1..=class.0 + inside).map(DeclId).filter(|id| self.entry(*id).class == Some(class)).collect()
    }

    pub fn namespace(&self, id: NamespaceId) -> &Namespace {
        &self.namespaces[id.0 as usize]
    }

    /// This namespace and those around it, from the inside out.
    pub fn enclosing(&self, id: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(id), |id| {
            if *id == NamespaceId::GLOBAL { None } else { Some(self.namespace(*id).parent) }
        })
    }

    /// The namespaces in which lookup finds a declaration: its own, and those that that is inline in.
    pub fn homes(&self, id: DeclId) -> impl Iterator<Item = NamespaceId> {
        let own = self.entry(id).namespace;
        std::iter::successors(Some(own), |id| Some(self.namespace(*id)).filter(|it| it.is_inline).map(|it| it.parent))
    }
}

/// The name of the namespace, if this is a using-directive.
pub fn nominated_namespace(source: &Source, decl: &Decl) -> Option<Name> {
    if decl.kind != DeclKind::Directive || source.at(decl.head()) != b"using" {
        return None;
    }
    decl.span().rfind(|at| source.is_name(*at)).map(|at| source.name(at))
}

/// The sources that the build reads, each after those that it includes.
fn in_include_order(bundle: &Bundle) -> Vec<FileId> {
    let reach = bundle.reach();
    let mut seen = vec![false; bundle.files().len()];
    let mut order = Vec::new();
    let others = (0..seen.len()).filter(|file| reach.read[*file]);
    for root in reach.roots.iter().flatten().copied().chain(others) {
        let mut open = vec![(root, false)];
        while let Some((file, includes_are_done)) = open.pop() {
            if includes_are_done {
                order.push(file);
            } else if !std::mem::replace(&mut seen[file], true) {
                open.push((file, true));
                open.extend(reach.targets[file].iter().flatten().rev().map(|target| (*target, false)));
            }
        }
    }
    order.retain(|file| bundle.file(*file).class == Class::Cpp);
    order
}
