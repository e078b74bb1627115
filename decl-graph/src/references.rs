//! What the tokens of a live part refer to: the compiler's edges where it has any, and else all that a name may mean.

use std::sync::Arc;

use base::lex::TokenKind;
use syntax::words::is_builtin_type;
use syntax::{DeclKind, Name, Source, Span, name_of};

use crate::closure::{Request, Use, has_word};
use crate::edges::Body;
use crate::graph::NamespaceId;
use crate::{Cause, Closure, DeclId, Graph, Part};

/// Where a name is looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    /// In this namespace and then in those around it.
    From(NamespaceId),
    /// In the namespace that has this name.
    In(Name),
    /// By the types of its operands, as for an operator.
    Anywhere,
    /// By the types of its operands, but only among the functions that were compiled.
    Compiled,
}

const COROUTINE_NAMES: &str = "coroutine_traits coroutine_handle promise_type from_address get_return_object \
    initial_suspend final_suspend unhandled_exception return_void return_value yield_value await_transform await_ready \
    await_suspend await_resume operatorco_await";

/// What a token makes the compiler look up, in code that it writes itself. Its indexer reports none of that.
fn implied_names(source: &Source, at: usize) -> &'static str {
    let follows_auto = || source.before(at - usize::from(matches!(source.before(at), b"&" | b"&&"))) == b"auto";
    match source.at(at) {
        b"for" if source.find(at + 2..source.skip(at + 1), b";").is_none() => {
            "begin end operator!= operator== operator++ operator* initializer_list"
        }
        b"new" => "operatornew operatordelete",
        b"delete" if source.before(at) != b"=" => "operatordelete",
        b"__builtin_operator_new" => "operatornew",
        b"__builtin_operator_delete" => "operatordelete",
        b"__builtin_source_location" => "source_location __impl",
        b"typeid" => "type_info",
        b"co_await" | b"co_return" | b"co_yield" => COROUTINE_NAMES,
        b"<=>" => "strong_ordering weak_ordering partial_ordering less equal equivalent greater unordered",
        b"[" if follows_auto() => "tuple_size tuple_element get type value",
        _ => "",
    }
}

/// The operator as which the compiler may rewrite this one.
fn rewritten_operator(symbol: &[u8]) -> Option<&'static [u8]> {
    match symbol {
        b"==" | b"!=" => Some(b"operator=="),
        b"<" | b">" | b"<=" | b">=" | b"<=>" => Some(b"operator<=>"),
        _ => None,
    }
}

/// How the tokens that this one leads up to are used, and where they end. `None` if they are like those around them.
fn nested_use(source: &Source, at: usize, is_in_body: bool, is_nested: bool) -> Option<(usize, Use)> {
    let usage = match (source.before(at), source.at(at)) {
        (_, b"<") if source.partner(at).is_some() => Use::Constant,
        (b"constexpr" | b"static_assert" | b"explicit" | b"alignas", b"(") => Use::Constant,
        (b"noexcept", b"(") if !is_in_body && !is_nested => Use::Constant,
        (b"noexcept" | b"decltype" | b"sizeof" | b"__decltype", b"(") | (b"requires", b"{") => Use::Unevaluated,
        (b")", b"{") if source.partner(at - 1).is_some_and(|open| source.before(open) == b"requires") => {
            Use::Unevaluated
        }
        (b";" | b"{" | b"}" | b"static", b"constexpr") if is_in_body => {
            return Some((source.find(at..source.len(), b";")?, Use::Constant));
        }
        _ => return None,
    };
    Some((source.skip(at), usage))
}

/// The part that is being read.
#[derive(Clone, Copy)]
struct Reader<'a> {
    part: Part,
    source: &'a Source,
    /// Whether the edges show every call in it. In a template's head they do not, as its operands are unevaluated.
    knows_calls: bool,
}

