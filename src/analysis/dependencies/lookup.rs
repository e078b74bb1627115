//! Which declarations a name or an operator in live code may mean.

use base::lex::TokenKind;
use syntax::words::is_builtin_type;
use syntax::{DeclKind, Name, Source, Span, name_of};
use toolchain::ast_dump::Usage;

use super::closure::{Cause, Closure, Part};
use super::index::NamespaceId;
use super::{DeclId, Index};
use crate::analysis::Bundle;

/// Where a name is looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lookup {
    /// In this namespace and then in those around it.
    From(NamespaceId),
    /// In the namespace that has this name.
    In(Name),
    /// By the types of its operands, as for an operator.
    Anywhere,
}

/// What a keyword makes the compiler look up.
const IMPLIED_NAMES: [(&str, &[&str]); 5] = [
    ("for", &["begin", "end", "operator!=", "operator==", "operator++", "operator*"]),
    ("new", &["operatornew", "operatordelete"]),
    ("delete", &["operatordelete"]),
    ("typeid", &["type_info"]),
    (
        "<=>",
        &[
            "strong_ordering",
            "weak_ordering",
            "partial_ordering",
            "less",
            "equal",
            "equivalent",
            "greater",
            "unordered",
        ],
    ),
];

/// What a structured binding makes it look up.
const BINDING_NAMES: [&str; 3] = ["tuple_size", "tuple_element", "get"];

/// The functions that an operator may call.
pub fn operators_for(symbol: &[u8]) -> impl Iterator<Item = Name> {
    let rewritten: Option<&[u8]> = match symbol {
        b"!=" => Some(b"=="),
        b"<" | b">" | b"<=" | b">=" => Some(b"<=>"),
        _ => None,
    };
    [symbol].into_iter().chain(rewritten).map(|symbol| name_of(&[b"operator", symbol].concat()))
}

impl Closure {
    /// Adds all that these tokens name.
    pub(super) fn read(&mut self, bundle: &Bundle, user: Part, source: &Source, tokens: Span) {
        let decl = self.index.decl(bundle, user.decl).1;
        // A function does not need its overloads, nor a member its namesakes.
        let is_qualified_friend = || self.index.entry(user.decl).is_friend && decl.qualifier(source).is_some();
        let is_redeclared =
            !user.is_body && (decl.specializes || decl.kind == DeclKind::Using || is_qualified_friend());
        let own_name = if user.is_body || is_redeclared { None } else { decl.name_token() };
        let has_expressions = user.is_body || decl.kind != DeclKind::Function;
        for at in tokens.clone() {
            let cause = Cause::Token(user, at);
            let token = source.at(at);
            if Some(at) == own_name && decl.kind != DeclKind::Class {
                continue;
            } else if source.is_name(at) || token == b"operator" {
                self.read_name(bundle, user.decl, source, at, cause);
                continue;
            } else if is_builtin_type(token) {
                self.see(bundle, source.name(at));
                continue;
            }
            for (_, names) in IMPLIED_NAMES.iter().filter(|(keyword, _)| keyword.as_bytes() == token) {
                for name in *names {
                    self.want_anywhere(bundle, name_of(name.as_bytes()), cause);
                }
            }
            let before_reference = at.wrapping_sub(usize::from(matches!(source.before(at), b"&" | b"&&")));
            if token == b"[" && source.before(before_reference) == b"auto" {
                for name in BINDING_NAMES {
                    self.want_anywhere(bundle, name_of(name.as_bytes()), cause);
                }
            }
            let is_angle = matches!(token, b"<" | b">") && source.partner(at).is_some();
            let is_operator = source.kind(at) == Some(TokenKind::Punctuation) && !is_angle;
            if is_operator && (has_expressions || !is_in_declarator(source, decl, at)) {
                for operator in operators_for(token) {
                    self.want_anywhere(bundle, operator, cause);
                }
            }
        }
    }

