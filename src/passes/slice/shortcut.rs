//! Replaces the user's code by the least use of a declaration that the compiler has named, and slices from there.

use decl_graph::{Calls, Closure, DeclId, Graph, Part, has_body};
use syntax::{DeclKind, Source, Span, code_guard};
use tuning::slices::MAX_ROOTS;

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::uses::{Use, uses};
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some((dependencies, odds)) = super::dependencies(bundle) else { return };
    let (graph, bodies) = (dependencies.graph(), bodies_without_library(bundle));
    if bodies.is_empty() || !super::has_a_library(bundle, dependencies) {
        return;
    }
    let mut offer = |usage: &Use, root: Option<Part>, addition: Edit, likelihood: f32| {
        let key = (&usage.statement, addition.is_empty(), dependencies.needed.len());
        if let Some(hint) = super::push_once(bundle, hints, key, addition, || slice(bundle, &bodies, usage, root)) {
            hint.odds(odds * likelihood);
        }
    };
    offer(&Use { statement: Vec::new(), instantiates: true }, None, Edit::default(), odds::DOUBTFUL);
    let mut known = Vec::new();
    let roots = dependencies.roots.iter().filter(|root| !bundle.own_code().declares(graph, root.part.decl()));
    for (rank, root) in roots.take(MAX_ROOTS).enumerate() {
        let likelihood = odds::LESS_LIKELY.powi(rank as i32);
        for usage in uses(graph, root) {
            if known.contains(&usage.statement) {
                continue;
            }
            offer(&usage, Some(root.part), Edit::default(), likelihood);
            if usage.instantiates {
                let header = bundle.file(graph.file(root.part.decl()));
                offer(&usage, Some(root.part), in_header(header, &usage.statement), likelihood);
            }
            known.push(usage.statement);
        }
    }
}

/// Puts the statement at the end of a header too. The library's own code may have made the instantiation in each unit
/// that includes the header, and before any import.
fn in_header(header: &File, statement: &[u8]) -> Edit {
    let guard = code_guard(header.text(), header.blob.scan(), header.source());
    let end = guard.map_or(header.text().len(), |[.., end]| end.range.start);
    let mut edit = Edit::default();
    edit.replace(&header.path, end..end, [b"\ninline void use_in_header() { ", statement, b" }\n"].concat());
    edit
}

/// One of the user's functions, and the statements that are left of it without the library.
struct Stripped {
    function: DeclId,
    statements: Vec<u8>,
}

/// The slice in which each of these functions starts with a use of the root.
fn slice(bundle: &Bundle, bodies: &[Stripped], usage: &Use, root: Option<Part>) -> Closure {
    let dependencies = bundle.dependencies();
    let graph = dependencies.graph();
    let mut closure =
        dependencies.empty_closure(if usage.instantiates { Calls::Stubbed } else { Calls::Uninstantiated });
    for Stripped { function, statements } in bodies {
        closure.replace_body(*function, &[b"{ ", &usage.statement[..], statements, b" }"].concat());
    }
    let is_function = |part: &&Part| graph.decl(part.decl()).1.kind == DeclKind::Function;
    closure.add(dependencies.entry_points.iter().filter(is_function).copied());
    // The frames outside the root are what the statement does without.
    let inner = dependencies.roots.iter().map(|root| root.part).take_while(|part| Some(*part) != root);
    closure.add(inner.chain(root).chain(dependencies.needed.iter().copied()));
    closure
}

/// The user's live functions that use the library.
fn bodies_without_library(bundle: &Bundle) -> Vec<Stripped> {
    let dependencies = bundle.dependencies();
    let graph = dependencies.graph();
    let mut bodies = Vec::new();
    for function in dependencies.live.parts().filter(|part| part.is_body()).map(Part::decl) {
        let decl = graph.decl(function).1;
        let is_plain_function = decl.kind == DeclKind::Function && has_body(decl) && !graph.is_constructor(function);
        if is_plain_function && bundle.own_code().declares(graph, function) {
            bodies.extend(strip(bundle, graph, function));
        }
    }
    bodies
}

/// The statements of a function that owe nothing to the library, and its other calls of the user's functions. Those
/// calls are what makes an importer load a module's code. `None` if the function does not use the library.
fn strip(bundle: &Bundle, graph: &Graph, function: DeclId) -> Option<Stripped> {
    let (source, decl) = graph.decl(function);
    let library = bundle.library();
    let mut lost_names: Vec<&[u8]> = Vec::new();
    let (mut kept, mut has_lost) = (Vec::new(), false);
    let is_own_call = |at: &usize| {
        let callees = graph.globals(source.name(*at));
        source.at(at + 1) == b"("
            && !matches!(source.before(*at), b"." | b"->")
            && callees
                .iter()
                .any(|id| graph.decl(*id).1.kind == DeclKind::Function && bundle.own_code().declares(graph, *id))
    };
    for statement in source.statements(decl.body()?) {
        let is_free = |tokens: Span| {
            library.uses_in(graph.file(function), source.bytes(tokens.clone())).is_empty()
                && !tokens.into_iter().any(|at| lost_names.contains(&source.at(at)))
        };
        if is_free(statement.clone()) {
            kept.extend([b" ", source.text(statement)].concat());
            continue;
        }
        has_lost = true;
        for name in statement.clone().filter(is_own_call) {
            let call = source.chain_start(name)..source.skip(name + 1);
            if is_free(call.clone()) {
                kept.extend([b" ", source.text(call), b";"].concat());
            }
        }
        if source.at(statement.start) == b"return" {
            kept.extend(plain_return(source, decl));
        }
        lost_names.extend(source.declared_by_statement(statement).map(|name| source.at(name)));
    }
    has_lost.then_some(Stripped { function, statements: kept })
}

fn plain_return(source: &Source, function: &syntax::Decl) -> &'static [u8] {
    let result = function.head()..function.name_token().unwrap_or(function.head());
    match source.text(result.end.saturating_sub(1)..result.end) {
        b"void" => b"",
        b"&" | b"&&" => b" __builtin_trap();",
        _ if function.deduces_result(source) => b" return 0;",
        _ => b" return {};",
    }
}