impl Reader<'_> {
    /// Weakens a request that goes to all functions which a token may mean. Few of those are evaluated, whatever the place.
    fn at_run_time(self, request: Request) -> Request {
        Request {
            usage: request.usage.min(if self.part.is_body() { Use::Called } else { Use::Unevaluated }),
            ..request
        }
    }
}

impl Closure {
    /// Adds all that a part refers to. `usage` is that of a function's body.
    pub(crate) fn read(&mut self, part: Part, usage: Use) {
        let graph = Arc::clone(&self.graph);
        let (id, (source, decl)) = (part.decl(), graph.decl(part.decl()));
        if let (Part::Body(_), Some(code)) = (part, self.replaced.get(&id).cloned()) {
            return self.read_tokens(Reader { part, source: &code, knows_calls: false }, 0..code.len(), usage);
        }
        let is_function_body = part.is_body() && decl.kind == DeclKind::Function;
        let is_variable = decl.kind == DeclKind::Variable
            && !has_word(source, decl.head()..decl.span().end, &["constexpr", "constinit", "const", "concept"]);
        let usage = match is_function_body {
            true if graph.edges.body(id) == Body::Uninstantiated && usage != Use::Constant => Use::Unevaluated,
            true => usage,
            false if is_variable => Use::Called,
            false => Use::Constant,
        };
        let knows_calls = is_function_body && graph.edges.body(id) == Body::Compiled;
        let mut has_macros = false;
        for tokens in graph.tokens(part) {
            has_macros |=
                !graph.macros.is_empty() && tokens.clone().any(|at| graph.macros.contains_key(&source.name(at)));
            self.read_tokens(Reader { part, source, knows_calls }, tokens, usage);
        }

        // No token spells the name of a constructor or an operator, or one that comes from a macro.
        let usage = if decl.kind == DeclKind::Function && !is_function_body { Use::Called } else { usage };
        for (name, target) in graph.edges.targets(part) {
            let (there, declared) = graph.decl(*target);
            let is_operator = declared.name_token().is_some_and(|name| there.at(name) == b"operator");
            if has_macros || is_operator || graph.is_constructor(*target) {
                if has_macros {
                    self.see(*name);
                }
                self.follow(Reader { part, source, knows_calls }, *target, Request { usage, cause: Cause::Part(part) });
            }
        }
    }

    /// In a template that the compiler has not instantiated, an edge to a function may be one to a mere candidate.
    fn follow(&mut self, reader: Reader, target: DeclId, request: Request) {
        let is_open = !reader.knows_calls && self.graph.is_templated(reader.part.decl());
        if is_open && self.graph.decl(target).1.kind == DeclKind::Function {
            self.offer(target, request);
        } else {
            self.admit(target, request);
        }
    }

    fn read_tokens(&mut self, reader: Reader, tokens: Span, outer_use: Use) {
        let graph = Arc::clone(&self.graph);
        let (source, id) = (reader.source, reader.part.decl());
        let decl = graph.decl(id).1;
        // A declaration does not need its namesakes, unless it specialises or names one of them.
        let names_another = decl.specializes
            || graph.is_explicit_specialization(id)
            || decl.kind == DeclKind::Using
            || (graph.entry(id).is_friend && (decl.kind != DeclKind::Function || decl.qualifier(source).is_some()));
        let own_name = if reader.part.is_body() || names_another { None } else { decl.name_token() };
        let parameters = if reader.part.is_body() { None } else { decl.parameters() };

        let mut nested: Vec<(usize, Use)> = Vec::new();
        for at in tokens {
            while nested.pop_if(|(end, _)| *end <= at).is_some() {}
            if Some(at) == parameters {
                nested.push((source.skip(at), Use::Called));
            }
            nested.extend(nested_use(source, at, reader.part.is_body(), !nested.is_empty()));
            let usage = match nested.last() {
                _ if decl.kind == DeclKind::Using || (names_another && Some(at) == decl.name_token()) => {
                    Use::Unevaluated
                }
                Some((_, usage)) => *usage,
                None => outer_use,
            };
            let request = Request { usage, cause: Cause::Token(reader.part, at) };
            let token = source.at(at);
            if Some(at) == own_name {
                self.see(source.full_name(at));
            } else if source.is_name(at) || token == b"operator" {
                self.read_name(reader, at, request);
            } else if is_builtin_type(token) {
                self.see(source.name(at));
            } else if source.kind(at) == Some(TokenKind::Punctuation) && source.before(at) != b"operator" {
                self.read_operator(reader, at, request);
            }
            for name in implied_names(source, at).split_whitespace() {
                self.want_anywhere(id, name_of(name.as_bytes()), reader.at_run_time(request));
            }
        }
    }

