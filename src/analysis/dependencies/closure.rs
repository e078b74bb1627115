//! The declarations that a set of others needs.
//!
//! Names alone tie a whole library together, so a name leads only to the overloads, members and specialisations that
//! the compiler has used. Where its facts are missing, an overload waits for all the classes in its signature.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::is_builtin_type;
use syntax::{Decl, DeclKind, Name, Source, Span, name_of};
use toolchain::ast_dump::Usage;

use super::index::Entry;
use super::lookup::Lookup;
use super::{DeclId, Index, Lessons};
use crate::analysis::Bundle;

/// The unit of slicing. Without its body, a function or a class is only declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Part {
    pub decl: DeclId,
    pub is_body: bool,
}

impl Part {
    pub fn head(decl: DeclId) -> Part {
        Part { decl, is_body: false }
    }

    pub fn body(decl: DeclId) -> Part {
        Part { decl, is_body: true }
    }

    pub(super) fn slot(self) -> usize {
        2 * self.decl.0 as usize + usize::from(self.is_body)
    }
}

/// What first made a part live.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Root,
    /// This token of another part.
    Token(Part, usize),
    /// Another part as a whole, as a class does for its constructors.
    Part(Part),
}

#[derive(Clone)]
pub struct Closure {
    pub index: Arc<Index>,
    /// By declaration. It is `None` where the compiler has not said.
    usage: Vec<Option<Usage>>,
    /// The declarations that live with their class, or as soon as their name is met, whatever lookup says.
    implied: FxHashSet<DeclId>,
    live: Vec<bool>,
    /// The live parts in the order in which they were found.
    pub(super) found: Vec<(Part, Cause)>,
    unread: VecDeque<Part>,
    /// A body that is being replaced, and so leads nowhere.
    pub ignored: Option<Part>,
    /// If set, a function that live code names is only declared, wherever that is valid.
    pub is_shallow: bool,
    /// The names and built-in types in live code.
    pub(super) seen: FxHashSet<Name>,
    /// For each lookup that was made, the first live declaration that it finds.
    pub(super) lookups: FxHashMap<(Name, Lookup), Option<DeclId>>,
    wanted_members: FxHashSet<Name>,
    waiting_for_name: FxHashMap<Name, Vec<(DeclId, Cause)>>,
    waiting_for_class: FxHashMap<DeclId, Vec<(DeclId, Cause)>>,
}

impl Closure {
    /// An empty closure. Without `with_facts`, it follows names alone.
    pub fn new(bundle: &Bundle, index: Arc<Index>, lessons: &Lessons, with_facts: bool) -> Closure {
        let mut closure = Closure {
            usage: vec![None; index.entries.len()],
            implied: FxHashSet::default(),
            live: vec![false; 2 * index.entries.len()],
            found: Vec::new(),
            unread: VecDeque::new(),
            ignored: None,
            is_shallow: false,
            seen: FxHashSet::default(),
            lookups: FxHashMap::default(),
            wanted_members: FxHashSet::default(),
            waiting_for_name: FxHashMap::default(),
            waiting_for_class: FxHashMap::default(),
            index: index.clone(),
        };
        for id in index.ids() {
            let keys = index.entry(id).keys;
            let (source, decl) = index.decl(bundle, id);
            if lessons.implied.contains(&keys.loose) {
                closure.imply(bundle, id);
            } else if with_facts && is_marked_when_used(source, decl, index.entry(id).class.is_some()) {
                closure.usage[id.0 as usize] = bundle.context.facts.of(keys).map(|facts| facts.usage);
            }
        }
        closure
    }

    pub fn is_live(&self, part: Part) -> bool {
        self.live[part.slot()]
    }

    pub fn has_seen(&self, name: Name) -> bool {
        self.seen.contains(&name)
    }

    /// Whether the compiler has used this definition of a member of a live class, although no live name leads to it.
    pub fn has_left_out(&self, bundle: &Bundle, part: Part) -> bool {
        let entry = self.index.entry(part.decl);
        let is_in_live_class = match entry.class {
            Some(class) => self.is_live(Part::body(class)),
            None => entry.owner.is_some_and(|owner| self.names_live_type(bundle, owner)),
        };
        is_in_live_class && self.usage(part.decl) == Some(Usage::Used)
    }

