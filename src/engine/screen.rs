//! Rejects a candidate without a test if libclang finds new errors in it. That is quicker than a build, and shows the
//! errors of all modules at once.
//!
//! A test may not mind such errors. So a sample of those candidates is tested after all, and the first that passes ends
//! the screening.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;
use toolchain::syntax_check::is_about_a_repetition;

use crate::analysis::diagnostics::{identity, parse};
use crate::analysis::facts::Checker;
use crate::analysis::{Bundle, Class, File};
use crate::oracle::{Job, Reason, Session, Test, Verdict};
use crate::platform;
use crate::process::{Limits, Stop};
use crate::sync::lock;
use crate::workspace::Digest;

/// One in so many broken candidates is tested, and more at first.
const SAMPLE: u32 = 32;
/// libclang may share the bug, or hang on some code. After so many failures it is left alone.
const MAX_FAILURES: u32 = 4;

pub struct Screen {
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_off: bool,
    idle: Vec<Checker>,
    in_use: usize,
    /// How many checkers have been started. It names their folders.
    started: u32,
    failures: u32,
    broken: u32,
    samples: FxHashSet<Digest>,
    /// The probes that were rejected. An inquiry that cannot mend one asks again, and then gets a test.
    rejected_probes: FxHashSet<Digest>,
}

/// A candidate, and what it was made from.
#[derive(Clone)]
pub struct Suspect {
    pub best: Arc<Bundle>,
    pub candidate: Arc<Bundle>,
    /// Whether an inquiry will read its errors.
    pub is_probe: bool,
}

struct ScreenedTest {
    screen: Arc<Screen>,
    suspect: Suspect,
    test: Arc<dyn Test>,
}

impl Test for ScreenedTest {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let Some(log) = self.screen.reject(&self.suspect, session.job.limits) else { return self.test.judge(session) };
        session.record(log);
        Ok(Verdict::Boring(Reason::Screened))
    }
}

impl Screen {
    pub fn new(is_on: bool, scratch: &Path) -> Arc<Screen> {
        let state = Mutex::new(State { is_off: !is_on, ..State::default() });
        Arc::new(Screen { folder: scratch.join("screen"), state })
    }

    /// Whether libclang can judge such a candidate.
    pub fn applies(&self, Suspect { best, candidate, is_probe }: &Suspect) -> bool {
        let is_slice = *is_probe && best.context.phase.relies_on_slices();
        let has_few_libraries = best.focus().complete || best.context.phase.relies_on_slices();
        !lock(&self.state).is_off
            && best.context.facts.clang.is_some()
            && !reads_the_host(best)
            && (is_slice || (has_few_libraries && edits_only_code(best, candidate)))
    }

    /// The same job, whose worker asks libclang first.
    pub fn before(self: &Arc<Self>, job: Job, suspect: Suspect) -> Job {
        Job { test: Arc::new(ScreenedTest { screen: self.clone(), suspect, test: job.test.clone() }), ..job }
    }

    /// What libclang has printed, if the candidate needs no test.
    pub fn reject(&self, Suspect { best, candidate, is_probe }: &Suspect, limits: Limits) -> Option<Vec<u8>> {
        let digest = candidate.snapshot.digest();
        {
            let state = lock(&self.state);
            if state.rejected_probes.contains(&digest) || state.samples.contains(&digest) {
                return None;
            }
        }
        let log = self.check(candidate, limits)?;
        let mut errors = parse(&log);
        if errors.is_empty() {
            return None;
        }
        // The last facts were read from much the same code, and a big bundle is dear to read again.
        let known = if best.context.phase.is_preparing() {
            &best.context.facts.errors
        } else {
            if best.flat_errors.get().is_none() {
                self.check(best, limits)?;
            }
            best.flat_errors.get()?
        };
        // An edit may only have reworded a known error, which can be the bug's.
        if !is_probe && errors.len() <= known.len() {
            return None;
        }
        errors.retain(|error| !known.contains(&identity(error)));
        if errors.is_empty() || (candidate.module_count() > 0 && errors.iter().any(is_about_a_repetition)) {
            return None;
        }
        let mut state = lock(&self.state);
        if *is_probe {
            state.rejected_probes.insert(digest);
        } else {
            state.broken += 1;
            if state.broken.is_power_of_two() || state.broken.is_multiple_of(SAMPLE) {
                state.samples.insert(digest);
                return None;
            }
        }
        Some(log)
    }

    /// Takes a candidate that has passed its test, and says whether that shows the screening to be wrong.
    pub fn is_refuted_by(&self, passed: &Bundle) -> bool {
        let mut state = lock(&self.state);
        let is_refuted = !state.is_off && state.samples.contains(&passed.snapshot.digest());
        state.is_off |= is_refuted;
        is_refuted
    }

    /// Ends its processes.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.is_off = true;
        state.idle.clear();
    }

    fn check(&self, bundle: &Bundle, limits: Limits) -> Option<Vec<u8>> {
        let clang = bundle.context.facts.clang.as_ref()?;
        let (idle, number) = {
            let mut state = lock(&self.state);
            // On a farm there are more workers than this machine could check for.
            if state.is_off || state.in_use >= platform::cores() {
                return None;
            }
            state.idle.retain(|checker| checker.clang == *clang);
            (state.in_use, state.started) = (state.in_use + 1, state.started + u32::from(state.idle.is_empty()));
            (state.idle.pop(), state.started)
        };
        let checker = idle.map_or_else(|| Checker::start(clang, self.folder.join(number.to_string()), limits), Ok);
        let checked = checker.and_then(|mut checker| Ok((checker.errors(bundle)?, checker)));

        let mut state = lock(&self.state);
        state.in_use -= 1;
        let Ok((log, checker)) = checked else {
            state.failures += 1;
            state.is_off |= state.failures >= MAX_FAILURES;
            return None;
        };
        if !state.is_off {
            state.idle.push(checker);
        }
        let log = log?;
        _ = bundle.flat_errors.set(parse(&log).iter().map(identity).collect());
        Some(log)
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
