//! The user's own test: a script or a line of shell commands.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::{Session, Test, Verdict};
use crate::platform;
use crate::process::{Exit, Invocation, Program, Stop};
use crate::workspace::{Digest, digest};

pub struct Script {
    invocation: Invocation,
    /// This digest changes when the test does.
    pub fingerprint: Digest,
}

impl Script {
    /// `dir` is where in the tree the test starts.
    pub fn commands(shell: OsString, commands: OsString, dir: Vec<u8>) -> Script {
        let fingerprint = digest(&[platform::bytes(&shell), platform::bytes(&commands)].join(&0));
        let invocation = Invocation { dir, may_log: true, ..Invocation::new([shell, "-c".into(), commands]) };
        Script { invocation, fingerprint }
    }

    /// Explains the usual reasons for which a script cannot run.
    pub fn file(path: &Path, dir: Vec<u8>) -> Result<Script> {
        let name = base::shell::quote(platform::bytes(path));
        if path.is_dir() {
            bail!("the test {name} is a folder; the test comes first: modshrink TEST INPUT...");
        }
        let text = std::fs::read(path)
            .with_context(|| format!("cannot read the test {name}; the test comes first: modshrink TEST INPUT..."))?;
        let first_line = text.lines_with_terminator().next().unwrap_or_default();
        let is_script = text.starts_with(b"#!");
        if text.starts_with(base::BOM) && base::without_bom(&text).starts_with(b"#!") {
            bail!(
                "the test {name} starts with a byte order mark, which hides its #! line; remove it: \
                 sed -i '1s/^\\xEF\\xBB\\xBF//' {name}"
            );
        }
        if !is_script && !text.starts_with(b"\x7fELF") {
            bail!(
                "the test {name} does not start with #!; make its first line #!/bin/sh, or name its interpreter there"
            );
        }
        if is_script && first_line.ends_with(b"\r\n") {
            bail!(
                "the test {name} has Windows (CRLF) line endings, so its #! line names no program; convert it: \
                 sed -i 's/\\r$//' {name}"
            );
        }
        if platform::mode(&path.metadata()?) & 0o111 == 0 {
            bail!("the test {name} is not executable; run: chmod +x {name}");
        }
        let script = Invocation::new([std::path::absolute(path)?]);
        let invocation = Invocation { dir, program: Program::Script, may_log: true, ..script };
        Ok(Script { invocation, fingerprint: digest(&text) })
    }

    /// The command as one would type it.
    pub fn command_line(&self) -> String {
        let words: Vec<_> =
            self.invocation.words.iter().map(|word| base::shell::quote(platform::bytes(word)).to_string()).collect();
        words.join(" ")
    }
}

/// A program alone is a test too: it is interesting if it exits 0.
impl Test for Invocation {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        Ok(Verdict::of(session.run(self)?.exit == Exit::SUCCESS))
    }
}

impl Test for Script {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let verdict = self.invocation.judge(session);
        let file = &self.invocation.words[0];
        let is_file = self.invocation.program == Program::Script;
        if is_file && !std::fs::read(file).is_ok_and(|text| digest(&text) == self.fingerprint) {
            return Err(Stop::Fault(format!("the test {} has changed during the run", file.display())));
        }
        verdict
    }
}
