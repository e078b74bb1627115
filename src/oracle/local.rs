//! Tests on this machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashSet;

use super::cache::Cache;
use super::sandbox::Sandbox;
use super::watch::Watch;
use super::{Executor, Finished, Job, Reuse, shim};
use crate::platform::{self, Listener};
use crate::process::{Cancel, Exit, Invocation, Stop, run_process, run_serving};
use crate::sync::lock;
use crate::workspace::disk;

/// Below this, a failed test may have failed for want of space.
const LEAST_FREE_BYTES: u64 = 1 << 20;

pub struct LocalSettings {
    pub cache_bytes: u64,
    /// The Makefile's own `SHELL`.
    pub shell: Option<BString>,
    /// Whether a sandbox is kept between tests.
    pub incremental: bool,
}

struct Common {
    settings: LocalSettings,
    cache: Cache,
    links: PathBuf,
    /// The compilers that have been seen to work.
    compilers: Mutex<FxHashSet<BString>>,
    /// Whether the first watched program succeeded with a killed compiler, as a test for a hang under `ulimit -t` does.
    kills_are_wanted: OnceLock<bool>,
}

/// One worker. It stays at one path, which some PCMs record.
pub struct Local {
    /// The only folder in which a confined test is free, so that it cannot harm the cache or other workers.
    home: &'static Path,
    sandbox: Sandbox,
    common: Arc<Common>,
}

impl Local {
    pub fn executors(scratch: &Path, workers: usize, settings: LocalSettings) -> io::Result<Vec<Box<dyn Executor>>> {
        let links = scratch.join("bin");
        let program = scratch.join("modshrink");
        platform::link_own_program(&program)?;
        link_compilers(&links, &program)?;
        let cache = Cache::new(scratch.join("cache"), settings.cache_bytes)?;
        let common =
            Arc::new(Common { settings, cache, links, compilers: Mutex::default(), kills_are_wanted: OnceLock::new() });
        let executor = |worker: usize| -> Box<dyn Executor> {
            // With a fixed width, no worker's path is the start of another's.
            let home = scratch.join(format!("w{worker:04}")).leak();
            Box::new(Local { sandbox: Sandbox::new(home.join("tree")), home, common: common.clone() })
        };
        Ok((0..workers).map(executor).collect())
    }

    fn run_cold(&self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let top = self.home.join("cold");
        disk::remove(&top)?;
        disk::write_tree(&job.tree, &top)?;
        fs::create_dir_all(top.join(platform::path(&invocation.dir)))?;
        let ran = run_process(invocation, &top, job.limits, cancel);
        let logs = if matches!(ran, Ok((Exit::SUCCESS, _))) {
            Vec::new()
        } else {
            Sandbox::logs_in(&top, |name| job.tree.get(name).is_some())
        };
        disk::remove(&top)?;
        ran.map(|ran| Finished { logs, ..Finished::unwatched(ran) })
    }

    fn run_watched(&self, job: &Job, mut invocation: Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let socket = self.home.join("socket");
        let _ = fs::remove_file(&socket);
        let listener = platform::at_socket(&socket, Listener::bind)?;
        invocation.env.extend(self.shim_environment(socket));
        let watch = Watch::new(&self.sandbox, self.home, &self.common.cache, job.reuse);
        // The scope ends every conversation before the sandbox changes again.
        let (exit, output) = std::thread::scope(|scope| {
            let watch = &watch;
            let serve = |stream| drop(scope.spawn(move || watch.serve(&stream)));
            run_serving(&invocation, self.sandbox.top(), job.limits, cancel, Some((&listener, &serve)))
        })?;
        let (compilations, missing) = watch.finish();
        let mut compilers = lock(&self.common.compilers);
        if let Some(name) = missing.filter(|name| compilers.contains(name)) {
            return Err(Stop::Fault(format!("the compiler {name} has vanished; restore it")));
        }
        let outside = compilations.iter().filter(|command| command.program.starts_with(b"/"));
        compilers.extend(outside.filter_map(|command| command.words.first().cloned()));
        Ok(Finished { compilations, ..Finished::unwatched((exit, output)) })
    }

