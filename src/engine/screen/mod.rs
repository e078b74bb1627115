//! Rejects a candidate without a test if libclang finds new errors in it. That is quicker than a build, and shows the
//! errors of all modules at once.
//!
//! Each slice is screened, and each edit of the code once slices have begun or the bundle is small. Where the result is to
//! be valid, a missing `return` or an uninitialised variable counts as an error. So does code on which libclang hangs.

mod sampling;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;
use syntax::Name;
use toolchain::syntax_check::is_about_a_repetition;

use crate::analysis::diagnostics::{identity, parse};
use crate::analysis::facts::{Checker, TooSlow};
use crate::analysis::{Bundle, Class, File};
use crate::oracle::{Job, Reason, Session, Test, Verdict};
use crate::platform;
use crate::process::{Limits, Stop};
use crate::sync::lock;
use crate::workspace::Digest;
use sampling::Sampling;

/// libclang may share the bug, or hang on some code. After so many failures it is left alone.
const MAX_FAILURES: u32 = 4;

pub struct Screen {
    folder: PathBuf,
    pub sampling: Sampling,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<Checker>,
    in_use: usize,
    /// How many checkers have been started. It names their folders.
    started: u32,
    failures: u32,
    /// The probes that were rejected. An inquiry that cannot mend one asks again, and then gets a test.
    rejected_probes: FxHashSet<Digest>,
}

/// A candidate, and what it was made from.
#[derive(Clone)]
pub struct Suspect {
    pub base: Arc<Bundle>,
    pub candidate: Arc<Bundle>,
    /// Whether an inquiry will read its errors.
    pub is_probe: bool,
}

pub enum Screening {
    /// With what libclang has printed.
    Broken(Vec<u8>),
    Clean,
    /// Only a test can tell.
    Open,
}

/// What libclang has made of one bundle.
enum Reading {
    Errors(Vec<u8>),
    TooSlow,
    None,
}

struct ScreenedTest {
    screen: Arc<Screen>,
    suspect: Suspect,
    test: Arc<dyn Test>,
}

impl Test for ScreenedTest {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        match self.screen.judge(&self.suspect, session.job.limits).unwrap_or(Screening::Open) {
            Screening::Broken(log) => {
                session.record(log);
                Ok(Verdict::Boring(Reason::Screened))
            }
            Screening::Clean => {
                session.is_clean = true;
                self.test.judge(session)
            }
            Screening::Open => self.test.judge(session),
        }
    }
}

impl Screen {
    pub fn new(is_on: bool, scratch: &Path) -> Arc<Screen> {
        Arc::new(Screen { folder: scratch.join("screen"), sampling: Sampling::new(is_on), state: Mutex::default() })
    }

    /// Whether libclang can judge such a candidate.
    pub fn applies(&self, Suspect { base, candidate, is_probe, .. }: &Suspect) -> bool {
        if !self.sampling.is_on() || base.context.facts.clang.is_none() || reads_the_host(base) {
            return false;
        }
        if base.context.phase.relies_on_slices() {
            return *is_probe || edits_only_code(base, candidate);
        }
        base.focus().complete && edits_only_code(base, candidate)
    }

    /// Makes the worker of a job ask libclang before it runs the test.
    pub fn before(self: &Arc<Self>, job: Job, suspect: Suspect) -> Job {
        Job { test: Arc::new(ScreenedTest { screen: self.clone(), suspect, test: job.test.clone() }), ..job }
    }

