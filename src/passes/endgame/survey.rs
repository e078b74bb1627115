//! All variables of a bundle with their uses, and the removal of one with all that mirrors it.

use std::collections::BTreeMap;

use syntax::{Decl, Source, Span, Storage, Variable};

use crate::analysis::{Bundle, File};
use crate::rewrite::{Rewriter, Use, uses_of};

/// A variable. A global or a member may be declared in several files, and those declarations change together.
pub struct Entity<'a> {
    pub declarations: Vec<(&'a File, Variable)>,
    /// All other places of its name that it is not hidden at. Members of one name share theirs.
    pub uses: Vec<Use<'a>>,
}

impl<'a> Entity<'a> {
    pub fn file(&self) -> &'a File {
        self.declarations[0].0
    }

    pub fn variable(&self) -> &Variable {
        &self.declarations[0].1
    }

    pub fn storage(&self) -> Storage {
        self.variable().storage
    }

    pub fn name(&self) -> &'a [u8] {
        self.file().source().at(self.variable().name)
    }

    /// Whether its name can stand at this place. A member's uses follow an object, and can stand anywhere.
    pub fn is_visible_at(&self, (file, at): Use) -> bool {
        let variable = self.variable();
        match variable.storage {
            Storage::Member => true,
            Storage::Global => file.id != self.file().id || at > variable.name,
            Storage::Local | Storage::Parameter => {
                file.id == self.file().id && (variable.name..variable.scope.end).contains(&at)
            }
        }
    }
}

pub struct Survey<'a> {
    /// Those of one file are in source order.
    pub entities: Vec<Entity<'a>>,
    names: BTreeMap<&'a [u8], Vec<Use<'a>>>,
}

/// The declaration of the outline that holds a variable's: a member's class, or a parameter's function.
pub fn owner<'a>(source: &'a Source, variable: &Variable) -> Option<&'a Decl> {
    let decl = &source.decls[source.decl_at(variable.name)?];
    match variable.storage {
        Storage::Member if decl.body().is_none_or(|body| body > variable.name) => Some(&source.decls[decl.parent()?]),
        _ => Some(decl),
    }
}

fn owner_name<'a>(source: &'a Source, variable: &Variable) -> Option<&'a [u8]> {
    Some(source.at(owner(source, variable)?.name_token()?))
}

