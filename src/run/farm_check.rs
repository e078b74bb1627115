//! Why a farm does not show a bug.

use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use super::Lab;
use crate::analysis::Bundle;
use crate::oracle::{Cancel, Invocation, Limits, Reuse, Test, run_process};
use crate::platform;

/// For a first test that has failed. The text goes before the usual explanation, and is empty without a farm.
pub fn explain(lab: &mut Lab, bundle: &Bundle) -> Result<String> {
    const LEAD: &str = "the farm does not reproduce the bug.";
    if lab.resources.farm.is_none() {
        return Ok(String::new());
    }
    let Some(step) = bundle.build().steps.last() else {
        return Ok(format!("{LEAD} Do its workers have the same compiler as this machine? There, "));
    };
    let compiler = &step.words[step.line.program].text;
    let words =
        ["sh", "-c", "\"$0\" --version"].into_iter().map(Into::into).chain([platform::os(compiler).into()]).collect();
    let question = Invocation { words, ..Invocation::default() };
    let first_line = |output: &[u8]| output.lines().next().unwrap_or_default().to_str_lossy().into_owned();
    let (asked_here, folder) = (question.clone(), lab.scratch.path());
    let limits = Limits::time(std::time::Duration::from_secs(60));
    let here = lab.alarm.run(move || run_process(&asked_here, folder, limits, &Cancel::default()))?;
    let here = here.map(|(_, output)| first_line(&output)).unwrap_or_default();
    let test: Arc<dyn Test> = Arc::new(question);
    let there = lab
        .run(lab.job(&bundle.snapshot, &test, Reuse::Cold))?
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
