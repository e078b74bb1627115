//! Tells the code that was written for this build from its libraries, which a preprocessed file holds too.

use std::ops::Range;

use decl_graph::{DeclId, Graph};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Name, Source};
use toolchain::Role;

use super::dependencies::acts_unasked;
use super::diagnostics::locate;
use super::{Bundle, File, FileId};

/// No more than this of one source, or of all headers, is looked at while the libraries are still there.
pub(super) const NEAR_BYTES: usize = 12_000;

/// The sources of the commands, and the headers whose tests are cheapest. Of a long source it is the run of declarations
/// that is nearest to the failure.
pub struct OwnCode {
    by_file: Vec<Option<Range<usize>>>,
}

impl OwnCode {
    /// `files` are those outside the system folders, the cheapest to test first.
    pub(super) fn new(bundle: &Bundle, files: &[&File]) -> OwnCode {
        let (mut by_file, mut budget) = (vec![None; bundle.files().len()], NEAR_BYTES);
        for file in files {
            let Some(left) = budget.checked_sub(file.text().len()) else { break };
            (by_file[file.id], budget) = (Some(0..file.text().len()), left);
        }
        // The source of a command is the user's whatever the others' sizes, unless it only wraps a library.
        let inputs = bundle.build().steps.iter().flat_map(|step| step.paths(Role::Input));
        let sources: FxHashSet<FileId> = inputs.filter_map(|path| bundle.find(&path)).collect();
        for (place, file) in files.iter().enumerate().filter(|(place, file)| *place == 0 || sources.contains(&file.id))
        {
            if file.text().len() <= NEAR_BYTES {
                by_file[file.id] = Some(0..file.text().len());
            } else if place == 0 || file.blob.scan().module.is_none() {
                let library = LibraryBlocks::new(file.source());
                by_file[file.id] = Some(grow(bundle, file, NEAR_BYTES, |decl| !library.holds(decl)));
            }
        }
        OwnCode { by_file }
    }

    pub fn range_in(&self, file: FileId) -> Option<Range<usize>> {
        self.by_file[file].clone()
    }

    pub fn contains(&self, file: FileId, offset: usize) -> bool {
        self.by_file[file].as_ref().is_some_and(|range| range.start <= offset && offset <= range.end)
    }

    pub fn declares(&self, graph: &Graph, id: DeclId) -> bool {
        let (source, decl) = graph.decl(id);
        self.contains(graph.file(id), source.start(decl.head()))
    }

    /// The user's declarations, also those that lie far from the failure in a long source.
    pub fn all_declarations(&self, bundle: &Bundle, graph: &Graph) -> FxHashSet<DeclId> {
        let inputs = bundle.build().steps.iter().flat_map(|step| step.paths(Role::Input));
        let sources = inputs.filter_map(|path| bundle.find(&path));
        let blocks: FxHashMap<_, _> =
            sources.map(|file| (file, LibraryBlocks::new(bundle.file(file).source()))).collect();
        let is_outside_libraries = |id: DeclId| {
            let (source, decl) = graph.decl(id);
            let library = blocks.get(&graph.file(id));
            library.is_some_and(|library| source.decl_at(decl.span().start).is_some_and(|at| !library.surrounds(at)))
        };
        graph.ids().filter(|id| self.declares(graph, *id) || is_outside_libraries(*id)).collect()
    }
}

/// The declarations around the anchor, whoever wrote them, within `budget` bytes.
pub(super) fn around_anchor(bundle: &Bundle, file: &File, budget: usize) -> Range<usize> {
    grow(bundle, file, budget, |_| true)
}

