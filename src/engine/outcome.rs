//! How a reduction has ended.

use std::sync::Arc;

use crate::analysis::Bundle;
use crate::failure::{Blame, Location, Signature};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Ending {
    /// No pass can do more.
    Finished,
    LimitReached,
    Interrupted,
}

pub struct Outcome {
    pub ending: Ending,
    /// The input of the first of the runs that have led here.
    pub original: Arc<Bundle>,
    /// What was published last.
    pub result: Arc<Bundle>,
    /// Whether `--allow-invalid` has let an error be reduced without a control.
    pub may_be_deserved: bool,
    /// The failure that the built-in test has held, with its frames.
    pub failure: Option<Signature>,
    /// The verdict on the input, if the run has got as far.
    pub blame: Option<Blame>,
    /// Where the program of this run's input goes wrong.
    pub location: Option<Location>,
    /// What the tests have said about candidates.
    pub memory: search::Memory,
}
