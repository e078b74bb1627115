//! The options that say what the bug is and what keeps the code valid.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use regex::bytes::Regex;

use super::options::{seconds, size};
use super::wrong_usage;
use crate::engine::Criterion;
use crate::failure::{BuiltIn, KeepValid, Options, Symptom};
use crate::workspace::digest;

/// For bugs that do not make a command fail. Reducing, import and export all take these.
#[derive(Args)]
pub struct SymptomOptions {
    /// The bug is output that matches this, such as a false warning
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    signature: Option<Regex>,
    /// The bug is a command that takes longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    hang: Option<Duration>,
    /// The bug is a command that allocates more than this, such as 2G
    #[arg(long, value_name = "SIZE", value_parser = size, conflicts_with = "hang")]
    memory_over: Option<u64>,
}

impl SymptomOptions {
    pub fn symptom(self) -> Symptom {
        Symptom { pattern: self.signature, hang: self.hang, memory: self.memory_over }
    }
}

#[derive(Args)]
#[command(next_help_heading = "The bug, and valid code")]
pub struct BuiltInOptions {
    #[command(flatten)]
    symptom: SymptomOptions,
    /// A compiler without the bug, which must accept every candidate
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    /// Without a test: let the result be invalid code, and go on with no control or no frames
    #[arg(long)]
    allow_invalid: bool,
    /// With a test: also keep the code valid, and its program free of undefined behaviour
    #[arg(long, conflicts_with = "allow_invalid")]
    keep_valid: bool,
}

impl BuiltInOptions {
    /// The test of `modshrink DIR`.
    pub fn criterion(self, folder: &Path, renames: bool) -> Result<Criterion> {
        let good_compiler = self.good_compiler.map(super::locate_compiler).transpose()?;
        let symptom = self.symptom.symptom();
        let mut identity =
            postcard::to_stdvec(&(symptom.pattern.as_ref().map(Regex::as_str), &good_compiler, symptom.hang))?;
        // A run without these options carries on from one of the first release, which had none of them.
        if symptom.memory.is_some() || self.allow_invalid {
            identity.extend(postcard::to_stdvec(&(symptom.memory, self.allow_invalid))?);
        }
        let options = Options { symptom, good_compiler, renames, allows_invalid: self.allow_invalid };
        let test = Arc::new(BuiltIn { options, expectation: OnceLock::new() });
        Ok(Criterion {
            test: test.clone(),
            fingerprint: digest(&identity),
            command: format!("make -C {}", super::shell_word(folder)),
            file: None,
            built_in: Some(test),
            keep_valid: None,
        })
    }

    /// Refuses the options that a test of the user's own leaves no room for.
    pub fn check_beside_a_script(&self) {
        let SymptomOptions { signature, hang, memory_over } = &self.symptom;
        if signature.is_some() || hang.is_some() || memory_over.is_some() || self.allow_invalid {
            wrong_usage(
                "--signature, --hang, --memory-over and --allow-invalid shape the built-in test; drop them, or your own test",
            );
        } else if self.good_compiler.is_some() && !self.keep_valid {
            wrong_usage("--good-compiler shapes the built-in test; drop it or your own test, or add --keep-valid");
        }
    }

    /// The user's own test, with the guards that `--keep-valid` asks for.
    pub fn guarded(self, script: Criterion) -> Result<Criterion> {
        if !self.keep_valid {
            return Ok(script);
        }
        let good_compiler = self.good_compiler.map(super::locate_compiler).transpose()?;
        let fingerprint = digest(&postcard::to_stdvec(&(script.fingerprint, &good_compiler))?);
        let test = Arc::new(KeepValid::new(script.test, good_compiler));
        Ok(Criterion { test: test.clone(), fingerprint, keep_valid: Some(test), ..script })
    }
}
