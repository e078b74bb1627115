//! Removes a module with its rule and flags. Its headers become text, and imports of a named one go.

use std::collections::BTreeMap;

use include_graph::Target;
use tuning::build::MAX_TEXTUAL_MODULE_BYTES;

use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};
use crate::rewrite::{cut, imports_of, include_instead, remove_steps};

/// About what a module's own lines in its map take.
const MAP_BYTES: u64 = 60;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let steps = 0..bundle.build().steps.len();
    let unneeded: BTreeMap<_, _> = steps.filter(|step| is_unneeded(bundle, *step)).map(|step| (step, None)).collect();
    if unneeded.len() > 1
        && let Some(edit) = remove_steps(bundle, &unneeded)
    {
        hints
            .push(edit)
            .frees(unneeded.keys().map(|step| bundle.costs().compiled_bytes[*step]).sum())
            .odds(odds::VERY_LIKELY)
            .alone();
    }
    offer_each(bundle, hints);
}

fn is_unneeded(bundle: &Bundle, step: usize) -> bool {
    bundle.build().steps[step].makes_module && !bundle.reach().is_alive(bundle, step)
}

fn offer_each(bundle: &Bundle, hints: &mut Hints) {
    let (reach, steps, bytes) = (bundle.reach(), &bundle.build().steps, &bundle.costs().compiled_bytes);
    let last_goal = reach.goals.iter().rposition(|goal| *goal);
    let is_worthwhile = |step: &usize| {
        steps[*step].makes_module
            && Some(*step) != last_goal
            && (is_unneeded(bundle, *step) || bytes[*step] < MAX_TEXTUAL_MODULE_BYTES || bundle.focus().complete)
    };
    let worthwhile: Vec<_> = (0..steps.len()).rev().filter(is_worthwhile).collect();
    for &step in super::due_steps(bundle, &worthwhile) {
        let Some(mut edit) = remove_steps(bundle, &BTreeMap::from([(step, None)])) else { continue };
        let mut imported = false;
        for unit in reach.roots[step].iter().filter(|id| bundle.file(**id).class == Class::Cpp) {
            for (importer, import) in imports_of(bundle, *unit) {
                match import.target {
                    Target::Module(_) => cut(&mut edit, importer, import.range.clone()),
                    _ => include_instead(&mut edit, importer, [import]),
                }
                imported = true;
            }
        }
        let unneeded = is_unneeded(bundle, step);
        let odds = if unneeded {
            odds::VERY_LIKELY
        } else if imported {
            odds::DOUBTFUL
        } else {
            odds::USUAL
        };
        let frees = if unneeded { bytes[step] } else { MAP_BYTES };
        hints.push(edit).odds(odds).frees(frees).alone().known_as((&steps[step].outputs, unneeded));
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_header_unit_becomes_an_include() {
        check(
            propose,
            "//--- Makefile\nm.o: u\n\tg++ -fmodules-ts -c m.cc\nu:\n\tg++ -fmodules-ts -xc++-header a.h\n//--- a.h\n//--- m.cc\nimport \"a.h\";\n",
            "//--- Makefile\nm.o:\n\tg++ -fmodules-ts -c m.cc\n//--- a.h\n//--- m.cc\n#include \"a.h\"\n",
        );
    }
}
