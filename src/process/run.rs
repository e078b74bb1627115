//! Running one program under a [supervisor](super::supervisor), within limits.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::supervisor::{self, Ending, Report, Settings};
use super::{Cancel, Exit, Invocation, Limits, Origin, Stop, TICK, confinement, environment, with_private_writes};
use crate::platform::{self, Listener, Rules, Stream};

/// A listener, and what is done with each connection to it.
type Server<'a> = (&'a Listener, &'a dyn Fn(Stream));

/// The start and the end of an output of any length.
#[derive(Default)]
pub struct Capped {
    bytes: Vec<u8>,
}

impl Capped {
    const PART: usize = 4 << 20;

    pub fn push(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        if self.bytes.len() > 3 * Self::PART {
            self.bytes.drain(Self::PART..self.bytes.len() - Self::PART);
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

pub struct Ran {
    pub exit: Exit,
    pub output: Vec<u8>,
    /// The headers that it has read outside its folder, if those were asked for.
    pub headers: Vec<OsString>,
}

impl Ran {
    pub fn into_pair(self) -> (Exit, Vec<u8>) {
        (self.exit, self.output)
    }
}

/// Runs a program below `top`, and returns how it ended and what it printed on both streams. The program must bear
/// being started again, as it is when it needs another private folder.
pub fn run_process(
    invocation: &Invocation,
    top: &Path,
    limits: Limits,
    cancel: &Cancel,
) -> Result<(Exit, Vec<u8>), Stop> {
    with_private_writes(limits.origin, || run_once(invocation, top, limits, cancel, None)).map(Ran::into_pair)
}

/// One try, for a caller that prepares the folder anew for each. It serves connections for as long as the program runs.
pub fn run_once(
    invocation: &Invocation,
    top: &Path,
    limits: Limits,
    cancel: &Cancel,
    server: Option<Server>,
) -> Result<Ran, Stop> {
    let mut rules = confinement::rules_for(limits.origin);
    if let Some(rules) = &mut rules {
        if let Some(folder) = &invocation.own_folder {
            rules.writable.push(folder.canonicalize()?.into());
            rules.lists_headers = invocation.lists_headers;
        }
        rules.may_log = invocation.may_log;
        if !invocation.may_log {
            rules.logs.clear();
        }
    }
    let (report, output) = run_supervised(invocation, top, limits, rules, cancel, server)?;
    if limits.origin == Origin::Original {
        confinement::learn_from_original(report.peak_memory, report.private_logs)?;
    }
    match report.ending {
        Ending::Ended(exit) => Ok(Ran { exit, output, headers: report.headers }),
        Ending::Stopped => Err(Stop::Timeout(output)),
        Ending::OutOfMemory => Err(Stop::OutOfMemory),
        Ending::Denied(denial) => Err(Stop::Denied(denial)),
    }
}

pub(super) fn run_supervised(
    invocation: &Invocation,
    top: &Path,
    limits: Limits,
    rules: Option<Rules>,
    cancel: &Cancel,
    server: Option<Server>,
) -> Result<(Report, Vec<u8>), Stop> {
    let (control, their_control) = Stream::pair()?;
    let control = Arc::new(control);
    cancel.watch(&control)?;
    let (reader, writer) = io::pipe()?;
    let settings = Settings { memory: limits.memory, fixed_addresses: limits.fixed_addresses, rules };
    let mut supervisor = start_supervisor(invocation, top, &settings, limits.origin, (their_control, writer))?;
    let output = wait_for_the_end(&control, reader, limits.time, server)?;

    let mut message = Vec::new();
    let _ = (&*control).read_to_end(&mut message);
    supervisor.wait()?;
    if cancel.fired() {
        return Err(Stop::Cancelled);
    }
    match postcard::from_bytes(&message) {
        Ok(Ok(report)) => Ok((report, output)),
        Ok(Err(cause)) => Err(Stop::Fault(cause)),
        Err(_) => Err(Stop::Fault("the test's supervisor was killed; is the machine out of memory?".into())),
    }
}

fn start_supervisor(
    invocation: &Invocation,
    top: &Path,
    settings: &Settings,
    origin: Origin,
    (control, output): (Stream, PipeWriter),
) -> io::Result<Child> {
    // Collecting the components drops a final slash, which `PWD` must not have.
    let dir: PathBuf = top.join(platform::path(&invocation.dir)).components().collect();
    let mut command = Command::new(platform::own_program());
    platform::name_program(&mut command, supervisor::NAME);
    platform::in_own_group(&mut command);
    command.arg(serde_json::to_string(settings)?).args(&invocation.words).current_dir(&dir).env("PWD", &dir);
    if settings.rules.is_some() {
        command.envs(environment::NO_OUTSIDE_CACHES);
    }
    if origin != Origin::User {
        for name in environment::of_an_outer_make() {
            command.env_remove(name);
        }
    }
    if let Some((_, folder)) = invocation.env.iter().rfind(|(name, _)| name == toolchain::environment::CACHE_HOME) {
        environment::share_debug_files(Path::new(folder));
    }
    for name in &invocation.hidden_variables {
        command.env_remove(name);
    }
    command.envs(invocation.env.iter().cloned());
    command.stdin(OwnedFd::from(control)).stdout(output.try_clone()?).stderr(output).spawn()
}

/// Collects the program's output until its supervisor reports, and asks that to end it once the time is up.
fn wait_for_the_end(
    control: &Stream,
    mut pipe: PipeReader,
    time_limit: Duration,
    server: Option<Server>,
) -> io::Result<Vec<u8>> {
    const CONTROL: usize = 0;
    const PIPE: usize = 1;
    const LISTENER: usize = 2;
    let mut output = Capped::default();
    let mut buffer = vec![0; 1 << 16];
    let mut pipe_is_open = true;
    let mut spent = Duration::ZERO;
    let mut last_look = Instant::now();
    loop {
        // A closed pipe is always readable, so the control stream takes its place.
        let mut files = vec![control.as_fd(), if pipe_is_open { pipe.as_fd() } else { control.as_fd() }];
        if let Some((listener, _)) = server {
            files.push(listener.as_fd());
        }
        let ready = platform::readable(&files, TICK);
        // A long gap means that we were stopped, as by Ctrl-Z. That time is not the test's.
        spent += last_look.elapsed().min(2 * TICK);
        last_look = Instant::now();
        if spent > time_limit {
            let _ = control.shutdown(Shutdown::Write);
        }
        if pipe_is_open && ready[PIPE] {
            let length = pipe.read(&mut buffer)?;
            output.push(&buffer[..length]);
            pipe_is_open = length > 0;
        } else if ready[CONTROL] {
            return Ok(output.into_bytes());
        }
        if let Some((listener, serve)) = server
            && ready[LISTENER]
            && let Ok((stream, _)) = listener.accept()
        {
            serve(stream);
        }
    }
}
