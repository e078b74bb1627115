//! Lets one variable, function or class stand in for another, which then goes.

use std::collections::BTreeMap;

use syntax::{Decl, DeclKind, Source, Span, Storage};

use super::constants::type_start;
use super::survey::{Entity, Survey};
use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, Use, declarations_named, uses_of};

/// A stand-in is looked for among this many neighbours on each side, as all pairs would take quadratic time.
const NEIGHBOURS: usize = 12;
/// So many of them are tried, the most alike first.
const MAX_STAND_INS: usize = 4;

/// The items around one in a list, the earlier ones first and from near to far.
fn neighbours<T>(list: &[T], index: usize) -> impl Iterator<Item = &T> {
    list[..index].iter().rev().take(NEIGHBOURS).chain(list[index + 1..].iter().take(NEIGHBOURS))
}

pub fn variables(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    for (index, gone) in survey.entities.iter().enumerate().rev().filter(|(_, entity)| !entity.uses.is_empty()) {
        let mut heirs: Vec<_> = neighbours(&survey.entities, index).filter(|heir| can_stand_in(heir, gone)).collect();
        heirs.sort_by(|one, other| likeness(other, gone).total_cmp(&likeness(one, gone)));
        for heir in heirs.into_iter().take(MAX_STAND_INS) {
            let mut rewriter = Rewriter::default();
            survey.remove(&mut rewriter, gone);
            for &(file, at) in &gone.uses {
                rewriter.replace(file, at..at + 1, heir.name());
            }
            hints.push(rewriter.finish()).odds(likeness(heir, gone)).alone();
        }
    }
}

fn can_stand_in(heir: &Entity, gone: &Entity) -> bool {
    match (heir.storage(), gone.storage()) {
        (Storage::Member, Storage::Member) => {
            heir.file().id == gone.file().id && heir.variable().scope == gone.variable().scope
        }
        (Storage::Member, _) | (_, Storage::Member) => false,
        _ => gone.uses.iter().all(|place| heir.is_visible_at(*place)),
    }
}

fn likeness(one: &Entity, other: &Entity) -> f32 {
    // The pointers and bounds of its declarator.
    let shape = |entity: &Entity| -> Vec<Vec<u8>> {
        let source = entity.file().source();
        let signs = source.top_level(entity.variable().declarator.clone()).filter(|at| !source.is_word(*at));
        signs.map(|at| source.at(at).to_vec()).collect()
    };
    let [ours, theirs] =
        [one, other].map(|entity| entity.file().source().spelling(entity.variable().specifiers.clone()));
    let is_class = |words: &[&[u8]]| words.iter().any(|word| !syntax::words::is_keyword(word));
    match (ours == theirs, shape(one) == shape(other)) {
        (true, true) => odds::LIKELY,
        (false, true) if is_class(&ours) == is_class(&theirs) => odds::LESS_LIKELY,
        _ => odds::VERY_UNLIKELY,
    }
}

/// All declarations of one name.
struct Named<'a> {
    name: &'a [u8],
    decls: Vec<(&'a File, &'a Decl)>,
}

impl<'a> Named<'a> {
    /// The names that only declarations of this kind have, in the order of their first ones.
    fn all(bundle: &'a Bundle, kind: DeclKind) -> Vec<Named<'a>> {
        if !bundle.focus().complete {
            return Vec::new();
        }
        let declared = declarations_named(bundle).into_iter().map(|(name, decls)| Named { name, decls });
        let mut found: Vec<_> = declared.filter(|named| named.decls[0].1.kind == kind).collect();
        found.retain(|named| named.name != b"operator");
        found.sort_by_key(|named| (named.decls[0].0.id, named.decls[0].1.span().start));
        found
    }

    /// Removes its declarations, and returns the uses outside them. A variable that one declares stays.
    fn remove(&self, rewriter: &mut Rewriter<'a>, uses: &BTreeMap<&[u8], Vec<Use<'a>>>) -> Vec<Use<'a>> {
        for (file, decl) in &self.decls {
            rewriter.remove(file, decl.span());
        }
        let is_inside =
            |(file, at): &Use| self.decls.iter().any(|(home, decl)| home.id == file.id && decl.span().contains(at));
        uses.get(self.name).into_iter().flatten().copied().filter(|place| !is_inside(place)).collect()
    }

