//! `modshrink catch`

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::built_in::{BuiltInOptions, SymptomOptions};
use super::bundle::{Setup, saved_failure};
use super::options::{TestOptions, seconds};
use super::reduce::{Reduced, Searching, Shrinking};
use super::workaround::{find, problem_at};
use super::{FAILED, locate_control};
use crate::analysis::Bundle;
use crate::caught::Folders;
use crate::commands::catch::{Settings, catch, finish, publish};
use crate::commands::views::{Heading, report};
use crate::engine::{Ending, Outcome};
use crate::export::{Case, Secrets, observe_without_environment, trim};
use crate::human::note;
use crate::process::CommandRunner;
use crate::store::Layout;

#[derive(clap::Args)]
#[command(override_usage = "\
modshrink catch -o DIR [OPTIONS] -- BUILD...
       modshrink catch -o DIR [OPTIONS] --finish")]
#[command(after_help = "\
Examples:
  modshrink catch -o bug -- cmake --build build
  modshrink catch -o bug --time-limit 900 -- make -j8

The exit status is that of the build. With --finish it is 0 once the report is whole.")]
pub struct Arguments {
    /// Your own build command. It runs as it would without modshrink
    #[arg(last = true, required_unless_present = "finish", conflicts_with = "finish")]
    build: Vec<OsString>,
    /// The folder to create if the build meets a compiler's bug. It is always safe to upload; all else goes to
    /// DIR.private
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Take no longer than this once the build has ended
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Carry on with a report that was cut short, from DIR.private
    #[arg(long)]
    finish: bool,
    /// Leave only the bundle and its verdict, for `modshrink triage` or a later --finish
    #[arg(long, conflicts_with = "finish")]
    no_reduce: bool,
    #[arg(long, hide = true, requires = "finish")]
    in_this_process: bool,
    /// A compiler without the bug, with any flags
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    /// Let the result be invalid code, and go on with no control or no frames
    #[arg(long)]
    allow_invalid: bool,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    searching: Searching,
    #[command(flatten)]
    tests: TestOptions,
}

/// `words` is the whole command line.
pub fn run(arguments: Arguments, words: &[OsString]) -> Result<u8> {
    arguments.searching.confinement.apply()?;
    arguments.searching.check();
    arguments.symptom.refuse_comparison();
    let folders = Folders::new(&arguments.output)?;
    if arguments.in_this_process {
        return finish_here(arguments, &folders);
    }
    let control = arguments.good_compiler.map(locate_control).transpose()?;
    let good_compiler = control.iter().map(|control| format!("--good-compiler={control}"));
    let allow_invalid = arguments.allow_invalid.then(|| "--allow-invalid".into());
    let settings = Settings {
        options_of_the_verdict: good_compiler.chain(allow_invalid).map(Into::into).collect(),
        reduces: !arguments.no_reduce,
        folders,
        time_limit: arguments.time_limit,
        control,
        allows_invalid: arguments.allow_invalid,
        options: lasting_options(&words[2..words.len() - arguments.build.len()]),
    };
    if arguments.finish {
        return Ok(if finish(&settings)? { 0 } else { FAILED });
    }
    catch(arguments.build, arguments.symptom.symptom(), &settings)?.repeat()
}

/// The options that a later `--finish` needs too.
fn lasting_options(words: &[OsString]) -> Vec<OsString> {
    let (mut options, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--time-limit") => _ = words.next(),
            Some(word) if ["--", "--finish", "--no-reduce"].contains(&word) || word.starts_with("--time-limit=") => {}
            _ => options.push(word.clone()),
        }
    }
    options
}

fn finish_here(arguments: Arguments, folders: &Folders) -> Result<u8> {
    let (symptom, tests) = (arguments.symptom.clone().symptom(), arguments.tests.clone());
    if !folders.has_a_whole_report() {
        reduce_and_publish(arguments, folders)?;
    }
    if !folders.has_a_whole_report() {
        return Ok(FAILED);
    }
    let problem = problem_at(&folders.bundle(), &Setup::of(&folders.bundle(), symptom, None)?, folders)?;
    for line in find(&problem, folders, &tests).context("no workaround was found")?.lines {
        note(line);
    }
    folders.remove_the_code()?;
    Ok(0)
}

fn reduce_and_publish(arguments: Arguments, folders: &Folders) -> Result<()> {
    let Arguments { time_limit, good_compiler, allow_invalid, symptom, searching, tests, .. } = arguments;
    let (place, symptom) = (folders.bundle(), symptom.symptom());
    let built_in = BuiltInOptions::plain(good_compiler.clone(), allow_invalid);
    let criterion = built_in.criterion(&place, searching.farm.is_used())?;
    let layout = Layout::new(std::slice::from_ref(&place), None)?;
    let Reduced { outcome, figures } = Shrinking::plain(searching, time_limit).reduce(layout, criterion, &tests)?;
    if outcome.ending != Ending::Finished {
        return Ok(());
    }

    let setup = Setup::of(&place, symptom, None)?;
    let (bundle, whole_place) = (setup.open(&place)?, place.canonicalize()?);
    let saved = saved_failure(&whole_place);
    let (secrets, mut runner) = (Secrets::new(&bundle, &whole_place), CommandRunner::new(setup.symptom.hang)?);
    let bug = trim(observe_without_environment(bundle, setup.symptom, &mut runner)?, &runner)?;
    let good_compiler = good_compiler.map(locate_control).transpose()?;
    let case = Case::new(bug, secrets, good_compiler, saved.and_then(|saved| saved.control), &runner)?;

    let result = Arc::new(Bundle::new(case.bundle.snapshot.clone(), Default::default()));
    let public = Outcome { result, blame: Some(case.blame.clone()), location: case.location()?, ..outcome };
    let compiler = case.version()?.lines().next().unwrap_or_default().into();
    let page = report(&public, &figures, Heading { bug: Some((case.title(), case.tidy_output())), compiler }, false);
    publish(&case, page, folders).with_context(|| format!("the result is in {}", place.display()))
}
