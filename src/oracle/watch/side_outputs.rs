//! The files that a command writes although no argument names them, such as the module beside Clang 22's object.
//!
//! A file that appears in a command's folder, or beside its output, counts as an output too. If other commands have run
//! meanwhile and the file has the output's stem, it may be theirs, so the command is not cached.

use std::collections::BTreeSet;
use std::fs;

use base::path;
use bstr::BString;

use super::footprint::Footprint;
use super::{Call, Watch};
use crate::platform;

/// The files in a command's own folder and in those of its outputs, each with its inode.
pub struct Neighbours(BTreeSet<(BString, u64)>);

impl Watch<'_> {
    pub(super) fn neighbours(&self, call: &Call, footprint: &Footprint) -> Neighbours {
        let outputs = self.names(call, &footprint.outputs);
        let folders: BTreeSet<&[u8]> =
            outputs.iter().map(|output| path::parent(output)).chain([&call.dir[..]]).collect();
        let mut files = BTreeSet::new();
        for folder in folders {
            for entry in fs::read_dir(self.place(folder)).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                    let name = path::join(folder, platform::bytes(&entry.file_name()));
                    files.insert((name.into(), platform::inode(&entry)));
                }
            }
        }
        Neighbours(files)
    }

    /// The files that have been created or replaced since `before`. A log that the test appends to keeps its inode.
    pub(super) fn side_outputs(&self, call: &Call, footprint: &Footprint, before: &Neighbours) -> Vec<BString> {
        self.neighbours(call, footprint).0.difference(&before.0).map(|(name, _)| name.clone()).collect()
    }
}