    fn read_operator(&mut self, reader: Reader, at: usize, request: Request) {
        let (source, user) = (reader.source, reader.part.decl());
        let symbol = source.at(at);
        if matches!(symbol, b"<" | b">") && source.partner(at).is_some() {
            return;
        }
        if reader.knows_calls {
            if let Some(rewritten) = rewritten_operator(symbol) {
                self.want_compiled(user, name_of(rewritten), request);
            }
            return;
        }
        // The other operators in a head are those of types and of plain constants.
        if request.usage != Use::Unevaluated && !reader.part.is_body() {
            return;
        }
        let is_after_operand = source.is_name(at.wrapping_sub(1)) || matches!(source.before(at), b")" | b"}" | b">");
        if symbol != b"(" || is_after_operand {
            let own = [b"operator", symbol].concat();
            for name in rewritten_operator(symbol).into_iter().chain([&own[..]]) {
                self.want_anywhere(user, name_of(name), reader.at_run_time(request));
            }
        }
    }

    /// Offers the functions of this name that the compiler has compiled, as it must have for any that is called.
    fn want_compiled(&mut self, user: DeclId, name: Name, request: Request) {
        let graph = Arc::clone(&self.graph);
        if self.lookups.get(&(name, Lookup::Compiled)).is_some_and(|(usage, _)| *usage >= request.usage) {
            return;
        }
        self.lookups.insert((name, Lookup::Compiled), (request.usage, user));
        for id in graph.globals(name).iter().chain(graph.members(name)) {
            if graph.decl(*id).1.body().is_none() || graph.edges.body(*id) != Body::Uninstantiated {
                // Any comparison in a constant leads here, and templates would bring much along.
                let usage = if graph.is_templated(*id) { request.usage.min(Use::Called) } else { request.usage };
                self.offer(*id, Request { usage, ..request });
            }
        }
    }

    fn want_anywhere(&mut self, user: DeclId, name: Name, request: Request) {
        self.see(name);
        self.want_member(name, request);
        self.want(user, name, Lookup::Anywhere, request);
    }

