//! Statements that use a declaration: by a mention, by an instantiation, and by a call.

use decl_graph::Graph;
use syntax::words::is_builtin_type;
use syntax::{DeclKind, Source};

use crate::analysis::roots::Root;
use crate::edit::rewrite;

pub struct Use {
    pub statement: Vec<u8>,
    pub instantiates: bool,
}

/// From the least to the most demanding. Any of them may turn out not to compile.
pub fn uses(graph: &Graph, root: &Root) -> Vec<Use> {
    let id = root.part.decl();
    // A member that is defined outside its class has a declaration inside it.
    let member = graph.redeclarations(id).into_iter().find(|other| graph.class(*other).is_some()).unwrap_or(id);
    let outermost = std::iter::successors(Some(member), |inner| graph.class(*inner)).last().unwrap_or(member);
    let Some(name) = graph.qualified_name(outermost) else { return Vec::new() };
    let is_variable = graph.decl(outermost).1.kind == DeclKind::Variable && !graph.is_templated(outermost);
    let mention = [if is_variable { &b"(void)"[..] } else { b"using " }, &name, b";"].concat();
    let mut statements = Vec::new();

    let (source, decl) = graph.decl(member);
    let own_name = || Some([&name, &b"::"[..], source.at(decl.name_token()?)].concat());
    let spelled = match (&root.instance, graph.is_templated(member)) {
        // A message about the template itself names no arguments.
        (Some(instance), true) if member != outermost && !instance.contains(&b'<') => {
            own_name().map(|full| [&name[..], b"<int>", &full[name.len()..]].concat())
        }
        (Some(instance), _) => Some(without_parameters(instance)),
        (None, false) if member == outermost => Some(name.clone()),
        (None, false) => own_name(),
        (None, true) => None,
    };
    let required = decl.parameters().map(|open| source.items(open)).unwrap_or_default();
    let required = required.into_iter().filter(|item| source.find(item.clone(), b"=").is_none());
    let arguments = vec!["{}"; required.count()].join(", ");
    for instance in spelled.iter().flat_map(|printed| [with_plain_arguments(printed), printed.clone()]) {
        let class =
            if member == outermost && decl.kind != DeclKind::Class { None } else { class_of(&instance, decl.kind) };
        statements.extend(class.map(|class| [b"(void)sizeof(", class, b");"].concat()));
        match (decl.kind, class) {
            (DeclKind::Function, Some(class)) if graph.is_constructor(member) => {
                statements.push([b"(void)", class, b"(", arguments.as_bytes(), b");"].concat())
            }
            // A function template has no address without its arguments.
            (DeclKind::Function, _) if decl.template_header(source).is_some() && !instance.ends_with(b">") => {}
            (DeclKind::Function | DeclKind::Variable, _) => {
                statements.push([b"auto volatile p = &", &instance[..], b";"].concat())
            }
            _ => {}
        }
    }
    let instantiations = statements.into_iter().map(|statement| Use { statement, instantiates: true });
    [Use { statement: mention, instantiates: false }].into_iter().chain(instantiations).collect()
}

/// A linker and a stack dump print a function with its parameters.
fn without_parameters(printed: &[u8]) -> Vec<u8> {
    let source = Source::parse(printed.into());
    let parameters =
        source.top_level(0..source.len()).find(|at| source.at(*at) == b"(" && source.before(*at) != b"operator");
    printed[..parameters.map_or(printed.len(), |open| source.start(open))].to_vec()
}

/// The class that this instance is, or is a member of.
fn class_of(instance: &[u8], kind: DeclKind) -> Option<&[u8]> {
    let source = Source::parse(instance.into());
    let last_scope = source.top_level(0..source.len()).filter(|at| source.at(*at) == b"::").last();
    if kind == DeclKind::Class { Some(instance) } else { Some(&instance[..source.start(last_scope?)]) }
}

/// Puts `int` for each template argument that names a class, as that would hold more of the library.
fn with_plain_arguments(instance: &[u8]) -> Vec<u8> {
    let source = Source::parse(instance.into());
    let lists = source.top_level(0..source.len()).filter(|at| source.closer(*at, b"<").is_some());
    let mut changes = Vec::new();
    for argument in lists.flat_map(|open| source.items(open)) {
        if argument.clone().any(|at| source.is_name(at) && !is_builtin_type(source.at(at))) {
            changes.push((source.bytes(argument), b"int".to_vec()));
        }
    }
    rewrite(instance, 0..instance.len(), changes)
}
