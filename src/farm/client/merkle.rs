//! An action's input root, as the blobs that the server wants.

use std::collections::BTreeMap;
use std::sync::Arc;

use prost::Message;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::api;

/// The content of each blob, or `None` for an output of an earlier action, which only the server has.
pub type Blobs = FxHashMap<api::Digest, Option<Arc<[u8]>>>;

pub fn digest_of(bytes: &[u8]) -> api::Digest {
    api::Digest {
        hash: Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect(),
        size_bytes: bytes.len() as i64,
    }
}

pub fn add_message(blobs: &mut Blobs, message: &impl Message) -> api::Digest {
    let bytes = message.encode_to_vec();
    let digest = digest_of(&bytes);
    blobs.insert(digest.clone(), Some(bytes.into()));
    digest
}

pub enum Node {
    File { digest: api::Digest, is_executable: bool },
    Link(String),
    Folder(Folder),
}

/// The nodes are in the order of their names, as the API demands.
#[derive(Default)]
pub struct Folder(BTreeMap<String, Node>);

impl Folder {
    /// Makes the folders on the way. What is there already stays.
    pub fn insert(&mut self, path: &str, node: Node) {
        match path.split_once('/') {
            Some((first, rest)) => {
                if let Node::Folder(inner) = self.0.entry(first.into()).or_insert(Node::Folder(Folder::default())) {
                    inner.insert(rest, node);
                }
            }
            None if path.is_empty() => {}
            None => {
                self.0.entry(path.into()).or_insert(node);
            }
        }
    }

    /// Adds the message of this folder and of each below it to the blobs, and returns the digest of its own.
    pub fn seal(self, blobs: &mut Blobs) -> api::Digest {
        let mut directory = api::Directory::default();
        for (name, node) in self.0 {
            match node {
                Node::File { digest, is_executable } => directory.files.push(api::FileNode {
                    name,
                    digest: Some(digest),
                    is_executable,
                    node_properties: None,
                }),
                Node::Link(target) => directory.symlinks.push(api::SymlinkNode { name, target, node_properties: None }),
                Node::Folder(inner) => {
                    directory.directories.push(api::DirectoryNode { name, digest: Some(inner.seal(blobs)) })
                }
            }
        }
        add_message(blobs, &directory)
    }
}
