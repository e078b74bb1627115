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

/// In blocks of 512 bytes. It keeps a provider that prints without end from filling the disk.
const MAX_OUTPUT: u64 = 1 << 20;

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
            let is_ours = name.is_file() && !dir.join(name).exists();
            quote(std::path::absolute(name).ok().filter(|_| is_ours).as_ref().map_or(word, platform::bytes))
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
        let (top, answer, home) = (folder.join("tree"), folder.join("hints"), home(bundle));
        disk::write_tree(&bundle.snapshot, &top)?;
        let setup = format!("ulimit -f {MAX_OUTPUT}; exec > {}\n", quote(platform::bytes(&answer)));
        let script = [setup.as_bytes(), &self.command_in(&top.join(platform::path(home)))].concat();
        let words = vec!["sh".into(), "-c".into(), platform::os(&script).into()];
        let invocation = Invocation {
            words,
            env: vec![("TMPDIR".into(), folder.into())],
            dir: home.to_vec(),
            ..Invocation::default()
        };
        match run_process(&invocation, &top, Limits::time(self.timeout), cancel) {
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
                Err(cause) => {
                    notes.extend(notes.is_empty().then(|| format!("skipping the hint on line {}: {cause}", index + 1)))
                }
            }
        }
        Ok(edits)
    }
}
