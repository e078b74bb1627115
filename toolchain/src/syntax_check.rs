//! Asks libclang for the errors in a unit. A process that keeps the library loaded does that in a few milliseconds.

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};

use bstr::{BString, ByteSlice};
use clang_sys::*;

use crate::diagnostics::Diagnostic;
use crate::indexer::text;

pub struct Checker(pub(crate) CXIndex);

impl Checker {
    /// Loads the library that [`LIBRARY_VARIABLE`](crate::indexer::LIBRARY_VARIABLE) names, for this thread.
    pub fn load() -> Result<Checker, String> {
        load()?;
        // SAFETY: The call takes no pointer.
        Ok(Checker(unsafe { clang_createIndex(0, 0) }))
    }

    /// The errors and their notes, as Clang prints them. `None` if it has crashed, or has not read all of the unit.
    pub fn errors(&self, command: &[CString]) -> Option<BString> {
        let words: Vec<_> = command.iter().map(|word| word.as_ptr()).collect();
        let (mut unit, mut log, mut is_complete) = (null_mut(), BString::default(), true);
        // SAFETY: The words outlive the call, and each diagnostic is used only while its unit exists.
        unsafe {
            let (words, count) = (words.as_ptr(), words.len() as c_int);
            let status =
                clang_parseTranslationUnit2FullArgv(self.0, null(), words, count, null_mut(), 0, 0, &raw mut unit);
            if status != CXError_Success {
                return None;
            }
            for error in (0..clang_getNumDiagnostics(unit)).map(|number| clang_getDiagnostic(unit, number)) {
                is_complete &= clang_getDiagnosticSeverity(error) != CXDiagnostic_Fatal;
                let notes = clang_getChildDiagnostics(error);
                let notes = (0..clang_getNumDiagnosticsInSet(notes)).map(|note| clang_getDiagnosticInSet(notes, note));
                for line in [error].into_iter().chain(notes) {
                    let with_place = CXDiagnostic_DisplaySourceLocation | CXDiagnostic_DisplayColumn;
                    log.extend_from_slice(&text(clang_formatDiagnostic(line, with_place)));
                    log.push(b'\n');
                }
            }
            clang_disposeTranslationUnit(unit);
        }
        is_complete.then_some(log)
    }
}

/// Whether code may have this error only because its modules are read as one text.
pub fn is_about_a_repetition(error: &Diagnostic) -> bool {
    ["redefinition", "redeclar", "ambiguous"].iter().any(|word| error.message.contains_str(word))
}
