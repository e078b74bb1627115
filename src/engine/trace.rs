//! One more build, in which the failing compiler logs the declarations that it handles.

use std::sync::Arc;

use anyhow::Result;
use toolchain::{Role, trace};

use super::config::Config;
use crate::analysis::Bundle;
use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::roots::names_a_library;
use crate::oracle::{Report, Reuse};
use crate::process::{Exit, OutOfTime};
use crate::rewrite::MakefileEdit;
use crate::runner::TestRunner;

/// The last names in the log. There are none if the compiler has named a declaration or a place in a library of its
/// own accord, or if the bundle is too small for them to pay.
pub fn logged_names(config: &Config, runner: &mut TestRunner, bundle: &Bundle, reuse: Reuse) -> Result<Arc<[String]>> {
    let Some(tree) = bundle.report.get().and_then(|first| with_log(bundle, first)) else { return Ok(Arc::default()) };
    let report = match runner.run(runner.job(&tree, &config.criterion.test, reuse)) {
        Err(error) if error.is::<OutOfTime>() => return Ok(Arc::default()),
        other => other?,
    };
    let failed = report.compilations().find(|command| command.exit != Exit::SUCCESS);
    Ok(failed.map(|command| trace::last_names(&command.end_of_output)).unwrap_or_default().into())
}

fn with_log(bundle: &Bundle, first: &Report) -> Option<crate::workspace::Snapshot> {
    let failed = first.compilations().find(|command| command.exit != Exit::SUCCESS)?;
    let is_named = names_a_library(bundle) || bundle.failure().is_some_and(Diagnostic::names_a_declaration);
    if is_named || bundle.focus().complete || !toolchain::crash::is_reported(&failed.diagnostics) {
        return None;
    }
    let index = bundle.build().step_of(&failed.dir, &failed.words)?;
    let step = &bundle.build().steps[index];
    let loads_modules = step.action.mapper.is_some() || !step.uses.is_empty();
    if !loads_modules {
        return None;
    }
    let flags = trace::flags(&step.action)?;
    let input = step.line().args.iter().position(|arg| arg.role == Role::Input)?;
    let mut edit = MakefileEdit::new(bundle);
    let flags = flags.iter().map(|flag| (*flag).into()).collect();
    edit.replace_arg(index, input, vec![flags, step.text_of(&step.line().args[input])]);
    edit.finish()?.apply(&bundle.snapshot)
}
