//! Asking the compiler what a name stands for, by making it print that in an error.

use std::ops::Range;

use bstr::ByteSlice;
use syntax::{Source, Span};

use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::rewrite::template_parameters;

const TYPE: &str = "modshrink_type";
const VALUE: &str = "modshrink_value";

/// An edit whose error shows the type, or the value, of these tokens.
pub fn question(file: &File, span: Span, is_value: bool) -> Edit {
    let (source, mut edit) = (file.source(), Edit::default());
    let outermost = source.decls.iter().rfind(|decl| decl.depth == 0 && decl.span().start <= span.start);
    let at = source.start(outermost.map_or(span.start, |decl| decl.span().start));
    let asked = source.text(span.clone()).as_bstr();
    // The alias spares us knowing where `typename` is needed, and where it is forbidden.
    let (declaration, usage) = if is_value {
        (format!("template <long long> struct {VALUE}; "), [VALUE.as_bytes(), b"<(", asked, b")>::value"].concat())
    } else {
        let declaration = format!(
            "template <class> struct {TYPE}; template <class T> using modshrink_ask = typename {TYPE}<T>::type; "
        );
        (declaration, [&b"modshrink_ask<"[..], asked, b" >"].concat())
    };
    edit.replace(&file.path, at..at, declaration);
    edit.replace(&file.path, source.bytes(span), usage);
    edit
}

/// The answer, in terms of the template parameters that are in scope at `token`.
pub fn answer(file: &File, token: usize, errors: &[Diagnostic]) -> Option<Vec<u8>> {
    let (error, quoted) = errors.iter().find_map(|error| {
        Some((error, error.quoted().find(|quoted| [TYPE, VALUE].iter().any(|probe| quoted.contains_str(probe)))?))
    })?;
    let (_, rest) = quoted.split_once_str("<")?;
    let text = rest.strip_suffix(b">")?.trim();
    if text.contains_str("(lambda") || text.contains_str("(anonymous") || text.contains_str("(unnamed") {
        return None;
    }
    let printed = Source::parse(text.into());
    let mut changes = Vec::new();
    for (argument, parameter) in bindings(file, token, error) {
        for span in printed.occurrences_of(&Source::parse(argument[..].into())) {
            changes.push((printed.bytes(span), parameter.to_vec()));
        }
    }
    Some(crate::edit::rewrite(text, 0..text.len(), changes))
}

/// The arguments of the instantiation in which the error arose, with the parameters that they fill.
fn bindings<'a>(file: &'a File, token: usize, error: &Diagnostic) -> Vec<(Vec<u8>, &'a [u8])> {
    let source = file.source();
    let around = std::iter::successors(source.decl_at(token), |index| source.decls[*index].parent())
        .map(|index| &source.decls[index]);
    let mut found = Vec::new();
    for (name, header) in around.filter_map(|decl| Some((source.at(decl.name_token()?), decl.template_header(source)?)))
    {
        let instances = error.stack.iter().flat_map(Diagnostic::quoted).map(|quoted| Source::parse(quoted.into()));
        let arguments = instances.filter_map(|instance| {
            let open =
                (1..instance.len()).find(|at| instance.before(*at) == name && instance.closer(*at, b"<").is_some())?;
            Some(instance.items(open).into_iter().map(|item| instance.text(item).to_vec()).collect::<Vec<_>>())
        });
        let parameters = template_parameters(source, header)
            .into_iter()
            .map(|parameter| if parameter.is_pack { None } else { parameter.name });
        found.extend(
            arguments
                .take(1)
                .flatten()
                .zip(parameters)
                .filter_map(|(argument, name)| Some((argument, source.at(name?)))),
        );
    }
    found.retain(|(argument, _)| !argument.is_empty());
    found
}

/// How many names of the library a text holds.
pub fn library_names(bundle: &Bundle, text: &[u8]) -> usize {
    syntax::words::words_in(text).filter(|(_, word)| bundle.library().declares(syntax::name_of(word))).count()
}

pub fn covers(outer: &Range<usize>, offsets: &[usize]) -> bool {
    !offsets.is_empty() && offsets.iter().all(|offset| outer.contains(offset))
}