    /// Whether this is the name of a live class, or of an alias for one.
    pub fn names_live_type(&self, bundle: &Bundle, name: Name) -> bool {
        let is_live_class = |name: Name| self.seen.contains(&name) && self.index.class_names.contains(&name);
        let is_alias_for_one = |id: &DeclId| {
            let (source, decl) = self.index.decl(bundle, *id);
            decl.kind == DeclKind::Alias && decl.span().any(|at| source.is_name(at) && is_live_class(source.name(at)))
        };
        is_live_class(name) || self.index.globals.get(&name).is_some_and(|ids| ids.iter().take(1).any(is_alias_for_one))
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = Part> {
        self.found.iter().map(|(part, _)| *part)
    }

    pub(super) fn usage(&self, id: DeclId) -> Option<Usage> {
        self.usage[id.0 as usize]
    }

    /// Adds these parts with all that they need.
    pub fn add(&mut self, bundle: &Bundle, parts: impl IntoIterator<Item = Part>) {
        for part in parts {
            self.keep(part, Cause::Root);
        }
        self.settle(bundle);
    }

    /// Adds a declaration although the compiler has not used it, with its body if it has one.
    pub fn add_in_spite_of_facts(&mut self, bundle: &Bundle, id: DeclId) {
        self.usage[id.0 as usize] = None;
        self.add(bundle, [Part { decl: id, is_body: has_body(self.index.decl(bundle, id).1) }]);
    }

    /// The same for a member of a live class, or if live code has its name. Otherwise it waits for that.
    pub fn add_when_met(&mut self, bundle: &Bundle, id: DeclId) {
        if self.has_met(bundle, id) {
            self.add_in_spite_of_facts(bundle, id);
        } else {
            self.usage[id.0 as usize] = None;
            self.imply(bundle, id);
        }
    }

    /// Whether this is a member of a live class, or else has a name that live code has.
    pub fn has_met(&self, bundle: &Bundle, id: DeclId) -> bool {
        let (source, decl) = self.index.decl(bundle, id);
        match self.index.entry(id).class {
            Some(class) => self.is_live(Part::body(class)),
            None => decl.name(source).is_some_and(|name| self.has_seen(name)),
        }
    }

    /// Adds what this code would need if it stood in the body of `user`.
    pub fn add_code(&mut self, bundle: &Bundle, user: DeclId, code: &Source) {
        self.read(bundle, Part::body(user), code, 0..code.len());
        self.settle(bundle);
    }

    fn imply(&mut self, bundle: &Bundle, id: DeclId) {
        self.implied.insert(id);
        let (source, decl) = self.index.decl(bundle, id);
        if let (None, Some(name)) = (self.index.entry(id).class, decl.name(source)) {
            self.waiting_for_name.entry(name).or_default().push((id, Cause::Root));
        }
    }

    pub(super) fn keep(&mut self, part: Part, cause: Cause) {
        if !std::mem::replace(&mut self.live[part.slot()], true) {
            self.found.push((part, cause));
            self.unread.push_back(part);
        }
    }

    /// Keeps a declaration, and its body unless the compiler did without that.
    pub(super) fn admit(&mut self, bundle: &Bundle, id: DeclId, cause: Cause) {
        self.keep(Part::head(id), cause);
        if has_body(self.index.decl(bundle, id).1) && self.needs_body(bundle, id) {
            self.keep(Part::body(id), Cause::Part(Part::head(id)));
        }
    }

    fn needs_body(&self, bundle: &Bundle, id: DeclId) -> bool {
        let (source, decl) = self.index.decl(bundle, id);
        let is_constexpr = || source.find(decl.head()..decl.span().end, b"constexpr").is_some();
        match self.usage(id) {
            Some(Usage::Unused) => false,
            _ if decl.kind != DeclKind::Function || decl.deduces_result(source) || self.implied.contains(&id) => true,
            // The library's constants are made by such constructors.
            _ if self.is_shallow => decl.name(source) == self.index.entry(id).owner && is_constexpr(),
            Some(Usage::Referenced) => is_constexpr(),
            _ => true,
        }
    }

    /// Admits one of several declarations of a name, if and when it can be the one that is meant.
    pub(super) fn offer(&mut self, bundle: &Bundle, id: DeclId, cause: Cause) {
        if self.is_live(Part::head(id)) || self.usage(id) == Some(Usage::Unused) {
            return;
        }
        if let Some(class) = self.index.entry(id).class.filter(|class| !self.is_live(Part::body(*class))) {
            self.waiting_for_class.entry(class).or_default().push((id, cause));
            return;
        }
        let (source, decl) = self.index.decl(bundle, id);
        if source.at(decl.head()) == b"extern" && source.at(decl.head() + 1) == b"template" {
            return;
        }
        if decl.kind == DeclKind::Using && self.names_only_unused_members(bundle, id) {
            return;
        }
        if self.usage(id).is_none()
            && !self.implied.contains(&id)
            && let Some(missing) = self.missing_type(source, decl)
        {
            self.waiting_for_name.entry(missing).or_default().push((id, cause));
            return;
        }
        self.admit(bundle, id, cause);
    }

    /// Such a using-declaration in a class would be left with nothing to name.
    fn names_only_unused_members(&self, bundle: &Bundle, using: DeclId) -> bool {
        let (source, decl) = self.index.decl(bundle, using);
        let Some(namesakes) = decl.name(source).and_then(|name| self.index.members.get(&name)) else { return false };
        let mut members =
            namesakes.iter().filter(|id| self.index.decl(bundle, **id).1.kind != DeclKind::Using).peekable();
        self.index.entry(using).class.is_some()
            && members.peek().is_some()
            && members.all(|id| self.usage(*id) == Some(Usage::Unused))
    }

    /// A type in the signature of an overload or a specialisation that no live code names.
    fn missing_type(&self, source: &Source, decl: &Decl) -> Option<Name> {
        let after_name = decl.name_token()? + 1;
        let signature = match decl.parameters() {
            Some(open) => after_name..source.skip(open),
            None if decl.specializes => after_name..source.skip(after_name),
            None => return None,
        };
        let is_type = |at: &usize| {
            self.index.class_names.contains(&source.name(*at)) || (decl.specializes && is_builtin_type(source.at(*at)))
        };
        signature.filter(is_type).map(|at| source.name(at)).find(|name| !self.seen.contains(name))
    }

    pub(super) fn see(&mut self, bundle: &Bundle, name: Name) {
        if self.seen.insert(name) {
            for (id, cause) in self.waiting_for_name.remove(&name).unwrap_or_default() {
                self.offer(bundle, id, cause);
            }
        }
    }

    /// Offers the members of this name in any class.
    pub(super) fn want_member(&mut self, bundle: &Bundle, name: Name, cause: Cause) {
        if self.wanted_members.insert(name) {
            let index = self.index.clone();
            for member in index.members.get(&name).into_iter().flatten() {
                self.offer(bundle, *member, cause);
            }
        }
    }

    fn settle(&mut self, bundle: &Bundle) {
        while let Some(part) = self.unread.pop_front() {
            let (source, decl) = self.index.decl(bundle, part.decl);
            if decl.kind == DeclKind::Namespace || Some(part) == self.ignored {
                continue;
            }
            if part.is_body {
                self.keep(Part::head(part.decl), Cause::Part(part));
            } else {
                self.keep_surroundings(bundle, part.decl);
            }
            if part.is_body && decl.kind == DeclKind::Class {
                self.open_class(bundle, part.decl);
            }
            for tokens in own_tokens(source, decl, part.is_body) {
                self.read(bundle, part, source, tokens);
            }
        }
    }

    /// Keeps what a declaration cannot stand without: its class, and its other declaration or its definition.
    fn keep_surroundings(&mut self, bundle: &Bundle, id: DeclId) {
        let (index, cause) = (self.index.clone(), Cause::Part(Part::head(id)));
        if let Some(class) = index.entry(id).class {
            self.keep(Part::body(class), cause);
        }
        let (source, decl) = index.decl(bundle, id);
        if is_inseparable(source, decl, index.entry(id)) {
            self.keep(Part::body(id), cause);
        }
        if decl.specializes && decl.kind != DeclKind::Function {
            self.keep_primary_template(bundle, id);
        }
        for other in index.redeclarations(bundle, id) {
            let entry = index.entry(other);
            let is_outside = entry.class.is_none() && entry.owner.is_some();
            if is_outside && has_body(index.decl(bundle, other).1) && !self.needs_body(bundle, other) {
                continue;
            } else if is_outside || entry.is_friend {
                self.offer(bundle, other, cause);
            } else if other < id || self.usage(other) != Some(Usage::Unused) {
                self.admit(bundle, other, cause);
            }
        }
    }

    /// Lookup finds the primary template at namespace scope. In a class, any member of the name satisfies it.
    fn keep_primary_template(&mut self, bundle: &Bundle, specialization: DeclId) {
        let Some(class) = self.index.entry(specialization).class else { return };
        let (source, decl) = self.index.decl(bundle, specialization);
        let is_namesake = |member: &DeclId| self.index.decl(bundle, *member).1.name(source) == decl.name(source);
        if let Some(primary) = self.index.members_of(bundle, class).into_iter().find(is_namesake) {
            self.admit(bundle, primary, Cause::Part(Part::head(specialization)));
        }
    }

    fn open_class(&mut self, bundle: &Bundle, class: DeclId) {
        let cause = Cause::Part(Part::body(class));
        for (member, cause) in self.waiting_for_class.remove(&class).unwrap_or_default() {
            self.offer(bundle, member, cause);
        }
        let (source, decl) = self.index.decl(bundle, class);
        let members = self.index.members_of(bundle, class);
        let is_constructor =
            |member: &Decl| member.kind == DeclKind::Function && member.name(source) == decl.name(source);
        let is_aggregate = !members.iter().any(|member| is_constructor(self.index.decl(bundle, *member).1));
        for id in members {
            let member = self.index.decl(bundle, id).1;
            let is_data = member.kind == DeclKind::Variable
                && source.find(member.span(), b"static").is_none()
                && !self.index.entry(id).is_friend;
            let is_anonymous = member.kind == DeclKind::Class && member.name_token().is_none();
            // No name leads to `friend typename T::U;`.
            let is_dependent_friend =
                source.at(member.head()) == b"friend" && source.at(member.head() + 1) == b"typename";
            let has_no_name = member.kind == DeclKind::Label || is_anonymous || is_dependent_friend;
            if has_no_name || (is_data && is_aggregate) || self.implied.contains(&id) {
                self.admit(bundle, id, cause);
            } else if is_data || is_constructor(member) || is_called_unnamed(source, member) {
                self.offer(bundle, id, cause);
            }
        }
    }
}

pub fn has_body(decl: &Decl) -> bool {
    decl.body().is_some() && matches!(decl.kind, DeclKind::Function | DeclKind::Class)
}

/// The tokens that become `;` when a function or a class loses its body.
pub fn body_tokens(decl: &Decl) -> Span {
    decl.colon().or(decl.body()).unwrap_or(decl.span().end)..decl.span().end
}

/// The tokens of a part, without those of a class's members.
pub(super) fn own_tokens(source: &Source, decl: &Decl, is_body: bool) -> [Span; 2] {
    let body = body_tokens(decl);
    match (has_body(decl), is_body, decl.body()) {
        (false, false, _) => [decl.span(), 0..0],
        (true, false, _) => [decl.span().start..body.start, 0..0],
        (true, true, Some(open)) if decl.kind == DeclKind::Class => [body.start..open, source.skip(open)..body.end],
        (true, true, _) => [body, 0..0],
        (false, true, _) => [0..0, 0..0],
    }
}

/// Whether a declaration is no valid code without its body.
pub fn is_inseparable(source: &Source, decl: &Decl, entry: &Entry) -> bool {
    let (Some(open), true) = (decl.body(), has_body(decl)) else { return false };
    let is_outside = entry.class.is_none() && entry.owner.is_some();
    match decl.kind {
        DeclKind::Class => {
            is_outside
                || decl.name_token().is_none()
                || source.skip(open) + 1 < decl.span().end
                || source.before(body_tokens(decl).start) == b"final"
        }
        _ => is_outside || entry.is_friend || decl.is_macro_call(source),
    }
}

/// Whether the compiler's dump can be trusted to say so if this declaration is used.
fn is_marked_when_used(source: &Source, decl: &Decl, is_member: bool) -> bool {
    let has = |word: &[u8]| source.find(decl.head()..decl.span().end, word).is_some();
    let has_parameters = decl.template_header(source).is_some_and(|open| source.at(open + 1) != b">");
    match decl.kind {
        DeclKind::Function => !(has(b"virtual") || has(b"override") || has(b"final")),
        DeclKind::Class => decl.body().is_some() && has_parameters,
        DeclKind::Alias | DeclKind::Variable => is_member && !has_parameters && !has(b"friend"),
        _ => false,
    }
}

/// Conversions, assignments, virtual functions and inherited constructors.
fn is_called_unnamed(source: &Source, member: &Decl) -> bool {
    let has = |word: &[u8]| source.find(member.span(), word).is_some();
    let Some(name) = member.name_token() else { return false };
    match member.kind {
        DeclKind::Function => {
            [name_of(b"operator"), name_of(b"operator=")].map(Some).contains(&member.name(source))
                || has(b"virtual")
                || has(b"override")
        }
        DeclKind::Using => member.qualifier(source).is_some_and(|base| source.at(base) == source.at(name)),
        _ => false,
    }
}
