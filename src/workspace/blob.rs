//! The content of a file, with what has been parsed from it. An edit makes a new blob, so the
//! analysis of the files that it leaves alone carries over.

use std::sync::{Arc, OnceLock};

use include_graph::Scan;
use modulemap::ModuleMap;
use syntax::{Source, Tree};

pub type Digest = u128;

pub fn digest(bytes: &[u8]) -> Digest {
    xxhash_rust::xxh3::xxh3_128(bytes)
}

/// The number of bytes that are not blank space, which is the measure of size that a reduction lowers first.
pub fn nonblank(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| !matches!(byte, b' ' | b'\t'..=b'\r')).count() as u64
}

pub struct Blob {
    pub bytes: Arc<[u8]>,
    pub digest: Digest,
    pub nonblank: u64,
    scan: OnceLock<Scan>,
    source: OnceLock<Arc<Source>>,
    tree: OnceLock<Tree>,
    module_map: OnceLock<ModuleMap>,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Blob {
        Blob {
            digest: digest(&bytes),
            nonblank: nonblank(&bytes),
            bytes: bytes.into(),
            scan: OnceLock::new(),
            source: OnceLock::new(),
            tree: OnceLock::new(),
            module_map: OnceLock::new(),
        }
    }

    /// A copy of the bytes, without what has been parsed from them.
    pub fn without_views(&self) -> Blob {
        Blob { bytes: self.bytes.clone(), digest: self.digest, nonblank: self.nonblank, ..Blob::new(Vec::new()) }
    }

    /// Compilers take a stray NUL in a source, so it takes several.
    pub fn is_binary(&self) -> bool {
        memchr::memchr_iter(0, &self.bytes[..self.bytes.len().min(4096)]).nth(2).is_some()
    }

    pub fn scan(&self) -> &Scan {
        self.scan.get_or_init(|| include_graph::scan(&self.bytes))
    }

    pub fn source(&self) -> &Source {
        self.parsed()
    }

    pub fn shared_source(&self) -> Arc<Source> {
        Arc::clone(self.parsed())
    }

    fn parsed(&self) -> &Arc<Source> {
        self.source.get_or_init(|| Arc::new(Source::parse(self.bytes.clone())))
    }

    pub fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::parse(&self.bytes, self.scan(), 0..self.bytes.len()))
    }

    pub fn module_map(&self) -> &ModuleMap {
        self.module_map.get_or_init(|| modulemap::parse(&self.bytes))
    }
}
