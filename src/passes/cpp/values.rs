//! Replaces a computed type or constant by what it came to, which frees the templates that computed it.

use decl_graph::{DeclId, Graph, Part, body_tokens};
use syntax::words::is_qualifier;
use syntax::{Decl, DeclKind, Source, Span};
use toolchain::ast_dump::Value;

use crate::analysis::{Bundle, File};
use crate::edit::{Edit, rewrite};
use crate::passes::{Hints, odds};
use crate::rewrite::{splice, template_parameters};

/// Uses the values that the compiler has given.
pub fn known(bundle: &Bundle, hints: &mut Hints) {
    for (id, file, decl, place) in computed(bundle) {
        let (graph, source) = (bundle.dependencies().graph(), file.source());
        let Some(fact) = bundle.context.facts.values.of(graph.keys(id)) else { continue };
        let is_computed = place.clone().any(|at| matches!(source.at(at), b"<" | b"(" | b"auto" | b"::"));
        if !is_computed {
            continue;
        }
        let parameters = class_parameters(graph, id);
        let mut texts: Vec<Vec<u8>> = fact.values.iter().map(|value| generalize(value, &parameters)).collect();
        texts.dedup();
        let is_constant = texts.len() == 1;
        for text in texts.iter().take(2).filter(|text| is_declared_before(graph, id, text)) {
            let mut edit = Edit::default();
            splice(&mut edit, file, source.bytes(place.clone()), text);
            if decl.kind == DeclKind::Function && decl.deduces_result(source) && decl.body().is_some() {
                edit.replace(&file.path, source.bytes(body_tokens(decl)), ";");
            }
            let hint = hints.push(edit);
            if !is_constant {
                hint.odds(odds::UNLIKELY);
            }
        }
    }
}

/// Guesses: a trait most often gives back its argument, or says yes.
pub fn guessed(bundle: &Bundle, hints: &mut Hints) {
    for (id, file, decl, place) in computed(bundle) {
        let (graph, source) = (bundle.dependencies().graph(), file.source());
        if decl.deduces_result(source) || bundle.dependencies().held_by(file.id, &source.bytes(place.clone())) == 0 {
            continue;
        }
        let own = decl.template_header(source).into_iter().flat_map(|open| template_parameters(source, open));
        let own = own
            .filter(|parameter| parameter.is_type && !parameter.is_pack)
            .filter_map(|parameter| Some(source.at(parameter.name?)));
        let parameters: Vec<&[u8]> = own.chain(class_type_parameters(graph, id)).collect();
        let last_used = place.clone().rev().map(|at| source.at(at)).find(|word| parameters.contains(word));
        let guesses: Vec<&[u8]> = match decl.kind {
            DeclKind::Variable => vec![b"1", b"0"],
            DeclKind::Class => continue,
            DeclKind::Function => last_used.into_iter().chain([&b"int"[..], b"void"]).collect(),
            _ => last_used.into_iter().chain([&b"int"[..]]).collect(),
        };
        for (text, odds) in guesses.into_iter().zip([odds::USUAL, odds::DOUBTFUL, odds::UNLIKELY]) {
            hints.replace_tokens(file, place.clone(), text).odds(odds);
        }
    }
}

/// Each live declaration with the tokens that compute its value, its result or its first base.
fn computed(bundle: &Bundle) -> Vec<(DeclId, &File, &Decl, Span)> {
    let Some(dependencies) = bundle.known_dependencies() else { return Vec::new() };
    let graph = dependencies.graph();
    let mut found = Vec::new();
    for id in graph.ids().rev().filter(|id| dependencies.live.is_live(Part::Head(*id))) {
        let (source, decl) = graph.decl(id);
        if let Some(place) = computation(source, decl).filter(|place| !place.is_empty()) {
            found.push((id, bundle.file(graph.file(id)), decl, place));
        }
    }
    found
}

