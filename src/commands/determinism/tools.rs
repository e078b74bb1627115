//! The outside programs that show what a binary holds.

use std::path::PathBuf;
use std::time::Duration;

use crate::process::{Cancel, Invocation, Limits, run_process};

const MAX_DUMP_BYTES: Duration = Duration::from_secs(60);

/// What the first of these programs that is installed prints about a file. Of several releases, the latest is taken.
pub fn dump(programs: &[&str], arguments: &[&str], content: &[u8]) -> Option<String> {
    let releases = |name: &&str| {
        [name.to_string()]
            .into_iter()
            .chain((11..40).rev().map(|release| format!("{name}-{release}")))
            .collect::<Vec<_>>()
    };
    let program: PathBuf = programs.iter().flat_map(releases).find_map(|name| which::which(name).ok())?;
    let folder = tempfile::tempdir().ok()?;
    std::fs::write(folder.path().join("output"), content).ok()?;
    // A file takes a dump of any length, and keeps warnings out of it.
    let mut words = vec!["sh".into(), "-c".into(), r#"exec "$0" "$@" output > dump"#.into(), program.into()];
    words.extend(arguments.iter().map(Into::into));
    let invocation = Invocation { words, ..Invocation::default() };
    run_process(&invocation, folder.path(), Limits::time(MAX_DUMP_BYTES), &Cancel::default()).ok()?;
    let dump = std::fs::read(folder.path().join("dump")).ok()?;
    Some(String::from_utf8_lossy(&dump).into_owned()).filter(|text| !text.is_empty())
}

/// The first lines in which two texts differ, as a unified diff.
pub fn short_diff(first: &[&str], second: &[&str]) -> Vec<String> {
    const WINDOW: usize = 400;
    const MAX_LINES: usize = 16;
    const WIDEST: usize = 160;
    let start = first.iter().zip(second).take_while(|(one, other)| one == other).count().saturating_sub(2);
    let window =
        |lines: &[&str]| lines.iter().skip(start).take(WINDOW).flat_map(|line| [*line, "\n"]).collect::<String>();
    let (first, second) = (window(first), window(second));
    let diff = similar::TextDiff::from_lines(&first, &second).unified_diff().context_radius(2).to_string();
    diff.lines().skip(1).take(MAX_LINES).map(|line| line.replace('\t', " ").chars().take(WIDEST).collect()).collect()
}