    fn want_anywhere(&mut self, bundle: &Bundle, name: Name, cause: Cause) {
        self.see(bundle, name);
        self.want_member(bundle, name, cause);
        self.want(bundle, name, Lookup::Anywhere, None, cause);
    }

    fn read_name(&mut self, bundle: &Bundle, user: DeclId, source: &Source, at: usize, cause: Cause) {
        let (index, name) = (self.index.clone(), source.full_name(at));
        self.read_macro(bundle, name, cause);
        self.see(bundle, name);
        let start = at - usize::from(matches!(source.before(at), b"template" | b"~"));
        let qualifier = start.wrapping_sub(2);
        let here = Lookup::From(index.entry(user).namespace);
        match source.before(start) {
            b"::" if source.is_name(qualifier) => {
                let qualifier = source.name(qualifier);
                if index.namespace_names.contains(&qualifier) || index.is_namespace_alias(bundle, qualifier) {
                    self.want(bundle, name, Lookup::In(qualifier), Some(user), cause);
                }
                if !index.namespace_names.contains(&qualifier) || index.class_names.contains(&qualifier) {
                    self.want_member(bundle, name, cause);
                    self.want_in_class(bundle, qualifier, name, cause);
                }
            }
            b"::"
                if matches!(source.at(qualifier), b">" | b")") && source.end(qualifier) == source.start(start - 1) =>
            {
                self.want_member(bundle, name, cause);
                if let Some(open) = source.partner(qualifier) {
                    self.want_in_class(bundle, source.name(open.wrapping_sub(1)), name, cause);
                }
            }
            b"::" => {
                self.want_member(bundle, name, cause);
                self.want(bundle, name, Lookup::From(NamespaceId::GLOBAL), Some(user), cause);
            }
            b"." => self.want_member(bundle, name, cause),
            // An arrow may also lead to a result type.
            b"->" => {
                self.want_member(bundle, name, cause);
                if !self.want_in_own_class(bundle, user, name, cause) && source.at(at + 1) != b"(" {
                    self.want(bundle, name, here, Some(user), cause);
                }
            }
            _ if self.want_in_own_class(bundle, user, name, cause) => {}
            _ => {
                // It may come from a base.
                if index.entry(user).owner.is_some() {
                    self.want_member(bundle, name, cause);
                }
                self.want(bundle, name, here, Some(user), cause);
            }
        }
    }

    fn read_macro(&mut self, bundle: &Bundle, name: Name, cause: Cause) {
        let index = self.index.clone();
        let mut open = vec![name];
        while let Some(name) = open.pop() {
            let Some(definition) = index.macros.get(&name) else { continue };
            if self.seen.contains(&name) {
                continue;
            }
            self.see(bundle, name);
            for inner in definition {
                if index.macros.contains_key(inner) {
                    open.push(*inner);
                } else {
                    self.want_anywhere(bundle, *inner, cause);
                }
            }
        }
    }

    /// A class that is no template is searched as soon as the code is read, even if that is never instantiated.
    fn want_in_class(&mut self, bundle: &Bundle, class: Name, name: Name, cause: Cause) {
        let index = self.index.clone();
        let mut found = index.members_named(class, name).to_vec();
        found.retain(|member| index.entry(*member).class.is_some_and(|class| !index.is_in_template(bundle, class)));
        if let Some(first) = found.first()
            && found.iter().all(|member| self.usage(*member) == Some(Usage::Unused))
        {
            self.admit(bundle, *first, cause);
        }
    }

