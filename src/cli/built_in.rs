//! The options that say what the bug is and what keeps the code valid.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use clap::Args;
use regex::bytes::Regex;

use super::bundle::Setup;
use super::options::{seconds, size};
use super::{locate_control, wrong_usage};
use crate::engine::Criterion;
use crate::failure::{BuiltIn, Control, KeepValid, Options, Regression, Resource, Symptom};
use crate::process::CommandRunner;
use crate::workspace::digest;

/// For bugs that do not make a command fail. Reducing, import and export all take these.
#[derive(Args, Clone, Default)]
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
    /// The bug is a program that succeeds, and prints something else than its control's does
    #[arg(long, conflicts_with_all = ["signature", "hang", "memory_over"])]
    compare_output: bool,
}

impl SymptomOptions {
    pub fn symptom(self) -> Symptom {
        let output = self.compare_output.then(|| Symptom::UNKNOWN_OUTPUT.into());
        Symptom { pattern: self.signature, hang: self.hang, memory: self.memory_over, output, is_remote: false }
    }

    /// A build that succeeds does not say which of its programs has printed something wrong.
    pub fn refuse_comparison(&self) {
        if self.compare_output {
            wrong_usage(
                "--compare-output needs a bundle whose Makefile runs the program; write one, and run `modshrink \
                 --compare-output DIR`",
            );
        }
    }
}

const NOT_FOR_A_REGRESSION: [&str; 7] =
    ["signature", "hang", "memory_over", "compare_output", "good_compiler", "keep_valid", "remote"];
const USUAL_RATIO: f64 = 3.0;

fn ratio(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|ratio: &f64| ratio.is_finite() && *ratio > 1.0).ok_or("give a number above 1".into())
}

/// Keeps what a compiler alone has always given, so that saved runs carry on.
fn identity_of(control: &Option<Control>) -> Option<BString> {
    control.as_ref().map(|control| control.compiler().cloned().unwrap_or(control.to_string().into()))
}

#[derive(Args, Default)]
#[command(next_help_heading = "The bug, and valid code")]
pub struct BuiltInOptions {
    #[command(flatten)]
    symptom: SymptomOptions,
    /// The bug is a command that takes --ratio times the CPU time that it does with this compiler
    #[arg(long, value_name = "CXX", group = "regression", conflicts_with_all = NOT_FOR_A_REGRESSION)]
    slower_than: Option<PathBuf>,
    /// The bug is a command that takes --ratio times the peak memory that it does with this compiler
    #[arg(long, value_name = "CXX", group = "regression", conflicts_with_all = NOT_FOR_A_REGRESSION)]
    bigger_than: Option<PathBuf>,
    /// For those two [default: 3]
    #[arg(long, value_name = "FACTOR", value_parser = ratio, requires = "regression")]
    ratio: Option<f64>,
    /// Use this compiler in the place of the Makefile's
    #[arg(long, value_name = "CXX")]
    compiler: Option<PathBuf>,
    /// A compiler without the bug, which must accept every candidate. Flags may follow, as in 'g++ -O0'
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    /// Without a test: let the result be invalid code, and go on with no control or no frames
    #[arg(long, conflicts_with = "compare_output")]
    allow_invalid: bool,
    /// With a test: also keep the code valid, and its program free of undefined behaviour
    #[arg(long, conflicts_with = "allow_invalid")]
    keep_valid: bool,
}

impl BuiltInOptions {
    /// For a bundle that remembers its bug.
    pub fn plain(good_compiler: Option<PathBuf>, allow_invalid: bool) -> BuiltInOptions {
        BuiltInOptions { good_compiler, allow_invalid, ..BuiltInOptions::default() }
    }

    /// The test of `modshrink DIR`.
    pub fn criterion(self, folder: &Path, is_remote: bool) -> Result<Criterion> {
        let good_compiler = self.good_compiler.map(locate_control).transpose()?;
        let setup = Setup::of(folder, self.symptom.symptom(), self.compiler)?;
        let command = format!("make -C {}", super::shell_word(folder));
        let resource = if self.slower_than.is_some() { Resource::Time } else { Resource::Memory };
        if let Some(other) = self.slower_than.or(self.bigger_than) {
            let (other, ratio) = (locate_control(other)?, self.ratio.unwrap_or(USUAL_RATIO));
            let fingerprint = digest(&postcard::to_stdvec(&(resource, ratio, &other))?);
            let (test, found) =
                Regression::find(&setup.open(folder)?, resource, ratio, other, &CommandRunner::new(None)?)?;
            crate::human::note(found);
            let (test, compiler) = (Arc::new(test), setup.compiler);
            return Ok(Criterion {
                test,
                fingerprint,
                command,
                compiler,
                file: None,
                built_in: None,
                keep_valid: None,
            });
        }
        let Setup { symptom, compiler, remembered } = setup;
        let symptom = Symptom { is_remote, ..symptom };
        let mut identity = postcard::to_stdvec(&(
            symptom.pattern.as_ref().map(Regex::as_str),
            identity_of(&good_compiler),
            symptom.hang,
        ))?;
        // A run without these options carries on from one of the first release, which had none of them.
        if symptom.memory.is_some() || self.allow_invalid {
            identity.extend(postcard::to_stdvec(&(symptom.memory, self.allow_invalid))?);
        }
        identity.extend(symptom.output.iter().flat_map(|output| output.bytes()));
        let options = Options { symptom, good_compiler, allows_invalid: self.allow_invalid, remembered };
        let test = Arc::new(BuiltIn { options, expectation: OnceLock::new() });
        Ok(Criterion {
            test: test.clone(),
            fingerprint: digest(&identity),
            command,
            compiler,
            file: None,
            built_in: Some(test),
            keep_valid: None,
        })
    }

    /// Refuses the options that a test of the user's own leaves no room for.
    pub fn check_beside_a_script(&self) {
        let SymptomOptions { signature, hang, memory_over, compare_output } = &self.symptom;
        if signature.is_some() || hang.is_some() || memory_over.is_some() || *compare_output || self.allow_invalid {
            wrong_usage(
                "--signature, --hang, --memory-over, --compare-output and --allow-invalid shape the built-in test; drop them, or your own test",
            );
        } else if self.slower_than.is_some() || self.bigger_than.is_some() || self.compiler.is_some() {
            wrong_usage(
                "--slower-than, --bigger-than and --compiler take a folder with a Makefile; drop them, or your own test",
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
        let good_compiler = self.good_compiler.map(locate_control).transpose()?;
        let fingerprint = digest(&postcard::to_stdvec(&(script.fingerprint, identity_of(&good_compiler)))?);
        let test = Arc::new(KeepValid::new(script.test, good_compiler));
        Ok(Criterion { test: test.clone(), fingerprint, keep_valid: Some(test), ..script })
    }
}
