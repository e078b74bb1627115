//! The declarations that a set of others needs, as far as names can tell.
//!
//! Names alone tie a whole library together. Three rules keep the set small: a member is kept only in
//! a class that is kept; an overload or a specialisation only once every class in its signature is
//! kept; and, at first, a function only without its body.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{DeclId, Index, ancestors, decl_of, namespaces_around};
use crate::analysis::Bundle;
use crate::syntax::{Decl, DeclKind, Name, Source, Span, name_of};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Keep {
    No,
    /// A function without its body, or a class with only the members that are kept themselves.
    Head,
    Whole,
}

/// Where a name is looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Anywhere,
    /// After `namespace::`.
    In(Name),
    /// From inside this outermost namespace, if any.
    From(Option<Name>),
}

pub struct Closure {
    pub(super) index: Arc<Index>,
    kept: FxHashMap<DeclId, Keep>,
    given_up: FxHashSet<DeclId>,
    insisted: FxHashSet<DeclId>,
    queue: Vec<DeclId>,
    wanted: FxHashSet<(Name, Scope)>,
    wanted_members: FxHashSet<Name>,
    live_classes: FxHashSet<Name>,
    /// Overloads and specialisations, by a class that each still waits for.
    waiting: FxHashMap<Name, Vec<DeclId>>,
    /// Grows with every declaration or body that is put back.
    pub(super) progress: usize,
    level: u32,
}

impl Closure {
    pub fn new(bundle: &Bundle) -> Closure {
        let (kept, given_up, insisted, queue, wanted, wanted_members, live_classes, waiting) = Default::default();
        let index = Arc::new(Index::new(bundle));
        let mut closure = Closure {
            index,
            kept,
            given_up,
            insisted,
            queue,
            wanted,
            wanted_members,
            live_classes,
            waiting,
            progress: 0,
            level: 0,
        };
        for file in bundle.sources() {
            bundle.focus().outer_from[file.id].into_iter().for_each(|from| closure.keep_from(bundle, file.id, from));
        }
        closure.settle(bundle);
        closure
    }

    pub fn kept(&self, id: DeclId) -> Keep {
        self.kept.get(&id).copied().unwrap_or(Keep::No)
    }

    fn has_bodies(&self) -> bool {
        self.level > 0
    }

    /// Goes up levels until that adds something. False once it has taken everything as outer code.
    pub fn grow(&mut self, bundle: &Bundle) -> bool {
        let before = self.progress;
        while self.progress == before {
            self.level += 1;
            let mut budget = 2000usize.saturating_mul(8usize.saturating_pow(self.level - 1));
            if self.level == 1 {
                let mut kept: Vec<_> = self.kept.keys().copied().collect();
                kept.sort_unstable();
                for id in kept {
                    self.admit(bundle, id);
                    self.queue.push(id);
                }
            } else if budget as u64 > bundle.library().bytes / 2 {
                return false;
            }
            for file in bundle.sources().filter(|_| self.level > 1).collect::<Vec<_>>() {
                self.keep_from(bundle, file.id, file.text().len().saturating_sub(budget));
                budget = budget.saturating_sub(file.text().len());
            }
            self.settle(bundle);
        }
        true
    }

    /// Keeps all that starts at or after this offset.
    pub(super) fn keep_from(&mut self, bundle: &Bundle, file: usize, from: usize) {
        let source = bundle.file(file).source();
        let inside = source.decls.iter().enumerate().filter(|(_, decl)| source.start(decl.span().start) >= from);
        inside.for_each(|(index, _)| self.keep((file, index), Keep::Whole));
    }

    /// Takes a function's body out, unless it has proved necessary.
    pub(super) fn give_up_body(&mut self, bundle: &Bundle, id: DeclId) {
        let (source, decl) = decl_of(bundle, id);
        if !decl.deduces_result(source) && !self.insisted.contains(&id) && self.given_up.insert(id) {
            self.kept.insert(id, if decl.qualifier(source).is_some() { Keep::No } else { Keep::Head });
            self.progress += 1;
        }
    }

    /// Keeps a body that the compiler has asked for.
    pub(super) fn insist_on_body(&mut self, id: DeclId) {
        self.given_up.remove(&id);
        self.insisted.insert(id);
        self.keep(id, Keep::Whole);
    }

