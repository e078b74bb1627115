//! Makes a build cheap to test: without optimisation, debug information and LTO, and with no code generation in
//! the failing command.

use toolchain::crash::plain_text;
use toolchain::stages::{Work, crashes_after_the_front_end};

use crate::analysis::diagnostics::failing_step;
use crate::analysis::{Bundle, Phase};
use crate::passes::Hints;
use crate::process::Exit;
use crate::rewrite::{only_generates_code, stop_after_front_end, without_work};

const ALL: [Work; 3] = [Work::Optimisation, Work::LinkTimeOptimisation, Work::DebugInformation];

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // Other flags would void the modules of the first build.
    if bundle.context.phase == Phase::Source {
        return;
    }
    let worth = bundle.snapshot.size().nonblank;
    let failed =
        bundle.report.get().and_then(|report| report.compilations().find(|command| command.exit != Exit::SUCCESS));
    let is_early = failed.is_some_and(|command| !crashes_after_the_front_end(&plain_text(&command.diagnostics)));
    let step = failing_step(bundle).map(|index| (index, &bundle.build().steps[index]));
    if let Some((index, step)) = step.filter(|(_, step)| is_early && !step.line().links())
        && let mut edit = without_work(bundle, &ALL)
        && !edit.is_empty()
    {
        if only_generates_code(bundle, step) && bundle.build().steps.iter().rposition(|step| step.needed) == Some(index)
        {
            stop_after_front_end(&mut edit, index, step);
        }
        if let Some(edit) = edit.finish() {
            hints.push(edit).frees(worth * 2).known_as("all").alone();
        }
    }
    for work in ALL.into_iter().filter(|work| is_early || *work != Work::Optimisation) {
        if let Some(edit) =
            Some(without_work(bundle, &[work])).filter(|edit| !edit.is_empty()).and_then(|edit| edit.finish())
        {
            hints.push(edit).frees(worth / 2).known_as(work).alone();
        }
    }
}
