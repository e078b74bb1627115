//! What a test says about a candidate.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use crate::process::{Denial, Stop};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Interesting,
    Boring(Reason),
    CannotTell(NoAnswer),
    /// The machine failed, which says nothing about the candidate. The text is for the user.
    Fault(String),
}

/// Why a candidate is not interesting. Only the first reason says anything about the bug.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The build has got past the place of the bug.
    BugIsGone,
    /// The build has failed in another way, so the bug had no chance to show.
    OtherFailure,
    /// The bug shows, but a guard does not accept the code.
    Rejected,
    /// It had no test, as libclang has found errors in it.
    Screened,
    /// The test does not tell, as a script has only its exit status.
    NotGiven,
}

/// Why a test has given no answer.
#[derive(Clone, Debug, PartialEq)]
pub enum NoAnswer {
    /// It has passed this time limit.
    Timeout(Duration),
    OutOfMemory,
    Cancelled,
    /// It has tried to change a file outside its folder.
    Denied(Denial),
    /// It has said so itself, by this exit status.
    Declined(i32),
}

impl Verdict {
    /// The verdict of a test that was stopped while it ran under this time limit.
    pub(super) fn after(stop: Stop, time_limit: Duration) -> Verdict {
        match stop {
            Stop::Timeout(_) => Verdict::CannotTell(NoAnswer::Timeout(time_limit)),
            Stop::OutOfMemory => Verdict::CannotTell(NoAnswer::OutOfMemory),
            Stop::Cancelled => Verdict::CannotTell(NoAnswer::Cancelled),
            Stop::Denied(denial) => Verdict::CannotTell(NoAnswer::Denied(denial)),
            Stop::Fault(cause) => Verdict::Fault(cause),
        }
    }

    /// The verdict of a test that has no reasons to give.
    pub fn of(is_interesting: bool) -> Verdict {
        if is_interesting { Verdict::Interesting } else { Verdict::Boring(Reason::NotGiven) }
    }

    pub fn is_boring(&self) -> bool {
        matches!(self, Verdict::Boring(_))
    }

    pub fn fault(&self) -> Option<&str> {
        match self {
            Verdict::Fault(cause) => Some(cause),
            _ => None,
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Verdict::Interesting => out.write_str("it is interesting"),
            Verdict::Boring(Reason::BugIsGone) => out.write_str("the bug is gone"),
            Verdict::Boring(Reason::OtherFailure) => out.write_str("it fails in another way"),
            Verdict::Boring(Reason::Rejected) => out.write_str("the bug shows, but a control rejects the code"),
            Verdict::Boring(Reason::Screened) => out.write_str("libclang finds errors in it"),
            Verdict::Boring(Reason::NotGiven) => out.write_str("it is not interesting"),
            Verdict::CannotTell(reason) => reason.fmt(out),
            Verdict::Fault(cause) => out.write_str(cause),
        }
    }
}

impl Display for NoAnswer {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            NoAnswer::Timeout(limit) => write!(out, "it took over {:.1} s", limit.as_secs_f64()),
            NoAnswer::OutOfMemory => out.write_str("it passed the memory limit"),
            NoAnswer::Cancelled => out.write_str("it was cancelled"),
            NoAnswer::Denied(denial) => write!(out, "it tried to {denial}"),
            NoAnswer::Declined(status) => write!(out, "it exited with {status}"),
        }
    }
}
