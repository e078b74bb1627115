//! The declarations that belong together, as they declare or specialise one entity.

use syntax::DeclKind;

use crate::{DeclId, Graph};

impl Graph {
    /// The other declarations of the same function, or of the same member.
    pub fn redeclarations(&self, id: DeclId) -> Vec<DeclId> {
        let (entry, decl) = (self.entry(id), self.decl(id).1);
        let Some(name) = entry.name else { return Vec::new() };
        let member_of = entry.member_of();
        let namesakes = match member_of {
            Some(owner) if entry.is_outside() || decl.body().is_none() => self.members_named(owner, name),
            None if decl.kind == DeclKind::Function => self.globals(name),
            _ => &[],
        };
        // The definition `int A::x(1);` looks like a function.
        let are_functions = |other: DeclId| [decl, self.decl(other).1].iter().all(|it| it.kind == DeclKind::Function);
        let may_be_same = |other: &DeclId| {
            let is_in_scope = match member_of {
                Some(_) => self.entry(*other).is_outside() != entry.is_outside(),
                None => self.entry(*other).namespace == entry.namespace && are_functions(*other),
            };
            let one_is_declaration = decl.body().is_none() || self.decl(*other).1.body().is_none();
            *other != id
                && is_in_scope
                && (!are_functions(*other) || (one_is_declaration && self.shape(*other) == self.shape(id)))
        };
        let mut found: Vec<DeclId> = namesakes.iter().copied().filter(may_be_same).collect();
        // Two declarations may spell the same types in different ways.
        let is_same = |other: &DeclId| !are_functions(*other) || self.keys(*other).signature == self.keys(id).signature;
        if member_of.is_none() || found.iter().any(is_same) {
            found.retain(is_same);
        }
        found
    }

    /// A function's number of parameters, and whether it is a destructor.
    fn shape(&self, id: DeclId) -> (Option<usize>, bool) {
        let (source, decl) = self.decl(id);
        (decl.parameters().map(|open| source.items(open).len()), self.is_destructor(id))
    }

    pub(crate) fn is_destructor(&self, id: DeclId) -> bool {
        let (source, decl) = self.decl(id);
        decl.name_token().is_some_and(|name| source.before(name) == b"~")
    }

    pub fn is_constructor(&self, id: DeclId) -> bool {
        let entry = self.entry(id);
        self.decl(id).1.kind == DeclKind::Function
            && entry.name.is_some()
            && entry.name == entry.owner
            && !self.is_destructor(id)
    }

    /// The other declarations and the specialisations of a class, a variable or an alias, but for friends.
    pub(crate) fn family(&self, id: DeclId) -> Vec<DeclId> {
        let entry = self.entry(id);
        let Some(name) = entry.name else { return Vec::new() };
        let is_qualified = |id: DeclId| self.decl(id).1.qualifier(self.decl(id).0).is_some();
        let is_in_scope = |other: DeclId| match entry.member_of() {
            Some(_) => entry.is_outside() || self.entry(other).is_outside() || self.entry(other).class == entry.class,
            None if is_qualified(id) || is_qualified(other) => true,
            None => self.homes(other).any(|home| self.homes(id).any(|own| own == home)),
        };
        let namesakes = match entry.member_of() {
            Some(owner) => self.members_named(owner, name),
            None => self.globals(name),
        };
        let belongs = |other: &DeclId| {
            let is_entity = !matches!(self.decl(*other).1.kind, DeclKind::Function | DeclKind::Using);
            *other != id && is_entity && !self.entry(*other).is_friend && is_in_scope(*other)
        };
        namesakes.iter().copied().filter(belongs).collect()
    }

    /// Whether this starts with `template <>`.
    pub(crate) fn is_explicit_specialization(&self, id: DeclId) -> bool {
        let (source, decl) = self.decl(id);
        decl.template_header(source).is_some_and(|open| source.at(open + 1) == b">")
    }

    /// Whether this is an explicit instantiation, or says that one exists elsewhere.
    pub fn is_explicit_instantiation(&self, id: DeclId) -> bool {
        let (source, decl) = self.decl(id);
        source.at(decl.head() + usize::from(source.at(decl.head()) == b"extern")) == b"template"
    }
}
