//! The declarations that a set of others needs, and which of them need their bodies.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::is_builtin_type;
use syntax::{DeclKind, Name, Source, Span, name_of};

use crate::edges::Body;
use crate::references::Lookup;
use crate::{DeclId, Graph, Part, body_tokens, has_body};

/// Literals and operators have these types, so any code may use them without naming them.
const UNNAMED_TYPES: [&str; 9] = ["auto", "bool", "char", "double", "int", "long", "signed", "unsigned", "void"];

/// What first made a part live.
#[derive(Clone, Copy)]
pub enum Cause {
    Root,
    /// This token of another part.
    Token(Part, usize),
    /// Another part as a whole, as a class does for its constructors.
    Part(Part),
}

impl Cause {
    pub fn user(self) -> Option<Part> {
        match self {
            Cause::Root => None,
            Cause::Token(user, _) | Cause::Part(user) => Some(user),
        }
    }
}

/// Whether a call keeps the body of its function.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    Followed,
    /// A body stays only where the code would not compile without it. The others become stubs.
    Stubbed,
    /// Bodies become stubs, and the code instantiates nothing, so a name that depends on a parameter leads nowhere.
    Uninstantiated,
}

/// How code uses a function. Each use needs more of it than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    Unevaluated,
    Called,
    /// It is called while the code is compiled.
    Constant,
}

#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub usage: Use,
    pub cause: Cause,
}

#[derive(Clone)]
pub struct Closure {
    pub(crate) graph: Arc<Graph>,
    calls: Calls,
    /// The functions whose calls are followed in any case.
    followed: Arc<FxHashSet<DeclId>>,
    /// The declarations that only an edge or a root can add.
    unused: Arc<FxHashSet<DeclId>>,
    /// What has been left out for one of those reasons, and whether only functions still are.
    left_out: Vec<(DeclId, Request)>,
    takes_all_types: bool,
    /// Other code in the place of some bodies.
    pub(crate) replaced: FxHashMap<DeclId, Arc<Source>>,
    live: Vec<bool>,
    /// The live parts in the order in which they were found.
    found: Vec<(Part, Cause)>,
    unread: VecDeque<(Part, Use)>,
    /// By declaration: the strongest use so far.
    uses: Vec<Option<Use>>,
    /// The bodies that have been read as constant expressions.
    evaluated: FxHashSet<DeclId>,
    /// The names and built-in types in live code.
    seen: FxHashSet<Name>,
    /// The lookups that were made, each with its strongest use and its earliest user.
    pub(crate) lookups: FxHashMap<(Name, Lookup), (Use, DeclId)>,
    wanted_members: FxHashMap<Name, Request>,
    waiting_for_name: FxHashMap<Name, Vec<(DeclId, Request)>>,
    waiting_for_class: FxHashMap<DeclId, Vec<(DeclId, Request)>>,
}