    fn read_name(&mut self, reader: Reader, at: usize, request: Request) {
        let graph = Arc::clone(&self.graph);
        let (source, user, name) = (reader.source, reader.part.decl(), reader.source.full_name(at));
        self.read_macro(user, name, request);
        self.see(name);

        let start = at - usize::from(matches!(source.before(at), b"template" | b"~"));
        let qualifier = start.wrapping_sub(2);
        let is_namespace = |name: Name| graph.namespace_names.contains(&name) || graph.is_namespace_alias(name);
        let here = Lookup::From(graph.entry(user).namespace);
        let (lookup, may_be_member) = match source.before(start) {
            b"::" if source.is_name(qualifier) && is_namespace(source.name(qualifier)) => {
                (Some(Lookup::In(source.name(qualifier))), graph.is_class_name(source.name(qualifier)))
            }
            b"::" if source.is_name(qualifier) => (None, true),
            b"::" if matches!(source.at(qualifier), b">" | b")") && source.gap_before(start - 1).is_empty() => {
                (None, true)
            }
            b"::" => (Some(Lookup::From(NamespaceId::GLOBAL)), matches!(source.at(qualifier), b">" | b")")),
            b"." => (None, true),
            b"->" if source.before(start - 1) == b"this" => (None, true),
            // An arrow may also lead to a result type.
            b"->" => (Some(here), true),
            _ => (Some(here), false),
        };
        if let Some(lookup) = lookup {
            self.want_usings_and_guides(user, name, lookup, source.at(at + 1));
        }

        let targets = graph.edges.targets_named(reader.part, name);
        for (_, target) in targets {
            self.follow(reader, *target, request);
        }
        let is_call = targets.iter().any(|(_, id)| graph.decl(*id).1.kind == DeclKind::Function);
        let may_depend = !reader.knows_calls && (may_be_member || is_call);
        // A constructor has the name of its class, and waits for that.
        if targets.iter().any(|(_, id)| !graph.is_constructor(*id)) && !may_depend {
            return;
        }
        let after_name = source.closer(at + 1, b"<").unwrap_or(at) + 1;
        let request = if source.at(after_name) == b"(" { request } else { reader.at_run_time(request) };
        if may_be_member {
            self.want_member(name, request);
        }
        let is_own_member = lookup == Some(here) && self.want_in_own_class(user, name, request);
        if let (Some(lookup), false) = (lookup, is_own_member) {
            // It may come from a base.
            if lookup == here && graph.entry(user).owner.is_some() && !reader.knows_calls {
                self.want_member(name, request);
            }
            // A plain word that shares the name of a function is more often a local variable.
            let is_local = || {
                lookup == here
                    && !matches!(source.at(at + 1), b"(" | b"<")
                    && graph.globals(name).iter().all(|id| graph.decl(*id).1.kind == DeclKind::Function)
                    && (reader.knows_calls || source.is_word(at.wrapping_sub(1)))
            };
            if !is_local() {
                self.want(user, name, lookup, request);
            }
        }
    }

    fn read_macro(&mut self, user: DeclId, name: Name, request: Request) {
        let graph = Arc::clone(&self.graph);
        let mut open = vec![name];
        while let Some(name) = open.pop() {
            let Some(definition) = graph.macros.get(&name) else { continue };
            if !self.see(name) {
                continue;
            }
            for inner in definition {
                if graph.macros.contains_key(inner) {
                    open.push(*inner);
                } else {
                    self.want_anywhere(user, *inner, request);
                }
            }
        }
    }

    /// Says whether a class around `user` has a member of this name.
    fn want_in_own_class(&mut self, user: DeclId, name: Name, request: Request) -> bool {
        let graph = Arc::clone(&self.graph);
        let mut first = None;
        for inner in std::iter::successors(Some(user), |inner| graph.class(*inner)) {
            let entry = graph.entry(inner);
            // The name of a class means the class, and not its constructors.
            let Some(class) = entry.owner.filter(|class| *class != name) else { continue };
            for member in graph.members_named(class, name).iter().copied().filter(|member| *member != user) {
                // Specialisations share their name. Only a definition outside a class may belong to any of them.
                let mut around = std::iter::successors(graph.class(member), |inner| graph.class(*inner));
                if around.any(|class| entry.class.is_none_or(|own| own == class)) {
                    self.offer_member(member, request);
                    first = first.or(Some(member));
                }
            }
        }
        // Even code that is never instantiated must find the name.
        if let Some(first) = first {
            self.admit(first, Request { usage: Use::Unevaluated, ..request });
        }
        first.is_some()
    }

    /// The edges lead past using-declarations and deduction guides. A using-declaration serves only the code after it,
    /// so of a module's list of re-exports only the names in importers stay.
    fn want_usings_and_guides(&mut self, user: DeclId, name: Name, lookup: Lookup, next_token: &[u8]) {
        let graph = Arc::clone(&self.graph);
        let request = Request { usage: Use::Unevaluated, cause: Cause::Part(Part::Head(user)) };
        let all = graph.globals(name);
        let is_missing_using = |closure: &Closure, id: DeclId| {
            id < user && graph.decl(id).1.kind == DeclKind::Using && !closure.is_live(Part::Head(id))
        };
        if all.iter().any(|id| is_missing_using(self, *id)) {
            for id in graph.visible(all, lookup, user) {
                if is_missing_using(self, id) {
                    self.admit(id, request);
                }
            }
        }
        if graph.is_class_name(name) && !matches!(next_token, b"<" | b"::") && graph.entry(user).owner != Some(name) {
            for guide in all.iter().filter(|id| graph.decl(**id).1.kind == DeclKind::Function) {
                if graph.is_templated(*guide) {
                    self.offer(*guide, request);
                }
            }
        }
    }

