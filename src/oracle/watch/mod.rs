//! Our side of the [shim](super::shim): records each compiler command of a test, and answers it from
//! the [cache](super::cache) where nothing that it reads has changed.
//!
//! A folder of links at the head of `PATH`, and `SHELL` in `MAKEFLAGS`, lead each compiler command here, so a user's script
//! runs unchanged. Clang lists its headers as it goes, so a crash loses none. Where GCC has left no dependency file, the
//! shim runs it again with `-M`.

mod caching;
mod footprint;
mod modules;
mod side_outputs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use base::path;
use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use toolchain::Toolchain;

use super::cache::{Cache, Entry};
use super::fork_servers::{ForkServers, Lease};
use super::protocol::{self, FollowUp, Outcome, Reply, Request};
use super::sandbox::Sandbox;
use super::{Compilation, Reuse};
use crate::platform::{self, Stamp, Stream};
use crate::process::{Cancel, Exit, Limits};
use crate::sync::lock;
use crate::workspace::{Digest, digest};
use footprint::Footprint;
use modules::Findable;

/// Only the end of a compiler's log tells where it has failed.
const KEPT_OUTPUT_BYTES: usize = 1 << 16;

pub struct Watch<'a> {
    sandbox: &'a Sandbox,
    /// The worker's folder, which holds the sandbox.
    home: &'a Path,
    cache: &'a Cache,
    reuse: Reuse,
    forking: Option<Forking<'a>>,
    cancel: &'a Cancel,
    /// The outputs of this test's commands.
    made: Mutex<FxHashMap<BString, Made>>,
    /// The `.gch` files that this test's commands have made, cached or not.
    precompiled_headers: Mutex<BTreeSet<BString>>,
    compilations: Mutex<Vec<Compilation>>,
    missing_compiler: Mutex<Option<BString>>,
    /// This counter names the files in which compilers list their reads.
    serial: AtomicUsize,
    /// How many commands have begun, and how many have ended.
    begun: AtomicUsize,
    ended: AtomicUsize,
}

/// The servers that this test's commands may use, and what holds for the test.
pub struct Forking<'a> {
    pub servers: &'a ForkServers,
    pub limits: Limits,
}

/// An output of a cached command. Its identity holds for as long as the file has this stamp.
struct Made {
    stamp: Stamp,
    identity: Digest,
}

/// One command, with its folder given from the top of the tree.
struct Call<'a> {
    request: &'a Request,
    dir: Vec<u8>,
    program: BString,
}

/// The files that a command has read and written, by their names from the top of the tree.
struct Accesses {
    reads: Arc<[BString]>,
    /// The digest of each file in `reads`, in the same order.
    digests: Vec<Digest>,
    outputs: Vec<BString>,
    /// Whether no file is missing from these lists, so that the command may be cached.
    are_complete: bool,
}

/// What ends the talk with a shim.
enum LastWord {
    Replay(Outcome),
    Done,
}

impl LastWord {
    fn send(self, stream: &Stream) -> io::Result<()> {
        match self {
            LastWord::Replay(outcome) => protocol::send(stream, &Reply::Replay(outcome)),
            LastWord::Done => protocol::send(stream, &FollowUp::Done),
        }
    }
}

/// A file's name up to its first dot.
fn stem(file: &[u8]) -> &[u8] {
    path::file_name(file).split_str(".").next().unwrap_or_default()
}

impl<'a> Watch<'a> {
    pub fn new(
        sandbox: &'a Sandbox,
        home: &'a Path,
        cache: &'a Cache,
        reuse: Reuse,
        forking: Option<Forking<'a>>,
        cancel: &'a Cancel,
    ) -> Self {
        Watch {
            sandbox,
            home,
            cache,
            reuse,
            forking,
            cancel,
            made: Mutex::default(),
            precompiled_headers: Mutex::default(),
            compilations: Mutex::default(),
            missing_compiler: Mutex::default(),
            serial: AtomicUsize::new(0),
            begun: AtomicUsize::new(0),
            ended: AtomicUsize::new(0),
        }
    }

    /// The commands in the order in which they ended, and a compiler that was not found.
    pub fn finish(self) -> (Vec<Compilation>, Option<BString>) {
        (std::mem::take(&mut lock(&self.compilations)), lock(&self.missing_compiler).take())
    }

    /// Talks to the shim of one command. If that is left without a reply, it runs the compiler as it is.
    pub fn serve(&self, stream: &Stream) -> io::Result<()> {
        let earlier = self.begun.fetch_add(1, Relaxed);
        let began_alone = self.ended.load(Relaxed) == earlier;
        let served = self.serve_command(stream, || began_alone && self.begun.load(Relaxed) == earlier + 1);
        self.ended.fetch_add(1, Relaxed);
        // The shim goes on only now, so that the test's next command finds this one ended.
        served?.map_or(Ok(()), |answer| answer.send(stream))
    }