impl Closure {
    /// An empty closure. Calls of the functions in `followed` are followed whatever `calls` says.
    pub fn new(graph: Arc<Graph>, calls: Calls, followed: Arc<FxHashSet<DeclId>>) -> Closure {
        Closure {
            calls,
            followed,
            unused: Arc::default(),
            left_out: Vec::new(),
            takes_all_types: false,
            replaced: FxHashMap::default(),
            live: vec![false; graph.slots()],
            found: Vec::new(),
            unread: VecDeque::new(),
            uses: vec![None; graph.ids().len()],
            evaluated: FxHashSet::default(),
            seen: UNNAMED_TYPES.iter().map(|word| name_of(word.as_bytes())).collect(),
            lookups: FxHashMap::default(),
            wanted_members: FxHashMap::default(),
            waiting_for_name: FxHashMap::default(),
            waiting_for_class: FxHashMap::default(),
            graph,
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub fn is_live(&self, part: Part) -> bool {
        self.live[part.slot()]
    }

    pub fn has_seen(&self, name: Name) -> bool {
        self.seen.contains(&name)
    }

    /// The live parts, breadth first from the roots.
    pub fn found(&self) -> &[(Part, Cause)] {
        &self.found
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = Part> {
        self.found.iter().map(|(part, _)| *part)
    }

    /// The non-blank bytes of the live parts.
    pub fn size(&self) -> u64 {
        self.parts().map(|part| self.graph.size(part)).sum()
    }

    /// Whether the compiler runs this function while it compiles the live code.
    pub fn is_evaluated(&self, id: DeclId) -> bool {
        self.evaluated.contains(&id)
    }

    /// Whether it has taken nothing to be instantiated.
    pub fn instantiates_nothing(&self) -> bool {
        self.calls == Calls::Uninstantiated
    }

    /// Whether live code may call this function, so that the link needs a definition.
    pub(crate) fn is_called(&self, id: DeclId) -> bool {
        self.uses[id.index()] >= Some(Use::Called)
    }

    /// Leaves out the overloads, members and specialisations that are known never to have been chosen, and the bodies of
    /// such class templates. That may change what a trait says. This must come before the roots are added.
    pub fn leave_out(&mut self, unused: Arc<FxHashSet<DeclId>>) {
        self.unused = unused;
    }

    /// Takes back the types and constants that have been left out as unused or uninstantiated.
    pub fn restore_types(&mut self) {
        self.takes_all_types = true;
        self.offer_what_was_left_out();
    }

    /// Takes back all that has been left out as unused or uninstantiated.
    pub fn restore_functions(&mut self) {
        (self.takes_all_types, self.unused) = (true, Arc::default());
        if self.calls == Calls::Uninstantiated {
            self.calls = Calls::Stubbed;
        }
        self.offer_what_was_left_out();
    }

    fn offer_what_was_left_out(&mut self) {
        for (id, request) in std::mem::take(&mut self.left_out) {
            self.uses[id.index()] = None;
            if self.graph.class(id).is_some() && !self.graph.is_constructor(id) && !self.graph.is_destructor(id) {
                self.offer_member(id, request);
            } else {
                self.offer(id, request);
            }
        }
        self.settle();
    }

    /// Lets other code stand for the body of a function. This must come before the function is added.
    pub fn replace_body(&mut self, id: DeclId, code: &[u8]) {
        self.replaced.insert(id, Arc::new(Source::parse(code.into())));
    }

    /// Adds these parts with all that they need.
    pub fn add(&mut self, parts: impl IntoIterator<Item = Part>) {
        for part in parts {
            self.keep(part, Cause::Root);
        }
        self.settle();
    }

    /// Adds a part once its class is live or, if it is no member, once live code has its name.
    pub fn add_when_met(&mut self, part: Part) {
        let id = part.decl();
        let usage = if part.is_body() { Use::Constant } else { Use::Unevaluated };
        let request = Request { usage, cause: Cause::Root };
        if part.is_body() {
            Arc::make_mut(&mut self.followed).insert(id);
            self.uses[id.index()] = None;
        }
        match (self.graph.class(id), self.graph.name(id)) {
            (None, Some(name)) if !self.has_seen(name) => {
                self.waiting_for_name.entry(name).or_default().push((id, request))
            }
            _ => self.admit(id, request),
        }
        self.settle();
    }

    fn keep(&mut self, part: Part, cause: Cause) {
        if !std::mem::replace(&mut self.live[part.slot()], true) {
            self.found.push((part, cause));
            self.unread.push_back((part, Use::Called));
        }
    }

    /// Keeps a declaration, and as much of its body as the use needs. A member waits for its class.
    pub(crate) fn admit(&mut self, id: DeclId, request: Request) {
        if self.uses[id.index()] >= Some(request.usage) {
            return;
        }
        if let Some(class) = self.graph.class(id).filter(|class| !self.is_live(Part::Body(*class))) {
            self.waiting_for_class.entry(class).or_default().push((id, request));
            return;
        }
        self.uses[id.index()] = Some(request.usage);
        self.keep(Part::Head(id), request.cause);
        let decl = self.graph.decl(id).1;
        if decl.kind != DeclKind::Function {
            if self.unused.contains(&id) && !self.followed.contains(&id) && !self.takes_all_types {
                self.left_out.push((id, request));
            } else {
                self.keep(self.graph.whole(id), Cause::Part(Part::Head(id)));
            }
            return;
        }
        // A body counts as caused by its caller, so that the causes are the calls that lead to it.
        let (is_called, cause) = (request.usage >= Use::Called, request.cause);
        if let Some(usage) = self.use_of_body(id, request.usage) {
            self.keep(Part::Body(id), if is_called { cause } else { Cause::Part(Part::Head(id)) });
            if usage == Use::Constant && self.evaluated.insert(id) {
                self.unread.push_back((Part::Body(id), Use::Constant));
            }
        }
        for other in self.graph.redeclarations(id) {
            let is_stubbed = is_called && self.graph.edges.body(other) != Body::Uninstantiated;
            let is_needless_definition = has_body(self.graph.decl(other).1)
                && (other > id || self.graph.entry(other).is_outside())
                && !is_stubbed
                && self.use_of_body(other, request.usage).is_none();
            if !is_needless_definition {
                self.admit(other, request);
            }
        }
        // An edge leads to a function template, whichever of its specialisations is called.
        let graph = Arc::clone(&self.graph);
        if let (Some(name), true, None) = (graph.name(id), is_called && graph.is_templated(id), graph.class(id)) {
            for other in graph.globals(name).iter().filter(|other| graph.is_explicit_specialization(**other)) {
                self.offer(*other, request);
            }
        }
    }

    /// How the body of a function is used if the function is used in this way. `None` if it can go.
    fn use_of_body(&self, id: DeclId, usage: Use) -> Option<Use> {
        let (graph, (source, decl)) = (&self.graph, self.graph.decl(id));
        let is_followed = self.followed.contains(&id);
        let is_constexpr = has_word(source, decl.head()..body_tokens(decl).start, &["constexpr", "consteval"]);
        let is_never_compiled = graph.edges.body(id) == Body::Uninstantiated && !is_followed;
        if !has_body(decl) || is_never_compiled {
            return None;
        }
        let is_conversion = graph.name(id) == Some(name_of(b"operator"));
        if is_constexpr && (usage == Use::Constant || is_conversion || self.has_unseen_caller(id)) {
            return Some(Use::Constant);
        }
        // A constructor's stub would not initialise the members.
        let is_followed = is_followed || self.calls == Calls::Followed || graph.is_constructor(id);
        let is_kept = decl.deduces_result(source) || (usage >= Use::Called && is_followed);
        // Outside a template, the compiler checks at once that such a body can be a constant expression.
        is_kept.then_some(if is_constexpr && !graph.is_templated(id) { Use::Constant } else { Use::Called })
    }

    /// Whether a template was instantiated although no edge leads to it, as for a constant in a class template.
    fn has_unseen_caller(&self, id: DeclId) -> bool {
        let graph = &self.graph;
        graph.is_templated(id)
            && graph.edges.body(id) == Body::Compiled
            && !graph.is_destructor(id)
            && !graph.edges.is_target(id)
            && !graph.redeclarations(id).iter().any(|other| graph.edges.is_target(*other))
    }

    /// Admits an overload or a specialisation once live code has all the types that it would have to match.
    pub(crate) fn offer(&mut self, id: DeclId, request: Request) {
        if self.uses[id.index()] >= Some(request.usage) {
            return;
        }
        if self.is_left_out(id) {
            return self.left_out.push((id, request));
        }
        match self.missing_type(id) {
            Some(missing) => self.waiting_for_name.entry(missing).or_default().push((id, request)),
            None => self.admit(id, request),
        }
    }

    fn is_left_out(&self, id: DeclId) -> bool {
        let is_for_instantiations = || self.graph.is_templated(id) || self.graph.decl(id).1.specializes;
        let is_taken = self.takes_all_types && self.graph.decl(id).1.kind != DeclKind::Function;
        !is_taken && (self.unused.contains(&id) || (self.calls == Calls::Uninstantiated && is_for_instantiations()))
    }

    fn missing_type(&self, id: DeclId) -> Option<Name> {
        let (source, decl) = self.graph.decl(id);
        // The operands of a friend often convert to types that nothing else names.
        let is_a_defined_friend = self.graph.entry(id).is_friend && decl.body().is_some();
        if is_a_defined_friend || self.is_live(Part::Head(id)) {
            return None;
        }
        let open = match decl.parameters() {
            Some(open) => open,
            None if decl.specializes => decl.name_token()? + 1,
            None => return None,
        };
        let is_matched = |at: usize| {
            self.graph.is_class_name(source.name(at)) || (decl.specializes && is_builtin_type(source.at(at)))
        };
        let mut lists = vec![open];
        while let Some(open) = lists.pop() {
            for item in source.items(open).into_iter().filter(|item| source.find(item.clone(), b"=").is_none()) {
                let own_name = decl.parameters().and_then(|_| source.declared_in(item.clone()));
                for at in source.top_level(item).filter(|at| source.is_word(*at) && Some(*at) != own_name) {
                    let arguments = source.closer(at + 1, b"<");
                    // What stands before `::`, or among the arguments of an alias, only computes a type.
                    if !is_matched(at) || source.at(arguments.unwrap_or(at) + 1) == b"::" {
                        continue;
                    }
                    if !self.has_seen(source.name(at)) {
                        return Some(source.name(at));
                    }
                    lists.extend(arguments.map(|_| at + 1));
                }
            }
        }
        None
    }

    /// Notes that live code has a name. Says whether that is news.
    pub(crate) fn see(&mut self, name: Name) -> bool {
        if !self.seen.insert(name) {
            return false;
        }
        for (id, request) in self.waiting_for_name.remove(&name).unwrap_or_default() {
            if matches!(request.cause, Cause::Root) { self.admit(id, request) } else { self.offer(id, request) }
        }
        true
    }

    /// Offers the members of this name in all classes that are or become live.
    pub(crate) fn want_member(&mut self, name: Name, request: Request) {
        if self.wanted_members.get(&name).is_some_and(|known| known.usage >= request.usage) {
            return;
        }
        self.wanted_members.insert(name, request);
        let graph = Arc::clone(&self.graph);
        for member in graph.members(name) {
            if graph.class(*member).is_some_and(|class| self.is_live(Part::Body(class))) {
                self.offer_member(*member, request);
            }
        }
    }

    /// Lookup must find a member function even if no call can match it.
    pub(crate) fn offer_member(&mut self, id: DeclId, request: Request) {
        let (source, decl) = self.graph.decl(id);
        let is_operator = decl.name_token().is_some_and(|name| source.at(name) == b"operator");
        // A class offers its constructors itself, and its name seldom means them.
        if self.graph.is_constructor(id) || self.graph.is_destructor(id) {
            return;
        }
        if decl.specializes || is_operator || self.is_left_out(id) {
            self.offer(id, request)
        } else {
            self.admit(id, request)
        }
    }

    fn settle(&mut self) {
        let graph = Arc::clone(&self.graph);
        while let Some((part, usage)) = self.unread.pop_front() {
            match part {
                _ if graph.decl(part.decl()).1.kind == DeclKind::Namespace => continue,
                Part::Head(id) => self.keep_surroundings(id),
                Part::Body(id) => {
                    self.keep(Part::Head(id), Cause::Part(part));
                    if graph.decl(id).1.kind == DeclKind::Class {
                        self.open_class(id);
                    }
                }
            }
            self.read(part, usage);
        }
    }

    /// Keeps what a declaration cannot stand without: its class, its other declarations and its specialisations.
    fn keep_surroundings(&mut self, id: DeclId) {
        let graph = Arc::clone(&self.graph);
        let request = Request { usage: Use::Unevaluated, cause: Cause::Part(Part::Head(id)) };
        if let Some(class) = graph.class(id) {
            self.keep(Part::Body(class), request.cause);
        }
        let (source, decl) = graph.decl(id);
        if decl.is_macro_call(source) {
            self.keep(graph.whole(id), request.cause);
        }
        self.admit(id, request);
        if matches!(decl.kind, DeclKind::Function | DeclKind::Using) || graph.entry(id).is_friend {
            return;
        }
        for other in graph.family(id) {
            let (source, other_decl) = graph.decl(other);
            if !other_decl.specializes {
                self.admit(other, request);
            } else if !decl.specializes && source.at(other_decl.head()) != b"template" {
                self.offer(other, request);
            }
        }
    }

    fn open_class(&mut self, class: DeclId) {
        let graph = Arc::clone(&self.graph);
        for (member, request) in self.waiting_for_class.remove(&class).unwrap_or_default() {
            self.admit(member, request);
        }
        for id in graph.members_of(class).iter().copied() {
            let (source, member) = graph.decl(id);
            let has = |words: &[&str]| has_word(source, member.head()..body_tokens(member).start, words);
            let request = |usage: Use| Request { usage, cause: Cause::Part(Part::Body(class)) };
            let is_friend = graph.entry(id).is_friend;
            match (member.kind, graph.name(id)) {
                (DeclKind::Function, _) if has(&["virtual", "override", "final"]) => {
                    self.admit(id, request(Use::Called))
                }
                (DeclKind::Function, _) if is_special(&graph, id) => {
                    let usage = if self.may_be_called_unseen(id) { Use::Called } else { Use::Unevaluated };
                    // To lose one of these would make the compiler declare another.
                    if is_default_or_copy(&graph, id) && self.calls != Calls::Uninstantiated {
                        self.admit(id, request(usage))
                    } else {
                        self.offer(id, request(usage))
                    }
                }
                (DeclKind::Function, _) if member.is_macro_call(source) => self.admit(id, request(Use::Called)),
                // No name leads to `friend typename T::U;`.
                _ if is_friend && has(&["typename"]) && member.kind != DeclKind::Function => {
                    self.admit(id, request(Use::Unevaluated))
                }
                // A friend gives access, and a using-declaration a name, to code that the edges lead past them.
                (kind, Some(name)) if kind == DeclKind::Using || (is_friend && member.body().is_none()) => {
                    if self.has_seen(name) {
                        self.offer(id, request(Use::Unevaluated));
                    } else {
                        self.waiting_for_name.entry(name).or_default().push((id, request(Use::Unevaluated)));
                    }
                }
                (DeclKind::Variable, _) if !has(&["static"]) => self.admit(id, request(Use::Unevaluated)),
                (DeclKind::Other, _) if has(&["static_assert"]) => {}
                (DeclKind::Label | DeclKind::Other, _) | (DeclKind::Class, None) => {
                    self.admit(id, request(Use::Unevaluated))
                }
                _ => {}
            }
            if is_friend {
                continue;
            }
            for name in member.names(source) {
                if let Some(request) = self.wanted_members.get(&name) {
                    self.offer_member(id, *request);
                }
            }
        }
    }

    /// Whether code that the compiler writes itself may call this special member. No edge shows such a call.
    fn may_be_called_unseen(&self, id: DeclId) -> bool {
        let graph = &self.graph;
        let mut definitions = graph.redeclarations(id).into_iter().chain([id]).filter(|id| has_body(graph.decl(*id).1));
        is_default_or_copy(graph, id) || definitions.any(|id| !graph.edges.is_known() || self.has_unseen_caller(id))
    }
}

/// Whether a special member takes nothing, or only an object of its class.
fn is_default_or_copy(graph: &Graph, id: DeclId) -> bool {
    let (source, decl) = graph.decl(id);
    let parameters = decl.parameters().map(|open| source.items(open)).unwrap_or_default();
    let required: Vec<_> = parameters.into_iter().filter(|item| source.find(item.clone(), b"=").is_none()).collect();
    match &required[..] {
        _ if graph.name(id) == Some(name_of(b"operator")) => false,
        [] => true,
        [only] if decl.template_header(source).is_none() => {
            source.top_level(only.clone()).any(|at| Some(source.name(at)) == graph.entry(id).owner)
        }
        _ => false,
    }
}

/// Constructors, destructors, conversions, assignments and allocators, which traits see although nothing names them.
fn is_special(graph: &Graph, id: DeclId) -> bool {
    let operators = ["operator", "operator=", "operatornew", "operatordelete"];
    let entry = graph.entry(id);
    !entry.is_friend
        && (entry.name == entry.owner || operators.iter().any(|name| entry.name == Some(name_of(name.as_bytes()))))
}

/// Whether one of these words stands among the tokens, outside any brackets.
pub(crate) fn has_word(source: &Source, tokens: Span, words: &[&str]) -> bool {
    source.top_level(tokens).any(|at| words.iter().any(|word| word.as_bytes() == source.at(at)))
}
