//! From a build that fails to a report.

mod examine;
mod publish;

use std::ffi::OsString;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use base::shell::quote;
use bstr::{BString, ByteSlice};

use crate::caught::{Folders, finish_in_a_child};
use crate::failure::{Control, Symptom};
use crate::human::{first_line, note};
use crate::import::{self, Purpose, Recording, Request};
use crate::platform;
use crate::process::{Cancel, CommandRunner, Exit, Interrupted};
use crate::sync::unless_it_panics;
use examine::Failures;
pub use publish::publish;

pub struct Settings {
    pub folders: Folders,
    pub time_limit: Option<Duration>,
    pub control: Option<Control>,
    pub allows_invalid: bool,
    pub reduces: bool,
    /// The user's own options, without the time limit.
    pub options: Vec<OsString>,
    /// The options on which the verdict rests, in a form that holds in any folder.
    pub options_of_the_verdict: Vec<BString>,
}

impl Settings {
    fn deadline(&self) -> Option<Instant> {
        self.time_limit.and_then(|limit| Instant::now().checked_add(limit))
    }
}

/// Returns how the build has ended. What goes wrong after that is only told.
pub fn catch(build: Vec<OsString>, symptom: Symptom, settings: &Settings) -> Result<Exit> {
    let is_a_file = platform::bytes(&build[0]).contains(&b'/') && Path::new(&build[0]).exists();
    if !is_a_file && which::which(&build[0]).is_err() {
        note(format!("there is no program {} to run", build[0].display()));
        return Ok(Exit::Code(127));
    }
    let recording = import::watch(&build, Path::new("."), &symptom, Purpose::Catch)?;
    let exit = recording.ending.exit;
    let is_green = exit == Exit::SUCCESS && !recording.has_printed_the_pattern();
    if recording.ending.was_interrupted || is_green {
        return Ok(exit);
    }
    let deadline = settings.deadline();
    // Not even a panic may change the build's exit status.
    if let Some(Err(error)) = unless_it_panics(|| follow_up(recording, &build, symptom, settings, deadline)) {
        tell_of(&error, deadline);
    }
    Ok(exit)
}

fn tell_of(error: &anyhow::Error, deadline: Option<Instant>) {
    if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        note("no report was made, as the time limit came before the failure was examined");
    } else if !error.is::<Interrupted>() {
        note(format!("no report was made: {}", first_line(error)));
    }
}

fn follow_up(
    recording: Recording,
    build: &[OsString],
    symptom: Symptom,
    settings: &Settings,
    deadline: Option<Instant>,
) -> Result<()> {
    let runner = CommandRunner::new(symptom.hang)?;
    let request = Request { target: None, directory: None, compiler: None, symptom };
    let mut failures = until(deadline, &runner.cancel, || Failures::new(recording, &request, settings, &runner))?;
    let chosen = until(deadline, &runner.cancel, || failures.choose(&runner));
    drop(runner);
    let (stop, mut has_begun) = (Cancel::default(), false);
    let reported = chosen.and_then(|caught| {
        let Some((copy, blame, record)) = caught else { return Ok(()) };
        settings.folders.create(&copy.tree, &copy.sources, &blame, &record)?;
        has_begun = true;
        if settings.reduces { finish_in_a_child(&settings.options, deadline, &stop, None) } else { Ok(()) }
    });
    match reported {
        Err(error) if error.is::<Interrupted>() => return Err(error),
        Err(error) => tell_of(&error, deadline),
        Ok(()) => {}
    }
    if failures.has_others()
        && !stop.fired()
        && let Ok(runner) = CommandRunner::new(request.symptom.hang)
        && until(deadline, &runner.cancel, || failures.name_others(build, &runner)).is_err()
    {
        note("the build has more failures, which were not examined");
    }
    if has_begun {
        tell_the_state(settings);
    }
    Ok(())
}

/// Carries on with a report that was cut short, and says whether it is whole now.
pub fn finish(settings: &Settings) -> Result<bool> {
    settings.folders.expect_unfinished()?;
    finish_in_a_child(&settings.options, settings.deadline(), &Cancel::default(), None)?;
    tell_the_state(settings);
    Ok(settings.folders.has_a_whole_report())
}

fn tell_the_state(Settings { folders, options, reduces, .. }: &Settings) {
    let word = |path: &Path| quote(platform::bytes(path));
    let (public, private) = (word(&folders.public), word(&folders.private));
    let options = bstr::join(" ", options.iter().map(|option| quote(platform::bytes(option))));
    let command = format!("modshrink catch --finish {}", options.as_bstr());
    if !folders.has_a_whole_report() {
        let state = if *reduces { "the report is not finished" } else { "the bundle is ready for `modshrink triage`" };
        note(format!(
            "{state}. {public} is safe to upload, but {private} holds your code; keep that to \
             yourself. To finish the report: {command}"
        ));
        return;
    }
    note(format!("{public} holds {}", folders.public_names().join(", ")));
    if folders.has_the_code() {
        note(format!(
            "{private} holds your code, as the search for a workaround has not ended. To finish it: {command}"
        ));
    }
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