    /// `None` if libclang has failed.
    pub fn judge(&self, Suspect { base, candidate, is_probe, .. }: &Suspect, limits: Limits) -> Option<Screening> {
        let digest = candidate.snapshot.digest();
        if lock(&self.state).rejected_probes.contains(&digest) {
            return Some(Screening::Open);
        }
        // A control would reject the warnings. But no repair could mend them, and the facts do not list the old ones.
        let is_strict = base.context.invariants.stays_valid && !is_probe && !base.context.phase.is_preparing();
        let log = match self.check(candidate, is_strict, limits) {
            Reading::Errors(log) => log,
            // An edit has made a template recurse without end, which would cost a compiler seconds too.
            Reading::TooSlow if !is_probe && self.reads_in_time(base, limits) && !self.sampling.spares(digest) => {
                return Some(Screening::Broken(Vec::new()));
            }
            Reading::TooSlow | Reading::None => return None,
        };
        let mut errors = parse(&log);
        if errors.is_empty() {
            return Some(Screening::Clean);
        }
        // The last facts were read from much the same code, and a big bundle is dear to read again.
        let known =
            if base.context.phase.is_preparing() { &base.context.facts.errors } else { self.errors_of(base, limits)? };
        let has_more = errors.len() > known.len();
        errors.retain(|error| !known.contains(&identity(error)));
        if errors.is_empty() {
            return Some(Screening::Clean);
        }
        // An edit may only have reworded a known error, which can be the bug's.
        let may_be_reworded = !is_probe && !has_more;
        let may_be_fine_with_modules = candidate.module_count() > 0 && errors.iter().any(is_about_a_repetition);
        if may_be_reworded || may_be_fine_with_modules {
            return Some(Screening::Open);
        }
        if *is_probe {
            lock(&self.state).rejected_probes.insert(digest);
        } else if self.sampling.spares(digest) {
            return Some(Screening::Open);
        }
        Some(Screening::Broken(log))
    }

    /// Ends its processes.
    pub fn stop(&self) {
        self.sampling.switch_off();
        lock(&self.state).idle.clear();
    }

    fn errors_of<'a>(&self, base: &'a Bundle, limits: Limits) -> Option<&'a Vec<Name>> {
        if base.flat_errors.get().is_none() {
            self.check(base, base.context.invariants.stays_valid, limits);
        }
        base.flat_errors.get()
    }

    fn reads_in_time(&self, base: &Bundle, limits: Limits) -> bool {
        let is_read = self.errors_of(base, limits).is_some();
        // Then the timeout was the candidate's fault, and not libclang's.
        if is_read {
            let mut state = lock(&self.state);
            state.failures = state.failures.saturating_sub(1);
        }
        is_read
    }

    fn check(&self, bundle: &Bundle, is_strict: bool, limits: Limits) -> Reading {
        let Some(clang) = &bundle.context.facts.clang else { return Reading::None };
        let (idle, number) = {
            let mut state = lock(&self.state);
            // On a farm there are more workers than this machine could check for.
            if !self.sampling.is_on() || state.in_use >= platform::cores() {
                return Reading::None;
            }
            state.idle.retain(|checker| checker.clang() == clang);
            (state.in_use, state.started) = (state.in_use + 1, state.started + u32::from(state.idle.is_empty()));
            (state.idle.pop(), state.started)
        };
        let checker = idle.map_or_else(|| Checker::start(clang, self.folder.join(number.to_string()), limits), Ok);
        let checked = checker.and_then(|mut checker| Ok((checker.errors(bundle, is_strict)?, checker)));

        let mut state = lock(&self.state);
        state.in_use -= 1;
        let (log, checker) = match checked {
            Ok(answered) => answered,
            Err(error) => {
                state.failures += 1;
                if state.failures >= MAX_FAILURES {
                    self.sampling.switch_off();
                }
                return if error.is::<TooSlow>() { Reading::TooSlow } else { Reading::None };
            }
        };
        if self.sampling.is_on() {
            state.idle.push(checker);
        }
        let Some(log) = log else { return Reading::None };
        if is_strict == bundle.context.invariants.stays_valid {
            _ = bundle.flat_errors.set(parse(&log).iter().map(identity).collect());
        }
        Reading::Errors(log)
    }
}

/// The host's libraries take long to read.
fn reads_the_host(bundle: &Bundle) -> bool {
    let includes_outside = |file: &File| bundle.reach().targets[file.id].iter().any(Vec::is_empty);
    let reads_only_own_headers = bundle.last_report().is_some_and(|report| {
        report.compilations().next().is_some() && report.outside_reads().all(|name| toolchain::is_own_header(name))
    });
    !reads_only_own_headers && bundle.files_of(Class::Cpp).any(includes_outside)
}

/// Without modules, an edit of the build or of the includes has another meaning.
fn edits_only_code(before: &Bundle, after: &Bundle) -> bool {
    let lines = |file: &File| (file.blob.scan().directives.len(), file.blob.scan().references.len());
    let is_alike = |(old, new): (&File, &File)| {
        old.path == new.path
            && (old.blob.digest == new.blob.digest || (old.class == Class::Cpp && lines(old) == lines(new)))
    };
    before.files().len() == after.files().len() && before.files().iter().zip(after.files()).all(is_alike)
}