fn grow(bundle: &Bundle, file: &File, budget: usize, may_take: impl Fn(&Decl) -> bool) -> Range<usize> {
    let (source, length) = (file.source(), file.text().len());
    let Some(mut anchor) = anchor(bundle, file) else { return length.saturating_sub(budget)..length };
    let bytes = |first: &Decl, last: &Decl| source.bytes(first.span().start..last.span().end);
    while let Some(parent) = source.decls[anchor].parent()
        && bytes(&source.decls[parent], &source.decls[parent]).len() <= budget
    {
        anchor = parent;
    }

    let siblings: Vec<&Decl> =
        source.decls.iter().filter(|decl| decl.parent() == source.decls[anchor].parent()).collect();
    let mut first = siblings.partition_point(|decl| decl.span().start < source.decls[anchor].span().start);
    let mut last = first;
    loop {
        let fits = |first: usize, last: usize| bytes(siblings[first], siblings[last]).len() <= budget;
        let before = (first, last);
        if first > 0 && may_take(siblings[first - 1]) && fits(first - 1, last) {
            first -= 1;
        }
        if last + 1 < siblings.len() && may_take(siblings[last + 1]) && fits(first, last + 1) {
            last += 1;
        }
        if (first, last) == before {
            let range = bytes(siblings[first], siblings[last]);
            // One declaration may be longer than the budget, as a table or a generated function is.
            return range.start..range.end.min(range.start + budget);
        }
    }
}

/// The user's declaration nearest to the failure: one that its stack points to, else the last one that is emitted.
fn anchor(bundle: &Bundle, file: &File) -> Option<usize> {
    let source = file.source();
    let library = LibraryBlocks::new(source);
    let is_own = |place: &usize| !library.surrounds(*place);
    let frames = bundle.failure().into_iter().flat_map(|failure| [failure].into_iter().chain(&failure.stack));
    let places = frames.filter_map(|frame| locate(bundle, frame)).filter(|(id, _)| *id == file.id);
    let pointed_to = places.filter_map(|(_, offset)| source.decl_at(source.token_at(offset))).find(is_own);
    let is_emitted = |place: &usize| {
        let decl = &source.decls[*place];
        let in_class = decl.parent().is_some_and(|parent| source.decls[parent].kind == DeclKind::Class);
        !in_class && acts_unasked(source, decl)
    };
    pointed_to.or_else(|| (0..source.decls.len()).rfind(is_emitted)).or(source.decls.len().checked_sub(1))
}

/// Tells a library's declarations from the user's.
struct LibraryBlocks<'a> {
    source: &'a Source,
    /// How many blocks each outermost namespace has.
    blocks: FxHashMap<Name, u32>,
}

impl<'a> LibraryBlocks<'a> {
    /// A library opens its namespace once in each header, and a source file seldom does so more often than this.
    const MAX_OWN_BLOCKS: u32 = 3;

    fn new(source: &'a Source) -> Self {
        let mut blocks = FxHashMap::default();
        for decl in source.decls.iter().filter(|decl| decl.kind == DeclKind::Namespace && decl.depth == 0) {
            *blocks.entry(decl.name(source).unwrap_or(0)).or_default() += 1;
        }
        LibraryBlocks { source, blocks }
    }

    fn surrounds(&self, place: usize) -> bool {
        let mut around = std::iter::successors(Some(place), |inner| self.source.decls[*inner].parent());
        around.any(|outer| self.holds(&self.source.decls[outer]))
    }

    fn holds(&self, decl: &Decl) -> bool {
        let source = self.source;
        if decl.kind == DeclKind::Namespace {
            let blocks = decl.name(source).and_then(|name| self.blocks.get(&name)).copied().unwrap_or(0);
            let is_standard = decl.name_token().is_some_and(|name| source.at(name) == b"std");
            if blocks > Self::MAX_OWN_BLOCKS || is_standard || source.at(decl.head()) == b"extern" {
                return true;
            }
        }
        // Only the implementation may declare such names.
        let head = decl.span().start..decl.body().unwrap_or(decl.span().end);
        head.into_iter().any(|at| source.is_name(at) && source.at(at).starts_with(b"__") && source.at(at + 1) != b"(")
    }
}
