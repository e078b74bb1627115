//! Finds the errors in a bundle without a build, through a process that keeps libclang loaded.

use std::ffi::CString;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::{BString, ByteSlice};
use toolchain::{indexer, syntax_check, validity};

use super::units::Units;
use crate::analysis::Bundle;
use crate::oracle::{Sandbox, receive, send};
use crate::platform::{self, Listener, Stream};
use crate::process::{Invocation, Limits, Resident, TICK};
use crate::workspace::disk;

/// With this first argument, this binary acts as the checker.
pub const CHECKER: &str = "--act-as-checker";
const SOCKET: &str = "socket";
/// libclang is given up on a unit that takes longer than this. Its first one may have to wait for the disk.
const LEAST_WAIT: Duration = Duration::from_millis(500);
const FIRST_WAIT: Duration = Duration::from_secs(2);
const WAIT_PER_MB: Duration = Duration::from_secs(10);

/// A folder, and the command that reads a unit there.
type Request = (BString, Vec<BString>);

pub fn act_as_checker() -> Result<()> {
    let checker = syntax_check::Checker::load().map_err(|cause| anyhow!(cause))?;
    let stream = Stream::connect(SOCKET)?;
    loop {
        let (dir, words): Request = receive(&stream)?;
        std::env::set_current_dir(platform::path(&dir))?;
        let command: Vec<_> = words.into_iter().map(CString::new).collect::<Result<_, _>>()?;
        send(&stream, &checker.errors(&command))?;
    }
}

pub struct Checker {
    pub clang: PathBuf,
    sandbox: Sandbox,
    stream: Stream,
    least_wait: Duration,
    _process: Resident,
}

impl Checker {
    pub fn start(clang: &Path, folder: PathBuf, limits: Limits) -> Result<Checker> {
        let library = indexer::library_of(clang).context("there is no libclang")?;
        disk::remove(&folder)?;
        std::fs::create_dir_all(&folder)?;
        let listener = platform::at_socket(&folder.join(SOCKET), Listener::bind)?;
        let mut invocation = Invocation::new([std::env::current_exe()?.as_os_str(), CHECKER.as_ref()]);
        invocation.env.push((indexer::LIBRARY_VARIABLE.into(), library.into()));
        let process = Resident::start(invocation.with_temp_folder(&folder), &folder, limits)?;
        while !platform::readable(&[listener.as_fd()], TICK)[0] {
            ensure!(!process.has_ended(), "libclang cannot be loaded");
        }
        let (stream, _) = listener.accept()?;
        let sandbox = Sandbox::new(folder.join("units"));
        Ok(Checker { clang: clang.into(), sandbox, stream, least_wait: FIRST_WAIT, _process: process })
    }

    /// What Clang prints for the bundle without its modules, or `None` if it cannot read it to the end. After an error,
    /// this checker is of no more use. A strict reading takes warnings of broken code for errors.
    pub fn errors(&mut self, bundle: &Bundle, is_strict: bool) -> Result<Option<Vec<u8>>> {
        let Ok(units) = Units::new(bundle, self.sandbox.top()) else { return Ok(None) };
        self.sandbox.fill(&units.files, b"")?;
        let least_wait = std::mem::replace(&mut self.least_wait, LEAST_WAIT);
        let megabytes = bundle.snapshot.size().nonblank as f64 / 1e6;
        self.stream.set_read_timeout(Some(least_wait + WAIT_PER_MB.mul_f64(megabytes)))?;
        let mut log = Vec::new();
        for unit in &units.list {
            let words = [self.clang.as_os_str()].into_iter().chain(unit.arguments.iter().map(AsRef::as_ref));
            let dir = units.top.join(platform::path(&unit.dir));
            std::fs::create_dir_all(&dir)?;
            let mut words: Vec<BString> = words.map(|word| platform::bytes(word).into()).collect();
            if is_strict {
                words.extend(validity::WARNINGS_AS_ERRORS.map(BString::from));
            }
            let request: Request = (platform::bytes(&dir).into(), words);
            send(&self.stream, &request)?;
            let Some(errors): Option<BString> = receive(&self.stream)? else { return Ok(None) };
            log.extend(errors.replace([platform::bytes(&units.top), b"/"].concat(), ""));
        }
        Ok(Some(log))
    }
}
