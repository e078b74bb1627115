//! How a watched command is looked up in the [cache](crate::oracle::cache), and how it gets there.
//!
//! Only commands that exit 0 are stored, and links that fail over a symbol. A link is cached if it names only objects, one
//! source and the system's libraries, as many edits leave an object as it was. A worker that misses a command which another is running
//! on the same files waits for that one.
//!
//! PCMs, debug information and LTO objects record their folder, so a compiler is given `PWD=/proc/self/cwd`, and workers
//! can share them. An output that still holds its sandbox's path stays with its worker.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use toolchain::{FOLDER_NOTE, flags};

use super::{Call, Made, Watch};
use crate::oracle::cache::{Claim, Entry};
use crate::oracle::{Reuse, protocol};
use crate::platform::{self, Stamp};
use crate::sync::lock;
use crate::workspace::{Digest, digest};

/// Variables that differ between tests and mean nothing to a compiler that succeeds.
const VOLATILE: [&str; 12] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "MAKEOVERRIDES",
    protocol::SOCKET,
    crate::oracle::shell::PROGRAMS,
    toolchain::crash::NO_SYMBOLS,
    toolchain::crash::NO_FRAMES,
];

impl Watch<'_> {
    /// Stands for all that decides a command's result, apart from the files that it reads.
    pub(super) fn key(&self, call: &Call, replacing_headers: &[BString]) -> Digest {
        let mut env: Vec<_> =
            call.request.env.iter().filter(|(name, _)| !VOLATILE.iter().any(|volatile| name == volatile)).collect();
        // The tracer acts only once a compiler has crashed.
        env.retain(|(name, value)| name != "LD_PRELOAD" || !is_only_the_tracer(value));
        env.sort();
        let compiler = self.digest(&self.name(b"", &call.program));
        let is_shared = self.reuse == Reuse::Shared;
        let setting = postcard::to_stdvec(&(&call.dir, compiler, is_shared, replacing_headers)).unwrap_or_default();
        let words = call.request.words.iter().chain(env.iter().flat_map(|(name, value)| [name, value]));
        // Each worker has another path, which must not part their keys.
        let command = bstr::join("\0", words).replace(platform::bytes(self.home), "\x01");
        digest(&[setting, command].concat())
    }

    /// Replays a command, after waiting for another worker that is running it on the same files. Otherwise the caller
    /// runs it, and holds the claim until it is stored.
    pub(super) fn restore_or_claim(&self, key: Digest) -> Result<Arc<Entry>, Option<Claim<'_>>> {
        if let Some(entry) = self.restore(key) {
            return Ok(entry);
        }
        let Some(reads) = self.cache.last_reads(key) else { return Err(None) };
        let digests = reads.iter().map(|name| self.digest(name).unwrap_or_default()).chain([key]);
        let work = digest(&Vec::from_iter(digests.flat_map(Digest::to_le_bytes)));
        let claim = self.cache.claim_or_wait(work, self.cancel);
        self.restore(key).ok_or(claim)
    }

    /// Finds a version of the command whose reads have not changed, and puts its outputs in place.
    fn restore(&self, key: Digest) -> Option<Arc<Entry>> {
        let mut known: FxHashMap<BString, Option<Digest>> = FxHashMap::default();
        let mut current_digest = |name: &BString| match known.get(name) {
            Some(digest) => *digest,
            None => *known.entry(name.clone()).or_insert(self.digest(name)),
        };
        self.cache.find(key, |entry| {
            let is_for_this_worker = entry.home.as_ref().is_none_or(|home| home == self.home);
            let mut reads = entry.reads.iter().zip(&entry.digests);
            is_for_this_worker
                && reads.all(|(name, digest)| current_digest(name) == Some(*digest))
                && self.restore_outputs(entry)
        })
    }

    /// Says whether all outputs could be put in place.
    fn restore_outputs(&self, entry: &Entry) -> bool {
        for output in &entry.outputs {
            let place = self.place(&output.name);
            // GCC makes its own folder. A missing one is an error for any other output.
            if flags::is_gcc_module(&output.name)
                && let Some(parent) = place.parent()
            {
                let _ = fs::create_dir_all(parent);
            }
            let Some(stamp) = output.restore(&place) else { return false };
            lock(&self.made).insert(output.name.clone(), Made { stamp, identity: output.identity });
        }
        true
    }

    /// Caches a command, unless one of its outputs is missing or lies outside the tree.
    pub(super) fn store(&self, key: Digest, mut entry: Entry, outputs: Vec<BString>) {
        let inputs: Vec<u8> = entry.digests.iter().chain([&key]).flat_map(|digest| digest.to_le_bytes()).collect();
        let inputs = digest(&inputs);
        for name in outputs {
            if name.starts_with(b"/") {
                return;
            }
            let place = self.place(&name);
            let Ok((content, holds_home)) = hash_and_search(&place, platform::bytes(self.home)) else { return };
            let Ok(metadata) = fs::metadata(&place) else { return };
            if holds_home {
                entry.home = Some(self.home.to_owned());
            }
            // A PCM need not change when one that it imports does. An object is all that a link sees of its inputs.
            let identity = if toolchain::link::is_object(&name) { content } else { content ^ inputs };
            lock(&self.made).insert(name.clone(), Made { stamp: Stamp::of_content(&metadata), identity });
            let Some(output) = self.cache.keep_output(name, &place, identity) else { return };
            entry.outputs.push(output);
        }
        self.cache.insert(key, entry);
    }
}

fn is_only_the_tracer(libraries: &[u8]) -> bool {
    libraries.find_byteset(": ").is_none() && libraries.ends_with_str(toolchain::crash::TRACER_NAME)
}

/// The digest of a file, and whether it depends on the path `home`. It is read in pieces, as a PCM can be huge.
fn hash_and_search(file: &Path, home: &[u8]) -> io::Result<(Digest, bool)> {
    let mut file = fs::File::open(file)?;
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    let mut window = Vec::new();
    let mut found = false;
    loop {
        // The end of the last piece stays, as a path may span two pieces.
        window.drain(..window.len().saturating_sub(FOLDER_NOTE.len() + home.len()));
        let overlap = window.len();
        if (&mut file).take(1 << 18).read_to_end(&mut window)? == 0 {
            return Ok((hasher.digest128(), found));
        }
        hasher.update(&window[overlap..]);
        found |= window.find_iter(home).any(|at| at + home.len() > overlap && !window[..at].ends_with(FOLDER_NOTE));
    }
}
