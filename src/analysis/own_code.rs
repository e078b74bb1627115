//! Tells the code that was written for this build from its libraries. No other place decides that.
//!
//! Each file gets an owner by its origin: a system folder, the input of a command, or a header in between. Of the user's
//! code, a *near* part is where slices start and where the fine passes work first.

use std::ops::Range;

use base::path;
use decl_graph::{DeclId, Graph};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Name, Source};
use toolchain::Role;
use tuning::focus::{MAX_OWN_BLOCKS, NEAR_BYTES};

use super::dependencies::acts_unasked;
use super::diagnostics::locate;
use super::{Bundle, File, FileId};

#[derive(Clone)]
enum Owner {
    Library,
    User,
    /// A long source, which may have had its libraries preprocessed into it.
    Both(LibraryBlocks),
}

pub struct OwnCode {
    /// By file.
    owners: Vec<Owner>,
    /// The near code, the cheapest to test first.
    near: Vec<(FileId, Range<usize>)>,
    /// By file: its place in that list.
    places: FxHashMap<FileId, usize>,
}

/// A test for the files in the folders that the build names as the system's.
pub fn system_files(bundle: &Bundle) -> impl Fn(&File) -> bool {
    let mut folders = FxHashSet::default();
    for step in &bundle.build().steps {
        for role in [Role::SystemDir, Role::AfterDir, Role::Sysroot] {
            folders.extend(step.paths(role).filter(|folder| !folder.is_empty()));
        }
    }
    move |file| folders.iter().any(|folder| path::below(folder, &file.path).is_some())
}

impl OwnCode {
    /// `files` are those outside the system folders, the cheapest to test first.
    pub(super) fn new(bundle: &Bundle, files: &[&File]) -> OwnCode {
        let inputs = bundle.build().steps.iter().flat_map(|step| step.paths(Role::Input));
        let sources: FxHashSet<FileId> = inputs.filter_map(|path| bundle.find(&path)).collect();
        let mut own = OwnCode {
            owners: vec![Owner::Library; bundle.files().len()],
            near: Vec::new(),
            places: FxHashMap::default(),
        };
        let mut bytes_so_far = 0;
        for (place, file) in files.iter().enumerate() {
            bytes_so_far += file.text().len();
            let is_a_source = place == 0 || sources.contains(&file.id);
            // Nothing says who wrote a header on a plain `-I` path. Those that few commands read are taken for the user's.
            if !is_a_source && bytes_so_far > NEAR_BYTES {
                continue;
            }
            let near = if file.text().len() <= NEAR_BYTES {
                own.owners[file.id] = Owner::User;
                0..file.text().len()
            } else {
                let libraries = LibraryBlocks::new(file.source());
                own.owners[file.id] = Owner::Both(libraries.clone());
                let only_wraps_a_library = place > 0 && file.blob.scan().module.is_some();
                if only_wraps_a_library {
                    continue;
                }
                let anchor = anchor(bundle, file, &libraries);
                grow(file, anchor, NEAR_BYTES, |decl| !libraries.holds(file.source(), decl))
            };
            own.places.insert(file.id, own.near.len());
            own.near.push((file.id, near));
        }
        own
    }

    /// The near code, the cheapest to test first.
    pub(super) fn near(&self) -> &[(FileId, Range<usize>)] {
        &self.near
    }

    /// The near code in one file.
    pub fn range_in(&self, file: FileId) -> Option<Range<usize>> {
        self.places.get(&file).map(|place| self.near[*place].1.clone())
    }

    /// Whether a place lies in the near code.
    pub fn contains(&self, file: FileId, offset: usize) -> bool {
        self.range_in(file).is_some_and(|range| range.start <= offset && offset <= range.end)
    }

    /// Whether a declaration lies in the near code.
    pub fn declares(&self, graph: &Graph, id: DeclId) -> bool {
        let (source, decl) = graph.decl(id);
        self.contains(graph.file(id), source.start(decl.head()))
    }

    /// Whether a declaration is the user's, however far from the failure it lies.
    pub fn has_written(&self, graph: &Graph, id: DeclId) -> bool {
        let (source, decl) = graph.decl(id);
        match &self.owners[graph.file(id)] {
            Owner::Library => false,
            Owner::User => true,
            Owner::Both(libraries) => {
                self.declares(graph, id)
                    || source.decl_at(decl.span().start).is_some_and(|at| !libraries.surrounds(source, at))
            }
        }
    }
}

/// The declarations around the anchor, whoever wrote them, within `budget` bytes.
pub(super) fn around_anchor(bundle: &Bundle, file: &File, budget: usize) -> Range<usize> {
    grow(file, anchor(bundle, file, &LibraryBlocks::new(file.source())), budget, |_| true)
}

fn grow(file: &File, anchor: Option<usize>, budget: usize, may_take: impl Fn(&Decl) -> bool) -> Range<usize> {
    let (source, length) = (file.source(), file.text().len());
    let Some(mut anchor) = anchor else { return length.saturating_sub(budget)..length };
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
fn anchor(bundle: &Bundle, file: &File, libraries: &LibraryBlocks) -> Option<usize> {
    let source = file.source();
    let is_own = |place: &usize| !libraries.surrounds(source, *place);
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

/// Tells a library's declarations from the user's within one source.
#[derive(Clone)]
struct LibraryBlocks {
    /// How many blocks each outermost namespace has.
    blocks: FxHashMap<Name, u32>,
}

impl LibraryBlocks {
    fn new(source: &Source) -> Self {
        let mut blocks = FxHashMap::default();
        for decl in source.decls.iter().filter(|decl| decl.kind == DeclKind::Namespace && decl.depth == 0) {
            *blocks.entry(decl.name(source).unwrap_or(0)).or_default() += 1;
        }
        LibraryBlocks { blocks }
    }

    fn surrounds(&self, source: &Source, place: usize) -> bool {
        let mut around = std::iter::successors(Some(place), |inner| source.decls[*inner].parent());
        around.any(|outer| self.holds(source, &source.decls[outer]))
    }

    fn holds(&self, source: &Source, decl: &Decl) -> bool {
        if decl.kind == DeclKind::Namespace {
            let blocks = decl.name(source).and_then(|name| self.blocks.get(&name)).copied().unwrap_or(0);
            let is_standard = decl.name_token().is_some_and(|name| source.at(name) == b"std");
            if blocks > MAX_OWN_BLOCKS || is_standard || source.at(decl.head()) == b"extern" {
                return true;
            }
        }
        // Only the implementation may declare such names.
        let head = decl.span().start..decl.body().unwrap_or(decl.span().end);
        head.into_iter().any(|at| source.is_name(at) && source.at(at).starts_with(b"__") && source.at(at + 1) != b"(")
    }
}
