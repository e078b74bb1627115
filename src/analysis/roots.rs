//! The declarations that the failing compiler has named: in its error, its stack, a missing symbol or its log.
//!
//! If a crash names no place in a library, one more build asks for GCC's module log or Clang's list of deserialised
//! declarations, and their last names are roots too.

use bstr::{BString, ByteSlice};
use decl_graph::{DeclId, Edges, Graph, Part};
use syntax::words::{is_keyword, words_in};
use syntax::{DeclKind, name_of};
use toolchain::diagnostics::{Diagnostic, Instance};
use toolchain::{link, symbol};
use tuning::slices::NAMES_FROM_A_LOG;

use super::diagnostics::{locate, outputs};
use super::{Bundle, Class, File, FileId};

pub struct Root {
    pub part: Part,
    /// Its qualified name with the template arguments that the compiler has printed.
    pub instance: Option<BString>,
}

/// The likeliest culprit comes first.
pub(super) fn roots(bundle: &Bundle, graph: &Graph) -> Vec<Root> {
    let mut roots = Vec::new();
    if let Some(failure) = bundle.failure() {
        let quoted = failure.quoted().next().filter(|name| name.contains_str("::")).map(BString::from);
        roots.extend(part_at(bundle, graph, failure).map(|part| Root { part, instance: quoted }));
        for frame in &failure.stack {
            if let Some(Instance::Class(name) | Instance::Function(name)) = frame.instance() {
                roots.extend(named_root(graph, name));
            }
            roots.extend(part_at(bundle, graph, frame).map(|part| Root { part, instance: None }));
        }
        roots.extend(foreign_types(bundle, failure).into_iter().filter_map(|name| named_root(graph, name.into())));
    }
    if let Some(error) = first_link_error(bundle) {
        roots.extend(named_root(graph, error.symbol[error.role.len()..].trim().into()));
    }
    let logged = bundle.context.logged_names.iter().filter_map(|name| named(graph, name).pop());
    let mut logged: Vec<_> = logged.take(NAMES_FROM_A_LOG).collect();
    logged.dedup();
    roots.extend(logged.into_iter().map(|id| Root { part: graph.whole(id), instance: None }));
    roots
}

/// The roots in a graph of only the files that the failure points to, or that declare a name of the compiler's log.
/// A graph of all files takes long to make for a big bundle.
pub fn roots_near_the_failure(bundle: &Bundle) -> (Graph, Vec<Root>) {
    let lines = bundle.failure().into_iter().flat_map(Diagnostic::lines);
    let mut files: Vec<FileId> = lines.filter_map(|line| locate(bundle, line)).map(|(file, _)| file).collect();
    for name in bundle.context.logged_names.iter().take(NAMES_FROM_A_LOG) {
        let words: Vec<_> = name.split("::").filter(|word| !word.is_empty()).collect();
        files.extend(
            bundle.sources().filter(|file| words.iter().all(|word| file.text().contains_str(word))).map(|file| file.id),
        );
    }
    files.sort_unstable();
    files.dedup();
    files.retain(|file| bundle.file(*file).class == Class::Cpp);
    let file = |id: FileId| decl_graph::File {
        id,
        source: bundle.file(id).blob.shared_source(),
        macros: Vec::new(),
        included_at: None,
    };
    let graph = Graph::new(files.into_iter().map(file).collect(), &Edges::default());
    let roots = roots(bundle, &graph);
    (graph, roots)
}

/// The qualified names and instances in a message that have a part which the user's code does not spell.
fn foreign_types<'a>(bundle: &Bundle, failure: &'a Diagnostic) -> Vec<&'a [u8]> {
    let is_foreign = |word: &[u8]| !is_keyword(word) && !is_in_own_code(bundle, word);
    let is_a_type = |text: &&[u8]| text.contains_str("::") || (text.contains(&b'<') && text.ends_with(b">"));
    let types = failure.quoted().filter(is_a_type).filter(|text| !text.starts_with(b"#"));
    types.filter(|text| words_in(text).any(|(_, word)| is_foreign(word))).collect()
}

fn is_in_own_code(bundle: &Bundle, word: &[u8]) -> bool {
    bundle
        .sources()
        .any(|file| bundle.own_code().range_in(file.id).is_some_and(|own| file.text()[own].contains_str(word)))
}

/// Whether the failure itself lies outside the user's own code, or is about a type or a symbol that this does not spell.
pub fn names_a_library(bundle: &Bundle) -> bool {
    let place = bundle.failure().and_then(|failure| locate(bundle, failure));
    let is_foreign = |error: &link::LinkError| {
        !is_in_own_code(bundle, error.name.rsplit("::").next().unwrap_or_default().as_bytes())
    };
    // An error about a macro calls for no slice, and expanding the macros would lose it.
    let is_about_a_macro = |file: &File, offset: usize| {
        let word = file.source().at(file.source().token_at(offset));
        let defines = |file: &File| file.defined_macros().any(|name| name == word);
        bundle.failure().is_some_and(|failure| failure.quoted().any(|name| name == word))
            && bundle.sources().any(defines)
    };
    place.is_some_and(|(file, offset)| {
        !bundle.own_code().contains(file, offset) && !is_about_a_macro(bundle.file(file), offset)
    }) || bundle.failure().is_some_and(|failure| !foreign_types(bundle, failure).is_empty())
        || first_link_error(bundle).as_ref().is_some_and(is_foreign)
}

fn first_link_error(bundle: &Bundle) -> Option<link::LinkError> {
    outputs(bundle.last_report()?).find_map(|output| link::errors(&output.to_str_lossy()).into_iter().next())
}

/// An error at the name of a definition is about all of it.
fn part_at(bundle: &Bundle, graph: &Graph, line: &Diagnostic) -> Option<Part> {
    let (file, offset) = locate(bundle, line)?;
    Some(graph.whole(graph.part_at(file, offset)?.decl()))
}

fn named_root(graph: &Graph, printed: BString) -> Option<Root> {
    let name = symbol::qualified_name(&printed.to_str_lossy())?;
    let found = named(graph, &name);
    let id = found.iter().find(|id| graph.decl(**id).1.body().is_some()).or(found.first())?;
    Some(Root { part: graph.whole(*id), instance: Some(printed) })
}

/// The declarations that a name such as `n::A::f` may mean, the primary template last. What the outline lacks, as a
/// local class, stands for the declaration around it.
fn named(graph: &Graph, qualified: &str) -> Vec<DeclId> {
    let mut path: Vec<&str> = qualified.split("::").filter(|name| !name.is_empty()).collect();
    while let Some(last) = path.pop() {
        let name = name_of(last.trim_start_matches('~').as_bytes());
        let members = path.last().map_or(&[][..], |class| graph.members_named(name_of(class.as_bytes()), name));
        let is_in_scope = |id: &&DeclId| {
            let spelled = graph.qualified_name(**id).unwrap_or_default();
            graph.class(**id).is_none()
                && graph.decl(**id).1.kind != DeclKind::Using
                && path.iter().all(|scope| spelled.split_str("::").any(|own| own == scope.as_bytes()))
        };
        let mut found: Vec<DeclId> =
            members.iter().chain(graph.globals(name).iter().filter(is_in_scope)).copied().collect();
        if !found.is_empty() {
            found.sort_by_key(|id| {
                let decl = graph.decl(*id).1;
                (!decl.specializes, decl.kind != DeclKind::Function, decl.body().is_some())
            });
            return found;
        }
    }
    Vec::new()
}
