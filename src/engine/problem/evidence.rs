//! Why a candidate has failed. A test's report is read once, here, for blame, obstacles and repairs.

use search::Outcome;
use search::culprits::Answer;

use crate::analysis::Bundle;
use crate::analysis::diagnostics::{Diagnostic, has_lost_the_bug, identity, missing_definitions, new_errors};
use crate::oracle::{Report, Verdict};

pub struct Evidence {
    pub outcome: Outcome,
    /// The errors that the edit has caused, and the symbols that a link has missed for it.
    pub errors: Vec<Diagnostic>,
    /// Whether those are libclang's, so that no test has run.
    pub is_screened: bool,
}

impl Evidence {
    /// `is_allowed` is false for a candidate that may not become the result, whatever its test says.
    pub fn of(candidate: &Bundle, report: &Report, is_allowed: bool) -> Evidence {
        let context = &candidate.context;
        let outcome = match report.verdict {
            Verdict::Interesting if !is_allowed => Outcome::Invalid,
            Verdict::Interesting if report.is_unguarded => Outcome::Unguarded,
            Verdict::Interesting => Outcome::Interesting,
            Verdict::Boring(_) if has_lost_the_bug(report, &context.expected_errors) => Outcome::Boring,
            Verdict::Boring(_) => Outcome::Invalid,
            Verdict::CannotTell(_) | Verdict::Fault(_) => Outcome::Unknown,
        };
        let mut errors = match outcome.answer() {
            Answer::Fails => Vec::new(),
            Answer::Passes => new_errors(report, &context.expected_errors),
            Answer::CannotTell => [new_errors(report, &context.expected_errors), missing_definitions(report)].concat(),
        };
        if report.is_screened() {
            errors.retain(|error| !context.facts.errors.contains(&identity(error)));
        }
        Evidence { outcome, errors, is_screened: report.is_screened() }
    }
}
