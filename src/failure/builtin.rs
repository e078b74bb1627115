//! The test of `modshrink DIR`: make fails as it did at first, and the control still builds.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use base::path;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use syntax::words::is_word_byte;

use super::signature::failed_target;
use super::{Control, Kind, Signature};
use crate::analysis::Bundle;
use crate::oracle::{Finished, Job, Session, Test, Verdict};
use crate::process::{Exit, Invocation, Program, Stop};
use crate::workspace::Snapshot;

#[derive(Clone, Debug)]
pub struct Options {
    pub pattern: Option<regex::bytes::Regex>,
    pub good_compiler: Option<BString>,
    /// A command that takes longer than this hangs.
    pub hang: Option<Duration>,
    /// Whether targets may be renamed.
    pub renames: bool,
}

/// What is learned from the first build, and kept for later runs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub signature: Signature,
    /// The one that make gives up on.
    pub target: String,
    pub control: Option<Control>,
}

pub struct BuiltIn {
    pub options: Options,
    /// Set before the first test.
    pub expectation: OnceLock<Expectation>,
}

impl BuiltIn {
    pub fn make(&self, bundle: &Bundle) -> Result<Invocation> {
        let mut make = super::make(bundle)?;
        if let Some(limit) = self.options.hang {
            let shell = bundle.build().makefile.shell.as_ref().map_or("/bin/sh".into(), |shell| shell.to_string());
            make.words.push(format!("SHELL=timeout -k 2 {} {shell}", limit.as_secs_f64()).into());
            make.program = Program::Installed;
        }
        Ok(make)
    }

    /// How a build failed, as yet without a control.
    pub fn read(&self, build: &Finished) -> Option<Expectation> {
        let (target, _) = failed_target(&build.output).filter(|_| build.exit != Exit::SUCCESS)?;
        let signature = match &self.options.pattern {
            Some(pattern) => Signature::matching(pattern, &build.output),
            None => Signature::of(&build.output),
        };
        Some(Expectation { signature: signature?, target, control: None })
    }

    /// Whether a build of `tree` has failed as expected.
    pub fn fails_as(&self, expected: &Expectation, build: &Finished, tree: &Snapshot) -> bool {
        let Some(found) = self.read(build).filter(|found| expected.signature.covers(&found.signature)) else {
            return false;
        };
        let (old, new) = (expected.target.as_bytes(), found.target.as_bytes());
        let renamed_target = || {
            let bundle = Bundle::new(tree.clone(), Default::default());
            let mut jobs = bundle.build().makefile.jobs.iter();
            // Short names are handed out anew, so the old one may now belong to an earlier target.
            let mut from_failure = jobs.by_ref().skip_while(|job| job.target != new);
            self.options.renames
                && path::extension(old) == path::extension(new)
                && from_failure.all(|job| job.target != old)
        };
        let (subject, other) = (&expected.signature.subject, &found.signature.subject);
        let is_gone = |name: &String| is_short_name(name) || !mentions(tree, name);
        // Without a control, a name that is merely deleted would let any other error of this kind take over.
        let may_replace = |name: &String| expected.control.is_some() || (self.options.renames && is_short_name(name));
        let renamed_subject = || {
            subject
                .as_ref()
                .is_none_or(|old| is_gone(old) && other.as_ref().map_or(expected.control.is_some(), may_replace))
        };
        (old == new || renamed_target()) && (subject == other || renamed_subject())
    }
}

/// As renaming makes them: a letter, and perhaps a number.
fn is_short_name(name: &str) -> bool {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len() == 1
}

fn mentions(tree: &Snapshot, name: &str) -> bool {
    let is_makefile = |file: &[u8]| file.ends_with(b"akefile") || file.ends_with(b"map");
    tree.entries().filter(|(file, _)| !is_makefile(file)).any(|(_, entry)| {
        let text = &entry.blob.bytes;
        let alone = |at: usize| {
            [text[..at].last(), text.get(at + name.len())].into_iter().flatten().all(|byte| !is_word_byte(*byte))
        };
        text.find_iter(name).any(alone)
    })
}

impl Test for BuiltIn {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let bundle = Bundle::new(session.job.tree.clone(), Default::default());
        let (Some(expected), Ok(make)) = (self.expectation.get(), self.make(&bundle)) else {
            return Ok(Verdict::Boring);
        };
        let build = session.run(&make)?;
        if !self.fails_as(expected, &build, &bundle.snapshot) {
            return Ok(Verdict::Boring);
        }
        let valid = match expected.control.as_ref().map(|control| control.tree(&bundle)) {
            None => true,
            Some(Ok(tree)) => session.run_as(&Job { tree, ..session.job.clone() }, &make)?.exit == Exit::SUCCESS,
            Some(Err(_)) => false,
        };
        Ok(if valid { Verdict::Interesting } else { Verdict::Boring })
    }
}

impl Kind {
    /// Whether invalid code fails in the same way.
    pub fn needs_control(self) -> bool {
        matches!(self, Kind::Diagnostic | Kind::Link | Kind::WrongCode)
    }
}
