//! Our side of the [shim](super::shim): records each compiler command of a test, and answers it from
//! the [cache](super::cache) where nothing that it reads has changed.

mod footprint;
mod modules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use base::path;
use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use toolchain::{FOLDER_NOTE, Toolchain};

use super::cache::{Cache, Entry};
use super::sandbox::Sandbox;
use super::shim::{self, FollowUp, Outcome, Reply, Request};
use super::{Compilation, Reuse};
use crate::platform::{self, Stamp, Stream};
use crate::process::Exit;
use crate::sync::lock;
use crate::workspace::{Digest, digest};
use footprint::Footprint;

/// Variables that differ between tests and mean nothing to a compiler that succeeds.
const VOLATILE: [&str; 10] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    shim::SOCKET,
    toolchain::crash::NO_SYMBOLS,
];

pub struct Watch<'a> {
    sandbox: &'a Sandbox,
    /// The worker's folder, which holds the sandbox.
    home: &'a Path,
    cache: &'a Cache,
    reuse: Reuse,
    /// The outputs of this test's commands.
    made: Mutex<FxHashMap<BString, (Stamp, Digest)>>,
    /// The `.gch` files among them, cached or not.
    precompiled_headers: Mutex<BTreeSet<BString>>,
    compilations: Mutex<Vec<Compilation>>,
    missing_compiler: Mutex<Option<BString>>,
    serial: AtomicUsize,
}

/// One command, with its folder given from the top of the tree.
struct Call<'a> {
    request: &'a Request,
    dir: Vec<u8>,
    program: BString,
}

impl<'a> Watch<'a> {
    pub fn new(sandbox: &'a Sandbox, home: &'a Path, cache: &'a Cache, reuse: Reuse) -> Self {
        let (made, precompiled_headers, compilations, missing_compiler, serial) = Default::default();
        Watch { sandbox, home, cache, reuse, made, precompiled_headers, compilations, missing_compiler, serial }
    }

    /// The commands in the order in which they ended, and a compiler that was not found.
    pub fn finish(self) -> (Vec<Compilation>, Option<BString>) {
        (std::mem::take(&mut lock(&self.compilations)), lock(&self.missing_compiler).take())
    }