    fn serve_command(&self, stream: &Stream, has_run_alone: impl Fn() -> bool) -> io::Result<Option<LastWord>> {
        let request: Request = protocol::receive(stream)?;
        let Some(program) = request.program.as_ref().and_then(|program| fs::canonicalize(platform::path(program)).ok())
        else {
            *lock(&self.missing_compiler) = request.words.first().cloned();
            return Ok(None);
        };
        let call =
            Call { dir: self.name(b"", &request.dir), program: platform::bytes(&program).into(), request: &request };
        let spare = |kind: &str| self.home.join(format!("tmp/.modshrink-{}.{kind}", self.serial.fetch_add(1, Relaxed)));
        let Some(footprint) = Footprint::of(&request, &call.program, &spare("d"), spare("headers")) else {
            return Ok(None);
        };
        let findable = self.findable(&call, &footprint);
        if let Some(output) = footprint.action.gch_output() {
            lock(&self.precompiled_headers).insert(self.name(&call.dir, output).into());
        }
        let may_be_cached = matches!(self.reuse, Reuse::Shared | Reuse::PerWorker) && footprint.is_complete;
        let key = if may_be_cached { Some(self.key(&call, &findable.replacing_headers)) } else { None };
        let _claim = match key.map_or(Err(None), |key| self.restore_or_claim(key)) {
            Ok(entry) => {
                self.record(&call, &entry.outcome, true, entry.reads.clone());
                return Ok(Some(LastWord::Replay(entry.outcome.clone())));
            }
            Err(claim) => claim,
        };

        let neighbours = key.map(|_| self.neighbours(&call, &footprint));
        let outcome = self.run(stream, &call, &footprint)?;
        let Accesses { reads, digests, mut outputs, mut are_complete } =
            self.accesses(stream, &call, &footprint, findable)?;
        if let (Some(before), Exit::SUCCESS) = (neighbours, outcome.exit) {
            let mut unnamed = self.side_outputs(&call, &footprint, &before);
            unnamed.retain(|file| !outputs.contains(file));
            if has_run_alone() {
                outputs.extend(unnamed);
            } else {
                // Under `make -j` they are mostly the outputs of other commands, and only their names can tell.
                let stems: Vec<_> = outputs.iter().map(|output| stem(output)).collect();
                are_complete &= !unnamed.iter().any(|file| stems.contains(&stem(file)));
            }
        }
        self.record(&call, &outcome, false, reads.clone());
        // Other failures may be a matter of chance, as crashes are.
        let misses_or_repeats_a_symbol = footprint.is_link
            && outcome.exit == Exit::Code(1)
            && !toolchain::link::errors(&outcome.stderr.to_str_lossy()).is_empty();
        let has_made_something = outcome.exit == Exit::SUCCESS && !outputs.is_empty();
        if misses_or_repeats_a_symbol {
            outputs.clear();
        }
        if let Some(key) = key
            && are_complete
            && (has_made_something || misses_or_repeats_a_symbol)
        {
            self.store(key, Entry { reads, digests, outputs: Vec::new(), outcome, home: None }, outputs);
        }
        Ok(Some(LastWord::Done))
    }

    /// Lets the shim run the command, in such a way that the compiler lists what it reads.
    fn run(&self, stream: &Stream, call: &Call, footprint: &Footprint) -> io::Result<Outcome> {
        // A compiler that writes in place would change a cached file through its link.
        for name in self.names(call, &footprint.outputs) {
            if lock(&self.made).remove(&name).is_some() {
                let _ = fs::remove_file(self.place(&name));
            }
        }
        let mut env = footprint.listing.env.clone();
        if self.reuse == Reuse::Shared {
            env.push(("PWD".into(), platform::ANY_WORKING_FOLDER.into()));
        }
        let lease = self.fork_server(call, footprint);
        let fork_server = lease.as_ref().map(|lease| platform::bytes(&lease.socket).into());
        protocol::send(stream, &Reply::Run { arguments: footprint.listing.arguments.clone(), env, fork_server })?;
        let outcome: Outcome = protocol::receive(stream)?;
        if outcome.exit != Exit::SUCCESS {
            footprint.listing.learn_from(&outcome.stderr);
        }
        if let Some(lease) = lease {
            lease.end();
        }
        Ok(outcome)
    }

