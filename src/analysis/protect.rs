//! What the user has asked to be left alone, and what it would be dangerous to cut.

use std::ops::Range;

use base::path;
use bstr::ByteSlice;
use globset::GlobSet;

use super::scripts::{Scripts, comment_lines, source_text};
use crate::edit::Action;
use crate::platform;
use crate::workspace::{Snapshot, TreePath};

const BEGIN: &str = "modshrink: off";
const END: &str = "modshrink: on";

#[derive(Clone, Default)]
pub struct Protection {
    globs: GlobSet,
    paths: Vec<TreePath>,
    roots: Vec<Vec<u8>>,
    /// The files with marked regions. Such a file is neither deleted nor renamed, so the list holds.
    marked: Vec<TreePath>,
    pub scripts: Scripts,
}

impl Protection {
    pub fn new(snapshot: &Snapshot, globs: GlobSet, paths: Vec<TreePath>) -> Protection {
        let marked = snapshot
            .entries()
            .filter(|(_, entry)| entry.blob.bytes.contains_str(BEGIN))
            .map(|(path, _)| path.clone())
            .collect();
        Protection {
            globs,
            paths,
            roots: snapshot.roots().iter().map(|root| root.path.clone()).collect(),
            marked,
            scripts: Scripts::default(),
        }
    }

    /// A pattern may match the path as given, the path inside INPUT, or the name alone; and a
    /// folder stands for all that it holds.
    pub fn keeps(&self, file: &[u8]) -> bool {
        let matches = |name: &[u8]| {
            let inside = self.roots.iter().filter_map(|root| path::below(root, name));
            inside.chain([name, path::file_name(name)]).any(|form| self.globs.is_match(platform::path(form)))
        };
        let mut folders = file.find_iter("/").map(|slash| &file[..slash]).chain([file]);
        self.paths.iter().any(|kept| **kept == *file) || (!self.globs.is_empty() && folders.any(matches))
    }

    pub fn is_marked(&self, file: &[u8]) -> bool {
        self.marked.iter().any(|marked| **marked == *file)
    }

    pub fn allows(&self, snapshot: &Snapshot, file: &[u8], action: &Action) -> bool {
        match (action, self.is_marked(file).then(|| snapshot.get(file)).flatten()) {
            _ if self.keeps(file) => false,
            (Action::Splice(range, text), None) if self.scripts.all.contains(file) => {
                let comments = comment_lines(file, source_text(snapshot, file));
                text.is_empty() && comments.contains(range)
            }
            // The guard decides whether one can go as a whole.
            (Action::Splice(..) | Action::Rename(_), _) if self.scripts.all.contains(file) => false,
            (_, None) => true,
            (Action::Splice(range, _), Some(entry)) => {
                regions(&entry.blob.bytes).iter().all(|region| range.end <= region.start || range.start >= region.end)
            }
            _ => false,
        }
    }
}

/// Whole lines, from each first marker to the next second one or to the end of the file.
fn regions(text: &[u8]) -> Vec<Range<usize>> {
    let (mut regions, mut at) = (Vec::new(), 0);
    while let Some(begin) = text[at..].find(BEGIN).map(|found| at + found) {
        let end = text[begin..].find(END).map_or(text.len(), |found| begin + found);
        at = text[end..].find_byte(b'\n').map_or(text.len(), |newline| end + newline + 1);
        regions.push(text[..begin].rfind_byte(b'\n').unwrap_or(0)..at);
    }
    regions
}
