//! Reduces a failure, and writes what is to be sent. The reduction and the exports are commands of their own, so that
//! each can be ended at the time limit, and none can take the build's exit status with it.

use std::io::{BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, bail};
use bstr::io::BufReadExt;

use super::Settings;
use super::examine::Caught;
use crate::human::note;
use crate::platform;
use crate::process::{Cancel, TICK};
use crate::store::audience;
use crate::workspace::disk;

/// The part of the time left that the reduction may take. The exports need the rest.
const SHARE_OF_THE_REDUCTION: f64 = 0.75;

/// A signal fires `stop`.
pub(super) fn report(
    Caught { copy, upstream }: Caught,
    settings: &Settings,
    deadline: Option<Instant>,
    stop: &Cancel,
) -> Result<()> {
    let (output, repro) = (&settings.output, settings.output.join("repro"));
    if !disk::is_missing_or_empty(output) {
        bail!("{} exists; remove it, or choose another path", output.display());
    }
    std::fs::create_dir_all(output)?;
    audience::write_new_folder(&copy.tree, &repro, &copy.sources)?;

    let on_interrupt = stop.clone();
    platform::on_interrupt(move || on_interrupt.fire())?;
    let options = &settings.options;
    // Whoever gets the folder is to get the result alone, and not the sources that it was made from.
    let mut reduce = Command::new(platform::own_program());
    reduce.args(options).args(["--tidy", "--report"]).arg(output.join("report.html"));
    reduce.args(settings.jobs.map(|jobs| format!("--jobs={jobs}")));
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64());
    reduce.args(left.map(|left| format!("--time-limit={}", (left * SHARE_OF_THE_REDUCTION).max(0.1))));
    let repro_word = base::shell::quote(platform::bytes(&repro));
    if !run(reduce.arg("--").arg(&repro), deadline, stop)? {
        note(format!(
            "the reduction has not ended well, so {repro_word} may hold all your code; `modshrink {repro_word}` carries on"
        ));
        return Ok(());
    }

    for (format, name) in [("markdown", "bug.md")].into_iter().chain(upstream) {
        let mut export = Command::new(platform::own_program());
        export.arg("export").args(options).args(["--format", format, "-o"]).arg(output.join(name));
        // The result has a verdict of its own, and only a confirmed bug deserves a regression test.
        if format != "markdown" {
            export.arg("--if-confirmed");
        }
        if !run(export.arg("--").arg(&repro), deadline, stop)? {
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
