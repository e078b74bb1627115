//! Running one program under a [supervisor](super::supervisor), within limits.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::supervisor::{self, Ending};
use super::{Exit, Invocation, Restriction, Stop, TICK};
use crate::platform::{self, Listener, Stream};
use crate::sync::lock;

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub memory: Option<u64>,
    /// Switches address randomisation off.
    pub fixed_addresses: bool,
    pub confinement: Option<Confinement>,
}

/// What a program may not do, and the folder in which it still may.
#[derive(Clone, Copy)]
pub struct Confinement {
    pub restriction: Restriction,
    pub folder: &'static Path,
}

/// What the user has asked for, as far as this kernel can do it.
pub fn available_restriction(
    wanted: Option<Restriction>,
    note: impl FnOnce(&str),
) -> anyhow::Result<Option<Restriction>> {
    let Some(restriction) = wanted else { return Ok(None) };
    match restriction {
        _ if restriction.is_supported() => return Ok(wanted),
        Restriction::NoDeletion => note(
            "this kernel cannot confine tests (that needs Landlock, in Linux 5.19 or later), so they can delete whatever you can",
        ),
        Restriction::ReadOnly => note(
            "this kernel cannot make your files read-only for the commands (that needs Landlock, in Linux 6.2 or later)",
        ),
        Restriction::Isolated => anyhow::bail!(
            "this kernel cannot isolate tests; --isolate needs Landlock, in Linux 6.2 or later. Use a container in its place"
        ),
    }
    Ok(None)
}

/// For a program whose time is not known yet.
pub const NO_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

/// These switch off caches that rename files in the user's folders, and would fail or leave litter if confined.
const NO_OUTSIDE_CACHES: [(&str, &str); 2] = [("CCACHE_DISABLE", "1"), ("PYTHONDONTWRITEBYTECODE", "1")];

impl Limits {
    pub fn time(time: Duration) -> Limits {
        Limits { time, memory: None, fixed_addresses: false, confinement: None }
    }

    /// The same limits for a program whose own folder is this one.
    pub fn within(self, folder: &'static Path) -> Limits {
        Limits { confinement: self.confinement.map(|confinement| Confinement { folder, ..confinement }), ..self }
    }
}

/// Ends the programs that run under it, from any thread.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Default)]
struct CancelState {
    fired: bool,
    /// A supervisor ends its program when its control stream is shut.
    controls: Vec<Weak<Stream>>,
}

impl Cancel {
    pub fn fire(&self) {
        let mut state = lock(&self.0);
        state.fired = true;
        for control in state.controls.drain(..).filter_map(|control| control.upgrade()) {
            let _ = control.shutdown(Shutdown::Write);
        }
    }

    pub fn fired(&self) -> bool {
        lock(&self.0).fired
    }

    fn watch(&self, control: &Arc<Stream>) -> Result<(), Stop> {
        let mut state = lock(&self.0);
        state.controls.retain(|earlier| earlier.strong_count() > 0);
        state.controls.push(Arc::downgrade(control));
        if state.fired { Err(Stop::Cancelled) } else { Ok(()) }
    }
}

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

/// Runs a program below `top`, and returns how it ended and what it printed on both streams.
pub fn run(invocation: &Invocation, top: &Path, limits: Limits, cancel: &Cancel) -> Result<(Exit, Vec<u8>), Stop> {
    run_serving(invocation, top, limits, cancel, None)
}

/// The same, and hands each connection to the listener to the callback.
pub fn run_serving(
    invocation: &Invocation,
    top: &Path,
    limits: Limits,
    cancel: &Cancel,
    server: Option<(&Listener, &dyn Fn(Stream))>,
) -> Result<(Exit, Vec<u8>), Stop> {
    let (control, their_control) = Stream::pair()?;
    let control = Arc::new(control);
    cancel.watch(&control)?;
    let (mut pipe, writer) = io::pipe()?;
    // No slash may end `PWD`.
    let dir: std::path::PathBuf = top.join(platform::path(&invocation.dir)).components().collect();
    let mut child = {
        let mut command = Command::new(platform::own_program());
        platform::in_own_group(platform::name_program(&mut command, supervisor::NAME));
        command.args(supervisor::arguments(limits)).args(&invocation.words).current_dir(&dir).env("PWD", &dir);
        if limits.confinement.is_some() {
            command.envs(NO_OUTSIDE_CACHES);
        }
        command.envs(invocation.env.iter().cloned());
        command.stdin(OwnedFd::from(their_control)).stdout(writer.try_clone()?).stderr(writer).spawn()?
    };
    let (mut output, mut buffer, mut pipe_open) = (Capped::default(), vec![0; 1 << 16], true);
    let (mut spent, mut last) = (Duration::ZERO, Instant::now());
    loop {
        let mut files = vec![control.as_fd(), if pipe_open { pipe.as_fd() } else { control.as_fd() }];
        files.extend(server.map(|(listener, _)| listener.as_fd()));
        let ready = platform::readable(&files, TICK);
        // A long gap means that we were stopped, as by Ctrl-Z. That time is not the test's.
        spent += std::mem::replace(&mut last, Instant::now()).elapsed().min(2 * TICK);
        if spent > limits.time {
            let _ = control.shutdown(Shutdown::Write);
        }
        if pipe_open && ready[1] {
            let length = pipe.read(&mut buffer)?;
            output.push(&buffer[..length]);
            pipe_open = length > 0;
        } else if ready[0] {
            break;
        }
        if let Some((listener, serve)) = server.filter(|_| ready[2])
            && let Ok((stream, _)) = listener.accept()
        {
            serve(stream);
        }
    }
    let mut message = Vec::new();
    let _ = (&*control).read_to_end(&mut message);
    child.wait()?;
    match postcard::from_bytes(&message) {
        _ if cancel.fired() => Err(Stop::Cancelled),
        Ok(Ending::Ended(exit)) => Ok((exit, output.into_bytes())),
        Ok(Ending::Stopped) => Err(Stop::Timeout(output.into_bytes())),
        Ok(Ending::OutOfMemory) => Err(Stop::OutOfMemory),
        Ok(Ending::NotStarted(cause)) => Err(Stop::Fault(cause)),
        Err(_) => Err(Stop::Fault("the test's supervisor was killed; is the machine out of memory?".into())),
    }
}
