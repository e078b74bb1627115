//! From a build that fails to a report. The reduction and the exports are commands of their own, so that each can be
//! ended at the time limit, and none can take the build's exit status with it.

use std::ffi::OsString;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bstr::io::BufReadExt;
use toolchain::Toolchain;

use crate::analysis::Bundle;
use crate::failure::{Compiler, Control, Signature, Symptom, Triage, triage};
use crate::human::note;
use crate::import::{CannotWatch, Commands, Copy, Request, Source};
use crate::platform;
use crate::process::{Cancel, CommandRunner, Exit, Interrupted, TICK};
use crate::store::audience;
use crate::workspace::disk;

/// The part of the time left that the reduction may take. The exports need the rest.
const SHARE_OF_THE_REDUCTION: f64 = 0.75;

pub struct Settings {
    pub output: PathBuf,
    pub time_limit: Option<Duration>,
    pub jobs: Option<u16>,
    pub control: Option<Control>,
    /// The options that both the reduction and the exports get.
    pub options: Vec<OsString>,
}

struct Caught {
    copy: Copy,
    signature: Signature,
    control: Option<Control>,
    /// The format and the name of the test for upstream. A tool has no test suite that would take one.
    upstream: Option<(&'static str, &'static str)>,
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
    let is_late = || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    let caught = until(deadline, &runner.cancel, || examine(commands, &request, settings, &runner));
    drop(runner);
    match caught.and_then(|caught| caught.map(|caught| report(caught, settings, deadline)).transpose()) {
        Ok(Some(())) => {}
        Ok(None) => {
            note("this looks like no bug of the compiler, as nothing shows that the code is right; no report was made")
        }
        Err(_) if is_late() => note("the time limit has ended the work on this failure"),
        Err(error) if error.is::<Interrupted>() => {}
        Err(error) => note(format!("no report was made: {}", format!("{error:#}").lines().next().unwrap_or_default())),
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

/// `None` if the failure is deserved.
fn examine(
    commands: Commands,
    request: &Request,
    settings: &Settings,
    runner: &CommandRunner,
) -> Result<Option<Caught>> {
    let (copy, signature) = commands.import(request, runner)?;
    let bundle = Bundle::new(copy.tree.clone(), Default::default());
    let Triage::Bug(control) = triage(&bundle, &request.symptom, settings.control.clone(), runner)? else {
        return Ok(None);
    };
    let toolchain = bundle.build().compiler().and_then(|compiler| Compiler::ask(compiler.clone(), runner).toolchain);
    let upstream = if toolchain == Some(Toolchain::Gcc) { ("dejagnu", "bug") } else { ("lit", "bug.cpp") };
    let upstream = bundle.build().failing_tool().is_none().then_some(upstream);
    Ok(Some(Caught { copy, signature, control, upstream }))
}

fn report(
    Caught { copy, signature, control, upstream }: Caught,
    settings: &Settings,
    deadline: Option<Instant>,
) -> Result<()> {
    let (output, repro) = (&settings.output, settings.output.join("repro"));
    if !disk::is_missing_or_empty(output) {
        bail!("this is a bug of the compiler, but {} exists; remove it, or choose another path", output.display());
    }
    std::fs::create_dir_all(output)?;
    audience::write_new_folder(&copy.tree, &repro, &copy.sources)?;
    note(format!("this is a bug of the compiler: {}", signature.headline()));

    let stop = Cancel::default();
    let on_interrupt = stop.clone();
    platform::on_interrupt(move || on_interrupt.fire())?;
    let mut options = settings.options.clone();
    if let (None, Some(compiler)) = (&settings.control, control.as_ref().and_then(Control::compiler)) {
        options.extend(["--good-compiler".into(), platform::os(compiler).into()]);
    }
    // Whoever gets the folder is to get the result alone, and not the sources that it was made from.
    let mut reduce = Command::new(platform::own_program());
    reduce.args(&options).args(["--tidy", "--report"]).arg(output.join("report.html"));
    reduce.args(settings.jobs.map(|jobs| format!("--jobs={jobs}")));
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64());
    reduce.args(left.map(|left| format!("--time-limit={}", (left * SHARE_OF_THE_REDUCTION).max(0.1))));
    let repro_word = base::shell::quote(platform::bytes(&repro));
    if !run(reduce.arg("--").arg(&repro), deadline, &stop)? {
        note(format!(
            "the reduction has not ended well, so {repro_word} may hold all your code; `modshrink {repro_word}` carries on"
        ));
        return Ok(());
    }

    for (format, name) in [("markdown", "bug.md")].into_iter().chain(upstream) {
        let mut export = Command::new(platform::own_program());
        export.arg("export").args(&options).args(["--format", format, "-o"]).arg(output.join(name));
        if !run(export.arg("--").arg(&repro), deadline, &stop)? {
            let place = base::shell::quote(platform::bytes(&output.join(name)));
            note(format!("{name} is left out; `modshrink export {repro_word} --format {format} -o {place}` makes it"));
        }
    }
    let mut names: Vec<_> =
        std::fs::read_dir(output)?.flatten().map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    note(format!(
        "{} holds {}. `modshrink {repro_word}` reduces further, on any machine",
        output.display(),
        names.join(", ")
    ));
    Ok(())
}

/// Runs one of our commands, unless the time is up, and says whether it has succeeded. It tells the user itself if not.
fn run(command: &mut Command, deadline: Option<Instant>, stop: &Cancel) -> Result<bool> {
    let is_over = || stop.fired() || deadline.is_some_and(|deadline| Instant::now() >= deadline);
    if is_over() {
        return Ok(false);
    }
    // Standard output is the build's alone.
    let command = platform::in_own_group(platform::name_program(command, "modshrink"));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let lines = child.stdout.take().map(|output| BufReader::new(output).byte_lines());
    // What to do next is for this command to say.
    let relay = std::thread::spawn(move || {
        for line in lines.into_iter().flatten().map_while(Result::ok).filter(|line| !line.starts_with(b"Next: ")) {
            let _ = std::io::stderr().write_all(&[&line[..], b"\n"].concat());
        }
    });
    while child.try_wait()?.is_none() {
        if is_over() {
            platform::ask_group_to_end(child.id());
            child.wait()?;
        }
        std::thread::sleep(TICK);
    }
    let _ = relay.join();
    Ok(child.wait()?.success())
}