    /// Says whether a class around `user` has a member of this name.
    fn want_in_own_class(&mut self, bundle: &Bundle, user: DeclId, name: Name, cause: Cause) -> bool {
        let index = self.index.clone();
        let Some(owner) = index.entry(user).owner else { return false };
        let mut found: Vec<DeclId> = Vec::new();
        let mut classes: Vec<Name> = Vec::new();
        for inner in std::iter::successors(Some(user), |inner| index.entry(*inner).class) {
            let entry = index.entry(inner);
            // The name of a class means the class, and not its constructors.
            let Some(class) = entry.owner.filter(|class| *class != name && !classes.contains(class)) else { continue };
            classes.push(class);
            found.extend(index.members_named(class, name).iter().filter(|member| {
                let other = index.entry(**member);
                // Specialisations share their name. Only a definition outside a class may belong to any of them.
                let is_around = entry.class.is_none() || other.class == entry.class;
                let is_in_anonymous =
                    other.class.is_some_and(|class| index.entry(class).class == entry.class && entry.class.is_some());
                **member != user && (is_around || is_in_anonymous)
            }));
        }
        for member in &found {
            self.offer(bundle, *member, cause);
        }
        if let Some(first) = found.iter().find(|member| index.entry(**member).owner == Some(owner)).or(found.first())
            && !found.iter().any(|member| self.is_live(Part::head(*member)))
        {
            self.admit(bundle, *first, cause);
        }
        !found.is_empty()
    }

    /// A using-declaration serves only the code after it. So of a module's list of re-exports, which follows its
    /// library, only the names in importers stay.
    fn want_usings(
        &mut self,
        bundle: &Bundle,
        all: &[DeclId],
        name: Name,
        lookup: Lookup,
        user: Option<DeclId>,
        cause: Cause,
    ) {
        let index = self.index.clone();
        let (Some(usings), Some(user)) = (index.usings.get(&name), user) else { return };
        if usings.iter().any(|id| *id < user && !self.is_live(Part::head(*id))) {
            for id in index.visible(all, lookup, Some(user)) {
                if id < user && usings.contains(&id) {
                    self.admit(bundle, id, cause);
                }
            }
        }
    }

    /// Adds what a lookup at namespace scope finds. It must find something that is declared before `user`.
    fn want(&mut self, bundle: &Bundle, name: Name, lookup: Lookup, user: Option<DeclId>, cause: Cause) {
        let index = self.index.clone();
        let Some(all) = index.globals.get(&name) else { return };
        self.want_usings(bundle, all, name, lookup, user, cause);
        let is_repeated = match self.lookups.get(&(name, lookup)) {
            Some(first) if user.is_none_or(|user| first.is_some_and(|first| first <= user)) => return,
            known => known.is_some(),
        };
        let visible = index.visible(all, lookup, user);
        for id in if is_repeated { &visible } else { all } {
            let decl = index.decl(bundle, *id).1;
            let is_visible = visible.binary_search(id).is_ok();
            if decl.kind == DeclKind::Function {
                // The arguments of a call may lead to any namespace.
                let is_used = self.usage(*id).is_some_and(|usage| usage > Usage::Unused);
                if is_visible || (!matches!(lookup, Lookup::In(_)) && (is_used || index.entry(*id).is_friend)) {
                    self.offer(bundle, *id, cause);
                }
            } else if decl.specializes || index.entry(*id).is_friend {
                if !visible.is_empty() {
                    self.offer(bundle, *id, cause);
                }
            } else if is_visible && decl.kind != DeclKind::Using {
                self.admit(bundle, *id, cause);
            }
        }

        let is_early = |id: &&DeclId| !index.entry(**id).is_friend && user.is_some_and(|user| **id < user);
        let early: Vec<DeclId> = visible.iter().filter(is_early).copied().collect();
        let first = early.iter().find(|id| self.is_live(Part::head(**id))).or(early.first()).copied();
        if let Some(first) = first {
            self.admit(bundle, first, cause);
        }
        self.lookups.insert((name, lookup), first);
    }
}

/// Whether this token of a function's head is part of its type, and of no expression in it.
fn is_in_declarator(source: &Source, function: &syntax::Decl, at: usize) -> bool {
    let is_expression = |before: usize| matches!(source.at(before), b"decltype" | b"noexcept" | b"requires" | b"=");
    !(function.span().start..at).any(is_expression)
}

