//! Puts a variable's value in the place of its uses, and removes the variable.

use syntax::{Source, Span, Storage};

use super::survey::{Entity, Survey};
use crate::analysis::{Bundle, File};
use crate::passes::Hints;
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    for entity in survey.entities.iter().rev().filter(|entity| entity.storage() != Storage::Parameter) {
        let mut rewriter = Rewriter::default();
        let Some((home, value)) = take_value(&mut rewriter, entity) else { continue };
        survey.remove(&mut rewriter, entity);
        let theirs = home.source();
        for &(file, at) in &entity.uses {
            let source = file.source();
            let (mut place, mut value) = (source.operand_start(at)..at + 1, value.clone());
            let is_dereferenced =
                source.before(place.start) == b"*" && !source.ends_operand(place.start.wrapping_sub(2));
            if is_dereferenced && theirs.at(value.start) == b"&" {
                place.start -= 1;
                value.start += 1;
            }
            let text = theirs.text(value.clone());
            if source.is_delimited(place.clone()) || theirs.operand_end(value.start) == value.end {
                rewriter.replace(file, place, text);
            } else {
                rewriter.replace(file, place, &[b"(", text, b")"].concat());
            }
        }
        hints.push(rewriter.finish()).alone();
    }
}

/// The value of its only assignment, which is then removed, or else its initial value.
fn take_value<'a>(rewriter: &mut Rewriter<'a>, entity: &Entity<'a>) -> Option<(&'a File, Span)> {
    let assignments: Vec<_> =
        entity.uses.iter().filter_map(|&(file, at)| Some((file, at, assigned_value(file.source(), at)?))).collect();
    if assignments.len() == entity.uses.len() {
        return None;
    }
    match &assignments[..] {
        [] => {
            let (file, value) =
                entity.declarations.iter().find_map(|(file, variable)| Some((*file, variable.value.clone()?)))?;
            let source = file.source();
            if source.at(value.start) != b"{" && source.before(value.start) == b"=" {
                return Some((file, value));
            }
            let [only] = &source.items(value.start)[..] else { return None };
            Some((file, only.clone()))
        }
        [(file, at, value)] => {
            rewriter.remove(file, file.source().operand_start(*at)..value.end + 1);
            Some((file, value.clone()))
        }
        _ => None,
    }
}

/// What the statement `name = value;` assigns.
fn assigned_value(source: &Source, name: usize) -> Option<Span> {
    if source.at(name + 1) != b"=" || !matches!(source.before(source.operand_start(name)), b";" | b"{" | b"}") {
        return None;
    }
    let ends_statement = |at: &usize| matches!(source.at(*at), b";" | b")" | b"}");
    Some(name + 2..source.top_level(name + 2..source.len()).find(ends_statement)?)
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_value_goes_to_its_uses_with_brackets_where_needed() {
        check(propose, "int f() { int a = b + 1; return g(a) * a; }", "int f() { return g(b + 1) * (b + 1); }");
        check(propose, "int f() { int a; a = g(); return a; }", "int f() { return g(); }");
        check(propose, "void f() { int *p = &b[1]; *p = 2; g(p); }", "void f() { b[1] = 2; g(&b[1]); }");
    }

    #[test]
    fn a_variable_of_two_values_stays() {
        check_none(propose, "int f() { int a; a = 1; a = 2; return a; }");
    }
}