impl<'a> Survey<'a> {
    pub fn of(bundle: &'a Bundle) -> Survey<'a> {
        let regions = super::regions(bundle);
        let names = if regions.is_empty() { BTreeMap::new() } else { uses_of(bundle) };
        let mut entities: Vec<Entity> = Vec::new();
        let mut shared = BTreeMap::new();
        for (file, region) in regions {
            let source = file.source();
            for variable in syntax::variables(source, region.tree(file)) {
                let class = if variable.storage == Storage::Member { owner_name(source, &variable) } else { None };
                let mut place = entities.len();
                if variable.storage == Storage::Global || class.is_some() {
                    place = *shared.entry((class, source.at(variable.name))).or_insert(place);
                }
                if place == entities.len() {
                    entities.push(Entity { declarations: Vec::new(), uses: Vec::new() });
                }
                entities[place].declarations.push((file, variable));
            }
        }
        let mut survey = Survey { entities, names };
        survey.resolve_uses();
        survey
    }

    fn resolve_uses(&mut self) {
        // Each use is compared with this many declarations of its name before it, which keeps the time linear.
        const MAX_NAMESAKES: usize = 16;
        let mut locals = BTreeMap::new();
        let mut others: BTreeMap<&[u8], Vec<usize>> = BTreeMap::new();
        let mut declaring = rustc_hash::FxHashSet::default();
        for (index, entity) in self.entities.iter().enumerate() {
            declaring.extend(entity.declarations.iter().map(|(file, variable)| (file.id, variable.name)));
            if matches!(entity.storage(), Storage::Local | Storage::Parameter) {
                locals.insert((entity.name(), entity.file().id, entity.variable().name), index);
            } else {
                others.entry(entity.name()).or_default().push(index);
            }
        }
        for (name, places) in &self.names {
            let others = others.get(name).map_or(&[][..], Vec::as_slice);
            for &(file, at) in places.iter().filter(|(file, at)| !declaring.contains(&(file.id, *at))) {
                let is_member = matches!(file.source().before(at), b"." | b"->");
                let earlier = locals.range((*name, file.id, 0)..(*name, file.id, at)).map(|(_, index)| *index);
                let local =
                    earlier.rev().take(MAX_NAMESAKES).find(|index| self.entities[*index].is_visible_at((file, at)));
                if let (Some(local), false) = (local, is_member) {
                    self.entities[local].uses.push((file, at));
                    continue;
                }
                for other in others.iter().take(MAX_NAMESAKES) {
                    if !is_member || self.entities[*other].storage() == Storage::Member {
                        self.entities[*other].uses.push((file, at));
                    }
                }
            }
        }
    }

    /// Removes its declarations. A parameter takes its arguments along, and a member its items in initialisers.
    pub fn remove(&self, rewriter: &mut Rewriter<'a>, entity: &Entity<'a>) {
        for (file, variable) in &entity.declarations {
            if variable.storage == Storage::Parameter {
                self.remove_parameter(rewriter, file, variable);
            } else {
                rewriter.replace_bytes(file, variable.removal(file.source()), b"");
            }
        }
        if entity.storage() == Storage::Member {
            self.remove_items(rewriter, entity);
        }
    }

    fn remove_parameter(&self, rewriter: &mut Rewriter<'a>, file: &'a File, variable: &Variable) {
        let source = file.source();
        let position = owner(source, variable)
            .and_then(Decl::parameters)
            .and_then(|open| source.items(open).iter().position(|item| *item == variable.declaration));
        match position.zip(owner_name(source, variable).and_then(|function| self.names.get(function))) {
            Some((position, calls)) => rewriter.remove_argument(calls, position),
            None => rewriter.remove(file, variable.declaration.clone()),
        }
    }

    /// Removes a member's item from the braces of each variable of its class, and of each array of those.
    fn remove_items(&self, rewriter: &mut Rewriter<'a>, member: &Entity<'a>) {
        let (home, variable) = (member.file(), member.variable());
        let class = owner_name(home.source(), variable);
        let is_earlier_sibling = |other: &&Entity| {
            let is_static = other.file().source().find(other.variable().specifiers.clone(), b"static").is_some();
            other.file().id == home.id
                && other.variable().scope == variable.scope
                && other.variable().name < variable.name
                && other.storage() == Storage::Member
                && !is_static
        };
        let position = self.entities.iter().filter(is_earlier_sibling).count();
        for (file, object) in self.entities.iter().flat_map(|entity| &entity.declarations) {
            let source = file.source();
            let Some(value) = &object.value else { continue };
            let is_of_class = source.top_level(object.specifiers.clone()).any(|at| Some(source.at(at)) == class)
                || (file.id == home.id && object.specifiers.contains(&variable.name));
            if !is_of_class || source.find(object.declarator.clone(), b"*").is_some() {
                continue;
            }
            let mut lists = vec![value.start];
            for _ in subscripts(source, object.name) {
                lists = lists.into_iter().flat_map(|open| source.items(open)).map(|item| item.start).collect();
            }
            for open in lists.into_iter().filter(|open| source.closer(*open, b"{").is_some()) {
                let items = source.items(open);
                let is_designated =
                    |item: &Span| source.at(item.start) == b"." && source.at(item.start + 1) == member.name();
                let found =
                    if source.at(open + 1) == b"." { items.iter().position(is_designated) } else { Some(position) };
                match found.filter(|position| *position < items.len()) {
                    Some(_) if items.len() == 1 && open == value.start => {
                        rewriter.remove(file, object.declarator.end..value.end);
                    }
                    Some(position) => rewriter.replace_bytes(file, source.item_with_comma(&items, position), b""),
                    None => {}
                }
            }
        }
    }
}

/// The bracketed bounds or indices that follow a name.
pub fn subscripts(source: &Source, name: usize) -> Vec<Span> {
    let mut found = Vec::new();
    let mut open = name + 1;
    while let Some(close) = source.closer(open, b"[") {
        found.push(open..close + 1);
        open = close + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::passes::check::check;

    #[test]
    fn a_use_belongs_to_the_innermost_variable() {
        let before = "int a = 1; int f() { int a = 2; return a; } int g() { return a + s.a; }";
        let propose = super::super::copies::propose;
        check(propose, before, "int a = 1; int f() { return 2; } int g() { return a + s.a; }");
        check(propose, before, "int f() { int a = 2; return a; } int g() { return 1 + s.a; }");
    }
}