    /// Adds what a lookup at namespace scope may find.
    fn want(&mut self, user: DeclId, name: Name, lookup: Lookup, request: Request) {
        let graph = Arc::clone(&self.graph);
        let all = graph.globals(name);
        let (usage, first_user) = match self.lookups.get(&(name, lookup)) {
            _ if all.is_empty() => return,
            Some((usage, first)) if *usage >= request.usage && (*first <= user || lookup == Lookup::Anywhere) => return,
            Some((usage, first)) => (request.usage.max(*usage), user.min(*first)),
            None => (request.usage, user),
        };
        self.lookups.insert((name, lookup), (usage, first_user));

        let visible = graph.visible(all, lookup, user);
        let finds_only_functions = visible.iter().all(|id| graph.decl(*id).1.kind == DeclKind::Function);
        for id in all.iter().copied() {
            let (decl, is_visible) = (graph.decl(id).1, visible.binary_search(&id).is_ok());
            match decl.kind {
                _ if graph.is_explicit_instantiation(id) => {}
                // Deduction guides share the name of their class.
                DeclKind::Function if graph.is_class_name(name) && graph.is_templated(id) && decl.body().is_none() => {}
                // The arguments of a call may lead to any namespace.
                DeclKind::Function if is_visible || (finds_only_functions && !matches!(lookup, Lookup::In(_))) => {
                    self.offer(id, request)
                }
                DeclKind::Function | DeclKind::Using => {}
                _ if is_visible && !decl.specializes => self.admit(id, request),
                _ => {}
            }
        }
        // The lookup must find something that is declared before its user, even if no call can match that.
        let early: Vec<_> = visible.into_iter().filter(|id| *id < user && !graph.entry(*id).is_friend).collect();
        if lookup != Lookup::Anywhere
            && let Some(first) = early.first()
            && !early.iter().any(|id| self.is_live(Part::Head(*id)))
        {
            self.admit(*first, request);
        }
    }
}

impl Graph {
    /// Those of `all` that lookup finds from `user`, in order.
    fn visible(&self, all: &[DeclId], lookup: Lookup, user: DeclId) -> Vec<DeclId> {
        let in_namespace = |is_meant: &dyn Fn(NamespaceId) -> bool| -> Vec<DeclId> {
            all.iter().copied().filter(|id| self.homes(*id).any(is_meant)).collect()
        };
        // What comes later hides nothing.
        let answers = |found: &[DeclId]| found.iter().any(|id| *id < user && !self.entry(*id).is_friend);
        let mut found = Vec::new();
        match lookup {
            Lookup::Anywhere | Lookup::Compiled => {}
            Lookup::In(name) => found = in_namespace(&|home| self.namespace(home).name == name),
            Lookup::From(start) => {
                for namespace in self.enclosing(start) {
                    found.extend(in_namespace(&|home| home == namespace));
                    if answers(&found) {
                        break;
                    }
                }
            }
        }
        if !answers(&found) {
            // A using-directive or an alias of a namespace may lead elsewhere.
            let is_plain = matches!(lookup, Lookup::From(_));
            found.extend(in_namespace(&|home| !is_plain || self.nominated.contains(&self.namespace(home).name)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn is_namespace_alias(&self, name: Name) -> bool {
        self.globals(name).first().is_some_and(|id| {
            let (source, decl) = self.decl(*id);
            source.at(decl.head()) == b"namespace"
        })
    }
}
