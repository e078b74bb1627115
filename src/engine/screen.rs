//! Rejects a small candidate without a test if libclang finds new errors in it, as it does in most of them.
//!
//! A test may not mind such errors. So a sample of those candidates is tested after all, and the first that passes ends
//! the screening.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use toolchain::syntax_check::is_about_a_repetition;

use crate::analysis::diagnostics::{identity, parse};
use crate::analysis::facts::Checker;
use crate::analysis::{Bundle, Class, File};
use crate::oracle::{Reason, Report, Verdict};
use crate::runner::TestRunner;
use crate::workspace::Digest;

/// One in so many broken candidates is tested, and more at first.
const SAMPLE: u32 = 32;
/// A broken candidate fails much sooner than a sound one passes, so a check must be this much quicker than that.
const MIN_SPEED_UP: u32 = 5;
/// libclang may share the bug, or hang on some code. After so many failures it is left alone.
const MAX_FAILURES: u32 = 4;

#[derive(Default)]
pub struct Screen {
    is_off: bool,
    /// Whether the run counts rounds or has one worker, so that no clock may decide.
    must_repeat: bool,
    checker: Option<Checker>,
    failures: u32,
    /// The last result that was checked, and its errors. Those are the bug's, or come from reading it without modules.
    known: Option<(Digest, Option<Vec<u64>>)>,
    broken: u32,
    samples: FxHashSet<Digest>,
    last_took: Duration,
}

impl Screen {
    pub fn new(is_on: bool, must_repeat: bool) -> Screen {
        Screen { is_off: !is_on, must_repeat, ..Screen::default() }
    }

    /// What stands for the test of a candidate that needs none.
    pub fn reject(&mut self, runner: &TestRunner, best: &Bundle, candidate: &Bundle) -> Option<Report> {
        // One thread checks for all workers, and must not keep them waiting.
        let round = self.last_took * MIN_SPEED_UP.max(runner.resources.workers as u32);
        if !self.must_repeat && runner.test_time.is_some_and(|time| round > time) {
            self.last_took = self.last_took.mul_f32(0.99);
            return None;
        }
        if self.is_off || !best.focus().complete || !edits_only_code(best, candidate) {
            return None;
        }
        let digest = best.snapshot.digest();
        if self.known.as_ref().is_none_or(|(checked, _)| *checked != digest) {
            let errors = self.check(runner, best).map(|log| parse(&log).iter().map(identity).collect());
            self.known = self.checker.is_some().then_some((digest, errors));
        }
        self.known.as_ref()?.1.as_ref()?;
        let log = self.check(runner, candidate)?;
        let known = self.known.as_ref()?.1.as_ref()?;
        let mut new = parse(&log);
        // An edit may only have reworded a known error, which can be the bug's.
        if new.len() <= known.len() {
            return None;
        }
        new.retain(|error| !known.contains(&identity(error)));
        if new.is_empty() || (candidate.module_count() > 0 && new.iter().any(is_about_a_repetition)) {
            return None;
        }
        self.broken += 1;
        if self.broken.is_power_of_two() || self.broken.is_multiple_of(SAMPLE) {
            self.samples.insert(candidate.snapshot.digest());
            return None;
        }
        Some(Report { verdict: Verdict::Boring(Reason::OtherFailure), ..Report::of_log(log) })
    }

    /// Takes a candidate that has passed its test, and says whether that shows the screening to be wrong.
    pub fn is_refuted_by(&mut self, passed: &Bundle) -> bool {
        let is_refuted = !self.is_off && self.samples.contains(&passed.snapshot.digest());
        self.is_off |= is_refuted;
        is_refuted
    }

    fn check(&mut self, runner: &TestRunner, bundle: &Bundle) -> Option<Vec<u8>> {
        let clang = bundle.context.facts.clang.as_ref()?;
        self.checker.take_if(|checker| checker.clang != *clang);
        if self.checker.is_none() {
            self.checker = Checker::start(clang, runner.scratch.path().join("screen"), runner.limits()).ok();
        }
        let started = Instant::now();
        let Some(Ok(log)) = self.checker.as_ref().map(|checker| checker.errors(bundle)) else {
            (self.checker, self.failures) = (None, self.failures + 1);
            self.is_off |= self.failures >= MAX_FAILURES;
            return None;
        };
        self.last_took = (self.last_took * 3 + started.elapsed()) / 4;
        log
    }
}

/// Without modules, an edit of the build or of the includes has another meaning. The host's headers take long to read.
fn edits_only_code(before: &Bundle, after: &Bundle) -> bool {
    let lines = |file: &File| (file.blob.scan().directives.len(), file.blob.scan().references.len());
    let is_alike = |(old, new): (&File, &File)| {
        old.path == new.path
            && (old.blob.digest == new.blob.digest || (old.class == Class::Cpp && lines(old) == lines(new)))
    };
    let includes_the_host = |file: &File| before.reach().targets[file.id].iter().any(Vec::is_empty);
    before.files().len() == after.files().len()
        && before.files().iter().zip(after.files()).all(is_alike)
        && !before.files_of(Class::Cpp).any(includes_the_host)
}