impl Index {
    /// Those of `all` that lookup finds, in order.
    fn visible(&self, all: &[DeclId], lookup: Lookup, user: Option<DeclId>) -> Vec<DeclId> {
        let those = |is_found: &dyn Fn(DeclId) -> bool| -> Vec<DeclId> {
            all.iter().copied().filter(|id| is_found(*id)).collect()
        };
        // What comes later hides nothing, nor does a using-declaration hide what it names.
        let answers =
            |found: &[DeclId]| found.iter().any(|id| user.is_none_or(|user| *id < user) && !self.entry(*id).is_friend);
        match lookup {
            Lookup::Anywhere => all.to_vec(),
            Lookup::In(name) => {
                let direct = those(&|id| self.homes(id).any(|home| self.namespace(home).name == name));
                // A using-directive or an alias may lead anywhere.
                if answers(&direct) { direct } else { all.to_vec() }
            }
            Lookup::From(start) => {
                let mut found = Vec::new();
                for namespace in self.enclosing(start) {
                    found.extend(those(&|id| self.homes(id).any(|home| home == namespace)));
                    if answers(&found) {
                        break;
                    }
                }
                if !answers(&found) {
                    let directed = |id| self.homes(id).any(|home| self.nominated.contains(&self.namespace(home).name));
                    found.extend(those(&directed));
                }
                found.sort_unstable();
                found.dedup();
                found
            }
        }
    }

    fn is_namespace_alias(&self, bundle: &Bundle, name: Name) -> bool {
        self.globals.get(&name).into_iter().flatten().any(|id| {
            let (source, decl) = self.decl(bundle, *id);
            source.at(decl.head()) == b"namespace"
        })
    }

    /// The other declarations of the same function, or of the same member.
    pub fn redeclarations(&self, bundle: &Bundle, id: DeclId) -> Vec<DeclId> {
        let (entry, (source, decl)) = (self.entry(id), self.decl(bundle, id));
        let Some(name) = decl.name(source) else { return Vec::new() };
        let arity = |id: DeclId| {
            let (source, decl) = self.decl(bundle, id);
            let is_destructor = decl.name_token().is_some_and(|name| source.before(name) == b"~");
            (decl.parameters().map(|open| source.items(open).len()), is_destructor)
        };
        let is_member = entry.owner.is_some() && !entry.is_friend;
        let others = match (entry.owner, entry.class) {
            (Some(owner), Some(_)) if is_member && decl.body().is_none() => {
                self.outside.get(&(owner, name)).map(Vec::as_slice)
            }
            (Some(owner), None) => Some(self.members_named(owner, name)),
            _ if decl.kind == DeclKind::Function && !is_member => self.globals.get(&name).map(Vec::as_slice),
            _ => None,
        };
        // The definition `int A::x(1);` looks like a function.
        let has_variable =
            |other: DeclId| [decl, self.decl(bundle, other).1].iter().any(|it| it.kind == DeclKind::Variable);
        let may_be_same = |other: &DeclId| {
            let is_in_scope = if is_member {
                self.entry(*other).owner == entry.owner
            } else {
                self.entry(*other).namespace == entry.namespace
            };
            let one_is_declaration = || decl.body().is_none() || self.decl(bundle, *other).1.body().is_none();
            *other != id
                && is_in_scope
                && (has_variable(*other) || (one_is_declaration() && arity(*other) == arity(id)))
        };
        let mut found: Vec<DeclId> = others.into_iter().flatten().copied().filter(may_be_same).collect();
        // A definition outside its class may spell the same types in another way.
        let is_same =
            |other: &DeclId| has_variable(*other) || self.entry(*other).keys.signature == entry.keys.signature;
        if entry.class.is_some() || !is_member || found.iter().any(is_same) {
            found.retain(is_same);
        }
        found
    }
}
