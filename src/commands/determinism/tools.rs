//! The outside programs that show what a binary holds.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use crate::process::{Cancel, Invocation, Limits, run_process};

const MAX_RUN_TIME: Duration = Duration::from_secs(60);
/// Distributions put these numbers after the names of LLVM's tools.
const RELEASES: Range<u32> = 11..40;

/// What the first of these programs that is installed prints about a file.
pub fn dump(programs: &[&str], arguments: &[&str], content: &[u8], cancel: &Cancel) -> Option<String> {
    let program = programs.iter().find_map(|name| find(name))?;
    let folder = tempfile::tempdir().ok()?;
    std::fs::write(folder.path().join("output"), content).ok()?;
    let mut words = vec![program.as_os_str()];
    words.extend(arguments.iter().chain(&["output"]).map(OsStr::new));
    let printed = folder.path().join("dump");
    let invocation = Invocation::new(words).with_output_to(&printed).within(folder.path());
    run_process(&invocation, folder.path(), Limits::time(MAX_RUN_TIME), cancel).ok()?;
    let dump = std::fs::read(printed).ok()?;
    if dump.is_empty() { None } else { Some(String::from_utf8_lossy(&dump).into_owned()) }
}

/// The program under its plain name, or else its latest release.
fn find(name: &str) -> Option<PathBuf> {
    let latest = || RELEASES.rev().find_map(|release| which::which(format!("{name}-{release}")).ok());
    which::which(name).ok().or_else(latest)
}