    pub fn serve(&self, stream: &Stream) -> io::Result<()> {
        let request: Request = shim::receive(stream)?;
        let Some(program) = request.program.as_ref().and_then(|program| fs::canonicalize(platform::path(program)).ok())
        else {
            *lock(&self.missing_compiler) = request.words.first().cloned();
            return Ok(());
        };
        let call =
            Call { dir: self.name(b"", &request.dir), program: platform::bytes(&program).into(), request: &request };
        let spare = |kind: &str| self.home.join(format!("tmp/.modshrink-{}.{kind}", self.serial.fetch_add(1, Relaxed)));
        let header_list = spare("headers");
        let Some(footprint) = Footprint::of(&request, &call.program, &spare("d"), &header_list) else {
            return Ok(());
        };
        let findable = self.findable(&call, &footprint);
        if let Some(output) = footprint.action.gch_output() {
            lock(&self.precompiled_headers).insert(self.name(&call.dir, output).into());
        }
        let may_be_cached = matches!(self.reuse, Reuse::Shared | Reuse::PerWorker) && footprint.is_complete;
        let key = may_be_cached.then(|| self.key(&call, &findable.replacing_headers));
        if let Some(entry) = key.and_then(|key| self.restore(key)) {
            self.record(&call, &entry.outcome, true, entry.reads.clone());
            return shim::send(stream, &Reply::Replay(entry.outcome.clone()));
        }

        let mut outputs: Vec<BString> =
            footprint.outputs.iter().map(|name| self.name(&call.dir, name).into()).collect();
        // A compiler that writes in place would change a cached file through its link.
        for name in &outputs {
            if lock(&self.made).remove(name).is_some() {
                let _ = fs::remove_file(self.place(name));
            }
        }
        let mut env = footprint.listing.env.clone();
        if self.reuse == Reuse::Shared && footprint.action.toolchain == Some(Toolchain::Clang) {
            env.push(("PWD".into(), platform::ANY_WORKING_FOLDER.into()));
        }
        shim::send(stream, &Reply::Run { arguments: footprint.listing.arguments.clone(), env })?;
        let outcome: Outcome = shim::receive(stream)?;

        let dependency_file = footprint.listing.dependency_file.as_ref();
        let dependencies = dependency_file.and_then(|file| fs::read(self.place(&self.name(&call.dir, file))).ok());
        let mut listed = dependencies.as_deref().map(toolchain::dependency_file_inputs).unwrap_or_default();
        if listed.is_empty()
            && let Some(arguments) = &footprint.second_listing
        {
            shim::send(stream, &FollowUp::Ask(arguments.clone()))?;
            listed = toolchain::dependency_file_inputs(&shim::receive::<BString>(stream)?);
        }
        let inputs: Vec<_> = footprint.mentions.iter().chain(listed.first()).cloned().collect();
        let modules = self.module_use(&call, &footprint, findable, &inputs);
        let knows_all = modules.is_some() && dependency_file.is_some() == dependencies.is_some();
        let modules = modules.unwrap_or_default();
        outputs.extend(modules.written);
        listed.extend(inputs);
        listed.extend(toolchain::header_list_names(&fs::read(&header_list).unwrap_or_default()));
        let mut reads: Vec<BString> = listed.iter().map(|name| self.name(&call.dir, name).into()).collect();
        reads.extend(modules.read);
        reads.sort_unstable();
        reads.dedup();
        let (reads, digests): (Vec<_>, Vec<_>) =
            reads.into_iter().filter_map(|name| self.digest(&name).map(|digest| (name, digest))).unzip();
        let reads: Arc<[BString]> = reads.into();
        self.record(&call, &outcome, false, reads.clone());
        if let Some(key) = key
            && outcome.exit == Exit::SUCCESS
            && knows_all
            && !outputs.is_empty()
        {
            self.store(key, Entry { reads, digests, outputs: Vec::new(), outcome, home: None }, outputs);
        }
        shim::send(stream, &FollowUp::Done)
    }

    /// A path from the top of the tree, or an absolute one for what lies outside it.
    fn name(&self, dir: &[u8], written: &[u8]) -> Vec<u8> {
        let written = path::below(platform::ANY_WORKING_FOLDER.as_bytes(), written).unwrap_or(written);
        let (top, mut joined) = (platform::bytes(self.sandbox.top()), path::join(dir, written));
        // After a link, `..` leads elsewhere than it reads.
        if written.contains_str("..") {
            let real = fs::canonicalize(self.place(dir).join(platform::path(written)));
            joined = real.map_or(joined, |real| platform::bytes(&real).to_vec());
        }
        if joined == top { Vec::new() } else { path::below(top, &joined).map(<[u8]>::to_vec).unwrap_or(joined) }
    }

    fn place(&self, name: &[u8]) -> PathBuf {
        self.sandbox.top().join(platform::path(name))
    }

    /// `None` for what is no file.
    fn digest(&self, name: &[u8]) -> Option<Digest> {
        let place = self.place(name);
        let metadata = fs::metadata(&place).ok().filter(fs::Metadata::is_file)?;
        if !place.starts_with(self.home) {
            return Some(digest(&Stamp::of(&metadata).to_bytes()));
        }
        let made = || {
            lock(&self.made)
                .get(name.as_bstr())
                .filter(|made| made.0 == Stamp::of_content(&metadata))
                .map(|made| made.1)
        };
        self.sandbox.digest(name, &metadata).or_else(made).or_else(|| fs::read(&place).ok().map(|bytes| digest(&bytes)))
    }

    fn key(&self, call: &Call, replacing_headers: &[BString]) -> Digest {
        let mut env: Vec<_> =
            call.request.env.iter().filter(|(name, _)| !VOLATILE.iter().any(|volatile| name == volatile)).collect();
        env.sort();
        let compiler = self.digest(&self.name(b"", &call.program));
        let text = postcard::to_stdvec(&(&call.dir, compiler, self.reuse == Reuse::Shared, replacing_headers))
            .unwrap_or_default();
        let words = call.request.words.iter().chain(env.iter().flat_map(|(name, value)| [name, value]));
        digest(&[text, bstr::join("\0", words).replace(platform::bytes(self.home), "\x01")].concat())
    }