    fn shim_environment(&self, socket: PathBuf) -> Vec<(OsString, OsString)> {
        let links = &self.common.links;
        let inherited = |name: &str| std::env::var_os(name).unwrap_or_default();
        let joined = |parts: &[&[u8]]| platform::os(&parts.concat()).to_owned();
        let mut env = vec![
            ("PATH", joined(&[platform::bytes(links), b":", platform::bytes(&inherited("PATH"))])),
            (shim::LINKS, links.into()),
            (shim::SOCKET, socket.into()),
            (shim::REAL_SHELL, joined(&[self.common.settings.shell.as_ref().map_or(b"", |shell| shell)])),
            // It would take our link for the compiler.
            ("CCACHE_DISABLE", "1".into()),
        ];
        // PATH misses a compiler that is named with its folder. Make splits SHELL at blanks.
        let shell = links.join(shim::SHELL_NAME);
        if base::shell::quote(platform::bytes(&shell)) == platform::bytes(&shell) {
            env.push((
                "MAKEFLAGS",
                joined(&[platform::bytes(&inherited("MAKEFLAGS")), b" SHELL=", platform::bytes(&shell)]),
            ));
        }
        env.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn run_in_sandbox(&mut self, job: &Job, invocation: Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        if !self.common.settings.incremental {
            disk::remove(self.sandbox.top())?;
            self.sandbox = Sandbox::new(self.sandbox.top().to_owned());
        }
        self.sandbox.fill(&job.tree, &invocation.dir)?;
        let mut finished = if job.reuse == Reuse::Unwatched {
            Finished::unwatched(run_process(&invocation, self.sandbox.top(), job.limits, cancel)?)
        } else {
            self.run_watched(job, invocation, cancel)?
        };
        if finished.compilations.is_empty() {
            finished.logs = Sandbox::logs_in(self.sandbox.top(), |name| job.tree.get(name).is_some());
        }
        Ok(finished)
    }

    /// A failure that the machine has caused, and the candidate has not.
    fn fault_in(&self, finished: &Finished) -> Option<String> {
        let texts = || {
            finished.compilations.iter().map(|command| &command.diagnostics).chain([&finished.output, &finished.logs])
        };
        let killed = finished.exit == Exit::KILLED
            || finished.compilations.iter().any(|command| command.exit == Exit::KILLED)
            || texts().any(|text| crate::process::SIGNS_OF_A_KILL.iter().any(|sign| text.contains_str(sign)));
        if platform::free_bytes(self.home) < LEAST_FREE_BYTES
            || texts().any(|text| text.contains_str(crate::process::SIGN_OF_A_FULL_DISK))
        {
            return Some(crate::process::full_disk());
        }
        killed.then(|| "a test was killed, probably for want of memory; use fewer jobs, or --memory-limit".into())
    }
}

impl Executor for Local {
    fn run(&mut self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let job = &Job { limits: job.limits.within(self.home), ..job.clone() };
        let temp = self.home.join("tmp");
        disk::remove(&temp)?;
        fs::create_dir_all(&temp)?;
        let mut invocation = invocation.clone();
        let private = [
            ("TMPDIR".into(), temp.clone().into()),
            ("CLANG_MODULE_CACHE_PATH".into(), temp.join("module-cache").into()),
        ];
        invocation.env.splice(..0, private);
        let finished = match job.reuse {
            Reuse::Cold => self.run_cold(job, &invocation, cancel)?,
            _ => self.run_in_sandbox(job, invocation, cancel)?,
        };
        // A script that only asks for a failure would take the OOM killer for the bug.
        let killed = finished.compilations.iter().any(|command| command.exit == Exit::KILLED);
        let is_watched = !finished.compilations.is_empty();
        let wanted =
            is_watched && *self.common.kills_are_wanted.get_or_init(|| killed && finished.exit == Exit::SUCCESS);
        match (finished.exit != Exit::SUCCESS || (killed && !wanted)).then(|| self.fault_in(&finished)).flatten() {
            Some(fault) => Err(Stop::Fault(fault)),
            None => Ok(finished),
        }
    }
}

/// Links the name of every compiler on PATH to this binary.
fn link_compilers(links: &Path, program: &Path) -> io::Result<()> {
    fs::create_dir_all(links)?;
    let search = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&search).filter_map(|dir| fs::read_dir(dir).ok()).flatten().flatten();
    let mut names: FxHashSet<_> = programs.map(|program| program.file_name()).collect();
    names.retain(|name| toolchain::compiler::family(platform::bytes(name)).is_some());
    names.insert(shim::SHELL_NAME.into());
    names.iter().try_for_each(|name| platform::symlink(program, links.join(name)))
}
