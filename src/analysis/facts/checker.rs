//! Finds the errors in one bundle after another, without a build.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;
use toolchain::validity;

use super::reader::Reader;
use super::units::Units;
use crate::analysis::Bundle;
use crate::oracle::Sandbox;
use crate::platform;
use crate::process::Limits;

/// libclang is given up on a unit that takes longer than this. Its first one may have to wait for the disk.
const LEAST_WAIT: Duration = Duration::from_millis(500);
const FIRST_WAIT: Duration = Duration::from_secs(2);
const WAIT_PER_MB: Duration = Duration::from_secs(10);

pub struct Checker {
    reader: Reader,
    sandbox: Sandbox,
    least_wait: Duration,
}

impl Checker {
    pub fn start(clang: &Path, folder: PathBuf, limits: Limits) -> Result<Checker> {
        let reader = Reader::start(clang, &folder, limits)?;
        Ok(Checker { reader, sandbox: Sandbox::new(folder.join("units")), least_wait: FIRST_WAIT })
    }

    pub fn clang(&self) -> &Path {
        &self.reader.clang
    }

    /// What Clang prints for the bundle without its modules, or `None` if it cannot read it to the end. After an error,
    /// this checker is of no more use. A strict reading takes warnings of broken code for errors.
    pub fn errors(&mut self, bundle: &Bundle, is_strict: bool) -> Result<Option<Vec<u8>>> {
        let Ok(units) = Units::new(bundle, self.sandbox.top()) else { return Ok(None) };
        self.sandbox.fill(&units.files, b"")?;
        let megabytes = bundle.snapshot.size().nonblank as f64 / 1e6;
        let wait = std::mem::replace(&mut self.least_wait, LEAST_WAIT) + WAIT_PER_MB.mul_f64(megabytes);
        let flags: &[&str] = if is_strict { &validity::WARNINGS_AS_ERRORS } else { &[] };
        let mut log = Vec::new();
        for unit in &units.list {
            let Some(errors) = self.reader.errors(&units, unit, flags, wait)? else { return Ok(None) };
            log.extend(errors.replace([platform::bytes(&units.top), b"/"].concat(), ""));
        }
        Ok(Some(log))
    }
}
