use std::collections::BTreeMap;

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::passes::tools::{cut, remove_steps};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (reach, steps) = (bundle.reach(), &bundle.build().steps);
    let last_goal = reach.goals.iter().rposition(|goal| *goal);
    let unneeded: BTreeMap<_, _> = (0..steps.len())
        .filter(|step| steps[*step].makes_module && !reach.is_alive(bundle, *step))
        .map(|step| (step, None))
        .collect();
    if let Some(edit) = (unneeded.len() > 1).then(|| remove_steps(bundle, &unneeded)).flatten() {
        hints
            .push(edit)
            .frees(unneeded.keys().map(|step| bundle.costs().compiled_bytes[*step]).sum())
            .odds(2.0)
            .alone();
    }
    // With many steps, libraries go as a whole. Only then are their headers cheap enough to be textual.
    let small = |step: usize| bundle.costs().compiled_bytes[step] < 200_000;
    let worthwhile = |step: &usize| {
        steps[*step].makes_module && Some(*step) != last_goal && (unneeded.contains_key(step) || small(*step))
    };
    for step in (0..steps.len()).rev().filter(worthwhile).take(4 * super::FEW_STEPS) {
        let Some(mut edit) = remove_steps(bundle, &BTreeMap::from([(step, None)])) else { continue };
        let mut imported = false;
        for unit in reach.roots[step].iter().filter(|id| bundle.file(**id).class == Class::Cpp) {
            for (importer, index) in &reach.includers[*unit] {
                let (importer, reference) =
                    (bundle.file(*importer), &bundle.file(*importer).blob.scan().references[*index]);
                match reference.target {
                    include_graph::Target::Module(_) => cut(&mut edit, importer, reference.range.clone()),
                    _ if reference.import => edit.replace(
                        &importer.path,
                        reference.range.clone(),
                        [b"#include ", &importer.text()[reference.operand.clone()]].concat(),
                    ),
                    _ => continue,
                }
                imported = true;
            }
        }
        let (odds, frees) = if unneeded.contains_key(&step) {
            (2.0, bundle.costs().compiled_bytes[step])
        } else {
            (if imported { 0.4 } else { 1.0 }, 60)
        };
        hints.push(edit).odds(odds).frees(frees).alone().known_as((&steps[step].outputs, unneeded.contains_key(&step)));
    }
}