    /// The first definition with the tokens between its braces.
    fn definition(&self) -> Option<(&'a File, Span)> {
        self.decls.iter().find_map(|(file, decl)| Some((*file, decl.body()? + 1..file.source().skip(decl.body()?) - 1)))
    }

    fn is_template(&self) -> bool {
        self.decls[0].1.template_header(self.decls[0].0.source()).is_some()
    }
}

pub fn functions(bundle: &Bundle, hints: &mut Hints) {
    offer_declarations(bundle, &Named::all(bundle, DeclKind::Function), hints);
}

pub fn types(bundle: &Bundle, hints: &mut Hints) {
    let classes = Named::all(bundle, DeclKind::Class);
    offer_declarations(bundle, &classes, hints);
    if classes.is_empty() {
        return;
    }
    let uses = uses_of(bundle);
    for class in &classes {
        let mut rewriter = Rewriter::default();
        let places = class.remove(&mut rewriter, &uses);
        for &(file, at) in &places {
            let source = file.source();
            rewriter.replace(file, type_start(source, at)..source.closer(at + 1, b"<").unwrap_or(at) + 1, b"int");
        }
        if !places.is_empty() {
            hints.push(rewriter.finish()).alone();
        }
    }
}

/// Offers each name's uses to a like one, and then also with its members or statements moved there.
fn offer_declarations(bundle: &Bundle, all: &[Named], hints: &mut Hints) {
    if all.len() < 2 {
        return;
    }
    let uses = uses_of(bundle);
    for (index, gone) in all.iter().enumerate().rev() {
        let is_like =
            |heir: &&Named| heir.is_template() == gone.is_template() && heir.decls[0].1.depth == gone.decls[0].1.depth;
        for heir in neighbours(all, index).filter(is_like).take(MAX_STAND_INS) {
            let mut rewriter = Rewriter::default();
            let places = gone.remove(&mut rewriter, &uses);
            for &(file, at) in &places {
                rewriter.replace(file, at..at + 1, heir.name);
                copy_class_key(&mut rewriter, (file, at), heir);
            }
            if !places.is_empty() {
                hints.push(rewriter.clone().finish()).alone();
            }
            let (Some((from, content)), Some((into, body))) = (gone.definition(), heir.definition()) else { continue };
            if !content.is_empty() {
                let moved = Rewriter::substituted(from, content, &[(gone.name, heir.name.to_vec())]);
                rewriter.insert(into, body.start, &[&moved[..], b"\n"].concat());
                hints.push(rewriter.finish()).odds(odds::DOUBTFUL).alone();
            }
        }
    }
}

/// In C, a use says `struct` or `union`, and must agree with the class that it now names.
fn copy_class_key<'a>(rewriter: &mut Rewriter<'a>, (file, at): Use<'a>, heir: &Named) {
    let is_key = |source: &Source, at: usize| matches!(source.at(at), b"struct" | b"union");
    let (home, decl) = heir.decls[0];
    if is_key(file.source(), at.wrapping_sub(1)) && is_key(home.source(), decl.head()) {
        rewriter.replace(file, at - 1..at, home.source().at(decl.head()));
    }
}

#[cfg(test)]
mod tests {
    use super::{functions, types, variables};
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_variable_gives_way_to_one_that_is_in_scope() {
        check(variables, "int a; int f() { int b; return a + b; }", "int a; int f() { return a + a; }");
        check(variables, "int a; int f(int b) { return a + b; }", "int f(int b) { return b + b; }");
        check(variables, "struct S { int a, b; } s; int c = s.b;", "struct S { int a; } s; int c = s.a;");
        check_none(variables, "void f() { int a; a++; } void g() { int b; b++; }");
    }

    #[test]
    fn functions_merge_with_or_without_their_bodies() {
        let before = "void f() { a++; } void g() { f(); }";
        check(functions, before, "void g() { g(); }");
        check(functions, before, "void g() { a++; g(); }");
    }

    #[test]
    fn a_class_gives_way_to_another_or_to_int() {
        let before = "union A { int a; }; struct B { int b; }; struct B c;";
        check(types, before, "union A { int a; }; union A c;");
        check(types, before, "union A { int b; int a; }; union A c;");
        check(types, before, "union A { int a; }; int c;");
    }
}
