//! Where the two declarations of a conflict lie.
//!
//! A build as text checks only the headers that meet in one unit, while a compiler compares all modules that it has
//! loaded. So a reduction could move one declaration to a header of its own, and end in a conflict that is real.

use toolchain::diagnostics::Diagnostic;

use super::signature::errors_in;
use crate::analysis::Bundle;
use crate::analysis::diagnostics::locate;
use crate::rewrite::guard_lines;

/// From the weakest evidence against the compiler to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Conflict {
    AcrossHeaders,
    InAnUnguardedHeader,
    InAGuardedHeader,
    /// A declaration in a guarded header is said to conflict with itself.
    AtOnePlace,
}

impl Conflict {
    /// `None` if the error names no earlier declaration.
    pub fn of(bundle: &Bundle, error: &Diagnostic) -> Option<Conflict> {
        let places = (locate(bundle, error), locate(bundle, error.earlier_declaration()?));
        let (Some(own), Some(earlier)) = places else { return Some(Conflict::AcrossHeaders) };
        Some(if own.0 != earlier.0 {
            Conflict::AcrossHeaders
        } else if guard_lines(bundle.file(own.0)).is_empty() {
            Conflict::InAnUnguardedHeader
        } else if own != earlier {
            Conflict::InAGuardedHeader
        } else {
            Conflict::AtOnePlace
        })
    }

    /// That of the first error in a build's output.
    pub fn in_output(bundle: &Bundle, output: &[u8]) -> Option<Conflict> {
        Conflict::of(bundle, errors_in(output).first()?)
    }
}
