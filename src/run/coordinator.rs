//! The loop that keeps the workers busy with the search's candidates.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::background::{Background, Consulted};
use super::confirm::Confirmations;
use super::lab::Message;
use super::publisher::{Publisher, SavedRun, Task};
use super::reliability::Reliability;
use super::{Config, Ending, Interrupted, Lab, Outcome};
use crate::analysis::facts::Facts;
use crate::analysis::{Bundle, Preprocessed};
use crate::oracle::{Exit, Job, Report, Reuse, Verdict};
use crate::progress::Event;
use crate::reduction::Reduction;
use crate::search::{self, Memory, Notice, Search};
use crate::workspace::{Digest, Snapshot, disk};

pub struct Start<'a> {
    pub background: Background,
    pub lab: Lab<'a>,
    /// As it is on disk.
    pub loaded: Snapshot,
    pub bundle: Arc<Bundle>,
    pub reuse: Reuse,
    pub reliability: Reliability,
    pub memory: Memory,
    /// The files outside the inputs that the original build reads.
    pub outside: FxHashSet<BString>,
    pub compilers: Digest,
    pub origin: Digest,
}

pub struct Coordinator<'a> {
    background: Background,
    pub(super) config: &'a Config,
    pub(super) lab: Lab<'a>,
    pub(super) search: Search<Reduction>,
    pub(super) publisher: Publisher,
    pub(super) confirmations: Confirmations,
    pub(super) reuse: Reuse,
    pub(super) reliability: Reliability,
    /// Set once the compiler's own headers have been copied into the bundle.
    pub(super) copied_headers: Option<super::own_headers::Copied>,
    original: Arc<Bundle>,
    outside: FxHashSet<BString>,
    compilers: Digest,
    origin: Digest,
    /// With whether each has met a fault before.
    running: FxHashMap<u64, (Arc<Bundle>, bool)>,
    shown: Arc<Bundle>,
    last_pass: Option<usize>,
    last_report: Option<Arc<Report>>,
}

impl<'a> Coordinator<'a> {
    pub fn new(config: &'a Config, start: Start<'a>, publisher: Publisher) -> Self {
        let Start { background, lab, loaded, bundle, reuse, reliability, memory, outside, compilers, origin } = start;
        let problem =
            Reduction { passes: config.passes.clone(), context: bundle.context.clone(), techniques: config.techniques };
        Coordinator {
            search: Search::new(problem, bundle.clone(), memory, config.search),
            confirmations: Confirmations::new(bundle.clone(), loaded.digest()),
            running: FxHashMap::default(),

            shown: bundle.clone(),
            copied_headers: None,
            last_pass: None,
            last_report: None,
            original: bundle,
            background,
            config,
            lab,
            publisher,
            reuse,
            reliability,
            outside,
            compilers,
            origin,
        }
    }

    pub fn run(mut self) -> Result<Outcome> {
        self.config.keys.then(|| self.lab.listen_to_keys());
        let ending = self.shrink_and_confirm();
        self.background.stop();
        self.lab.cancel_all();
        // What was learned during a fault is not to be trusted.
        ending.is_ok().then(|| self.save());
        let result = self.confirmations.published.clone();
        self.lab.progress.tell(Event::Ended(&result));
        let store = self.publisher.finish();
        while let Some(message) = self.lab.receive(false) {
            if let Message::Note(note) = message {
                self.lab.progress.note(note);
            }
        }
        let store = store?;
        let ending = ending?;
        self.config.tidy.then(|| store.discard()).transpose()?;
        Ok(Outcome { ending, original: self.original, result })
    }

    fn shrink_and_confirm(&mut self) -> Result<Ending> {
        loop {
            let ending = match self.shrink() {
                Err(error) if error.is::<Interrupted>() => Ending::Interrupted,
                other => other?,
            };
            self.background.stop();
            self.drop_long_own_headers(ending);
            match self.confirm_last(ending) {
                Ok(confirmed) if confirmed || ending != Ending::Finished => return Ok(ending),
                Ok(_) => {}
                Err(error) if error.is::<Interrupted>() => return Ok(Ending::Interrupted),
                Err(error) => return Err(error),
            }
        }
    }

