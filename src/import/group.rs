//! The failed commands of a build, with those that fail alike as one.

use std::ffi::OsString;
use std::path::Path;

use base::shell::quote;
use bstr::{BString, ByteSlice};

use super::build::Build;
use super::command::Status;
use super::replay::Failure;
use crate::failure::{Across, Kind, Signature};
use crate::platform;

pub struct Group {
    /// That of the command which needs the fewest others.
    pub(super) failure: Failure,
    /// How many commands fail in this way.
    pub count: usize,
    /// What `--target` takes to choose that command.
    pub target: BString,
    /// Whether that command is a program which the build has made.
    is_a_run: bool,
}

impl Group {
    pub fn signature(&self) -> &Signature {
        &self.failure.signature
    }

    /// Whether a tool of the compiler's has broken down, as in a crash.
    pub fn is_a_bug_in_any_code(&self) -> bool {
        !self.is_a_run && !self.signature().kind.needs_control() && self.signature().kind != Kind::Pattern
    }

    /// Whether the build has gone past it. Nobody means a compiler to crash, so a crash counts even if a later
    /// command of the compiler has been the last to fail.
    pub fn is_tolerated(&self) -> bool {
        match self.failure.status {
            Status::Tolerated => true,
            Status::Superseded => !self.is_a_bug_in_any_code(),
            _ => false,
        }
    }

    /// Whether the build has clearly expected it, so that only a crash is worth a word.
    pub fn is_a_probe(&self) -> bool {
        self.failure.status == Status::Tolerated && !self.is_a_bug_in_any_code()
    }

    /// The commands that reduce this failure in the folder `output`. `build` is the user's own command.
    pub fn how_to_reduce(&self, output: &Path, build: &[OsString]) -> String {
        let build = bstr::join(" ", build.iter().map(|word| quote(platform::bytes(word))));
        let (output, target) = (quote(platform::bytes(output)), quote(&self.target));
        format!("modshrink import -o {output} --target {target} -- {} && modshrink {output}", build.as_bstr())
    }
}

/// Those that have failed the build come first, and among them those that are bugs in any code.
pub(super) fn groups(mut failures: Vec<Failure>, build: &Build) -> Vec<Group> {
    failures.sort_by_key(|failure| (failure.status != Status::Failed, failure.needed.len()));
    let mut groups: Vec<Group> = Vec::new();
    for failure in failures {
        let command = failure.needed.last().map(|needed| &build.commands[needed.command]);
        // Without frames, two crashes with one message may be different bugs. So may two programs with one status.
        let found = &failure.signature;
        let is_known_well = !found.lacks_a_place && !found.is_only_an_exit_status();
        let is_alike = |group: &&mut Group| {
            let held = group.signature();
            is_known_well && held.is_same(found, Across::Sources) && held.quoted_names() == found.quoted_names()
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.count += 1,
            None => {
                let target = command.map(|command| command.name_as_target()).unwrap_or_default();
                let is_a_run = command.is_some_and(|command| command.is_a_run);
                groups.push(Group { failure, count: 1, target, is_a_run });
            }
        }
    }
    groups.sort_by_key(|group| (group.is_tolerated(), !group.is_a_bug_in_any_code()));
    groups
}
