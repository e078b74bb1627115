//! From a build that fails to a report.

mod examine;
mod report;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::failure::{Control, Symptom};
use crate::human::note;
use crate::import::{CannotWatch, Commands, Request, Source};
use crate::process::{Cancel, CommandRunner, Exit, Interrupted};
use examine::Failures;
use report::report;

pub struct Settings {
    pub output: PathBuf,
    pub time_limit: Option<Duration>,
    pub jobs: Option<u16>,
    pub control: Option<Control>,
    /// The options that both the reduction and the exports get.
    pub options: Vec<OsString>,
}

/// Returns how the build has ended. What goes wrong after that is only told.
pub fn catch(build: Vec<OsString>, symptom: Symptom, settings: &Settings) -> Result<Exit> {
    if which::which(&build[0]).is_err() {
        note(format!("there is no program {} to run", build[0].display()));
        return Ok(Exit::Code(127));
    }
    let runner = match CommandRunner::new(symptom.hang) {
        Ok(runner) => runner,
        Err(error) => return run_unwatched(&build, &error),
    };
    let request = Request {
        source: Source::Command(build.clone()),
        target: None,
        directory: None,
        compiler: None,
        spares_leak_checks: true,
        symptom,
    };
    let commands = match Commands::read(&request, &runner) {
        Err(error) if error.is::<CannotWatch>() => return run_unwatched(&build, &error),
        other => other?,
    };
    let Some((exit, output)) = commands.run() else { bail!("the build was not watched") };
    if exit == Exit::SUCCESS && request.symptom.read(&(exit, output.to_vec())).is_none() {
        return Ok(exit);
    }
    let deadline = settings.time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let mut failures = None;
    let caught = until(deadline, &runner.cancel, || {
        failures.insert(Failures::new(commands, &request, settings, &runner)?).choose(&runner)
    });
    drop(runner);
    let stop = Cancel::default();
    match caught.and_then(|caught| caught.map_or(Ok(()), |caught| report(caught, settings, deadline, &stop))) {
        Ok(()) => {}
        Err(_) if deadline.is_some_and(|deadline| Instant::now() >= deadline) => {
            note("the time limit has ended the work on this failure")
        }
        Err(error) if error.is::<Interrupted>() => return Ok(exit),
        Err(error) => note(format!("no report was made: {}", format!("{error:#}").lines().next().unwrap_or_default())),
    }
    if let Some(failures) = failures.filter(Failures::has_others)
        && !stop.fired()
        && let Ok(runner) = CommandRunner::new(request.symptom.hang)
        && until(deadline, &runner.cancel, || failures.name_others(&build, &runner)).is_err()
    {
        note("the build has more failures, which were not examined");
    }
    Ok(exit)
}

fn run_unwatched(build: &[OsString], cause: &anyhow::Error) -> Result<Exit> {
    note(format!("no bug can be caught here: {cause:#}"));
    Ok(Command::new(&build[0]).args(&build[1..]).status()?.into())
}

/// Fires `cancel` if `work` is still going on at the deadline.
fn until<T>(deadline: Option<Instant>, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
    let (_working, done) = mpsc::channel::<()>();
    if let Some(deadline) = deadline {
        let cancel = cancel.clone();
        std::thread::spawn(move || {
            if done.recv_timeout(deadline.saturating_duration_since(Instant::now()))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                cancel.fire();
            }
        });
    }
    work()
}
