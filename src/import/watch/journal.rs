//! What a build has run, in a file without a name, so that a long build takes no more memory than a short one.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use serde::{Deserialize, Serialize};

use super::tolerance::Run;
use crate::import::command::{Listed, Status};

/// Programs are numbered in the order of their starts.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    Started {
        listed: Listed,
        callers: Vec<usize>,
        stops_at_a_failure: bool,
    },
    Ended(usize, Status),
    /// It is a wrapper, and the compiler that it has started counts in its place.
    Replaced(usize),
    LetGo(usize),
}

pub struct Record {
    pub listed: Listed,
    pub run: Run,
    pub is_replaced: bool,
    pub was_let_go: bool,
}

/// An error is kept until the records are asked for, as it must not disturb the build.
pub struct Journal(io::Result<BufWriter<File>>);

impl Journal {
    pub fn new() -> Journal {
        Journal(tempfile::tempfile().map(BufWriter::new))
    }

    pub fn add(&mut self, entry: &Entry) {
        let Ok(file) = &mut self.0 else { return };
        if let Err(error) = postcard::to_stdvec(entry).map_err(io::Error::other).and_then(|it| file.write_all(&it)) {
            self.0 = Err(error);
        }
    }

    pub fn records(self) -> io::Result<Vec<Record>> {
        let (mut file, mut bytes) = (self.0?.into_inner()?, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let (mut records, mut rest, mut moment) = (Vec::<Record>::new(), &bytes[..], 0);
        while !rest.is_empty() {
            let entry;
            (entry, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            moment += 1;
            match entry {
                Entry::Started { listed, callers, stops_at_a_failure } => {
                    let run = Run { started: moment, ended: None, callers, stops_at_a_failure };
                    records.push(Record { listed, run, is_replaced: false, was_let_go: false });
                }
                Entry::Ended(index, status) => {
                    records[index].run.ended = Some(moment);
                    records[index].listed.status = status;
                }
                Entry::Replaced(index) => records[index].is_replaced = true,
                Entry::LetGo(index) => records[index].was_let_go = true,
            }
        }
        Ok(records)
    }
}
