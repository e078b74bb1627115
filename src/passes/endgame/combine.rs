//! Declares a variable together with an earlier one of its type, or with the definition of its class.

use syntax::{DeclKind, Source, Storage, Variable};

use super::survey::{Entity, Survey};
use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_named};

/// A variable joins one of this many before it, as all pairs would take quadratic time.
const NEIGHBOURS: usize = 12;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    if survey.entities.is_empty() {
        return;
    }
    let declared = declarations_named(bundle);
    for (index, entity) in survey.entities.iter().enumerate() {
        let [(file, variable)] = &entity.declarations[..] else { continue };
        let source = file.source();
        let is_an_unused_parameter = variable.storage == Storage::Parameter && entity.uses.is_empty();
        if variable.defines_type(source) || is_an_unused_parameter {
            continue;
        }
        let mut offer = |end: usize, separator: &[u8], odds: f32| {
            let mut rewriter = Rewriter::default();
            survey.remove(&mut rewriter, entity);
            rewriter.insert(file, end, &[separator, source.text(variable.item.clone())].concat());
            hints.push(rewriter.finish()).odds(odds).alone();
        };
        let earlier = &survey.entities[index.saturating_sub(NEIGHBOURS)..index];
        let mut ends: Vec<usize> = earlier.iter().filter_map(|host| end_of_host(host, entity)).collect();
        ends.dedup();
        for (rank, end) in ends.into_iter().take(2).enumerate() {
            offer(end, b", ", if rank == 0 { odds::USUAL } else { odds::DOUBTFUL });
        }
        let classes = declared.get(class_name(source, variable)).into_iter().flatten();
        for (_, class) in classes.filter(|(home, class)| home.id == file.id && class.kind == DeclKind::Class) {
            let Some(end) = class.body().map(|body| source.skip(body)) else { continue };
            if source.at(end) == b";" && end < variable.name && variable.storage != Storage::Member {
                offer(end, b" ", odds::USUAL);
            }
        }
    }
}

/// The name that a variable's type ends in, or that of the class which its declaration defines.
fn class_name<'a>(source: &'a Source, variable: &Variable) -> &'a [u8] {
    let body = source.find(variable.specifiers.clone(), b"{");
    let head_end = body.map(|body| source.find(variable.specifiers.start..body, b":").unwrap_or(body));
    source.before(head_end.unwrap_or(variable.specifiers.end))
}

/// The `;` of the host's declaration, if the guest can be declared there and still be seen from its uses.
fn end_of_host(host: &Entity, guest: &Entity) -> Option<usize> {
    let (source, ours, theirs) = (guest.file().source(), guest.variable(), host.variable());
    if host.file().id != guest.file().id || theirs.declaration.end > ours.declaration.start {
        return None;
    }
    let is_same_type = if theirs.defines_type(source) {
        class_name(source, theirs) == class_name(source, ours)
    } else {
        source.spelling(theirs.specifiers.clone()) == source.spelling(ours.specifiers.clone())
    };
    let is_seen = match (theirs.storage, ours.storage) {
        (Storage::Member, Storage::Member) => theirs.scope == ours.scope,
        (Storage::Member | Storage::Parameter, _) | (_, Storage::Member) => false,
        _ => guest.uses.iter().all(|place| host.is_visible_at(*place)),
    };
    Some(theirs.declaration.end - 1).filter(|end| is_same_type && is_seen && source.at(*end) == b";")
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn variables_of_one_type_share_a_declaration() {
        check(propose, "int a; long b; void f() { int *c = 0; g(c); }", "int a, *c = 0; long b; void f() { g(c); }");
        check(
            propose,
            "int a; int f(int b) { return b; } int c = f(1);",
            "int a, b; int f() { return b; } int c = f();",
        );
        check_none(propose, "int a, b; struct S { int c; };");
    }

    #[test]
    fn a_variable_joins_the_definition_of_its_class() {
        check(propose, "struct S {}; struct S a;", "struct S {} a;");
        check(propose, "struct S {} a; S *b;", "struct S {} a, *b;");
    }
}
