//! Removes what only checks a template's arguments or describes a function. Such clauses hold most of a library's
//! traits and concepts.

use std::collections::BTreeMap;

use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_of_interest};

/// Tokens, the text that takes their place, and the odds.
type Change = (Span, &'static str, f32);

/// The odds where the constraint may be all that tells two declarations apart.
const AMONG_RIVALS: f32 = odds::VERY_UNLIKELY;
/// The odds for a last operand. They keep it out of the test that removes all others.
const LAST_OPERAND: f32 = odds::DOUBTFUL;

/// Removes `noexcept(...)` and `explicit(...)`.
pub fn specifiers(bundle: &Bundle, hints: &mut Hints) {
    propose_for_redeclarations(bundle, hints, |source, decl| {
        let head = source.top_level(decl.head()..head_end(decl));
        let keywords = head.filter(|at| matches!(source.at(*at), b"noexcept" | b"explicit"));
        keywords.filter_map(|at| Some((at..source.closer(at + 1, b"(")? + 1, "", odds::USUAL))).collect()
    });
}

/// Removes requires-clauses and their like, and makes concepts true.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    propose_for_redeclarations(bundle, hints, |source, decl| {
        let odds = if has_rival(bundle, source, decl) { AMONG_RIVALS } else { odds::USUAL };
        let mut changes: Vec<Change> = clauses(source, decl).into_iter().map(|clause| (clause, "", odds)).collect();
        // A concept may be what tells the rivals of another declaration apart.
        changes.extend(concept_definition(source, decl).map(|definition| (definition, "true", odds::UNLIKELY)));
        for item in decl.template_header(source).into_iter().flat_map(|open| source.items(open)) {
            changes.extend(plain_parameter(bundle, source, item).map(|(span, text)| (span, text, odds)));
        }
        changes
    });
}

/// Removes one operand of a constraint, or one requirement.
pub fn operands(bundle: &Bundle, hints: &mut Hints) {
    propose_for_redeclarations(bundle, hints, |source, decl| {
        let clauses = clauses(source, decl).into_iter().map(|clause| clause.start + 1..clause.end);
        let mut open: Vec<Span> = clauses.chain(concept_definition(source, decl)).collect();
        let mut changes = Vec::new();
        while let Some(expression) = open.pop() {
            let operators = source.top_level(expression.clone()).filter(|at| matches!(source.at(*at), b"&&" | b"||"));
            let mut start = expression.start;
            for end in operators.chain([expression.end]) {
                if end < expression.end {
                    changes.push((start..end + 1, "", odds::USUAL));
                } else if start > expression.start {
                    changes.push((start - 1..end, "", LAST_OPERAND));
                }
                if source.closer(start, b"(") == Some(end - 1) {
                    open.push(start + 1..end - 1);
                } else if let Some(brace) = source.find(start..end, b"{") {
                    let requirements = source.statements(brace);
                    let removable = if requirements.len() > 1 { &requirements[..] } else { &[] };
                    for (position, requirement) in removable.iter().enumerate() {
                        changes.push((requirement.clone(), "", if position == 0 { LAST_OPERAND } else { odds::USUAL }));
                    }
                }
                start = end + 1;
            }
        }
        changes
    });
}

/// Makes one hint of the same change to all declarations of a name, as they must agree.
fn propose_for_redeclarations(bundle: &Bundle, hints: &mut Hints, find: impl Fn(&Source, &Decl) -> Vec<Change>) {
    let mut groups: Vec<(Rewriter, f32)> = Vec::new();
    let mut places = BTreeMap::new();
    for (file, decl) in declarations_of_interest(bundle) {
        let source = file.source();
        for (span, text, odds) in find(source, decl) {
            let words: Vec<&[u8]> = span.clone().map(|at| source.at(at)).collect();
            let place = *places.entry((decl.name(source), words)).or_insert(groups.len());
            if place == groups.len() {
                groups.push((Rewriter::default(), odds));
            }
            groups[place].0.replace(file, span, text.as_bytes());
        }
    }
    for (rewriter, odds) in groups {
        hints.push(rewriter.finish()).odds(odds);
    }
}

