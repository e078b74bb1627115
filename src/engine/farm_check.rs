//! Why a farm does not show a bug.

use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use crate::analysis::Bundle;
use crate::oracle::{Reuse, Test};
use crate::platform;
use crate::process::{Cancel, Invocation, Limits, run_process};
use crate::runner::TestRunner;

/// For a first test that has failed. The text goes before the usual explanation, and is empty without a farm.
pub fn explain(runner: &mut TestRunner, bundle: &Bundle) -> Result<String> {
    const LEAD: &str = "the farm does not reproduce the bug.";
    if runner.resources.farm.is_none() {
        return Ok(String::new());
    }
    let Some(step) = bundle.build().steps.last() else {
        return Ok(format!("{LEAD} Do its workers have the same compiler as this machine? There, "));
    };
    let compiler = step.program();
    let words =
        ["sh", "-c", "\"$0\" --version"].into_iter().map(Into::into).chain([platform::os(compiler).into()]).collect();
    let question = Invocation { words, ..Invocation::default() };
    let first_line = |output: &[u8]| output.lines().next().unwrap_or_default().to_str_lossy().into_owned();
    let (asked_here, folder) = (question.clone(), runner.scratch.path().to_owned());
    let limits = Limits::time(std::time::Duration::from_secs(60));
    let here = runner.alarm.run(move || run_process(&asked_here, &folder, limits, &Cancel::default()))?;
    let here = here.map(|(_, output)| first_line(&output)).unwrap_or_default();
    let test: Arc<dyn Test> = Arc::new(question);
    let there = runner
        .run(runner.job(&bundle.snapshot, &test, Reuse::Cold))?
        .runs
        .last()
        .map(|run| first_line(&run.output))
        .unwrap_or_default();
    Ok(if here == there {
        format!(
            "{LEAD} Its {compiler} is the same as here, so check that the bug shows without --remote. On the farm, "
        )
    } else {
        format!(
            "{LEAD} Its {compiler} differs:\n    here:  {here}\n    there: {there}\nPick workers with the right one by --remote-property. On the farm, "
        )
    })
}
