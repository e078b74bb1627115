//! `modshrink hints`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::confinement::ConfinementOptions;
use super::{open_preprocessed, print, wrong_usage};
use crate::advice::format;
use crate::analysis::facts::{self, Facts};
use crate::analysis::{Bundle, Context, Knowledge};
use crate::failure::clangs_for;
use crate::human::note;
use crate::oracle::Report;
use crate::passes::{Hints, PASSES};
use crate::process::{CommandRunner, Interrupted};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  modshrink hints repro --pass includes")]
pub struct Arguments {
    /// A bundle
    dir: PathBuf,
    /// One of those that --list-passes names
    #[arg(long, value_name = "NAME")]
    pass: String,
    /// What the failing build printed. With it, passes start from the failure and use what Clang knows, as in a run
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let Some(pass) = PASSES.iter().find(|pass| pass.name == arguments.pass) else {
        wrong_usage(format!("there is no pass `{}`; `modshrink --list-passes` names them", arguments.pass));
    };
    let mut bundle = open_preprocessed(&arguments.dir)?;
    if let Some(log) = &arguments.log {
        bundle = as_in_a_run(bundle, log)?;
    }
    let mut hints = Hints::default();
    (pass.propose)(&bundle, &mut hints);
    // A hint that learns from the compiler's errors is shown by its first try.
    let edits = hints.list.into_iter().filter_map(|hint| match hint.inquiry {
        Some(mut inquiry) if hint.edit.is_empty() => inquiry.next(&bundle).map(|(_, edit)| edit),
        _ => Some(hint.edit),
    });
    print(format::write(edits.filter(|edit| !edit.is_empty())));
    Ok(0)
}

/// The bundle with its failure, and with Clang's facts if there is a Clang.
fn as_in_a_run(bundle: Bundle, log: &Path) -> Result<Bundle> {
    let output = std::fs::read(log).with_context(|| format!("cannot read the log {}", log.display()))?;
    bundle.report.get_or_init(|| Arc::new(Report::of_log(output)));
    let runner = CommandRunner::new(None)?;
    let facts =
        facts::gather(&bundle, &clangs_for(&bundle), &runner.new_folder()?, crate::platform::cores(), &runner.cancel);
    anyhow::ensure!(!runner.cancel.fired(), Interrupted);
    let facts = facts.unwrap_or_else(|cause| {
        note(format!("the hints go by names alone, as Clang does not say what they refer to: {cause:#}"));
        Facts::default()
    });
    Ok(bundle.with_context(Arc::new(Context { facts: Knowledge::of(facts), ..Context::clone(&bundle.context) })))
}
