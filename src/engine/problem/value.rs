//! What a hint is worth, what it costs, and what tells it from others.
//!
//! A hint is worth the bytes that it removes, and those that it frees for later steps. An include frees all that only it
//! leads to. The declarations that a name keeps alive are shared among the uses of that name.

use std::ops::Range;

use search::{Hint, Inquiry, Problem, Stage};
use syntax::name_of;
use syntax::words::words_in;
use tuning::schedule::MUCH_CHANGE;
use xxhash_rust::xxh3::Xxh3Default as Hasher;

use crate::analysis::{Bundle, Class, File};
use crate::edit::{Action, Edit};
use crate::passes::{Pass, Proposal};
use crate::technique::Technique;
use crate::workspace::nonblank;

/// A text this short could stand anywhere, so its neighbours on the line help to identify it.
const SHORT_TEXT: usize = 24;
const NEIGHBOURS: usize = 10;

pub fn appraise<P: Problem<Edit = Edit>>(
    bundle: &Bundle,
    pass: &Pass,
    proposal: Proposal,
    inquiry: Option<Box<dyn Inquiry<P>>>,
) -> Hint<P> {
    let (mut id, mut gain, mut cost, mut bulk) = (Hasher::new(), 0i64, bundle.costs().least, proposal.bulk);
    id.update(pass.name.as_bytes());
    id.update(&proposal.salt.to_le_bytes());
    let mut freed = proposal.frees as i64;
    let mut is_on_path = false;
    for (path, action) in &proposal.edit.patches {
        let Some(file) = bundle.id_of(path).map(|id| bundle.file(id)) else { continue };
        let in_bulk = |offset: usize| {
            !bundle.focus().complete && file.class != Class::Make && !bundle.focus().is_in_focus(file.id, offset)
        };
        match action {
            Action::Splice(range, text) => {
                let removed = file.text().get(range.clone()).unwrap_or_default();
                gain += nonblank(removed) as i64 - nonblank(text) as i64;
                freed += library_worth(bundle, file, range, text).max(held_worth(bundle, pass, file, range, text));
                // An inquiry's edit only marks its place.
                is_on_path |= inquiry.is_none()
                    && text.len() * 2 < range.len()
                    && bundle.known_dependencies().is_some_and(|known| known.is_on_path(file.id, range));
                cost = cost.max(cost_of_splice(bundle, file, range));
                bulk |= in_bulk(range.start);
                if pass.policy.stage == Stage::Polish { id.update(path) } else { identify(&mut id, file, range, text) }
            }
            Action::Delete => {
                gain += file.blob.nonblank as i64;
                bulk |= in_bulk(0);
                id.update(path);
            }
            Action::Rename(_) | Action::Create(_) => id.update(path),
        }
    }
    if pass.policy.stage == Stage::Polish {
        id.update(&proposal.odds.to_le_bytes());
    }
    if let Some(identity) = proposal.identity {
        id.reset();
        id.update(&[pass.name.as_bytes(), &identity.to_le_bytes(), &proposal.salt.to_le_bytes()].concat());
    }
    let Proposal { mut edit, odds, alone, place, .. } = proposal;
    // A big bundle has hundreds of thousands of hints.
    edit.patches.shrink_to_fit();
    let counts_freed_bytes = bundle.context.techniques.has(Technique::Worth) || edit.is_empty();
    let worth = if counts_freed_bytes { gain + freed } else { gain };
    Hint {
        id: id.digest(),
        worth: worth.max(0) as u64,
        cost: proposal.cost.unwrap_or(cost),
        // The way to the failure can seldom be cut.
        odds: if is_on_path { odds * crate::passes::odds::LAST_RESORT } else { odds },
        bulk,
        alone,
        place,
        edit,
        inquiry,
    }
}

