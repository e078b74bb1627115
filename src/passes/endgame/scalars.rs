//! Makes a plain variable of a member, of an array's element, or of what a pointer points to.

use syntax::{DeclKind, Storage};

use super::survey::{Entity, Survey, owner, subscripts};
use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    for entity in survey.entities.iter().rev() {
        let (source, variable) = (entity.file().source(), entity.variable());
        let dimensions = subscripts(source, variable.name).len();
        for dimension in 0..dimensions {
            hints.push(without_dimension(entity, dimension).finish()).alone();
        }
        if dimensions > 0 && !entity.uses.is_empty() {
            hints.push(array_as_pointer(entity).finish()).odds(odds::LESS_LIKELY).alone();
        }
        if source.find(variable.declarator.start..variable.name, b"*").is_some() {
            hints.push(without_pointer(entity).finish()).alone();
        }
        if let Some(rewriter) = member_as_global(&survey, entity) {
            hints.push(rewriter.finish()).alone();
        }
    }
}

fn without_dimension<'a>(entity: &Entity<'a>, dimension: usize) -> Rewriter<'a> {
    let mut rewriter = Rewriter::default();
    let names = entity.declarations.iter().map(|(file, variable)| (*file, variable.name));
    for (file, name) in names.chain(entity.uses.iter().copied()) {
        if let Some(subscript) = subscripts(file.source(), name).get(dimension) {
            rewriter.remove(file, subscript.clone());
        }
    }
    for (file, variable) in &entity.declarations {
        let (source, Some(value)) = (file.source(), &variable.value) else { continue };
        match source.items(value.start).first() {
            Some(first) if dimension == 0 && source.before(value.start) == b"=" => {
                rewriter.replace(file, value.clone(), source.text(first.clone()));
            }
            _ => rewriter.remove(file, variable.declarator.end..value.end),
        }
    }
    rewriter
}

fn array_as_pointer<'a>(entity: &Entity<'a>) -> Rewriter<'a> {
    let mut rewriter = Rewriter::default();
    for (file, variable) in &entity.declarations {
        let stars = b"*".repeat(subscripts(file.source(), variable.name).len());
        rewriter.replace(file, variable.name..variable.item.end, &[&stars, entity.name()].concat());
    }
    rewriter
}

fn without_pointer<'a>(entity: &Entity<'a>) -> Rewriter<'a> {
    let mut rewriter = Rewriter::default();
    for (file, variable) in &entity.declarations {
        let source = file.source();
        if let Some(star) = (variable.declarator.start..variable.name).rfind(|at| source.at(*at) == b"*") {
            rewriter.remove(file, star..star + 1);
        }
        match &variable.value {
            Some(value) if source.at(value.start) == b"&" => rewriter.remove(file, value.start..value.start + 1),
            Some(value) => rewriter.remove(file, variable.declarator.end..value.end),
            None => {}
        }
    }
    let dimensions = subscripts(entity.file().source(), entity.variable().name).len();
    for &(file, at) in &entity.uses {
        let source = file.source();
        let start = source.operand_start(at);
        let end = subscripts(source, at).iter().take(dimensions).next_back().map_or(at + 1, |last| last.end);
        match source.at(end) {
            b"->" => rewriter.replace(file, end..end + 1, b"."),
            b"[" => rewriter.remove(file, end..source.skip(end)),
            next => {
                if source.before(start) == b"*" && !source.ends_operand(start.wrapping_sub(2)) {
                    rewriter.remove(file, start - 1..start);
                } else if next == b"=" && source.at(end + 1) == b"&" {
                    rewriter.remove(file, end + 1..end + 2);
                }
            }
        }
    }
    rewriter
}

/// All objects of the class then share the one variable.
fn member_as_global<'a>(survey: &Survey<'a>, entity: &Entity<'a>) -> Option<Rewriter<'a>> {
    if entity.storage() != Storage::Member || entity.uses.is_empty() {
        return None;
    }
    let mut rewriter = Rewriter::default();
    for (file, variable) in &entity.declarations {
        let source = file.source();
        let mut outermost = owner(source, variable)?;
        while let Some(outer) = outermost.parent().filter(|outer| source.decls[*outer].kind == DeclKind::Class) {
            outermost = &source.decls[outer];
        }
        let (specifiers, declarator) =
            (source.text(variable.specifiers.clone()), source.text(variable.declarator.clone()));
        rewriter.insert(file, outermost.span().start, &[specifiers, b" ", declarator, b";\n"].concat());
    }
    survey.remove(&mut rewriter, entity);
    for &(file, at) in &entity.uses {
        rewriter.remove(file, file.source().operand_start(at)..at);
    }
    Some(rewriter)
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn an_array_becomes_its_element_or_a_pointer() {
        check(propose, "int a[2] = {3, 4}; int b = a[i[0]];", "int a = 3; int b = a;");
        check(propose, "int a[2][3]; int b = a[0][1];", "int a[2]; int b = a[0];");
        check(propose, "int a[2][3]; int b = a[0][1];", "int **a; int b = a[0][1];");
    }

    #[test]
    fn a_pointer_becomes_what_it_points_to() {
        check(
            propose,
            "S *p = &s; void f() { p = &t; g(*p, p->m, p[0]); }",
            "S p = s; void f() { p = t; g(p, p.m, p); }",
        );
    }

    #[test]
    fn a_member_becomes_a_global() {
        check(
            propose,
            "struct { int a; long b[2]; } s[1] = {{1, {2}}}; long c = s[0].b[1];",
            "long b[2]; struct { int a; } s[1] = {{1}}; long c = b[1];",
        );
    }
}
