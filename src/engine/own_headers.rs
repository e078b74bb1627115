//! Goes on into the compiler's own headers, when the search has nothing else left.

use std::sync::Arc;

use anyhow::Result;
use base::path;
use bstr::BString;
use include_graph::Target;
use rustc_hash::FxHashSet;

use super::Ending;
use super::coordinator::Coordinator;
use crate::analysis::{Bundle, Class};
use crate::oracle::{Report, Verdict};
use crate::platform;
use crate::process::Exit;
use crate::rewrite::{OwnHeaders, copy_own_headers};
use crate::workspace::Blob;

/// A finished result that needs no such header is preferred, unless it is longer by more non-blank bytes than this.
const MAX_GROWTH: u64 = 2000;

/// What is kept once the headers have been copied.
pub(super) struct Copied {
    /// The result without the copies.
    before: Arc<Bundle>,
    /// The files outside the bundle that were read in spite of the copies.
    still_read: FxHashSet<BString>,
    /// False once the search has gone back to a bundle that may lack the copies.
    pub are_in_use: bool,
}

impl Coordinator<'_> {
    /// Copies the headers into the result, once in a run. Says whether the search has started anew from there.
    pub(super) fn open_own_headers(&mut self) -> Result<bool> {
        let best = self.search.best().clone();
        let has_includes = best.files_of(Class::Cpp).any(|file| !file.blob.scan().references.is_empty());
        if self.copied_headers.is_some() || !has_includes {
            return Ok(false);
        }
        let report = match best.report.get() {
            Some(report) => report.clone(),
            None => Arc::new(self.run_patiently(self.job(&best))?),
        };
        let protection = &best.context.protection;
        for edit in copy_own_headers(&best, &headers_read(&report)) {
            let is_allowed = edit.patches.iter().all(|(path, action)| protection.allows(&best.snapshot, path, action));
            if !is_allowed {
                continue;
            }
            let Some(snapshot) = edit.apply(&best.snapshot) else { continue };
            let candidate = Bundle::new(snapshot, self.search.problem.context.clone());
            let report = self.run_patiently(self.job(&candidate))?;
            if report.verdict == Verdict::Interesting && !self.cheats(&report) {
                self.runner
                    .progress
                    .note("the result needs some of the compiler's own headers; copying them in to reduce them too");
                self.copied_headers = Some(Copied {
                    before: best,
                    still_read: report.outside_reads().cloned().collect(),
                    are_in_use: true,
                });
                let _ = candidate.report.set(Arc::new(report));
                self.search.restart(Arc::new(candidate));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the compiler's headers stand in for their copies.
    pub(super) fn returns_to_own_headers(&self, report: &Report) -> bool {
        let Some(copied) = &self.copied_headers else { return false };
        if !copied.are_in_use {
            return false;
        }
        report
            .outside_reads()
            .any(|name| toolchain::own_header_name(name).is_some() && !copied.still_read.contains(name))
    }

    /// Goes back to the result without copies, if they have not become small by the end.
    pub(super) fn drop_long_own_headers(&mut self, ending: Ending) {
        let Some(Copied { before, .. }) = &self.copied_headers else { return };
        let allowance = if ending == Ending::Finished { MAX_GROWTH } else { 0 };
        if self.search.best().snapshot.size().nonblank > before.snapshot.size().nonblank + allowance {
            self.restart(before.clone());
        }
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
            headers.insert(name.into(), header);
        }
    }
    headers
}
