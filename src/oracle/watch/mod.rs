//! Our side of the [shim](super::shim): records each compiler command of a test, and answers it from
//! the [cache](super::cache) where nothing that it reads has changed.

mod footprint;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bstr::{BString, ByteSlice};
use include_graph::path;
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::cache::{Cache, Entry};
use super::sandbox::Sandbox;
use super::shim::{self, Outcome, Reply, Request};
use super::{Compilation, Exit, Reuse};
use crate::lock;
use crate::platform::{self, Stamp, Stream};
use crate::workspace::{Digest, digest};
use footprint::{Footprint, GCC_MODULES};

/// Variables that differ between tests and mean nothing to a compiler.
const VOLATILE: [&str; 9] =
    ["_", "PWD", "OLDPWD", "SHLVL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", shim::SOCKET];

pub struct Watch<'a> {
    sandbox: &'a Sandbox,
    /// The worker's folder, which holds the sandbox.
    home: &'a Path,
    cache: &'a Cache,
    reuse: Reuse,
    /// The outputs of this test's commands.
    made: Mutex<FxHashMap<BString, (Stamp, Digest)>>,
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
        let (made, compilations, missing_compiler, serial) = Default::default();
        Watch { sandbox, home, cache, reuse, made, compilations, missing_compiler, serial }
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
        let is_clang = path::file_name(&call.program).contains_str("clang");
        let Some(footprint) = Footprint::of(&request.words, platform::path(&request.dir), is_clang, &spare("d")) else {
            return Ok(());
        };
        let key = (matches!(self.reuse, Reuse::Shared | Reuse::PerWorker) && !footprint.outputs.is_empty())
            .then(|| self.key(&call));
        if let Some(entry) = key.and_then(|key| self.restore(key)) {
            self.record(&call, &entry.outcome, true, entry.reads.clone());
            return shim::send(stream, &Reply::Replay(entry.outcome.clone()));
        }

        // Unlike the dependency file, this list is written even if the compiler crashes.
        let headers = spare("headers");
        let mut env = vec![
            ("CC_PRINT_HEADERS".into(), "1".into()),
            ("CC_PRINT_HEADERS_FILE".into(), platform::bytes(&headers).into()),
        ];
        env.extend(
            (self.reuse == Reuse::Shared && footprint.is_clang)
                .then(|| ("PWD".into(), platform::ANY_WORKING_FOLDER.into())),
        );
        let modules_before = self.modules_in(&call, &footprint.module_folders);
        // A compiler that writes in place would change a cached file through its link.
        for name in footprint.outputs.iter().map(|name| BString::from(self.name(&call.dir, name))) {
            if lock(&self.made).remove(&name).is_some() {
                let _ = fs::remove_file(self.place(&name));
            }
        }
        shim::send(stream, &Reply::Run { arguments: footprint.arguments.clone(), env })?;
        let outcome: Outcome = shim::receive(stream)?;

        let listed = footprint.dependency_file.as_ref().map(|file| fs::read(self.place(&self.name(&call.dir, file))));
        let mut names = footprint.mentions.clone();
        names.extend(listed.iter().flatten().flat_map(|text| makefile::dependency_file_inputs(text)));
        names.extend(fs::read(&headers).unwrap_or_default().lines().map(|line| line.replace("\\\\", "\\").into()));
        let mut reads: Vec<BString> = names.iter().map(|name| self.name(&call.dir, name).into()).collect();
        reads.extend(modules_before.iter().map(|(name, _)| name.clone()));
        reads.sort_unstable();
        reads.dedup();
        let (reads, digests): (Vec<_>, Vec<_>) =
            reads.into_iter().filter_map(|name| self.digest(&name).map(|digest| (name, digest))).unzip();
        let reads: Arc<[BString]> = reads.into();
        self.record(&call, &outcome, false, reads.clone());
        if let Some(key) = key.filter(|_| outcome.exit == Exit::SUCCESS && !matches!(listed, Some(Err(_)))) {
            let mut outputs: Vec<BString> =
                footprint.outputs.iter().map(|name| self.name(&call.dir, name).into()).collect();
            if footprint.uses_gcc_modules {
                let new = self
                    .modules_in(&call, &[GCC_MODULES.into()])
                    .into_iter()
                    .filter(|module| !modules_before.contains(module));
                outputs.extend(new.map(|(name, _)| name));
            }
            self.store(key, Entry { reads, digests, outputs: Vec::new(), outcome, home: None }, outputs);
        }
        shim::send(stream, &())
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

    fn modules_in(&self, call: &Call, folders: &[BString]) -> Vec<(BString, Stamp)> {
        let items = folders.iter().flat_map(|folder| {
            WalkDir::new(self.place(&self.name(&call.dir, folder))).max_depth(if folder == GCC_MODULES {
                usize::MAX
            } else {
                1
            })
        });
        let modules =
            items.flatten().filter(|item| item.path().extension().is_some_and(|kind| kind == "pcm" || kind == "gcm"));
        modules
            .filter_map(|item| {
                Some((
                    self.name(b"", platform::bytes(item.path())).into(),
                    Stamp::of_content(&fs::metadata(item.path()).ok()?),
                ))
            })
            .collect()
    }

    fn key(&self, call: &Call) -> Digest {
        let mut env: Vec<_> =
            call.request.env.iter().filter(|(name, _)| !VOLATILE.iter().any(|volatile| name == volatile)).collect();
        env.sort();
        let compiler = self.digest(&self.name(b"", &call.program));
        let text = postcard::to_stdvec(&(&call.dir, compiler, self.reuse == Reuse::Shared)).unwrap_or_default();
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
                    if let Some(parent) = place.parent().filter(|_| output.name.contains_str(GCC_MODULES)) {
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

/// In pieces, as a PCM can have hundreds of megabytes.
fn hash_and_search(file: &Path, needle: &[u8]) -> io::Result<(Digest, bool)> {
    let (mut file, mut hasher, mut window, mut found) =
        (fs::File::open(file)?, xxhash_rust::xxh3::Xxh3Default::new(), Vec::new(), false);
    loop {
        window.drain(..window.len().saturating_sub(needle.len()));
        let overlap = window.len();
        if io::Read::read_to_end(&mut io::Read::take(&mut file, 1 << 18), &mut window)? == 0 {
            return Ok((hasher.digest128(), found));
        }
        hasher.update(&window[overlap..]);
        found |= window.contains_str(needle);
    }
}