/// Where a built program fails, the user's code is reduced as if its libraries were not there. An edit of a library that
/// compiles seldom keeps what the program does, and whether an edit of the user's code does depends on all the rest of it.
pub fn put_own_code_first<P: Problem>(bundle: &Bundle, pass: &Pass, hints: &mut [Hint<P>]) {
    let is_a_fine_pass = pass.prepares.is_empty() && !pass.policy.all_at_once;
    if !is_a_fine_pass || bundle.focus().complete || !bundle.fails_at_run_time() {
        return;
    }
    // The search sees a change only in the whole bundle. So a hint gets a new identity when much of the focus has gone.
    let bytes_in_focus: usize = bundle.focus().regions.iter().map(|region| region.range.len()).sum();
    let size_class = (bytes_in_focus.max(1) as f64).log(1.0 / (1.0 - MUCH_CHANGE)) as u64;
    for hint in hints {
        if hint.bulk {
            hint.odds *= crate::passes::odds::LAST_RESORT.powi(2);
        } else {
            hint.id = hint.id.wrapping_add(size_class);
        }
    }
}

/// Neither the file nor the offset counts, so the hint stays known while other text moves.
fn identify(id: &mut Hasher, file: &File, range: &Range<usize>, replacement: &[u8]) {
    let text = file.text();
    if file.class == Class::Make {
        // Commands look alike, and change all the time.
        let whole = *range == (0..text.len());
        return id.update(if whole { replacement } else { text.get(range.clone()).unwrap_or_default() });
    }
    let margin = if range.len() < SHORT_TEXT { NEIGHBOURS } else { 0 };
    let visible = |byte: &&u8| !byte.is_ascii_whitespace();
    let on_the_line = |byte: &&u8| **byte != b'\n';
    let before = text.get(..range.start).unwrap_or_default().iter().rev().take(4 * margin).take_while(on_the_line);
    let is_whole_line = text.get(range.clone()).is_some_and(|removed| removed.ends_with(b"\n"));
    let after = text.get(range.end..).unwrap_or_default().iter().take(if is_whole_line { 0 } else { 4 * margin });
    for byte in before.filter(visible).take(margin).chain(after.take_while(on_the_line).filter(visible).take(margin)) {
        id.update(&[*byte]);
    }
    id.update(text.get(range.clone()).unwrap_or_default());
    id.update(&replacement.len().to_le_bytes());
    id.update(replacement);
}

/// The part of the library that the uses in this range are taken to hold.
fn library_worth(bundle: &Bundle, file: &File, range: &Range<usize>, replacement: &[u8]) -> i64 {
    if file.class != Class::Cpp || !bundle.own_code().contains(file.id, range.start) {
        return 0;
    }
    let library = bundle.library();
    let added = words_in(replacement).filter(|(_, word)| library.declares(name_of(word))).count();
    library.uses_in(file.id, range.clone()).len().saturating_sub(added) as i64 * library.share as i64
}

/// The declarations that a slice can take once this range is gone. A replacement may keep some of its names.
fn held_worth(bundle: &Bundle, pass: &Pass, file: &File, range: &Range<usize>, replacement: &[u8]) -> i64 {
    let (Stage::Early, Some(dependencies)) = (pass.policy.stage, bundle.known_dependencies()) else { return 0 };
    let gone = range.len().saturating_sub(replacement.len()) as f64 / range.len().max(1) as f64;
    (dependencies.held_by(file.id, range) as f64 * gone) as i64
}

fn cost_of_splice(bundle: &Bundle, file: &File, range: &Range<usize>) -> u64 {
    let (build, costs) = (bundle.build(), bundle.costs());
    if file.class != Class::Make {
        return costs.files[file.id];
    }
    // A command that is cut out whole costs nothing. One that is changed runs again.
    let changed = |step: &usize| {
        let line = build.steps[*step].command().line.as_ref();
        line.is_some_and(|line| line.range.start < range.start && range.end <= line.range.end)
    };
    let rewritten = *range == (0..file.text().len());
    (0..build.steps.len()).filter(|step| rewritten || changed(step)).map(|step| costs.steps[step]).max().unwrap_or(0)
}
