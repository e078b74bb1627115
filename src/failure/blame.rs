//! Whose fault a failure is, and the evidence for that.

use serde::{Deserialize, Serialize};

/// Saved runs hold the index of a variant, so new ones go at the end.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Compiler,
    Code,
    Undecided,
}

#[derive(Clone, Debug)]
pub struct Blame {
    pub party: Party,
    /// A clause that names only compilers and flags, as reports hold none of the user's names.
    evidence: String,
}

impl Blame {
    pub(super) fn compiler(evidence: impl Into<String>) -> Blame {
        Blame { party: Party::Compiler, evidence: evidence.into() }
    }

    pub(super) fn code(evidence: impl Into<String>) -> Blame {
        Blame { party: Party::Code, evidence: evidence.into() }
    }

    pub(super) fn undecided(evidence: impl Into<String>) -> Blame {
        Blame { party: Party::Undecided, evidence: evidence.into() }
    }

    /// The verdict and its evidence as a report words them.
    pub fn sentence(&self) -> String {
        let evidence = &self.evidence;
        match self.party {
            Party::Compiler => format!("This is a bug of the compiler: {evidence}."),
            Party::Code => format!("Unconfirmed. This looks like an error in the code: {evidence}."),
            Party::Undecided => format!("Unconfirmed. It is undecided who is at fault: {evidence}."),
        }
    }
}

/// The verdict and its evidence as the terminal words them.
impl std::fmt::Display for Blame {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let verdict = match self.party {
            Party::Compiler => "this is a bug of the compiler",
            Party::Code => "this is an error in the code, and no bug of the compiler",
            Party::Undecided => "it is undecided who is at fault",
        };
        write!(out, "{verdict}: {}", self.evidence)
    }
}
