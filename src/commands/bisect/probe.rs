//! The user's command on one candidate, as a test for the runner.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::PLACEHOLDER;
use crate::oracle::{NoAnswer, Session, Test, Verdict};
use crate::platform;
use crate::process::{Exit, Invocation, Stop};

/// The exit status with which a command declines to judge, as in `git bisect`.
const CANNOT_TELL: i32 = 125;

/// What counts as failing.
#[derive(Clone)]
pub enum Symptom {
    /// Any status but 0 counts. This holds only until the whole list has shown how it fails.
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
            Candidate::Lines(text) => {
                std::fs::write(&file, text)?;
                platform::bytes(&file).to_vec()
            }
            Candidate::Number(number) => number.to_string().into(),
        };
        let words =
            self.command.iter().map(|word| platform::os(&platform::bytes(word).replace(PLACEHOLDER, &filling)).into());
        let invocation = Invocation { words: words.collect(), ..Invocation::default() };
        let fails = match (session.run_in(&std::env::current_dir()?, &invocation), &self.symptom) {
            (Err(Stop::Timeout(_)), Symptom::Hang) => true,
            (Err(Stop::Timeout(output)), Symptom::Output(pattern)) if pattern.is_match(&output) => true,
            (Err(stop), _) => return Err(stop),
            (Ok(run), _) if run.exit == Exit::Code(CANNOT_TELL) => {
                return Ok(Verdict::CannotTell(NoAnswer::Declined(CANNOT_TELL)));
            }
            (Ok(run), Symptom::AnyFailure) => run.exit != Exit::SUCCESS,
            (Ok(run), Symptom::Exit(exit)) => run.exit == *exit,
            (Ok(run), Symptom::Output(pattern)) => pattern.is_match(&run.output),
            (Ok(_), Symptom::Hang) => false,
        };
        Ok(Verdict::of(fails))
    }
}
