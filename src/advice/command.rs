//! `--hints-from`: a program that prints hints.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use base::shell::{quote, simple_command};
use bstr::ByteSlice;

use super::{Adviser, Timing, format, home};
use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::human::last_lines;
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, as_error, run_process};
use crate::workspace::disk;
use crate::{platform, text};

/// This limit, in blocks of 512 bytes, keeps a provider that prints without end from filling the disk.
const MAX_OUTPUT_BLOCKS: u64 = 1 << 20;

pub struct Provider {
    pub name: &'static str,
    pub command: OsString,
    pub timeout: Duration,
}

impl Provider {
    /// The command runs in another folder, so a file that it names from here gets its whole path.
    fn command_in(&self, dir: &Path) -> Vec<u8> {
        let anchored = |word: &bstr::BString| {
            let name = platform::path(word);
            if name.is_file()
                && !dir.join(name).exists()
                && let Ok(absolute) = std::path::absolute(name)
            {
                return quote(platform::bytes(&absolute));
            }
            quote(word)
        };
        let written = platform::bytes(&self.command);
        simple_command(written).map_or(written.to_vec(), |words| bstr::join(" ", words.iter().map(anchored)))
    }
}

impl Adviser for Provider {
    fn name(&self) -> &'static str {
        self.name
    }

    fn timing(&self) -> Timing {
        Timing::Throughout
    }

    fn has_more(&self, _: &Bundle) -> bool {
        true
    }

    fn advise(&self, bundle: &Bundle, folder: &Path, cancel: &Cancel, notes: &mut Vec<String>) -> Result<Vec<Edit>> {
        let top = folder.join("tree");
        disk::write_tree(&bundle.snapshot, &top)?;
        let home = home(bundle);
        let limit = format!("ulimit -f {MAX_OUTPUT_BLOCKS}\n");
        let script = [limit.as_bytes(), &self.command_in(&top.join(platform::path(home)))].concat();
        let shell =
            Invocation { dir: home.to_vec(), ..Invocation::new([&b"sh"[..], b"-c", &script].map(platform::os)) };
        let answer = folder.join("hints");
        let invocation = shell.with_temp_folder(folder).with_output_to(&answer);
        match run_process(&invocation, &top, Limits::of_users_command(self.timeout), cancel) {
            Ok((Exit::SUCCESS, _)) => {}
            Ok((exit, output)) => bail!("{} ended with {exit}{}", self.command.display(), last_lines(&output)),
            Err(Stop::Timeout(_)) => {
                bail!("{} took over {:?}; raise --hints-timeout", self.command.display(), self.timeout)
            }
            Err(stop) => return Err(as_error(stop)),
        }
        let mut edits = Vec::new();
        for (index, line) in text::read(&answer)?.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            match format::read(line, &bundle.snapshot, home) {
                Ok(edit) => edits.push(edit),
                Err(cause) if notes.is_empty() => {
                    notes.push(format!("skipping the hint on line {}: {cause}", index + 1))
                }
                // One note is enough for a provider that makes the same mistake on every line.
                Err(_) => {}
            }
        }
        Ok(edits)
    }
}
