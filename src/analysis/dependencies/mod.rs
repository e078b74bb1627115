//! Which declarations the failure and the program's entry points need, and how much each use of a name holds.

mod closure;
mod index;
mod keys;
mod lookup;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Source};

use super::diagnostics::locate;
use super::{Bundle, FileId};
use crate::sync::lock;
use closure::{Cause, own_tokens};
pub use closure::{Closure, Part, body_tokens, has_body, is_inseparable};
pub use index::{DeclId, Index, nominated_namespace};
pub use keys::{Keys, key_at};
pub use lookup::operators_for;

/// What failed slices have shown about declarations, by their loose keys.
#[derive(Clone, Default)]
pub struct Lessons {
    /// The bug needs these although nothing names them. The flag says whether it needs the body.
    pub needed: FxHashSet<(u64, bool)>,
    /// The code uses these in a way that neither lookup nor the compiler's facts show.
    pub implied: FxHashSet<u64>,
    /// How many of a slice's first guesses have turned out not to show the failure.
    pub failed_guesses: usize,
    /// The kind of suspects among which the last needed part was found.
    pub fruitful_kind: Option<usize>,
}

pub struct Dependencies {
    /// The parts that the failure has proved to need although nothing names them.
    pub needed: Vec<Part>,
    /// The same, and the parts that the failure points to.
    pub seeds: Vec<Part>,
    /// The part in which the failure itself lies.
    pub failing: Option<Part>,
    /// All that the seeds and the entry points need.
    pub live: Closure,
    /// By file: the offsets that the failure points to, and the names by which an entry point leads there.
    path: FxHashMap<FileId, Vec<usize>>,
    /// By file: offsets in order, each with the bytes that the tokens up to it have made live.
    held: FxHashMap<FileId, Vec<(usize, u64)>>,
    pub dead_bytes: u64,
}

impl Dependencies {
    pub(super) fn new(bundle: &Bundle) -> Dependencies {
        let lessons = lock(&bundle.context.lessons).clone();
        let index = Arc::new(Index::new(bundle));
        let parts = index.ids().flat_map(|id| [Part::head(id), Part::body(id)]);
        let is_needed = |part: &Part| lessons.needed.contains(&(index.entry(part.decl).keys.loose, part.is_body));
        let needed: Vec<Part> = parts.filter(is_needed).collect();
        let mut seeds = needed.clone();
        let mut path: FxHashMap<FileId, Vec<usize>> = FxHashMap::default();
        for line in bundle.failure().iter().flat_map(|failure| failure.lines()) {
            if let Some((file, offset)) = locate(bundle, line) {
                path.entry(file).or_default().push(offset);
                seeds.extend(part_at(bundle, &index, file, offset));
            }
        }

        let place = bundle.failure().and_then(|failure| locate(bundle, failure));
        let failing = place.and_then(|(file, offset)| part_at(bundle, &index, file, offset));

        let mut live = Closure::new(bundle, index.clone(), &lessons, true);
        live.add(bundle, entry_points(bundle, &index));
        live.add(bundle, seeds.iter().copied());
        let mut dependencies =
            Dependencies { needed, seeds, failing, live, path, held: FxHashMap::default(), dead_bytes: 0 };
        dependencies.weigh(bundle);
        dependencies
    }

    pub fn index(&self) -> &Index {
        &self.live.index
    }

    /// Credits the size of each live part to the token that first led to it, and so on up to the entry points.
    fn weigh(&mut self, bundle: &Bundle) {
        let index = self.live.index.clone();
        let mut weights = vec![0; 2 * index.entries.len()];
        let mut leads_to_seed = vec![false; weights.len()];
        for seed in &self.seeds {
            leads_to_seed[seed.slot()] = true;
        }
        for (part, cause) in self.live.found.iter().rev() {
            let (source, decl) = index.decl(bundle, part.decl);
            let weight = weights[part.slot()] + size(source, decl, part.is_body);
            let (Cause::Token(user, _) | Cause::Part(user)) = *cause else { continue };
            weights[user.slot()] += weight;
            leads_to_seed[user.slot()] |= leads_to_seed[part.slot()];
            if let Cause::Token(_, token) = *cause {
                let offset = index.decl(bundle, user.decl).0.start(token);
                let file = index.entry(user.decl).file;
                self.held.entry(file).or_default().push((offset, weight));
                if leads_to_seed[part.slot()] {
                    self.path.entry(file).or_default().push(offset);
                }
            }
        }
        for credits in self.held.values_mut() {
            credits.sort_unstable();
            let mut total = 0;
            for (_, bytes) in credits {
                total += *bytes;
                *bytes = total;
            }
        }
        for id in index.ids() {
            let (source, decl) = index.decl(bundle, id);
            if is_sliced(source, decl) {
                let dead = [Part::head(id), Part::body(id)].into_iter().filter(|part| !self.live.is_live(*part));
                self.dead_bytes += dead.map(|part| size(source, decl, part.is_body)).sum::<u64>();
            }
        }
    }

