//! Which headers outside the bundle a candidate may read. The compiler's own ones are copied in at the end, so that
//! they can be reduced too.
//!
//! A candidate that reads a file outside INPUT which the original did not is rejected. Without `-nostdlibinc`, the host's
//! Boost would otherwise stand in for the bundle's.
//!
//! If the search ends with a result that includes a header such as `<emmintrin.h>`, those headers are copied in once, and
//! the search starts anew. The first try leaves out the functions that nothing names, as a control compiler may lack their
//! builtins. The earlier result stays if the new one ends much longer, or if the run is cut short while it is longer at
//! all. A header that only passes on to the C library's, as `<stdint.h>` does, is not copied.

use std::sync::Arc;

use anyhow::Result;
use base::path;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use rustc_hash::FxHashSet;

use super::outcome::Ending;
use super::tester::Tester;
use crate::analysis::{Bundle, Class};
use crate::oracle::{Report, Verdict};
use crate::platform;
use crate::process::Exit;
use crate::rewrite::{OwnHeaders, copy_own_headers};
use crate::workspace::Blob;

/// A finished result that needs no such header is preferred, unless it is longer by more non-blank bytes than this.
const MAX_GROWTH: u64 = 2000;

pub struct OutsideHeaders {
    /// The files outside the inputs that the original build reads.
    allowed: FxHashSet<BString>,
    copied: Option<Copied>,
}

/// What is kept once the headers have been copied.
struct Copied {
    /// The result without the copies.
    before: Arc<Bundle>,
    /// The files outside the bundle that were read in spite of the copies.
    still_read: FxHashSet<BString>,
    /// False once the search has gone back to a bundle that may lack the copies.
    are_in_use: bool,
}

impl OutsideHeaders {
    pub fn new(first: &Report) -> OutsideHeaders {
        OutsideHeaders { allowed: first.outside_reads().cloned().collect(), copied: None }
    }

    pub fn allow(&mut self, report: &Report) {
        self.allowed.extend(report.outside_reads().cloned());
    }

    /// Whether the host's headers stand in for the bundle's. The compiler's own ones may, until they have been copied.
    pub fn stand_in(&self, report: &Report) -> bool {
        let copied = self.copied.as_ref().filter(|copied| copied.are_in_use);
        report.outside_reads().any(|name| {
            let replaces_a_copy = copied
                .is_some_and(|copied| toolchain::own_header_name(name).is_some() && !copied.still_read.contains(name));
            replaces_a_copy || (!self.allowed.contains(name) && !toolchain::is_own_header(name))
        })
    }

    /// The result with copies of the compiler's own headers, if that passes the test. This works once in a run.
    pub fn copy_own(&mut self, tester: &mut Tester, best: Arc<Bundle>) -> Result<Option<Arc<Bundle>>> {
        let has_includes = best.files_of(Class::Cpp).any(|file| !file.blob.scan().references.is_empty());
        if self.copied.is_some() || !has_includes {
            return Ok(None);
        }
        let report = match best.report.get() {
            Some(report) => report.clone(),
            None => Arc::new(tester.run_patiently(tester.job(&best))?),
        };
        let protection = &best.context.protection;
        for edit in copy_own_headers(&best, &headers_read(&report)) {
            let is_allowed = edit.patches.iter().all(|(path, action)| protection.allows(&best.snapshot, path, action));
            if !is_allowed {
                continue;
            }
            let Some(snapshot) = edit.apply(&best.snapshot) else { continue };
            let candidate = Bundle::new(snapshot, best.context.clone());
            let report = tester.run_patiently(tester.job(&candidate))?;
            if report.verdict == Verdict::Interesting && !self.stand_in(&report) {
                tester.note("the result needs some of the compiler's own headers; copying them in to reduce them too");
                let still_read = report.outside_reads().cloned().collect();
                self.copied = Some(Copied { before: best, still_read, are_in_use: true });
                let _ = candidate.report.set(Arc::new(report));
                return Ok(Some(Arc::new(candidate)));
            }
        }
        Ok(None)
    }

    /// For when the search goes back to a bundle that may lack the copies.
    pub fn expect_no_copies(&mut self) {
        if let Some(copied) = &mut self.copied {
            copied.are_in_use = false;
        }
    }

    /// The result without copies, if they have not become small by the end.
    pub fn result_without_copies(&self, best: &Bundle, ending: Ending) -> Option<Arc<Bundle>> {
        let before = &self.copied.as_ref()?.before;
        let allowance = if ending == Ending::Finished { MAX_GROWTH } else { 0 };
        let size = best.snapshot.size();
        let is_too_large =
            size.nonblank > before.snapshot.size().nonblank + allowance || size.bytes > best.context.input_bytes;
        is_too_large.then(|| before.clone())
    }
}

/// The own headers that the compiler with the bug has read. That is the first to fail, as a control succeeds.
fn headers_read(report: &Report) -> OwnHeaders {
    let failing = report.compilations().find(|command| command.exit != Exit::SUCCESS);
    let compiler = failing.or(report.compilations().next()).map(|command| &command.program);
    let commands = report.compilations().filter(|command| Some(&command.program) == compiler);
    let reads: Vec<_> = commands.flat_map(|command| command.reads.iter()).collect();
    let is_own = |file: &[u8]| file.starts_with(b"/") && toolchain::is_own_header(file);
    let mut headers = OwnHeaders::new();
    for file in reads.iter().filter(|file| is_own(file)) {
        let Some(name) = toolchain::own_header_name(file) else { continue };
        let Ok(text) = std::fs::read(platform::path(file)) else { continue };
        let header = Blob::new(text);
        // A copy is not on the search path, so it could not pass on to the C library's header of the same name.
        let passes_on =
            header.scan().references.iter().any(|to| matches!(to.target, Target::Header { next: true, .. }));
        let has_namesake = reads.iter().any(|other| !is_own(other) && path::file_name(other) == name);
        if !(passes_on && has_namesake) {
            // From the copy, such a search would find the original, which the copy's guard then leaves empty.
            let probe = [b"__has_include_next(<", name, b">)"].concat();
            headers.insert(name.into(), Blob::new(header.bytes.replace(probe, "0")));
        }
    }
    headers
}
