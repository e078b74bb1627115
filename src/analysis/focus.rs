//! The order from the outside in, and how far into it the fine passes reach.

use std::sync::OnceLock;

use include_graph::path;
use makefile::compiler::Role;

use super::{Bundle, Class, File, FileId};
use crate::syntax::{Span, Tree};

/// The most that counts as the outer code: what was written for this build, as opposed to its libraries.
const OUTER_BYTES: usize = 12_000;
/// Of a file that is longer than that, only the end does.
const OUTER_END_BYTES: usize = 600;
/// A bundle with fewer bytes of source than this is in focus as a whole. Each level has four times more.
const FOCUS_BYTES: usize = 24_000;

/// The end of a file, or all of it.
pub struct Region {
    pub file: FileId,
    pub from: usize,
    tree: OnceLock<Tree>,
}

impl Region {
    pub fn tokens(&self, file: &File) -> Span {
        file.source().token_at(self.from)..file.source().len()
    }

    pub fn tree<'a>(&'a self, file: &'a File) -> &'a Tree {
        if self.from == 0 {
            file.blob.tree()
        } else {
            self.tree.get_or_init(|| Tree::parse(file.text(), file.blob.scan(), self.from))
        }
    }
}

pub struct Focus {
    /// The editable sources. Those whose tests are cheapest come first, and system headers last.
    pub order: Vec<FileId>,
    pub regions: Vec<Region>,
    /// By file: where its outer code starts.
    pub outer_from: Vec<Option<usize>>,
    /// By file: where its region starts.
    pub focus_from: Vec<Option<usize>>,
    /// Whether the regions cover all sources.
    pub complete: bool,
}

impl Focus {
    pub(super) fn new(bundle: &Bundle) -> Focus {
        let (reach, costs) = (bundle.reach(), bundle.costs());
        let mut system: Vec<_> = bundle
            .build()
            .steps
            .iter()
            .flat_map(|step| step.paths(Role::SystemDir).chain(step.paths(Role::Sysroot)))
            .collect();
        system.sort();
        system.dedup();
        let is_system =
            |file: &File| system.iter().any(|dir| !dir.is_empty() && path::below(dir, &file.path).is_some());
        let editable = |file: &&File| {
            matches!(file.class, Class::Cpp | Class::Text) && !bundle.context.protection.keeps(&file.path)
        };
        let mut files: Vec<&File> = bundle.files().iter().filter(editable).collect();
        // Files that nothing seems to read will go as a whole. They are edited only if they refuse to.
        let small = bundle.snapshot.size().bytes as usize <= FOCUS_BYTES || bundle.context.focus_level > 0;
        files.retain(|file| small || reach.read[file.id]);
        files.sort_by_cached_key(|file| {
            (!reach.read[file.id], is_system(file), costs.files[file.id], reach.depth(bundle, file.id))
        });

        let total: usize = files.iter().map(|file| file.text().len()).sum();
        let own: Vec<_> = files.iter().copied().take_while(|file| !is_system(file)).collect();
        let outer = take_bytes(&own, OUTER_BYTES, Some(OUTER_END_BYTES));
        let budget = FOCUS_BYTES.saturating_mul(4usize.saturating_pow(bundle.context.focus_level));
        let narrow = bundle.context.focus_level == 0 && total > budget && !outer.is_empty();
        let focus = if narrow { outer.clone() } else { take_bytes(&files, budget, None) };
        let by_file = |parts: &[(FileId, usize)]| {
            let mut starts = vec![None; bundle.files().len()];
            parts.iter().for_each(|(file, from)| starts[*file] = Some(*from));
            starts
        };
        Focus {
            order: files.iter().map(|file| file.id).collect(),
            outer_from: by_file(&outer),
            focus_from: by_file(&focus),
            regions: focus.into_iter().map(|(file, from)| Region { file, from, tree: OnceLock::new() }).collect(),
            complete: small && total <= budget,
        }
    }

    pub fn is_outer(&self, file: FileId, offset: usize) -> bool {
        self.outer_from[file].is_some_and(|from| offset >= from)
    }

    pub fn is_in_focus(&self, file: FileId, offset: usize) -> bool {
        self.focus_from[file].is_some_and(|from| offset >= from)
    }
}

/// Whole files while they fit, then the end of one more. With `only_end`, that is done only for the
/// very first file, and takes that many bytes.
fn take_bytes(files: &[&File], mut budget: usize, only_end: Option<usize>) -> Vec<(FileId, usize)> {
    let mut parts = Vec::new();
    for file in files {
        let Some(left) = budget.checked_sub(file.text().len()) else {
            if only_end.is_none() || parts.is_empty() {
                parts.push((file.id, start_of_declaration(file, file.text().len() - only_end.unwrap_or(budget))));
            }
            break;
        };
        parts.push((file.id, 0));
        budget = left;
    }
    parts
}

/// The start of a declaration near `offset`, so that a region begins with a whole one.
fn start_of_declaration(file: &File, offset: usize) -> usize {
    const FURTHEST: usize = 4000;
    let source = file.source();
    let starts = source.decls.iter().map(|decl| (decl.depth, source.start(decl.span().start)));
    let near = starts.filter(|(_, start)| start.abs_diff(offset) <= FURTHEST);
    near.min_by_key(|(depth, start)| (*depth, *start > offset, start.abs_diff(offset)))
        .map_or(offset, |(_, start)| start)
}