    /// The bytes elsewhere that only this range is taken to keep alive.
    pub fn held_by(&self, file: FileId, range: &Range<usize>) -> u64 {
        let Some(credits) = self.held.get(&file) else { return 0 };
        let before =
            |offset: usize| credits[..credits.partition_point(|(at, _)| *at < offset)].last().map_or(0, |it| it.1);
        before(range.end).saturating_sub(before(range.start))
    }

    /// Whether the way to the failure leads through this range.
    pub fn is_on_path(&self, file: FileId, range: &Range<usize>) -> bool {
        self.path.get(&file).is_some_and(|offsets| offsets.iter().any(|offset| range.contains(offset)))
    }
}

/// Namespaces, directives and macros that stand alone go with what they serve, and not by their own names.
pub fn is_sliced(source: &Source, decl: &Decl) -> bool {
    let is_lone_macro = decl.kind == DeclKind::Other && decl.span().len() == 1 && source.is_name(decl.head());
    !is_lone_macro && !matches!(decl.kind, DeclKind::Namespace | DeclKind::Directive)
}

fn size(source: &Source, decl: &Decl, is_body: bool) -> u64 {
    own_tokens(source, decl, is_body).into_iter().flatten().map(|at| source.at(at).len() as u64).sum()
}

fn part_at(bundle: &Bundle, index: &Index, file: FileId, offset: usize) -> Option<Part> {
    let id = index.at(bundle, file, offset)?;
    let (source, decl) = index.decl(bundle, id);
    let in_body = offset >= source.start(body_tokens(decl).start);
    let is_body = has_body(decl) && (in_body || decl.deduces_result(source));
    if is_sliced(source, decl) { Some(Part { decl: id, is_body }) } else { None }
}

/// What the compiler works on unasked in the outer code, and all that the user has protected.
pub fn entry_points(bundle: &Bundle, index: &Index) -> Vec<Part> {
    let mut parts = Vec::new();
    for (file, _) in &index.files {
        let is_protected = bundle.context.protection.keeps(&bundle.file(*file).path);
        let source = bundle.file(*file).source();
        if !is_protected && bundle.focus().outer[*file].is_none() {
            continue;
        }
        for (place, decl) in source.decls.iter().enumerate() {
            if !is_sliced(source, decl) {
                continue;
            }
            let Some(id) = index.id(*file, place) else { continue };
            let is_outer = bundle.focus().is_outer(*file, source.start(decl.head()));
            if is_protected || (is_outer && index.entry(id).class.is_none() && acts_unasked(source, decl)) {
                parts.push(Part { decl: id, is_body: has_body(decl) });
            }
        }
    }
    parts
}

/// Whether a declaration at namespace scope is emitted, evaluated or instantiated even if nothing names it.
pub(super) fn acts_unasked(source: &Source, decl: &Decl) -> bool {
    let has = |word: &[u8]| source.find(decl.head()..decl.name_token().unwrap_or(decl.head()), word).is_some();
    let is_on_demand = decl.template_header(source).is_some()
        || has(b"inline")
        || has(b"constexpr")
        || has(b"extern")
        || has(b"static");
    match decl.kind {
        _ if source.at(decl.head()) == b"template" => true,
        DeclKind::Function => decl.is_macro_call(source) || (decl.body().is_some() && !is_on_demand),
        DeclKind::Variable => !is_on_demand,
        DeclKind::Other => decl.span().len() > 1,
        _ => false,
    }
}