    /// GCC's driver loads quickly, and starts its compiler anew in any case.
    fn fork_server(&self, call: &Call, footprint: &Footprint) -> Option<Lease<'a>> {
        let Forking { servers, limits } = self.forking.as_ref()?;
        let program = platform::path(&call.program);
        // A fork is no descendant of the test, so it has none of its descriptors and is hidden from its meter.
        let needs_ancestors = call.request.env.iter().any(|(name, _)| name == super::shell::IS_METERED)
            || call.request.words.iter().any(|word| word.contains_str("/fd/"));
        if footprint.action.toolchain != Some(Toolchain::Clang) || program.starts_with(self.home) || needs_ancestors {
            return None;
        }
        servers.lease(call.request, program, *limits, self.cancel)
    }

    /// Finds out what a command that has just run has read and written.
    fn accesses(&self, stream: &Stream, call: &Call, footprint: &Footprint, before: Findable) -> io::Result<Accesses> {
        let dependency_file = footprint.listing.dependency_file.as_ref();
        let dependencies = dependency_file.and_then(|file| fs::read(self.place(&self.name(&call.dir, file))).ok());
        let mut listed = dependencies.as_deref().map(toolchain::dependency_file_inputs).unwrap_or_default();
        if listed.is_empty()
            && let Some(arguments) = &footprint.second_listing
        {
            protocol::send(stream, &FollowUp::Ask(arguments.clone()))?;
            listed = toolchain::dependency_file_inputs(&protocol::receive::<BString>(stream)?);
        }
        let inputs: Vec<_> = footprint.mentions.iter().chain(listed.first()).cloned().collect();
        let modules = self.module_use(call, footprint, before, &inputs);
        let are_complete = modules.is_some() && dependency_file.is_some() == dependencies.is_some();
        let modules = modules.unwrap_or_default();

        let mut outputs = self.names(call, &footprint.outputs);
        outputs.extend(modules.written);
        listed.extend(inputs);
        listed.extend(toolchain::header_list_names(&fs::read(&footprint.header_list).unwrap_or_default()));
        let mut reads = self.names(call, &listed);
        reads.extend(modules.read);
        reads.sort_unstable();
        reads.dedup();
        let (reads, digests): (Vec<_>, Vec<_>) =
            reads.into_iter().filter_map(|name| self.digest(&name).map(|digest| (name, digest))).unzip();
        Ok(Accesses { reads: reads.into(), digests, outputs, are_complete })
    }

    fn names(&self, call: &Call, written: &[BString]) -> Vec<BString> {
        written.iter().map(|name| self.name(&call.dir, name).into()).collect()
    }

    /// A path from the top of the tree, or an absolute one for what lies outside it.
    fn name(&self, dir: &[u8], written: &[u8]) -> Vec<u8> {
        let written = path::below(platform::ANY_WORKING_FOLDER.as_bytes(), written).unwrap_or(written);
        let top = platform::bytes(self.sandbox.top());
        let mut joined = path::join(dir, written);
        // After a link, `..` leads elsewhere than it reads.
        if written.contains_str("..")
            && let Ok(real) = fs::canonicalize(self.place(dir).join(platform::path(written)))
        {
            joined = platform::bytes(&real).to_vec();
        }
        if joined == top { Vec::new() } else { path::below(top, &joined).map(<[u8]>::to_vec).unwrap_or(joined) }
    }

    fn place(&self, name: &[u8]) -> PathBuf {
        self.sandbox.top().join(platform::path(name))
    }

    /// Stands for the content of a file, without reading it where that can be avoided. `None` if it is no file.
    fn digest(&self, name: &[u8]) -> Option<Digest> {
        let place = self.place(name);
        let metadata = fs::metadata(&place).ok().filter(fs::Metadata::is_file)?;
        if !place.starts_with(self.home) {
            return Some(digest(&Stamp::of(&metadata).to_bytes()));
        }
        if let Some(digest) = self.sandbox.digest(name, &metadata) {
            return Some(digest);
        }
        if let Some(made) = lock(&self.made).get(name.as_bstr())
            && made.stamp == Stamp::of_content(&metadata)
        {
            return Some(made.identity);
        }
        Some(digest(&fs::read(&place).ok()?))
    }

    /// Adds the command to the test's report, with no trace of this worker's path.
    fn record(&self, call: &Call, outcome: &Outcome, cached: bool, mut reads: Arc<[BString]>) {
        let home = platform::bytes(self.home);
        if reads.iter().any(|name| name.starts_with(home)) {
            reads = reads.iter().filter(|name| !name.starts_with(home)).cloned().collect();
        }
        let top = [platform::bytes(self.sandbox.top()), b"/"].concat();
        let back_to_top = path::relative(&call.dir, b"");
        let words = call.request.words.iter().map(|word| word.replace(&top, &back_to_top).into()).collect();
        lock(&self.compilations).push(Compilation {
            words,
            dir: call.dir.clone().into(),
            program: self.name(b"", &call.program).into(),
            exit: outcome.exit,
            diagnostics: outcome.stderr.replace([platform::ANY_WORKING_FOLDER, "/"].concat(), "").replace(&top, ""),
            end_of_output: outcome.stdout[outcome.stdout.len().saturating_sub(KEPT_OUTPUT_BYTES)..].to_vec(),
            cached,
            reads,
        });
    }
}
