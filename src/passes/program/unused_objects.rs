//! Links only the object with `main`, and then adds those that define what the linker misses.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use search::Probe;
use search::culprits::Answer;
use syntax::words::words_in;
use syntax::{Decl, DeclKind};
use toolchain::Role;

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::{Hints, Inquiry, Tested};
use crate::rewrite::remove_steps;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(link) = bundle.build().link_steps().last().filter(|_| bundle.context.wrong_code.is_some()) else { return };
    let Some(linking) = Linking::new(bundle, Edit::default()) else { return };
    // Another `main` needs other objects, and so does a library that has become part of the link.
    let needs = (linking.unused.clone(), link.line().args.len());
    let frees = linking.unused.iter().map(|step| bundle.costs().compiled_bytes[*step]).sum();
    hints.push(Edit::default()).frees(frees).known_as(needs).inquiry(linking);
}

fn sources(bundle: &Bundle, step: usize) -> impl Iterator<Item = &File> {
    bundle.reach().roots[step].iter().map(|id| bundle.file(*id))
}

/// A class counts as defined where its members are, as its virtual table is.
fn defines(file: &File, name: &[u8]) -> bool {
    let source = file.source();
    let parts = Vec::from_iter(words_in(name).map(|(_, word)| word));
    let is_last = |token: Option<usize>| token.is_some_and(|at| parts.last() == Some(&source.at(at)));
    let is_it = |decl: &Decl| {
        let is_a_definition = match decl.kind {
            DeclKind::Function => decl.body().is_some(),
            DeclKind::Variable => source.at(decl.head()) != b"extern",
            _ => false,
        };
        let is_in_its_scope = decl.qualifier(source).is_none_or(|at| parts.contains(&source.at(at)));
        let has_the_name = (is_last(decl.name_token()) && is_in_its_scope) || is_last(decl.qualifier(source));
        is_a_definition && has_the_name && source.at(decl.head()) != b"static"
    };
    source.decls.iter().any(is_it)
}

pub(super) struct Linking {
    /// Each probe has this edit too.
    code: Edit,
    unused: BTreeSet<usize>,
    probes: Probe,
    is_due: bool,
}

impl Linking {
    /// `program` has had the edit of its code already. `None` if it links no object without `main`.
    pub fn new(program: &Bundle, code: Edit) -> Option<Linking> {
        let build = program.build();
        let objects = build.link_steps().last()?.paths(Role::Input).filter_map(|object| build.producer(&object));
        let (with_main, unused): (BTreeSet<_>, BTreeSet<_>) = objects
            .filter(|step| !build.steps[*step].line().links())
            .partition(|step| sources(program, *step).any(|file| file.definition_of_main().is_some()));
        (!unused.is_empty() && !with_main.is_empty()).then_some(Linking { code, unused, probes: 0, is_due: true })
    }
}

impl Inquiry for Linking {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        if !std::mem::take(&mut self.is_due) {
            return None;
        }
        self.probes += 1;
        let mut edit = remove_steps(base, &BTreeMap::from_iter(self.unused.iter().map(|step| (*step, None))))?;
        edit.extend(self.code.clone());
        Some((self.probes, edit))
    }

    fn report(&mut self, base: &Bundle, _: Probe, _: Answer, tested: Option<Tested>) {
        let mut needed = BTreeSet::new();
        for error in tested.iter().flat_map(|tested| tested.errors) {
            let Some(name) = error.quoted().next() else { continue };
            let steps_with = |has_it: &dyn Fn(&File) -> bool| {
                Vec::from_iter(self.unused.iter().copied().filter(|step| sources(base, *step).any(has_it)))
            };
            let definers = steps_with(&|file| defines(file, name));
            // A macro may hide the definition.
            let mentions_it = |file: &File| words_in(name).all(|(_, word)| file.text().contains_str(word));
            needed.extend(if definers.is_empty() { steps_with(&mentions_it) } else { definers });
        }
        self.unused.retain(|step| !needed.contains(step));
        self.is_due = !needed.is_empty() && !self.unused.is_empty();
    }
}
