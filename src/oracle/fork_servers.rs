//! A worker's [fork servers](toolchain::fork_server), which save each command the time that Clang takes to load.
//!
//! Each runs under a supervisor of its own, with the confinement and the memory limit of a test. If that ends it, the
//! shim starts the compiler itself, so that the test's own supervisor sees the cause.
//!
//! That is 27 ms of the 42 that a small command needs. Forks share their addresses, so a server is renewed after 100
//! commands, and none is used for a flaky test or a cold one. Nor is one used for a test whose outside writes are private,
//! for a measured command, or for a compiler that is a script.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use bstr::BString;
use toolchain::fork_server;

use super::protocol::Request;
use crate::platform::{self, Stamp};
use crate::process::{Cancel, Invocation, Limits, Resident};
use crate::sync::lock;

/// The library lies beside the workers' folders. The loader splits its path at blanks, so it is named from there.
const LIBRARY: &str = "libmodshrink-fork-server.so";
/// All forks of a server have the same addresses, which may hide a bug. So it gives way to a new one after so many.
const MAX_COMMANDS: u32 = 100;
/// A test and its controls seldom use more compilers.
const MAX_SERVERS: usize = 4;

pub fn write_library(scratch: &Path) -> io::Result<()> {
    fs::write(scratch.join(LIBRARY), fork_server::LIBRARY)
}

/// What a server has in common with the commands that it runs.
#[derive(PartialEq)]
struct Loaded {
    program: PathBuf,
    stamp: Stamp,
    env: Vec<(BString, BString)>,
}

struct Server {
    loaded: Loaded,
    /// `None` if the compiler cannot serve, as a script or a static program.
    socket: Option<PathBuf>,
    memory: Option<u64>,
    commands: u32,
    process: Option<Resident>,
}

pub struct ForkServers {
    home: PathBuf,
    servers: Mutex<Vec<Server>>,
}

/// The use of a server for one command. Unless that is seen to end, the server is stopped, and the command with it.
pub struct Lease<'a> {
    servers: MutexGuard<'a, Vec<Server>>,
    index: usize,
    has_ended: bool,
    pub socket: PathBuf,
}

impl ForkServers {
    pub fn new(home: PathBuf) -> ForkServers {
        ForkServers { home, servers: Mutex::default() }
    }

    /// `None` if the command has to start its compiler itself, as it does while another command runs.
    pub fn lease(&self, request: &Request, program: &Path, limits: Limits, test: &Cancel) -> Option<Lease<'_>> {
        let mut servers = self.servers.try_lock().ok()?;
        servers.retain(|server| server.is_fit(limits));
        let env = request.env.iter().filter(|(name, _)| fork_server::is_for_the_loader(name)).cloned().collect();
        let loaded = Loaded { program: program.into(), stamp: Stamp::of(&fs::metadata(program).ok()?), env };
        let index = servers.iter().position(|server| server.loaded == loaded).unwrap_or(servers.len());
        if index == servers.len() && index < MAX_SERVERS {
            let name = (0..).map(|number| format!("server{number}")).find(|name| !self.home.join(name).exists())?;
            servers.push(Server::start(loaded, &self.home, &name, limits, test)?);
        }
        let server = servers.get_mut(index)?;
        let socket = server.socket.clone()?;
        server.commands += 1;
        Some(Lease { servers, index, has_ended: false, socket })
    }

    pub fn stop_all(&self) {
        lock(&self.servers).clear();
    }
}

impl Lease<'_> {
    pub fn end(mut self) {
        self.has_ended = true;
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.servers.remove(self.index);
        }
    }
}

impl Server {
    /// Returns when it takes commands or has failed. `None` if the test has ended meanwhile.
    fn start(loaded: Loaded, home: &Path, name: &str, limits: Limits, test: &Cancel) -> Option<Server> {
        let mut invocation = Invocation::new([loaded.program.as_os_str(), fork_server::FLAG.as_ref(), name.as_ref()]);
        let own = std::env::vars_os().map(|(name, _)| name);
        invocation.hidden_variables =
            own.filter(|name| fork_server::is_for_the_loader(platform::bytes(name))).collect();
        let mut preloaded = format!("../{LIBRARY}").into_bytes();
        for (name, value) in &loaded.env {
            invocation.env.push((platform::os(name).into(), platform::os(value).into()));
            if name == "LD_PRELOAD" {
                preloaded.extend([b":", &value[..]].concat());
            }
        }
        invocation.env.push(("LD_PRELOAD".into(), platform::os(&preloaded).into()));

        let socket = home.join(name);
        let mut server = Server { loaded, socket: None, memory: limits.memory, commands: 0, process: None };
        // A script would hand our flag on to a compiler, and its forks would then skip the script.
        if !platform::is_elf(&server.loaded.program) {
            return Some(server);
        }
        server.process = Some(Resident::start(invocation, home, limits).ok()?);
        server.socket = Some(socket.clone());
        while !socket.exists() {
            if test.fired() {
                return None;
            }
            if server.has_ended() {
                server.socket = None;
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Some(server)
    }

    fn has_ended(&self) -> bool {
        self.process.as_ref().is_none_or(Resident::has_ended)
    }

    fn is_fit(&self, limits: Limits) -> bool {
        self.socket.is_none() || (!self.has_ended() && self.commands < MAX_COMMANDS && self.memory == limits.memory)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process = None;
        if let Some(socket) = &self.socket {
            let _ = fs::remove_file(socket);
            let _ = fs::remove_file(socket.with_extension("new"));
        }
    }
}
