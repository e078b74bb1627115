//! Tests on this machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use bstr::BString;
use rustc_hash::FxHashSet;

use super::cache::Cache;
use super::fork_servers::{self, ForkServers};
use super::sandbox::{Sandbox, logs_in};
use super::watch::{Forking, Watch};
use super::{Executor, Finished, Job, Reuse, protocol};
use crate::platform::{self, Listener};
use crate::process::{
    Cancel, Exit, Invocation, MachineFault, Origin, Program, Ran, Stop, confinement, environment, run_once,
    with_private_writes,
};
use crate::sync::lock;
use crate::workspace::disk;

/// With less free space than this, a test may have failed for want of it.
const MIN_FREE_BYTES: u64 = 1 << 20;

pub struct LocalSettings {
    pub cache_bytes: u64,
    /// The Makefile's own `SHELL`.
    pub shell: Option<BString>,
    /// Whether a sandbox is kept between tests.
    pub incremental: bool,
    /// Whether Clang may be forked instead of started.
    pub forks: bool,
}

/// What all workers share.
struct Common {
    settings: LocalSettings,
    cache: Cache,
    /// The folder that leads `PATH`, in which each compiler's name is a link to the shim.
    links: PathBuf,
    /// The compilers that have been seen to work.
    compilers: Mutex<FxHashSet<BString>>,
    /// Whether the first watched program succeeded with a killed compiler, as a test for a hang under `ulimit -t` does.
    kills_are_wanted: OnceLock<bool>,
    /// Whether the shim has stood in for the test's compilers, and so tells what they read.
    sees_compilers: AtomicBool,
}

/// One worker. It stays at one path, which some PCMs record.
pub struct Local {
    /// The only folder in which a confined test is free, so that it cannot harm the cache or other workers.
    home: PathBuf,
    sandbox: Sandbox,
    fork_servers: ForkServers,
    common: Arc<Common>,
}

impl Local {
    pub fn executors(scratch: &Path, workers: usize, settings: LocalSettings) -> io::Result<Vec<Box<dyn Executor>>> {
        let links = scratch.join("bin");
        let program = scratch.join("modshrink");
        platform::link_own_program(&program)?;
        link_compilers(&links, &program)?;
        fork_servers::write_library(scratch)?;
        let cache = Cache::new(scratch.join("cache"), settings.cache_bytes)?;
        let common = Arc::new(Common {
            settings,
            cache,
            links,
            compilers: Mutex::default(),
            kills_are_wanted: OnceLock::new(),
            sees_compilers: false.into(),
        });
        let executor = |worker: usize| -> Box<dyn Executor> {
            // With a fixed width, no worker's path is the start of another's.
            let home = scratch.join(format!("w{worker:04}"));
            let fork_servers = ForkServers::new(home.clone());
            Box::new(Local { sandbox: Sandbox::new(home.join("tree")), fork_servers, home, common: common.clone() })
        };
        Ok((0..workers).map(executor).collect())
    }

    fn run_cold(&self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let top = self.home.join("cold");
        disk::remove(&top)?;
        disk::write_tree(&job.tree, &top)?;
        fs::create_dir_all(top.join(platform::path(&invocation.dir)))?;
        let ran = run_once(invocation, &top, job.limits, cancel, None).map(Ran::into_pair);
        let logs = if matches!(ran, Ok((Exit::SUCCESS, _))) { Vec::new() } else { logs_in(&top, &job.tree) };
        disk::remove(&top)?;
        ran.map(|ran| Finished { logs, ..Finished::unwatched(ran) })
    }

    fn run_watched(&self, job: &Job, mut invocation: Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let socket = self.home.join("socket");
        let _ = fs::remove_file(&socket);
        let listener = platform::at_socket(&socket, Listener::bind)?;
        invocation.env.extend(self.shim_environment(socket));
        let forking = self.may_fork(job).then_some(Forking { servers: &self.fork_servers, limits: job.limits });
        let watch = Watch::new(&self.sandbox, &self.home, &self.common.cache, job.reuse, forking, cancel);
        // The scope ends the talk with every shim before the sandbox changes again.
        let ran = std::thread::scope(|scope| {
            let watch = &watch;
            let serve = |stream| {
                scope.spawn(move || watch.serve(&stream));
            };
            run_once(&invocation, self.sandbox.top(), job.limits, cancel, Some((&listener, &serve)))
        });
        // A supervisor tells the original's memory when it ends, and each test for flakiness needs new addresses.
        if job.limits.origin == Origin::Original {
            self.fork_servers.stop_all();
        }
        let ran = ran?;
        let (compilations, missing) = watch.finish();
        let mut compilers = lock(&self.common.compilers);
        if let Some(name) = missing
            && compilers.contains(&name)
        {
            return Err(Stop::Fault(format!("the compiler {name} has vanished; restore it")));
        }
        let outside = compilations.iter().filter(|command| command.program.starts_with(b"/"));
        compilers.extend(outside.filter_map(|command| command.words.first().cloned()));
        if job.limits.origin == Origin::Original && !compilations.is_empty() {
            self.common.sees_compilers.store(true, Relaxed);
        }
        Ok(if compilations.is_empty() {
            Finished::of(ran)
        } else {
            Finished { compilations, ..Finished::unwatched(ran.into_pair()) }
        })
    }

