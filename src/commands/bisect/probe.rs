//! The user's command on one candidate, as a test for the runner.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::PLACEHOLDER;
use crate::oracle::{Session, Test, Verdict};
use crate::platform;
use crate::process::{Exit, Invocation, Stop};

/// As in `git bisect`.
pub const CANNOT_TELL: Exit = Exit::Code(125);

/// What counts as failing.
#[derive(Clone)]
pub enum Symptom {
    /// Until the whole list has shown how it fails.
    AnyFailure,
    Exit(Exit),
    Output(Regex),
    Hang,
}

pub enum Candidate {
    Lines(Vec<u8>),
    Number(u64),
}

pub struct Probe {
    pub command: Arc<[OsString]>,
    pub candidate: Candidate,
    pub symptom: Symptom,
    /// The file for the lines gets this name, in a new folder below `scratch`.
    pub file_name: OsString,
    pub scratch: PathBuf,
}

impl Test for Probe {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let folder = tempfile::tempdir_in(&self.scratch)?;
        let file = folder.path().join(&self.file_name);
        let filling = match &self.candidate {
            Candidate::Lines(text) => std::fs::write(&file, text).map(|()| platform::bytes(&file).to_vec())?,
            Candidate::Number(number) => number.to_string().into(),
        };
        let words =
            self.command.iter().map(|word| platform::os(&platform::bytes(word).replace(PLACEHOLDER, &filling)).into());
        let invocation = Invocation { words: words.collect(), ..Invocation::default() };
        let fails = match (session.run_in(&std::env::current_dir()?, &invocation), &self.symptom) {
            (Err(Stop::Timeout(_)), Symptom::Hang) => true,
            (Err(Stop::Timeout(output)), Symptom::Output(pattern)) if pattern.is_match(&output) => true,
            (Err(stop), _) => return Err(stop),
            (Ok(run), _) if run.exit == CANNOT_TELL => return Ok(Verdict::CannotTell("it exited with 125".into())),
            (Ok(run), Symptom::AnyFailure) => run.exit != Exit::SUCCESS,
            (Ok(run), Symptom::Exit(exit)) => run.exit == *exit,
            (Ok(run), Symptom::Output(pattern)) => pattern.is_match(&run.output),
            (Ok(_), Symptom::Hang) => false,
        };
        Ok(if fails { Verdict::Interesting } else { Verdict::Boring })
    }
}
