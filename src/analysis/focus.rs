//! The order from the outside in, and how far into it the fine passes reach.

use std::ops::Range;
use std::sync::OnceLock;

use syntax::{Span, Tree};
use tuning::focus::{FOCUS_BYTES, NEAR_BYTES, WIDENING};

use super::{Bundle, Class, File, FileId, OwnCode, own_code};
use crate::technique::Technique;

/// A run of whole declarations in a file, or all of it.
pub struct Region {
    pub file: FileId,
    pub range: Range<usize>,
    tree: OnceLock<Tree>,
}

impl Region {
    pub fn tokens(&self, file: &File) -> Span {
        file.source().token_at(self.range.start)..file.source().token_at(self.range.end)
    }

    pub fn tree<'a>(&'a self, file: &'a File) -> &'a Tree {
        if self.range.len() == file.text().len() {
            file.blob.tree()
        } else {
            self.tree.get_or_init(|| Tree::parse(file.text(), file.blob.scan(), self.range.clone()))
        }
    }
}

pub struct Focus {
    /// The editable sources. Those with wrong code or its `main` come first, then those whose tests are cheapest, and system headers last.
    pub order: Vec<FileId>,
    pub regions: Vec<Region>,
    pub(super) own_code: OwnCode,
    /// By file: the bytes that the fine passes work on.
    pub in_focus: Vec<Option<Range<usize>>>,
    /// Whether the regions cover all sources.
    pub complete: bool,
}

impl Focus {
    pub(super) fn new(bundle: &Bundle) -> Focus {
        let (reach, costs) = (bundle.reach(), bundle.costs());
        let (is_system, width) = (own_code::system_files(bundle), bundle.context.phase.width());
        let editable = |file: &&File| {
            matches!(file.class, Class::Cpp | Class::Text) && !bundle.context.protection.keeps(&file.path)
        };
        let mut files: Vec<&File> = bundle.files().iter().filter(editable).collect();
        // Files that nothing seems to read will go as a whole. They are edited only if they refuse to.
        let small = bundle.snapshot.size().bytes as usize <= FOCUS_BYTES || width > 0;
        files.retain(|file| small || reach.read[file.id]);
        let leads_to_wrong_code = |file: &File| {
            let has_main = || reach.is_root(file.id) && file.definition_of_main().is_some();
            bundle.context.wrong_code.as_ref().is_some_and(|it| it.files.contains(&file.path) || has_main())
        };
        files.sort_by_cached_key(|file| {
            (
                !reach.read[file.id],
                is_system(file),
                !leads_to_wrong_code(file),
                costs.files[file.id],
                reach.depth(bundle, file.id),
            )
        });

        let total: usize = files.iter().map(|file| file.text().len()).sum();
        let own: Vec<_> = files.iter().copied().take_while(|file| !is_system(file)).collect();
        let own_code = OwnCode::new(bundle, &own);
        let near = first_bytes(own_code.near(), NEAR_BYTES);
        let budget = FOCUS_BYTES.saturating_mul(WIDENING.saturating_pow(width));
        let starts_narrow = width == 0 && total > budget && bundle.context.techniques.has(Technique::Focus);
        let focus = if starts_narrow && !near.is_empty() { near } else { take_bytes(bundle, &files, budget) };
        let mut in_focus = vec![None; bundle.files().len()];
        for (file, range) in &focus {
            in_focus[*file] = Some(range.clone());
        }
        Focus {
            order: files.iter().map(|file| file.id).collect(),
            own_code,
            in_focus,
            regions: focus.into_iter().map(|(file, range)| Region { file, range, tree: OnceLock::new() }).collect(),
            complete: small && total <= budget,
        }
    }

    pub fn is_in_focus(&self, file: FileId, offset: usize) -> bool {
        self.in_focus[file].as_ref().is_some_and(|range| range.start <= offset && offset <= range.end)
    }
}

/// The first parts of a list that fit into a budget together.
fn first_bytes(parts: &[(FileId, Range<usize>)], budget: usize) -> Vec<(FileId, Range<usize>)> {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for (file, range) in parts {
        bytes += range.len();
        if bytes > budget {
            break;
        }
        taken.push((*file, range.clone()));
    }
    taken
}

/// Whole files while they fit, and then a part of one more.
fn take_bytes(bundle: &Bundle, files: &[&File], mut budget: usize) -> Vec<(FileId, Range<usize>)> {
    let mut parts = Vec::new();
    for file in files {
        let Some(left) = budget.checked_sub(file.text().len()) else {
            parts.push((file.id, own_code::around_anchor(bundle, file, budget)));
            break;
        };
        parts.push((file.id, 0..file.text().len()));
        budget = left;
    }
    parts
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::{Context, WayToFail, WrongCode};
    use crate::workspace::Snapshot;

    #[test]
    fn the_main_of_a_wrong_program_comes_before_cheaper_files() {
        let (filler, count) = ("int other;\n".repeat(NEAR_BYTES / 22), 4 * FOCUS_BYTES / NEAR_BYTES);
        let commands = String::from_iter((0..count).map(|number| format!("\tcc -c {number}.c\n")));
        let others = String::from_iter((0..count).map(|number| format!("//--- {number}.c\n{filler}")));
        let listing =
            format!("//--- Makefile\nall:\n{commands}\tcc -c main.c\n{others}//--- main.c\nint main() {{}}\n{filler}");
        let wrong_code = WrongCode {
            way_to_fail: WayToFail::Abort,
            failing_tests: Vec::new(),
            files: Vec::new(),
            functions: Vec::new(),
            calls: Vec::new(),
            early_ends: Vec::new(),
        };
        let has_main_in_focus = |wrong_code| {
            let context = Arc::new(Context { wrong_code, ..Context::default() });
            let bundle = Bundle::new(Snapshot::from_listing(&listing), context);
            bundle.focus().is_in_focus(bundle.id_of(b"main.c").unwrap(), 0)
        };
        assert!(has_main_in_focus(Some(wrong_code.into())) && !has_main_in_focus(None));
    }
}
