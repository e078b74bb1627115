//! Removes a rule with its uses, or a whole recipe line.

use std::collections::BTreeMap;

use base::path;
use bstr::BString;

use crate::analysis::Bundle;
use crate::analysis::diagnostics::failing_step;
use crate::analysis::programs::{Run, runs};
use crate::edit::Edit;
use crate::passes::{Hints, odds};
use crate::rewrite::{MakefileEdit, remove_steps};
use crate::workspace::Step;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    offer_steps(bundle, hints);
    offer_other_rules(bundle, hints);
}

/// Removes the commands that come after the failing one, such as a link. Only a control runs them, for which they cost
/// time and forbid any function to lose its body. Their rules stay, as one of them may be the goal.
pub fn unreached(bundle: &Bundle, hints: &mut Hints) {
    let (steps, Some(failing)) = (&bundle.build().steps, failing_step(bundle)) else { return };
    let is_shared =
        |line: &makefile::Span| steps[..=failing].iter().any(|step| step.command().line.as_ref() == Some(line));
    let later = steps[failing + 1..].iter().filter(|step| step.needed && step.command().alone);
    let mut lines: Vec<_> =
        later.filter_map(|step| step.command().line.as_ref()).filter(|line| !is_shared(line)).collect();
    lines.dedup();
    let mut edit = Edit::default();
    for line in lines {
        edit.extend(MakefileEdit::removal(bundle, line));
    }
    hints.push(edit).frees(bundle.snapshot.size().nonblank / 2);
}

/// Whether the last test ran a step, as far as it was watched.
fn has_run(bundle: &Bundle, step: &Step) -> bool {
    let mut commands = bundle.report.get().into_iter().flat_map(|report| report.compilations()).peekable();
    let ends_alike = |dir: &[u8], word: &BString| {
        step.words().last().is_some_and(|last| last.text == *word) || step.outputs.contains(&path::join(dir, word))
    };
    commands.peek().is_none()
        || step.outputs.is_empty()
        || commands.any(|seen| seen.words.last().is_none_or(|word| ends_alike(&seen.dir, word)))
}

/// The only run of a wrong program, which can no more go than its link.
fn needed_run(bundle: &Bundle) -> Option<Run<'_>> {
    let mut runs = runs(bundle);
    runs.pop().filter(|_| runs.is_empty() && bundle.context.wrong_code.is_some())
}

fn offer_steps(bundle: &Bundle, hints: &mut Hints) {
    let (steps, reach) = (&bundle.build().steps, bundle.reach());
    let run = needed_run(bundle);
    let others: Vec<_> = (0..steps.len())
        .rev()
        .filter(|step| run.as_ref().is_none_or(|run| !steps[*step].outputs.contains(&run.program)))
        .filter(|step| !steps[*step].needed || reach.goals[*step] || !steps[*step].makes_module)
        .collect();
    let is_idle = |step: &&usize| !steps[**step].needed || !has_run(bundle, &steps[**step]);
    let idle: BTreeMap<_, _> = others.iter().filter(is_idle).map(|step| (*step, None)).collect();
    if others.len() + usize::from(run.is_some()) < 2 && idle.is_empty() {
        return;
    }
    let mut sets: Vec<_> =
        super::due_steps(bundle, &others).iter().map(|step| BTreeMap::from([(*step, None)])).collect();
    if idle.len() > 1 {
        sets.insert(0, idle.clone());
    }
    for set in sets.iter().filter(|set| set.len() < steps.len()) {
        if let Some(edit) = remove_steps(bundle, set) {
            let frees = set.keys().map(|step| bundle.costs().compiled_bytes[*step]).sum();
            hints
                .push(edit)
                .frees(frees)
                .odds(if set.keys().all(|step| idle.contains_key(step)) { odds::VERY_LIKELY } else { odds::DOUBTFUL })
                .alone();
        }
    }
}

fn offer_other_rules(bundle: &Bundle, hints: &mut Hints) {
    let build = bundle.build();
    let makefile = &build.makefile;
    let compiling: rustc_hash::FxHashSet<_> =
        build.steps.iter().filter_map(|step| makefile.jobs[step.job].rule).collect();
    let run = needed_run(bundle);
    let is_the_run = |command: &makefile::Command| run.as_ref().is_some_and(|run| run.command == command);
    for (index, rule) in makefile.rules.iter().enumerate().rev() {
        let mut jobs = makefile.jobs.iter().filter(|job| job.rule == Some(index)).peekable();
        let needed = jobs.peek().is_some_and(|job| job.needed);
        let has_the_run = jobs.clone().any(|job| job.commands.iter().any(is_the_run));
        if !compiling.contains(&index) && !has_the_run {
            let mut edit = MakefileEdit::removal(bundle, &rule.span);
            let mentions = jobs.flat_map(|job| build.prerequisite_spans(&path::join(&job.dir, &job.target)));
            for span in mentions {
                edit.extend(MakefileEdit::removal(bundle, span));
            }
            hints.push(edit).odds(if needed { odds::UNLIKELY } else { odds::LIKELY });
        }
    }
    let commands = makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
    let mut lines: Vec<_> = commands
        .filter(|command| !command.is_compiler && !is_the_run(command))
        .filter_map(|command| command.line.as_ref())
        .collect();
    lines.dedup();
    for line in lines {
        hints.push(MakefileEdit::removal(bundle, line));
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_line_of_another_program_goes_whole() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tmkdir -p out\n\tg++ -c m.cc\n//--- m.cc\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- m.cc\n",
        );
    }
}
