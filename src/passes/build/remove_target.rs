use std::collections::BTreeMap;

use include_graph::path;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::passes::tools::{Rework, remove_steps};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (build, reach) = (bundle.build(), bundle.reach());
    let makefile = &build.makefile;
    let ran = |step: usize| {
        let outputs = &build.steps[step].outputs;
        let commands = || bundle.report.get().into_iter().flat_map(|report| report.compilations());
        commands().next().is_none()
            || commands().any(|seen| {
                seen.words
                    .last()
                    .is_none_or(|word| outputs.is_empty() || outputs.contains(&path::join(&seen.dir, word)))
            })
    };
    let others: Vec<_> = (0..build.steps.len())
        .rev()
        .filter(|step| !build.steps[*step].needed || (reach.goals[*step] || !build.steps[*step].makes_module))
        .collect();
    let idle: BTreeMap<_, _> =
        others.iter().filter(|step| !build.steps[**step].needed || !ran(**step)).map(|step| (*step, None)).collect();
    let sets = (idle.len() > 1)
        .then(|| idle.clone())
        .into_iter()
        .chain(others.iter().take(4 * super::FEW_STEPS).map(|step| BTreeMap::from([(*step, None)])));
    for set in sets.filter(|set| set.len() < build.steps.len() && (others.len() > 1 || !idle.is_empty())) {
        if let Some(edit) = remove_steps(bundle, &set) {
            let frees = set.keys().map(|step| bundle.costs().compiled_bytes[*step]).sum();
            hints
                .push(edit)
                .frees(frees)
                .odds(if set.keys().all(|step| idle.contains_key(step)) { 1.9 } else { 0.5 })
                .alone();
        }
    }

    let compiling: rustc_hash::FxHashSet<_> =
        build.steps.iter().filter_map(|step| makefile.jobs[step.job].rule).collect();
    for (index, rule) in makefile.rules.iter().enumerate().rev() {
        let mut jobs = makefile.jobs.iter().filter(|job| job.rule == Some(index)).peekable();
        let needed = jobs.peek().is_some_and(|job| job.needed);
        if !compiling.contains(&index) {
            let mut edit = Rework::removal(bundle, &rule.span);
            let mentions = jobs.flat_map(|job| build.prerequisite_spans(&path::join(&job.dir, &job.target)));
            mentions.for_each(|span| edit.extend(Rework::removal(bundle, span)));
            hints.push(edit).odds(if needed { 0.3 } else { 1.8 });
        }
    }
    let commands = makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
    let mut lines: Vec<_> =
        commands.filter(|command| command.compiler.is_none()).filter_map(|command| command.line.as_ref()).collect();
    lines.dedup();
    lines.into_iter().for_each(|line| _ = hints.push(Rework::removal(bundle, line)));
}
