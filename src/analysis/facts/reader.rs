//! A child process that keeps libclang loaded, and indexes or checks one unit after another.
//!
//! libclang may crash or hang, and may share the bug that is being reduced, so it never runs in the main process.

use std::ffi::CString;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toolchain::indexer::{self, Index};
use toolchain::syntax_check;

use super::units::{Unit, Units};
use crate::oracle::{receive, send};
use crate::platform::{self, Listener, Stream};
use crate::process::{Cancel, Invocation, Limits, Resident, TICK};
use crate::workspace::disk;

/// With this first argument, this binary acts as the reader.
pub const READER: &str = "--act-as-reader";
const SOCKET: &str = "socket";

#[derive(Serialize, Deserialize)]
enum Task {
    Index,
    Check,
}

/// A task, a folder, and the command that reads a unit there.
type Request = (Task, BString, Vec<BString>);

pub fn act_as_reader() -> Result<()> {
    let checker = syntax_check::Checker::load().map_err(|cause| anyhow!(cause))?;
    let stream = Stream::connect(SOCKET)?;
    loop {
        let (task, dir, words): Request = receive(&stream)?;
        std::env::set_current_dir(platform::path(&dir))?;
        let command: Vec<_> = words.into_iter().map(CString::new).collect::<Result<_, _>>()?;
        match task {
            Task::Index => send(&stream, &indexer::index(&checker, &command))?,
            Task::Check => send(&stream, &checker.errors(&command))?,
        }
    }
}

/// The error of a reader that has not answered in time.
#[derive(Debug)]
pub struct TooSlow;

impl std::fmt::Display for TooSlow {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("it does not end")
    }
}

/// After any error, a reader is of no more use.
pub struct Reader {
    pub clang: PathBuf,
    stream: Stream,
    _process: Resident,
}

impl Reader {
    /// The process gets `folder` to itself, and may read files anywhere.
    pub fn start(clang: &Path, folder: &Path, limits: Limits) -> Result<Reader> {
        let library = indexer::library_of(clang).context("there is no libclang")?;
        disk::remove(folder)?;
        std::fs::create_dir_all(folder)?;
        let listener = platform::at_socket(&folder.join(SOCKET), Listener::bind)?;
        let mut invocation = Invocation::new([std::env::current_exe()?.as_os_str(), READER.as_ref()]);
        invocation.env.push((indexer::LIBRARY_VARIABLE.into(), library.into()));
        let process = Resident::start(invocation.with_temp_folder(folder), folder, limits)?;
        while !platform::readable(&[listener.as_fd()], TICK)[0] {
            ensure!(!process.has_ended(), "libclang cannot be loaded");
        }
        Ok(Reader { clang: clang.into(), stream: listener.accept()?.0, _process: process })
    }

    /// What each name in a unit refers to.
    pub(super) fn index(&self, units: &Units, unit: &Unit, wait: Duration, cancel: &Cancel) -> Result<Index> {
        send(&self.stream, &self.request(Task::Index, units, unit, &[])?)?;
        self.answer::<Result<Index, String>>(wait, cancel)?.map_err(|cause| anyhow!(cause))
    }

    /// What Clang prints for a unit with these further flags, or `None` if it cannot read it to the end.
    pub(super) fn errors(&self, units: &Units, unit: &Unit, flags: &[&str], wait: Duration) -> Result<Option<BString>> {
        send(&self.stream, &self.request(Task::Check, units, unit, flags)?)?;
        self.answer(wait, &Cancel::default())
    }

    fn request(&self, task: Task, units: &Units, unit: &Unit, flags: &[&str]) -> Result<Request> {
        let dir = units.top.join(platform::path(&unit.dir));
        std::fs::create_dir_all(&dir)?;
        let mut words: Vec<BString> = vec![platform::bytes(&self.clang).into()];
        words.extend(unit.arguments.iter().map(|word| platform::bytes(word).into()));
        words.extend(flags.iter().copied().map(BString::from));
        Ok((task, platform::bytes(&dir).into(), words))
    }

    fn answer<T: DeserializeOwned>(&self, wait: Duration, cancel: &Cancel) -> Result<T> {
        let deadline = Instant::now() + wait;
        while !platform::readable(&[self.stream.as_fd()], TICK)[0] {
            ensure!(!cancel.fired(), "it was cancelled");
            ensure!(Instant::now() < deadline, TooSlow);
        }
        receive(&self.stream).map_err(|_| anyhow!("it has crashed"))
    }
}