    fn restore(&self, key: Digest) -> Option<Arc<Entry>> {
        let mut known: FxHashMap<BString, Option<Digest>> = FxHashMap::default();
        let mut current = |name: &BString| {
            known.get(name).copied().unwrap_or_else(|| *known.entry(name.clone()).or_insert(self.digest(name)))
        };
        self.cache.find(key, |entry| {
            let at_home = entry.home.as_ref().is_none_or(|home| home == self.home);
            at_home
                && entry.reads.iter().zip(&entry.digests).all(|(name, digest)| current(name) == Some(*digest))
                && entry.outputs.iter().all(|output| {
                    let place = self.place(&output.name);
                    // GCC makes its own folder. A missing one is an error for any other output.
                    if path::extension(&output.name) == b"gcm"
                        && let Some(parent) = place.parent()
                    {
                        let _ = fs::create_dir_all(parent);
                    }
                    output
                        .restore(&place)
                        .map(|stamp| lock(&self.made).insert(output.name.clone(), (stamp, output.identity)))
                        .is_some()
                })
        })
    }

    /// An output's identity covers its inputs, as a PCM need not change when one that it imports does.
    fn store(&self, key: Digest, mut entry: Entry, outputs: Vec<BString>) -> Option<()> {
        let inputs =
            digest(&entry.digests.iter().chain([&key]).flat_map(|digest| digest.to_le_bytes()).collect::<Vec<_>>());
        for name in outputs {
            let place = Some(self.place(&name)).filter(|_| !name.starts_with(b"/"))?;
            let (content, holds_home) = hash_and_search(&place, platform::bytes(self.home)).ok()?;
            if holds_home {
                entry.home = Some(self.home.to_owned());
            }
            let identity = content ^ inputs;
            lock(&self.made).insert(name.clone(), (Stamp::of_content(&fs::metadata(&place).ok()?), identity));
            entry.outputs.push(self.cache.keep_output(name, &place, identity)?);
        }
        self.cache.insert(key, entry);
        Some(())
    }

    fn record(&self, call: &Call, outcome: &Outcome, cached: bool, mut reads: Arc<[BString]>) {
        let (home, top) = (platform::bytes(self.home), [platform::bytes(self.sandbox.top()), b"/"].concat());
        if reads.iter().any(|name| name.starts_with(home)) {
            reads = reads.iter().filter(|name| !name.starts_with(home)).cloned().collect();
        }
        let back_to_top = path::relative(&call.dir, b"x");
        lock(&self.compilations).push(Compilation {
            words: call
                .request
                .words
                .iter()
                .map(|word| word.replace(&top, &back_to_top[..back_to_top.len() - 1]).into())
                .collect(),
            dir: call.dir.clone().into(),
            program: self.name(b"", &call.program).into(),
            exit: outcome.exit,
            diagnostics: outcome.stderr.replace([platform::ANY_WORKING_FOLDER, "/"].concat(), "").replace(&top, ""),
            cached,
            reads,
        });
    }
}

/// The digest of a file, and whether it depends on the path `home`. It is read in pieces, as a PCM can be huge.
fn hash_and_search(file: &Path, home: &[u8]) -> io::Result<(Digest, bool)> {
    let mut file = fs::File::open(file)?;
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    let mut window = Vec::new();
    let mut found = false;
    loop {
        window.drain(..window.len().saturating_sub(FOLDER_NOTE.len() + home.len()));
        let overlap = window.len();
        if io::Read::read_to_end(&mut io::Read::take(&mut file, 1 << 18), &mut window)? == 0 {
            return Ok((hasher.digest128(), found));
        }
        hasher.update(&window[overlap..]);
        found |= window.find_iter(home).any(|at| at + home.len() > overlap && !window[..at].ends_with(FOLDER_NOTE));
    }
}