    /// A fork has addresses of its own, on which a flaky bug may depend, and would not see the test's private folders.
    fn may_fork(&self, job: &Job) -> bool {
        let is_steady = job.attempts == 1 && !job.limits.fixed_addresses;
        self.common.settings.forks && job.reuse == Reuse::Shared && is_steady && !confinement::has_own_mounts()
    }

    fn shim_environment(&self, socket: PathBuf) -> Vec<(OsString, OsString)> {
        let links = &self.common.links;
        let inherited = |name: &str| environment::inherited(name).unwrap_or_default();
        let joined = |parts: &[&[u8]]| platform::os(&parts.concat()).to_owned();
        let mut env = vec![
            ("PATH", joined(&[platform::bytes(links), b":", platform::bytes(&inherited("PATH"))])),
            (protocol::LINKS, links.into()),
            (protocol::SOCKET, socket.into()),
            (protocol::REAL_SHELL, joined(&[self.common.settings.shell.as_ref().map_or(b"", |shell| shell)])),
            // Ccache would take our link for the compiler.
            ("CCACHE_DISABLE", "1".into()),
        ];
        // PATH misses a compiler that is named with its folder. Make splits SHELL at blanks.
        let shell = links.join(protocol::SHELL_NAME);
        if base::shell::quote(platform::bytes(&shell)) == platform::bytes(&shell) {
            env.push((
                "MAKEFLAGS",
                joined(&[platform::bytes(&inherited("MAKEFLAGS")), b" SHELL=", platform::bytes(&shell)]),
            ));
        }
        env.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn run_in_sandbox(&mut self, job: &Job, mut invocation: Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        invocation.lists_headers = !self.common.sees_compilers.load(Relaxed) && invocation.program != Program::Make;
        if !self.common.settings.incremental {
            disk::remove(self.sandbox.top())?;
            self.sandbox = Sandbox::new(self.sandbox.top().to_owned());
        }
        self.sandbox.fill(&job.tree, &invocation.dir)?;
        let mut finished = if job.reuse == Reuse::Unwatched {
            Finished::of(run_once(&invocation, self.sandbox.top(), job.limits, cancel, None)?)
        } else {
            self.run_watched(job, invocation, cancel)?
        };
        if finished.compilations.is_empty() {
            finished.logs = logs_in(self.sandbox.top(), &job.tree);
        }
        Ok(finished)
    }

    /// Tells a failure that the machine has caused from one that the candidate has.
    fn fault_in(&self, finished: &Finished) -> Option<MachineFault> {
        let compiler_was_killed = finished.compilations.iter().any(|command| command.exit == Exit::KILLED);
        let has_succeeded = finished.exit == Exit::SUCCESS;
        // A script that only asks for a failure would take the OOM killer for the bug.
        let is_watched = !finished.compilations.is_empty();
        let kills_are_wanted =
            is_watched && *self.common.kills_are_wanted.get_or_init(|| compiler_was_killed && has_succeeded);
        let has_an_unwanted_kill = compiler_was_killed && !kills_are_wanted;
        if has_succeeded && !has_an_unwanted_kill {
            return None;
        }
        if platform::free_bytes(&self.home) < MIN_FREE_BYTES {
            return Some(MachineFault::FullDisk);
        }
        let mut outputs = vec![&finished.output[..], &finished.logs[..]];
        outputs.extend(finished.compilations.iter().map(|command| &command.diagnostics[..]));
        if let Some((fault, _)) = MachineFault::reported_in(&outputs) {
            return Some(fault);
        }
        if finished.exit == Exit::KILLED || compiler_was_killed { Some(MachineFault::Killed) } else { None }
    }
}

impl Executor for Local {
    fn run(&mut self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop> {
        let temp = self.home.join("tmp");
        let invocation = invocation.clone().with_temp_folder(&temp).within(&self.home);
        let mut run_afresh = || {
            disk::remove(&temp)?;
            fs::create_dir_all(&temp)?;
            match job.reuse {
                Reuse::Cold => self.run_cold(job, &invocation, cancel),
                _ => self.run_in_sandbox(job, invocation.clone(), cancel),
            }
        };
        let finished = toolchain::until_no_flag_is_refused(|| with_private_writes(job.limits.origin, &mut run_afresh))?;
        match self.fault_in(&finished) {
            Some(fault) => Err(fault.into()),
            None => Ok(finished),
        }
    }
}

/// Links the name of every compiler on PATH to this binary.
fn link_compilers(links: &Path, program: &Path) -> io::Result<()> {
    fs::create_dir_all(links)?;
    let mut names = platform::names_on_path();
    names.retain(|name| toolchain::compiler::family(platform::bytes(name)).is_some());
    names.insert(protocol::SHELL_NAME.into());
    for name in names {
        platform::symlink(program, links.join(name))?;
    }
    Ok(())
}