    fn shrink(&mut self) -> Result<Ending> {
        loop {
            let left =
                self.search.best().snapshot.size().bytes as f64 / self.original.snapshot.size().bytes.max(1) as f64;
            if self.config.time_limit.is_some_and(|limit| self.lab.progress.elapsed() >= limit)
                || self.config.enough.is_some_and(|enough| 1.0 - left >= enough)
            {
                return Ok(Ending::LimitReached);
            }
            self.background.gather_facts(&self.lab, self.search.best());
            self.background.preprocess(self.config, &self.lab, self.search.best());
            self.background.consult(self.config, &self.lab, self.search.best(), false);
            // With one worker the analysis lands at a fixed point, so that a run repeats.
            let waits = self.lab.resources.workers == 1 && self.background.is_running();
            if !waits {
                self.fill();
            }
            if self.lab.is_idle() {
                self.background.consult(self.config, &self.lab, self.search.best(), true);
                if !self.background.is_running() {
                    if !self.open_own_headers()? {
                        return Ok(Ending::Finished);
                    }
                    self.background.forget();
                    continue;
                }
            }
            let mut wait = true;
            while let Some(message) = self.lab.receive(std::mem::take(&mut wait)) {
                self.handle(message)?;
            }
        }
    }

    fn fill(&mut self) {
        self.confirm_if_due();
        while !self.lab.is_full() {
            let advice_follows = self.background.next_adviser(self.config, self.search.best(), true).is_some();
            self.search.expect_more(self.background.is_running() || advice_follows);
            let next = self.search.next();
            self.pass_on_notices();
            let Some((ticket, candidate)) = next else { break };
            self.lab.submit(ticket, self.job(&candidate));
            self.running.insert(ticket, (candidate, false));
        }
    }