fn computation(source: &Source, decl: &Decl) -> Option<Span> {
    let (name, end) = (decl.name_token()?, decl.span().end - 1);
    let after_specifiers = |start: usize| {
        source.top_level(start..end).find(|at| {
            let word = source.at(*at);
            word != b"[" && (!is_qualifier(word) || matches!(word, b"const" | b"typename"))
        })
    };
    match decl.kind {
        DeclKind::Alias if source.at(decl.head()) == b"typedef" => {
            if name + 1 == end {
                Some(decl.head() + 1..name)
            } else {
                None
            }
        }
        DeclKind::Alias | DeclKind::Variable if !matches!(source.at(decl.head()), b"concept" | b"namespace") => {
            Some(source.find(name..end, b"=")? + 1..end)
        }
        DeclKind::Class => {
            let first = source.split(decl.colon()? + 1..decl.body()?).into_iter().next()?;
            Some(after_specifiers(first.start)?..first.end)
        }
        DeclKind::Function => {
            let head_end = decl.colon().or(decl.body()).unwrap_or(end);
            match source.find(decl.parameters()?..head_end, b"->") {
                Some(arrow) => Some(arrow + 1..source.find(arrow..head_end, b"requires").unwrap_or(head_end)),
                None => Some(after_specifiers(decl.head())?..source.chain_start(name))
                    .filter(|place| source.at(place.start) != b"~"),
            }
        }
        _ => None,
    }
}

/// The names of the parameters of the class template that this is, or is a member of. The arguments of a partial
/// specialisation have a name only where they are a parameter as it stands.
fn class_parameters(graph: &Graph, id: DeclId) -> Vec<Option<&[u8]>> {
    for class in std::iter::successors(Some(id), |inner| graph.class(*inner)) {
        let (source, decl) = graph.decl(class);
        let (DeclKind::Class, Some(open)) = (decl.kind, decl.template_header(source)) else { continue };
        if decl.specializes
            && let Some(name) = decl.name_token()
        {
            let arguments = source.items(name + 1).into_iter();
            return arguments
                .map(
                    |item| {
                        if item.len() == 1 && source.is_name(item.start) { Some(source.at(item.start)) } else { None }
                    },
                )
                .collect();
        }
        let parameters = template_parameters(source, open).into_iter();
        return parameters
            .map(|parameter| if parameter.is_pack { None } else { Some(source.at(parameter.name?)) })
            .collect();
    }
    Vec::new()
}

/// The names of the type parameters of the class templates around a declaration.
fn class_type_parameters(graph: &Graph, id: DeclId) -> Vec<&[u8]> {
    let mut names = Vec::new();
    for class in std::iter::successors(graph.class(id), |inner| graph.class(*inner)) {
        let (source, decl) = graph.decl(class);
        let parameters = decl.template_header(source).into_iter().flat_map(|open| template_parameters(source, open));
        let types = parameters.filter(|parameter| parameter.is_type && !parameter.is_pack);
        names.extend(types.filter_map(|parameter| Some(source.at(parameter.name?))));
    }
    names
}

/// The value with the class's parameters in the place of their arguments.
fn generalize(value: &Value, parameters: &[Option<&[u8]>]) -> Vec<u8> {
    let printed = Source::parse(value.text[..].into());
    let mut changes = Vec::new();
    for (argument, parameter) in value.arguments.iter().zip(parameters) {
        let (Some(parameter), false) = (parameter, argument.is_empty()) else { continue };
        for span in printed.occurrences_of(&Source::parse(argument[..].into())) {
            let gap: &[u8] = if printed.is_word(span.end) { b" " } else { b"" };
            changes.push((printed.bytes(span), [parameter, gap].concat()));
        }
    }
    rewrite(&value.text, 0..value.text.len(), changes)
}

/// A value may name a class that is only passed to the template later.
fn is_declared_before(graph: &Graph, id: DeclId, text: &[u8]) -> bool {
    let printed = Source::parse(text.into());
    let (source, decl) = graph.decl(id);
    (0..printed.len()).filter(|at| printed.is_name(*at)).all(|at| {
        let is_itself = decl.name(source) == Some(printed.name(at)) && graph.class(id).is_none();
        let is_later = graph.is_class_name(printed.name(at)) && graph.globals(printed.name(at)).first() > Some(&id);
        !is_itself && !is_later
    })
}
