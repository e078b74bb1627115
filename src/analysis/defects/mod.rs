//! The defects of code that its control cannot see, mostly because that is built without modules.
//!
//! They are counted from the outline, which misreads some valid code. So a candidate may have as many as the bundle
//! that it comes from, and no more.

mod definitions;
mod grammar;
mod meaning;
#[cfg(test)]
mod tests;
mod visibility;

use std::sync::Arc;

use bstr::BString;
use syntax::{Decl, DeclKind, Source};

use super::{Bundle, Class, FileId};
pub use definitions::{declarations_named, module_at, modules_declaring};
pub use meaning::flags_with_meaning;
pub use visibility::{imported_names, is_hidden_from};

/// What a run holds besides its test. The default holds nothing.
#[derive(Clone, Default)]
pub struct Invariants {
    /// Whether each entity keeps one definition, in one module, and the code keeps to the grammar.
    pub stays_valid: bool,
    /// The names in the error and those that importers use, if no compiler can say whether they are visible. They are those of the input.
    pub visible_names: Arc<[String]>,
    /// The flags of the input that give its program its meaning, if that is run.
    pub held_flags: Arc<[BString]>,
}

/// How often a bundle has each kind of defect, or `None` where that kind does not apply.
pub struct Defects(Vec<Option<i64>>);

impl Defects {
    pub(super) fn of(bundle: &Bundle) -> Defects {
        let Invariants { stays_valid, visible_names, held_flags } = &bundle.context.invariants;
        let mut counts = Vec::new();
        if *stays_valid {
            counts.extend(definitions::count(bundle).map(Some));
            counts.extend(grammar::count(bundle).map(Some));
        }
        for name in visible_names.iter() {
            counts.extend(visibility::count(bundle, bundle.snapshot.renames().present_name(name)));
        }
        counts.extend(held_flags.iter().map(|flag| Some(meaning::count(bundle, flag))));
        Defects(counts)
    }

    pub fn exceed(&self, allowed: &Defects) -> bool {
        self.0.iter().zip(&allowed.0).any(|(count, most)| most.is_some() && count > most)
    }
}

/// The steps that compile code, each with its sources.
fn units(bundle: &Bundle) -> impl Iterator<Item = (usize, Vec<FileId>)> {
    let steps = bundle.build().steps.iter().enumerate().filter(|(_, step)| step.needed);
    let sources =
        |step: usize| bundle.reach().roots[step].iter().copied().filter(|id| bundle.file(*id).class == Class::Cpp);
    steps.map(move |(index, _)| (index, Vec::from_iter(sources(index)))).filter(|(_, sources)| !sources.is_empty())
}

/// The files whose text these sources include or import as headers, and the sources themselves.
fn with_headers(bundle: &Bundle, sources: &[FileId]) -> Vec<FileId> {
    let is_header = |id: FileId| sources.contains(&id) || bundle.file(id).blob.scan().module.is_none();
    bundle.reach().closure(sources.iter().copied(), is_header)
}

/// A declaration and those around it, from the inside out.
fn enclosing<'a>(source: &'a Source, decl: &'a Decl) -> impl Iterator<Item = &'a Decl> {
    std::iter::successors(Some(decl), |inner| inner.parent().map(|parent| &source.decls[parent]))
}

fn is_at_namespace_scope(source: &Source, decl: &Decl) -> bool {
    decl.parent().is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace)
}
