//! What an imported bundle says about itself, so that it needs no flags on another machine.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use base::path;
use bstr::{BString, ByteSlice};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use toolchain::{Toolchain, flags};

use super::comparison::lasting_text;
use super::{Compiler, Signature, Symptom, installed_compilers};
use crate::platform;
use crate::process::CommandRunner;
use crate::workspace::{Entry, RECORD_OF_THE_BUG, Snapshot};

const FORMAT_VERSION: u32 = 1;

/// It holds no name of the user's code, as it stays in the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remembered {
    format_version: u32,
    failure: String,
    compiler: Release,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hang: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory_over: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    compare_output: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Release {
    name: String,
    version: String,
    target: String,
}

impl Release {
    fn of(program: &BString, runner: &CommandRunner) -> Release {
        let Compiler { toolchain, version, .. } = Compiler::ask(program.clone(), runner);
        let target = runner.output(&[platform::os(program), flags::PRINT_TRIPLE.as_ref()], Path::new("."));
        let name = toolchain.map_or(path::file_name(program).to_str_lossy(), |toolchain| toolchain.driver().into());
        Release { name: name.into(), version, target: target.unwrap_or_default().trim().to_str_lossy().into() }
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let joint = if self.target.is_empty() { "" } else { " for " };
        write!(out, "{} {}{joint}{}", self.name, self.version, self.target)
    }
}

impl Remembered {
    /// `program` is the compiler or the tool that fails.
    pub fn new(
        program: Option<&BString>,
        failure: &Signature,
        symptom: &Symptom,
        runner: &CommandRunner,
    ) -> Remembered {
        Remembered {
            format_version: FORMAT_VERSION,
            failure: failure.outline(),
            compiler: program.map(|program| Release::of(program, runner)).unwrap_or_default(),
            signature: symptom.pattern.as_ref().map(Regex::to_string),
            hang: symptom.hang.map(|limit| limit.as_secs_f64()),
            memory_over: symptom.memory,
            compare_output: symptom.output.is_some(),
        }
    }

    pub fn added_to(&self, tree: &Snapshot) -> Result<Snapshot> {
        let file =
            (RECORD_OF_THE_BUG.as_bytes().into(), Entry::file(format!("{}\n", serde_json::to_string(self)?).into()));
        Ok(tree.changed(&[], vec![file]).unwrap_or(tree.clone()))
    }

    /// `None` if the folder has no such record.
    pub fn read(folder: &Path) -> Result<Option<Remembered>> {
        let file = folder.join(RECORD_OF_THE_BUG);
        if !file.is_file() {
            return Ok(None);
        }
        let unreadable = || format!("cannot read {}; mend it, or remove it", file.display());
        let record: serde_json::Value = serde_json::from_slice(&crate::text::read(&file)?).with_context(unreadable)?;
        if let Some(version) = record["format_version"].as_u64() {
            crate::text::refuse_a_later_format(&file, version, FORMAT_VERSION.into())?;
        }
        let record: Remembered = serde_json::from_value(record).with_context(unreadable)?;
        record.symptom().with_context(unreadable)?;
        Ok(Some(record))
    }

    pub fn symptom(&self) -> Result<Symptom> {
        let pattern = self.signature.as_deref().map(Regex::new).transpose()?;
        let hang = self.hang.map(Duration::try_from_secs_f64).transpose()?;
        let output = self.compare_output.then(|| Symptom::UNKNOWN_OUTPUT.into());
        Ok(Symptom { pattern, hang, memory: self.memory_over, output, is_remote: false })
    }

    /// An installed compiler of the same release, or else of the same series.
    pub fn installed_twin(&self, runner: &CommandRunner) -> Option<BString> {
        let installed = installed_compilers(Some(Toolchain::of_program(self.compiler.name.as_bytes())?), runner);
        let wanted = &self.compiler.version;
        let is_of_the_series = |found: &&Compiler| found.version.split('.').next() == wanted.split('.').next();
        let found = installed.iter().filter(is_of_the_series).max_by_key(|found| found.version == *wanted);
        found.map(|found| found.name.clone())
    }

    /// A sentence, if this is not the compiler that the bundle was made with.
    pub fn remark_on_compiler(&self, program: &BString, runner: &CommandRunner) -> Option<String> {
        let here = Release::of(program, runner);
        (here != self.compiler).then(|| format!("the bundle was made with {}, and this is {here}", self.compiler))
    }

    /// A sentence, if this is not the failure that the bundle was made for.
    pub fn remark_on_failure(&self, found: &Signature) -> Option<String> {
        let found = found.outline();
        if lasting_text(&found) == lasting_text(&self.failure) {
            return None;
        }
        Some(format!("the bundle was made for `{}`, and here it shows `{found}`", self.failure))
    }
}

impl Signature {
    /// Its kind and its message, without the frames and the places that differ between builds of a compiler.
    pub(super) fn outline(&self) -> String {
        let mut plain = self.clone();
        plain.places.clear();
        plain.to_string().split(", at ").next().unwrap_or_default().into()
    }
}