    pub(super) fn job(&self, candidate: &Bundle) -> Job {
        self.reliability.for_search(self.lab.job(&candidate.snapshot, &self.config.criterion.test, self.reuse))
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Done(ticket, report) if self.confirmations.is_running(ticket) => {
                self.confirmed(report).map(drop)?
            }
            Message::Done(ticket, report) => self.tested(ticket, report)?,
            Message::Preprocessed(found) => self.learn(found),
            Message::Facts(facts) => self.take_facts(facts),
            Message::Consulted(consulted) => self.take_advice(consulted),
            Message::PublishFailed(error) => return Err(error),
            Message::Note(note) => self.lab.progress.note(note),
            Message::Interrupt => bail!(Interrupted),
            Message::Key(b'd' | b'D') => self.lab.progress.toggle_diffs(),
            Message::Key(b's' | b'S') => {
                if let Some(pass) = self.last_pass.take() {
                    self.lab
                        .progress
                        .note(format!("skipping the pass {} for the rest of the run", self.config.passes[pass].name));
                    self.search.problem.passes[pass].propose = |_, _| {};
                    self.search.refresh(|_, current| current.clone());
                }
            }
            Message::Key(_) => {}
        }
        self.pass_on_notices();
        Ok(())
    }

    fn learn(&mut self, found: Preprocessed) {
        self.background.stop();
        let another_follows = self.background.will_preprocess_again();
        self.search.problem.update_context(|context| {
            (context.preprocessed, context.awaits_preprocessor) = (Arc::new(found), another_follows)
        });
        self.search.refresh(|problem, current| problem.view(current));
    }

    /// Older facts stay in use if Clang has given none.
    fn take_facts(&mut self, facts: Option<Facts>) {
        self.background.stop();
        self.search.problem.update_context(|context| {
            context.awaits_facts = false;
            if let Some(facts) = facts {
                context.facts = Arc::new(facts);
            }
        });
        self.search.refresh(|problem, current| problem.view(current));
    }

    fn take_advice(&mut self, Consulted { adviser, advice, notes }: Consulted) {
        self.background.stop();
        let (name, stays) = (self.config.advisers[adviser].name(), self.background.record(adviser, advice.is_ok()));
        notes.into_iter().for_each(|note| self.lab.progress.note_once(format!("{name}: {note}")));
        match advice {
            Ok(advice) => {
                self.search.problem.update_context(|context| _ = context.advice.insert(name, Arc::new(advice)));
                self.search.refresh(|problem, current| problem.view(current));
            }
            Err(cause) => {
                self.lab.progress.note(format!("{name} is skipped{}: {cause:#}", if stays { " for now" } else { "" }))
            }
        }
    }

    /// `--also-interesting`
    fn save_aside(&mut self, candidate: &Snapshot) -> Result<()> {
        let names = (0..).map(|number| PathBuf::from(format!("cvise_extra_{number:05}")));
        let place = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        self.lab.progress.note(format!("saving a candidate that is also interesting as {}", place.display()));
        disk::write_new_folder(candidate, &place)
    }

    fn tested(&mut self, ticket: u64, report: Report) -> Result<()> {
        let Some((candidate, is_retry)) = self.running.remove(&ticket) else { return Ok(()) };
        if self
            .config
            .also_interesting
            .is_some_and(|status| report.runs.last().is_some_and(|run| run.exit == Exit::Code(status)))
        {
            self.save_aside(&candidate.snapshot)?;
        }
        let outcome = match &report.verdict {
            Verdict::Fault(cause) => {
                self.lab.progress.note_once(format!("a test did not count: {cause}"));
                // A fault may be the candidate's own doing. One that the last result meets too is the machine's.
                self.run_patiently(self.job(&self.confirmations.published))?;
                if !is_retry {
                    self.lab.submit(ticket, self.job(&candidate));
                    self.running.insert(ticket, (candidate, true));
                    return Ok(());
                }
                search::Outcome::Unknown
            }
            Verdict::CannotTell(_) => search::Outcome::Unknown,
            Verdict::Interesting if !self.cheats(&report) => search::Outcome::Interesting,
            Verdict::Interesting | Verdict::Boring => search::Outcome::Boring,
        };

        let report = Arc::new(report);
        let _ = candidate.report.set(report.clone());
        self.search.report(ticket, outcome, &report);
        self.last_report = Some(report);
        Ok(())
    }

    /// Whether the host's headers stand in for the bundle's. The compiler's own ones may.
    pub(super) fn cheats(&self, report: &Report) -> bool {
        report.outside_reads().any(|name| !self.outside.contains(name) && !toolchain::is_own_header(name))
            || self.returns_to_own_headers(report)
    }

    pub(super) fn pass_on_notices(&mut self) {
        for notice in self.search.notices() {
            let name = |pass: usize| self.config.passes[pass].name;
            match notice {
                Notice::Tried { pass, hints, success } => {
                    self.last_pass = Some(pass);
                    let adviser = self.config.advisers.iter().find(|adviser| adviser.name() == name(pass));
                    adviser
                        .zip(self.last_report.as_ref())
                        .into_iter()
                        .for_each(|(adviser, report)| adviser.hear(success, report));
                    self.lab.progress.tell(Event::Tried { pass: name(pass), hints, success });
                }
                Notice::Gained { pass, bytes } => self.lab.progress.tell(Event::Gained { pass: name(pass), bytes }),
                Notice::Cancel(ticket) => {
                    self.running.remove(&ticket);
                    self.lab.cancel(ticket);
                }
            }
        }
        let best = self.search.best();
        if best.snapshot.digest() != self.shown.snapshot.digest() {
            self.lab.progress.tell(Event::Shrunk { before: &self.shown, after: best });
            self.shown = best.clone();
        }
    }

    pub(super) fn drop_running_tests(&mut self) {
        self.running.clear();
        self.lab.cancel_all();
    }

    pub(super) fn save(&self) {
        let (test, published) = (self.config.criterion.fingerprint, self.confirmations.on_disk);
        self.publisher.order(Task::Save(SavedRun {
            test,
            compilers: self.compilers,
            origin: self.origin,
            published,
            memory: self.search.memory(),
        }));
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.lab.progress.elapsed()
    }
}
