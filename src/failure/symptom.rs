//! What the user says counts as the bug, where a failing command does not say so itself.

use std::time::Duration;

use anyhow::Result;
use regex::bytes::Regex;

use super::Signature;
use crate::analysis::Bundle;
use crate::oracle::shell;
use crate::process::{Exit, Invocation};

#[derive(Clone, Debug, Default)]
pub struct Symptom {
    /// Output that matches this is the bug, whether or not the build succeeds.
    pub pattern: Option<Regex>,
    /// A command that takes longer than this hangs.
    pub hang: Option<Duration>,
    /// A command that allocates more bytes than this shows the bug.
    pub memory: Option<u64>,
    /// With `--compare-output`, a build fails unless the checksum of its output matches this pattern of the shell.
    pub output: Option<String>,
    /// Whether the builds run on other machines, which lack this program.
    pub is_remote: bool,
}

pub(super) fn shell_of(bundle: &Bundle) -> String {
    bundle.build().makefile.shell.as_ref().map_or("/bin/sh".into(), |shell| shell.to_string())
}

impl Symptom {
    /// Whether a failing command is all that there is to the bug.
    pub fn is_plain(&self) -> bool {
        self.pattern.is_none() && self.hang.is_none() && self.memory.is_none() && self.output.is_none()
    }

    /// No checksum matches this, so each build fails until a control has said what to expect.
    pub const UNKNOWN_OUTPUT: &str = "unknown";

    /// The same symptom, with this checksum of the output if that is compared.
    pub fn expecting(&self, checksum: &str) -> Symptom {
        Symptom { output: self.output.as_ref().map(|_| checksum.into()), ..self.clone() }
    }

    pub fn expecting_any_output(&self) -> Symptom {
        self.expecting("*")
    }

    /// What to tell a user whose build shows no bug.
    pub const REMEDY: &str = "If the bug is a false warning, pass --signature REGEX; a slow command, --hang SECONDS; too \
                              much memory, --memory-over SIZE; a program's output, --compare-output";

    /// The `make` under which a command that hangs or takes too much memory fails.
    pub fn make(&self, bundle: &Bundle) -> Result<Invocation> {
        let mut make = super::make(bundle)?;
        if self.is_remote {
            make.words.extend(self.shell_with_limit(bundle).map(Into::into));
        } else if self.hang.is_some() {
            make = shell::metered(make, self.hang, &shell_of(bundle))?;
        }
        if let Some(expected) = &self.output {
            make = super::wrong_code::compared(make, expected);
        }
        Ok(self.within_memory(make))
    }

    /// The argument of make that ends each command which hangs, on a machine that lacks this program.
    pub fn shell_with_limit(&self, bundle: &Bundle) -> Option<String> {
        Some(format!("SHELL=timeout -k 2 {} {}", self.hang?.as_secs_f64(), shell_of(bundle)))
    }

    /// The shell command that makes larger allocations fail. Unlike a watch on the process, it never misses a peak.
    pub fn memory_limit(&self) -> Option<String> {
        self.memory.map(|bytes| format!("ulimit -d {}", bytes / 1024))
    }

    pub fn within_memory(&self, mut invocation: Invocation) -> Invocation {
        if let Some(limit) = self.memory_limit() {
            let script = format!("{limit} && exec \"$@\"");
            invocation.words.splice(..0, ["sh", "-c", &script, "sh"].map(Into::into));
        }
        invocation
    }

    /// How a program has failed. `None` if it shows no bug.
    pub fn read(&self, run: &(Exit, Vec<u8>)) -> Option<Signature> {
        match &self.pattern {
            Some(pattern) => Signature::matching(pattern, &run.1),
            None => Signature::of_run(run),
        }
    }

    /// Whether a run has failed or shows the bug, so that no further one is needed in case the bug is flaky.
    pub fn ends_the_wait(&self, run: &(Exit, Vec<u8>)) -> bool {
        run.0 != Exit::SUCCESS || self.read(run).is_some()
    }

    /// The options that give this symptom, each after a blank and quoted for the shell.
    pub fn options(&self) -> String {
        let mut text = String::new();
        if let Some(pattern) = &self.pattern {
            text += &format!(" --signature={}", base::shell::quote(pattern.as_str().as_bytes()));
        }
        if let Some(limit) = self.hang {
            text += &format!(" --hang {}", limit.as_secs_f64());
        }
        if let Some(bytes) = self.memory {
            text += &format!(" --memory-over {}M", bytes as f64 / f64::from(1 << 20));
        }
        if self.output.is_some() {
            text += " --compare-output";
        }
        text
    }
}