    pub(super) fn keep(&mut self, id: DeclId, how: Keep) {
        if how > self.kept(id) && !self.given_up.contains(&id) {
            self.kept.insert(id, how);
            self.queue.push(id);
            self.progress += 1;
        }
    }

    /// Keeps a declaration with as much of it as this level wants.
    pub(super) fn admit(&mut self, bundle: &Bundle, id: DeclId) {
        let (source, decl) = decl_of(bundle, id);
        let whole = match decl.kind {
            DeclKind::Function => self.has_bodies() || decl.deduces_result(source),
            DeclKind::Class => decl.name_token().is_none(),
            _ => true,
        };
        self.keep(id, if whole { Keep::Whole } else { Keep::Head });
    }

    /// Admits it once all classes in its signature are alive, if others share its name.
    fn offer(&mut self, bundle: &Bundle, id: DeclId) {
        let (source, decl) = decl_of(bundle, id);
        let after_name = decl.name_token().map_or(0, |name| name + 1);
        let signature = match decl.parameters() {
            Some(open) => after_name..source.skip(open),
            None if decl.specializes => after_name..source.skip(after_name),
            None => 0..0,
        };
        let mut classes = signature
            .filter(|at| source.is_word(*at))
            .map(|at| source.name(at))
            .filter(|name| self.index.classes.contains(name));
        match classes.find(|class| !self.live_classes.contains(class)) {
            _ if source.at(decl.head()) == b"extern" && source.at(decl.head() + 1) == b"template" => {}
            Some(class) => self.waiting.entry(class).or_default().push(id),
            None => self.admit(bundle, id),
        }
    }

    /// A name must find something, so if all its declarations have to wait, the first does not.
    fn offer_all(&mut self, bundle: &Bundle, found: &[DeclId]) {
        found.iter().for_each(|id| self.offer(bundle, *id));
        if let Some(first) = found.first().filter(|_| found.iter().all(|id| self.kept(*id) == Keep::No)) {
            self.admit(bundle, *first);
        }
    }

    pub(super) fn want(&mut self, bundle: &Bundle, name: Name, scope: Scope) {
        let (index, mut names) = (self.index.clone(), vec![(name, scope)]);
        while let Some((name, scope)) = names.pop() {
            if !self.wanted.insert((name, scope)) {
                continue;
            }
            for inner in index.macros.get(&name).into_iter().flatten() {
                names.push((*inner, Scope::Anywhere));
                self.want_member(bundle, *inner);
            }
            let all = index.globals.get(&name).map_or(&[][..], Vec::as_slice);
            let visible = |(file, place): &DeclId| {
                let mut around = namespaces_around(bundle.file(*file).source(), *place);
                match scope {
                    Scope::Anywhere => true,
                    Scope::In(namespace) => around.any(|outer| outer == namespace),
                    Scope::From(outermost) => around.last().is_none_or(|own| Some(own) == outermost),
                }
            };
            let found: Vec<_> = all.iter().copied().filter(visible).collect();
            // A plain name that is not in sight is most often a local one. If not, the compiler will say so.
            self.offer_all(bundle, if found.is_empty() && matches!(scope, Scope::In(_)) { all } else { &found });
        }
    }

    pub(super) fn want_member(&mut self, bundle: &Bundle, name: Name) {
        if self.wanted_members.insert(name) {
            let index = self.index.clone();
            for id in index.members.get(&name).into_iter().flatten() {
                if decl_of(bundle, *id).1.parent().is_some_and(|class| self.kept((id.0, class)) != Keep::No) {
                    self.offer(bundle, *id);
                }
            }
        }
    }

