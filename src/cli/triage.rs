//! `modshrink triage`

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory};

use super::bundle::Setup;
use super::confinement::ConfinementOptions;
use super::options::{TestOptions, seconds};
use super::workaround::{problem_at, with_search};
use super::{Cli, INTERRUPTED, print};
use crate::caught::Folders;
use crate::commands::triage::{Settings, triage};
use crate::failure::Symptom;

#[derive(Args)]
#[command(after_help = "\
Examples:
  modshrink catch --no-reduce -o failed/zlib -- make    For each build
  modshrink triage --time-limit 28800 failed/*          Then once for all

The same command carries on from where it was stopped.")]
pub struct Arguments {
    /// The folders that `catch` has made
    #[arg(required = true, value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// The folder for triage.html and triage.json
    #[arg(short, long, value_name = "DIR", default_value = "triage")]
    output: PathBuf,
    /// Take no longer than this for all builds together
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Only group the builds
    #[arg(long)]
    no_reduce: bool,
    #[command(flatten)]
    tests: TestOptions,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

/// `words` is the whole command line.
pub fn run(arguments: Arguments, words: &[OsString]) -> Result<u8> {
    let Arguments { dirs, output, time_limit, no_reduce, tests, confinement } = arguments;
    confinement.apply()?;
    let deadline = time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let find_menders = |folders: &Folders| {
        let place = folders.latest_bundle();
        let problem = problem_at(&place, &Setup::of(&place, Symptom::default(), None)?, folders)?;
        with_search(&problem, &tests, deadline, |search| search.menders())
    };
    let options = options_for_reductions(words);
    let settings = Settings { output, deadline, reduces: !no_reduce, options, find_menders: &find_menders };
    let (table, is_interrupted) = triage(&dirs, &settings)?;
    print(table);
    Ok(if is_interrupted { INTERRUPTED } else { 0 })
}

/// The options on the command line that `catch` has too.
fn options_for_reductions(words: &[OsString]) -> Vec<OsString> {
    let shared = ConfinementOptions::augment_args(TestOptions::augment_args(clap::Command::new("shared")));
    let (matches, mut options) = (Cli::command().get_matches_from(words), Vec::new());
    let Some((_, matches)) = matches.subcommand() else { return options };
    for option in shared.get_arguments() {
        let (id, name) = (option.get_id().as_str(), option.get_long().unwrap_or_default());
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten() {
            let mut word = OsString::from(format!("--{name}"));
            if option.get_action().takes_values() {
                word.extend(["=".as_ref(), value]);
            }
            options.push(word);
        }
    }
    options
}
