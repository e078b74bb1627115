//! The files that a built program reads. It cannot list them as a compiler does, so this binary traces it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use base::path;
use bstr::{BString, ByteSlice};

use crate::platform;
use crate::platform::trace::{Event, Options, trace};

const TRACER: &str = "--modshrink-list-data-files";

/// The command that runs these words, and writes what they read to `list`.
pub(super) fn listing(words: &[BString], list: &Path) -> io::Result<Vec<BString>> {
    let own = std::env::current_exe()?;
    Ok([&[platform::bytes(&own).into(), TRACER.into(), platform::bytes(list).into()], words].concat())
}

/// Each name is absolute if the program has named it so, and otherwise starts in the folder in which it was run.
pub(super) fn listed_in(list: &Path) -> Vec<BString> {
    let names = fs::read(list).unwrap_or_default();
    names.split_str("\0").filter(|name| !name.is_empty()).map(Into::into).collect()
}

/// Returns at once unless this binary was started by [`listing`]. It then ends as the program does.
pub fn take_over(words: &[OsString]) -> io::Result<()> {
    let [_, flag, list, program @ ..] = words else { return Ok(()) };
    if flag != TRACER {
        return Ok(());
    }
    let (start, mut names) = (std::env::current_dir()?, BTreeSet::new());
    let options = Options { runs_untraced: true, listens: true };
    let ending = trace(program, &start, options, |event| {
        let Event::Named(process, name) = event else { return };
        let file = path::join(platform::bytes(&process.folder().unwrap_or_default()), name);
        if platform::path(&file).is_file() {
            names.insert(if name.starts_with(b"/") { file } else { path::relative(platform::bytes(&start), &file) });
        }
    })?;
    fs::write(list, bstr::join("\0", names))?;
    ending.ok_or(io::ErrorKind::Unsupported)?.exit.repeat()
}