    pub(super) fn settle(&mut self, bundle: &Bundle) {
        while let Some(id) = self.queue.pop() {
            let (source, decl) = decl_of(bundle, id);
            let class = decl.parent().filter(|parent| source.decls[*parent].kind == DeclKind::Class);
            class.into_iter().for_each(|class| self.admit(bundle, (id.0, class)));
            let whole = self.kept(id) == Keep::Whole;
            let span = decl.span();
            let parts = match (decl.kind, decl.body()) {
                (DeclKind::Namespace, _) => continue,
                (DeclKind::Class, Some(body)) => [span.start..body, source.skip(body)..span.end],
                (DeclKind::Function, Some(body)) if !whole => [span.start..decl.colon().unwrap_or(body), 0..0],
                _ => [span, 0..0],
            };
            if matches!(decl.kind, DeclKind::Class | DeclKind::Enum) {
                self.revive_class(bundle, id);
            }
            if let Some(key) = class.and_then(|class| source.decls[class].name(source)).zip(decl.name(source)) {
                let index = self.index.clone();
                let definitions =
                    index.outside.get(&key).into_iter().flatten().filter(|_| whole || decl.kind == DeclKind::Class);
                definitions.for_each(|outside| {
                    if whole { self.keep(*outside, Keep::Whole) } else { self.admit(bundle, *outside) }
                });
            }
            parts.into_iter().for_each(|part| self.read(bundle, id, part));
        }
    }

    fn revive_class(&mut self, bundle: &Bundle, id: DeclId) {
        let (source, class) = decl_of(bundle, id);
        if let Some(name) = class.name(source).filter(|name| self.live_classes.insert(*name)) {
            self.waiting.remove(&name).into_iter().flatten().for_each(|waiter| self.offer(bundle, waiter));
        }
        for (place, member) in members(source, id.1) {
            if self.kept(id) == Keep::Whole || member.kind == DeclKind::Label {
                self.admit(bundle, (id.0, place));
            } else if member.names(source).iter().any(|name| self.wanted_members.contains(name))
                || ((self.has_bodies() || is_small(class)) && is_used_unnamed(source, class, member))
            {
                self.offer(bundle, (id.0, place));
            }
        }
    }

    /// Wants all that these tokens of a declaration name.
    fn read(&mut self, bundle: &Bundle, id: DeclId, tokens: Span) {
        let (source, decl) = decl_of(bundle, id);
        let here = Scope::From(namespaces_around(source, id.1).last());
        let owner = decl.qualifier(source).map(|at| source.name(at));
        let index = self.index.clone();
        for at in tokens {
            if !source.is_name(at) {
                let in_body = decl.body().is_some_and(|body| at > body)
                    && source.kind(at) == Some(include_graph::TokenKind::Punctuation);
                if in_body && (self.has_bodies() || matches!(source.at(at), b"(" | b"[")) {
                    for operator in operators_for(source.at(at)) {
                        self.want(bundle, operator, here);
                        self.want_member(bundle, operator);
                    }
                }
                continue;
            }
            let name = source.name(at);
            let before = at - usize::from(matches!(source.before(at), b"template" | b"~"));
            let qualifier = before.wrapping_sub(2);
            match source.before(before) {
                b"::" if index.namespaces.contains(&source.name(qualifier)) => {
                    self.want(bundle, name, Scope::In(source.name(qualifier)))
                }
                b"::" if !source.is_name(qualifier) && !matches!(source.at(qualifier), b">" | b")") => {
                    self.want(bundle, name, Scope::From(None))
                }
                b"::" | b"." | b"->" if source.before(before) != b"->" || decl.body().is_some_and(|body| at > body) => {
                    self.want_member(bundle, name)
                }
                // A function does not need its overloads.
                _ if Some(at) == decl.name_token() && decl.kind == DeclKind::Function && !decl.specializes => {}
                _ => {
                    let own_class = |member: &&DeclId| {
                        let (there, class) =
                            (bundle.file(member.0).source(), decl_of(bundle, **member).1.parent().unwrap_or(0));
                        let encloses = member.0 == id.0 && ancestors(source, id.1).any(|outer| outer == class);
                        let is_constructor = there.decls[class].name(there) == Some(name);
                        !is_constructor && (encloses || (owner.is_some() && there.decls[class].name(there) == owner))
                    };
                    let in_class = owner.is_some()
                        || decl.parent().is_some_and(|parent| source.decls[parent].kind == DeclKind::Class);
                    let nearby: Vec<_> = index
                        .members
                        .get(&name)
                        .filter(|_| in_class)
                        .into_iter()
                        .flatten()
                        .filter(own_class)
                        .copied()
                        .collect();
                    let derived = || ancestors(source, id.1).any(|outer| source.decls[outer].colon().is_some());
                    if !nearby.is_empty() {
                        self.offer_all(bundle, &nearby);
                    } else if !index.globals.contains_key(&name) && (owner.is_some() || derived()) {
                        self.want_member(bundle, name);
                        self.want(bundle, name, here);
                    } else {
                        self.want(bundle, name, here);
                    }
                }
            }
        }
    }