/// Whether this is a specialisation, or another function of its scope has its name and as many parameters.
fn has_rival(bundle: &Bundle, source: &Source, decl: &Decl) -> bool {
    let (Some(name), Some(open)) = (decl.name(source), decl.parameters()) else { return decl.specializes };
    let is_rival = |other: &Decl| {
        let has_same_arity =
            other.parameters().is_some_and(|its| its != open && source.items(its).len() == source.items(open).len());
        other.parent() == decl.parent() && has_same_arity && other.name(source) == Some(name)
    };
    let scope = decl.parent().map_or(0..source.len(), |parent| source.decls[parent].span());
    let first = source.decls.partition_point(|other| other.span().start < scope.start);
    bundle.occurrences(source.name(decl.name_token().unwrap_or(open))) > 1
        && source.decls[first..].iter().take_while(|other| other.span().start < scope.end).any(is_rival)
}

fn head_end(decl: &Decl) -> usize {
    decl.colon().or(decl.body()).unwrap_or(decl.span().end - 1)
}

/// The requires-clauses after a template's header and after a function's parameters, with their keyword.
fn clauses(source: &Source, decl: &Decl) -> Vec<Span> {
    let mut found = Vec::new();
    if let Some(start) = source.find(decl.span().start..decl.head(), b"requires") {
        found.push(
            start
                ..source
                    .find(start..decl.head(), b"template")
                    .filter(|at| source.before(*at) != b"::")
                    .unwrap_or(decl.head()),
        );
    }
    if let Some(open) = decl.parameters()
        && let Some(start) = source.find(open..head_end(decl), b"requires")
    {
        found.push(start..source.find(start..head_end(decl), b"=").unwrap_or(head_end(decl)));
    }
    found
}

fn concept_definition(source: &Source, decl: &Decl) -> Option<Span> {
    if source.at(decl.head()) != b"concept" {
        return None;
    }
    Some(source.find(decl.head()..decl.span().end, b"=")? + 1..decl.span().end - 1)
}

/// What a template parameter becomes without its concept, or without the condition that it exists for.
fn plain_parameter(bundle: &Bundle, source: &Source, item: Span) -> Option<(Span, &'static str)> {
    let equals = source.find(item.clone(), b"=");
    let is_type = matches!(source.at(item.start), b"class" | b"typename")
        && source.find(item.start..equals.unwrap_or(item.end), b"::").is_none();
    if let Some(equals) = equals.filter(|equals| source.declared_in(item.start..*equals).is_none()) {
        if !item.clone().any(|at| source.at(at) == b"<") {
            return None;
        }
        return Some(if is_type { (equals + 1..item.end, "void") } else { (item, "int = 0") });
    }
    let concept = item.start..source.chain_end(item.start);
    let name = source.top_level(concept.clone()).filter(|at| source.is_name(*at)).last()?;
    let graph = bundle.known_dependencies()?.graph();
    let (there, declared) = graph.decl(*graph.globals(source.name(name)).first()?);
    let is_concept = declared.kind == DeclKind::Variable && there.at(declared.head()) == b"concept";
    if is_concept && !is_type { Some((concept, "class")) } else { None }
}

#[cfg(test)]
mod tests {
    use crate::passes::check::check;

    #[test]
    fn all_declarations_of_a_function_change_together() {
        check(super::specifiers, "void f() noexcept(a); void f() noexcept(a) {}", "void f(); void f() {}");
        check(
            super::propose,
            "template <class T> requires A<T> void f(); int x = f();",
            "template <class T> void f(); int x = f();",
        );
        check(
            super::operands,
            "template <class T> concept C = A<T> && B<T>; int x = C<int>;",
            "template <class T> concept C = B<T>; int x = C<int>;",
        );
    }
}