    /// The namespaces around what is kept, and the directives that make them visible.
    pub fn namespaces_to_keep(&self, bundle: &Bundle) -> FxHashSet<DeclId> {
        let mut keep = FxHashSet::default();
        let with_ancestors = |keep: &mut FxHashSet<DeclId>, id: DeclId| {
            keep.insert(id);
            ancestors(bundle.file(id.0).source(), id.1).take_while(|outer| keep.insert((id.0, *outer))).for_each(drop);
        };
        self.kept.keys().for_each(|id| with_ancestors(&mut keep, *id));
        let named = keep.iter().map(|id| decl_of(bundle, *id)).filter(|(_, decl)| decl.kind == DeclKind::Namespace);
        let in_use: FxHashSet<_> = named.filter_map(|(source, decl)| decl.name(source)).collect();
        let mut opened = FxHashSet::default();
        for file in bundle.sources() {
            let source = file.source();
            for (place, decl) in source.decls.iter().enumerate() {
                let needed = match (decl.kind, source.at(decl.head())) {
                    (DeclKind::Directive, b"using") => in_use.contains(&source.name(decl.span().end.wrapping_sub(2))),
                    (DeclKind::Directive, _) => true,
                    // A macro on its own may open or close a namespace.
                    (DeclKind::Other, _) => {
                        decl.span().len() == 1 && source.is_name(decl.head()) && decl.parent().is_none()
                    }
                    // Only the first block need say `inline`, and a directive needs one before it.
                    (DeclKind::Namespace, _) => decl.name(source).is_some_and(|name| {
                        in_use.contains(&name)
                            && opened.insert((file.id, name))
                            && (source.at(decl.head()) == b"inline"
                                || source.decls.len() > 2000
                                || has_directive(source))
                    }),
                    _ => false,
                };
                needed.then(|| with_ancestors(&mut keep, (file.id, place)));
            }
        }
        keep
    }
}

fn has_directive(source: &Source) -> bool {
    source.decls.iter().any(|decl| decl.kind == DeclKind::Directive)
}

pub(super) fn members(source: &Source, class: usize) -> impl Iterator<Item = (usize, &Decl)> {
    let end = source.decls[class].span().end;
    let inside = source.decls.iter().enumerate().skip(class + 1).take_while(move |(_, decl)| decl.span().start < end);
    inside.filter(move |(_, decl)| decl.parent() == Some(class))
}

/// What the compiler uses without the code naming it: data, and special and virtual functions.
fn is_used_unnamed(source: &Source, class: &Decl, member: &Decl) -> bool {
    let has = |word: &[u8]| source.find(member.span(), word).is_some();
    match member.kind {
        DeclKind::Variable => !has(b"static"),
        DeclKind::Class => member.name_token().is_none() || has(b"friend"),
        DeclKind::Function | DeclKind::Using => {
            let name = member.name(source);
            let inherits_constructors = member
                .name_token()
                .is_some_and(|at| member.qualifier(source).is_some_and(|of| source.at(of) == source.at(at)));
            name == class.name(source)
                || [name_of(b"operator"), name_of(b"operator=")].map(Some).contains(&name)
                || has(b"virtual")
                || has(b"override")
                || inherits_constructors
        }
        _ => false,
    }
}

/// The functions that an operator may call.
pub(super) fn operators_for(symbol: &[u8]) -> impl Iterator<Item = Name> {
    let rewritten: Option<&[u8]> = match symbol {
        b"!=" => Some(b"=="),
        b"<" | b">" | b"<=" | b">=" => Some(b"<=>"),
        _ => None,
    };
    [symbol].into_iter().chain(rewritten).map(|symbol| name_of(&[b"operator", symbol].concat()))
}

/// Such a class costs little to keep usable, and each missing part of it would cost a test.
fn is_small(class: &Decl) -> bool {
    class.span().len() < 200
}
