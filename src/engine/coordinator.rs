//! The loop that keeps the workers busy with the search's candidates.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::Result;
use bstr::BString;
use rustc_hash::{FxHashMap, FxHashSet};
use search::{Memory, Notice, Problem, Search};

use super::background::{Background, Consulted};
use super::confirm::Confirmations;
use super::news::News;
use super::publisher::{Publisher, SavedRun, Task};
use super::totals::{Beginning, SavedTotals};
use super::{Config, Ending, Outcome, searcher};
use crate::analysis::diagnostics::is_sound;
use crate::analysis::facts::Facts;
use crate::analysis::{Bundle, Preprocessed};
use crate::engine::problem::Reduction;
use crate::failure::Expectation;
use crate::oracle::{Job, NoAnswer, Report, Reuse, Ticket, Verdict};
use crate::process::{Exit, Interrupted, OutOfTime};
use crate::progress::Event;
use crate::runner::reliability::Reliability;
use crate::runner::{Message, TestRunner};
use crate::store::{audience, state_folder};
use crate::workspace::{Digest, Snapshot};

pub struct Start<'a> {
    pub beginning: Beginning,
    pub background: Background,
    pub news: Receiver<News>,
    pub runner: TestRunner<'a>,
    /// The input as it is on disk, with any old build outputs.
    pub loaded: Snapshot,
    pub bundle: Arc<Bundle>,
    pub reuse: Reuse,
    pub reliability: Reliability,
    /// What an earlier run has learned, if that may still hold.
    pub memory: Option<Memory>,
    pub search_threads: rayon::ThreadPool,
    /// The files outside the inputs that the original build reads.
    pub outside: FxHashSet<BString>,
    pub compilers: Digest,
    pub origin: Digest,
}

pub struct Coordinator<'a> {
    background: Background,
    news: Receiver<News>,
    pub(super) config: &'a Config,
    pub(super) runner: TestRunner<'a>,
    pub(super) search: Search<Reduction>,
    pub(super) search_threads: rayon::ThreadPool,
    /// Set if the search was left behind in the middle of its computing, so that there is nothing to save.
    pub(super) has_lost_memory: bool,
    /// Set while the search goes by the verdicts of an earlier run.
    pub(super) trusts_saved_verdicts: bool,
    pub(super) publisher: Publisher,
    pub(super) confirmations: Confirmations,
    pub(super) reuse: Reuse,
    pub(super) reliability: Reliability,
    /// Set once the compiler's own headers have been copied into the bundle.
    pub(super) copied_headers: Option<super::own_headers::Copied>,
    original: Arc<Bundle>,
    beginning: Beginning,
    pub(super) outside: FxHashSet<BString>,
    compilers: Digest,
    origin: Digest,
    /// The candidates under test, and whether each is being tested again after a fault.
    running: FxHashMap<u64, (Arc<Bundle>, bool)>,
    shown: Arc<Bundle>,
    last_pass: Option<usize>,
    last_report: Option<Arc<Report>>,
}

impl<'a> Coordinator<'a> {
    pub fn new(config: &'a Config, start: Start<'a>, publisher: Publisher) -> Self {
        let Start {
            beginning,
            background,
            news,
            runner,
            loaded,
            bundle,
            reuse,
            reliability,
            memory,
            search_threads,
            outside,
            compilers,
            origin,
        } = start;
        Coordinator {
            trusts_saved_verdicts: memory.is_some(),
            search: searcher::new_search(config, &bundle, memory.unwrap_or_default()),
            search_threads,
            has_lost_memory: false,
            confirmations: Confirmations::new(bundle.without_views(), loaded.digest()),
            running: FxHashMap::default(),

            shown: bundle.clone(),
            copied_headers: None,
            last_pass: None,
            last_report: None,
            original: bundle.without_views(),
            beginning,
            background,
            news,
            config,
            runner,
            publisher,
            reuse,
            reliability,
            outside,
            compilers,
            origin,
        }
    }

    pub fn run(mut self) -> Result<Outcome> {
        if self.config.keys {
            self.runner.listen_to_keys();
        }
        let ending = self.shrink_and_confirm();
        self.background.stop();
        self.runner.cancel_all();
        // What was learned during a fault is not to be trusted.
        if ending.is_ok() {
            self.save();
        }
        let result = self.confirmations.published.clone();
        self.runner.progress.tell(Event::Ended(&result));
        let store = self.publisher.finish();
        for news in self.news.try_iter() {
            if let News::Note(note) = news {
                self.runner.progress.note(note);
            }
        }
        let store = store?;
        let ending = ending?;
        if self.config.tidy && store.holds_other_work {
            let state = state_folder(self.config.layout.anchor());
            self.runner.progress.note(format!(
                "{} stays in spite of --tidy, as its history holds earlier runs or your edits; remove it if you do not need them",
                state.display()
            ));
        } else if self.config.tidy {
            store.discard()?;
        }
        let expectation = self.config.criterion.built_in.as_ref().and_then(|test| test.expectation.get());
        let may_be_deserved = expectation.is_some_and(Expectation::may_be_deserved);
        Ok(Outcome { ending, memory: self.search.memory(), original: self.beginning.bundle, result, may_be_deserved })
    }

    fn shrink_and_confirm(&mut self) -> Result<Ending> {
        loop {
            let ending = match self.shrink() {
                Err(error) if error.is::<Interrupted>() => Ending::Interrupted,
                Err(error) if error.is::<OutOfTime>() => Ending::LimitReached,
                other => other?,
            };
            self.background.stop();
            self.drop_long_own_headers(ending);
            match self.conclude(ending) {
                Ok(true) => return Ok(ending),
                Ok(false) => {}
                Err(error) if error.is::<Interrupted>() => return Ok(Ending::Interrupted),
                Err(error) => return Err(error),
            }
        }
    }

    fn shrink(&mut self) -> Result<Ending> {
        loop {
            self.runner.alarm.check()?;
            self.take_over_edit()?;
            let left =
                self.search.best().snapshot.size().bytes as f64 / self.original.snapshot.size().bytes.max(1) as f64;
            if self.config.enough.is_some_and(|enough| 1.0 - left >= enough) {
                return Ok(Ending::LimitReached);
            }
            self.background.gather_facts(&self.runner, self.search.best());
            self.background.preprocess(self.config, &self.runner, self.search.best());
            self.background.consult(self.config, &self.runner, self.search.best(), false);
            // With one worker the analysis lands at a fixed point, so that a run repeats.
            let waits = self.runner.resources.workers == 1 && self.background.is_running();
            if !waits {
                self.fill()?;
            }
            if self.runner.is_idle() {
                self.background.consult(self.config, &self.runner, self.search.best(), true);
                if !self.background.is_running() {
                    if !self.open_own_headers()? {
                        return Ok(Ending::Finished);
                    }
                    self.background.forget();
                    continue;
                }
            }
            let mut wait = true;
            while let Some(message) = self.runner.receive(std::mem::take(&mut wait)) {
                self.handle(message)?;
            }
        }
    }

    fn fill(&mut self) -> Result<()> {
        // A result that only prepares for a slice is not worth a whole build.
        if !self.search.problem.is_preparing(self.search.best()) {
            self.confirm_if_due();
        }
        while !self.runner.is_full() {
            let advice_follows = self.background.next_adviser(self.config, self.search.best(), true).is_some();
            self.search.expect_more(self.background.is_running() || advice_follows);
            let next = self.compute(Search::next_trial)?;
            self.pass_on_notices();
            let Some((ticket, candidate)) = next else { break };
            self.runner.submit(Ticket::Trial(ticket), self.job(&candidate));
            self.running.insert(ticket, (candidate, false));
            if let Some(pass) = self.search.pass_of(ticket) {
                self.runner
                    .progress
                    .tell(Event::Trying { ticket: Ticket::Trial(ticket), pass: self.config.passes[pass].name });
            }
            // Filling many workers with large candidates takes a while.
            self.runner.alarm.check()?;
        }
        Ok(())
    }

    pub(super) fn job(&self, candidate: &Bundle) -> Job {
        self.reliability.for_search(self.runner.job(&candidate.snapshot, &self.config.criterion.test, self.reuse))
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Done(ticket, report) if self.confirmations.is_running(ticket) => self.confirmed(report)?,
            Message::Done(Ticket::Trial(ticket), report) => self.tested(ticket, report)?,
            // A cold test that was cancelled still reports.
            Message::Done(Ticket::Own(_), _) => {}
            Message::Wake => self.take_news()?,
            Message::Key(b'd' | b'D') => self.runner.progress.toggle_diffs(),
            Message::Key(b's' | b'S') => {
                if let Some(pass) = self.last_pass.take() {
                    self.runner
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

    fn take_news(&mut self) -> Result<()> {
        while let Ok(news) = self.news.try_recv() {
            match news {
                News::Preprocessed(found) => self.learn(found),
                News::Facts(facts) => self.take_facts(facts),
                News::Consulted(consulted) => self.take_advice(consulted),
                News::PublishFailed(error) => return Err(error),
                News::Note(note) => self.runner.progress.note(note),
            }
        }
        Ok(())
    }

    fn learn(&mut self, found: Preprocessed) {
        self.background.stop();
        if let (Some(cause), false) = (&found.failure, self.search.best().focus().complete) {
            self.runner.progress.note_once(format!("some macros cannot be expanded, which is slower, as {cause}"));
        }
        let another_follows = self.background.will_preprocess_again();
        self.search.problem.update_context(|context| {
            (context.preprocessed, context.awaits_preprocessor) = (Arc::new(found), another_follows)
        });
        self.search.refresh(|problem, current| problem.view(current));
    }

    /// Older facts stay in use if Clang has given none.
    fn take_facts(&mut self, facts: Result<Facts>) {
        self.background.stop();
        if let (Err(cause), false) = (&facts, self.search.best().focus().complete) {
            self.runner.progress.note_once(format!(
                "slices go by names alone, which is slower, as Clang does not say what they refer to: {cause:#}"
            ));
        }
        self.search.problem.update_context(|context| {
            context.awaits_facts = false;
            if let Ok(facts) = facts {
                context.facts = facts;
            }
        });
        self.search.refresh(|problem, current| problem.view(current));
    }

    fn take_advice(&mut self, Consulted { adviser, advice, notes }: Consulted) {
        self.background.stop();
        let (name, stays) = (self.config.advisers[adviser].name(), self.background.record(adviser, advice.is_ok()));
        for note in notes {
            self.runner.progress.note_once(format!("{name}: {note}"));
        }
        match advice {
            Ok(advice) => {
                self.search.problem.update_context(|context| _ = context.advice.insert(name, Arc::new(advice)));
                self.search.refresh(|problem, current| problem.view(current));
            }
            Err(cause) => self
                .runner
                .progress
                .note(format!("{name} is skipped{}: {cause:#}", if stays { " for now" } else { "" })),
        }
    }

    /// `--also-interesting`
    fn save_aside(&mut self, candidate: &Snapshot) -> Result<()> {
        let names = (0..).map(|number| PathBuf::from(format!("cvise_extra_{number:05}")));
        let place = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        self.runner.progress.note(format!("saving a candidate that is also interesting as {}", place.display()));
        audience::write_new_folder(candidate, &place, &self.config.layout.sources())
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
                self.runner.progress.note_once(format!("a test did not count: {cause}"));
                // A fault may be the candidate's own doing. One that the last result meets too is the machine's.
                self.run_patiently(self.job(&self.confirmations.published))?;
                if !is_retry {
                    self.runner.submit(Ticket::Trial(ticket), self.job(&candidate));
                    self.running.insert(ticket, (candidate, true));
                    return Ok(());
                }
                search::Outcome::Unknown
            }
            Verdict::CannotTell(NoAnswer::Denied(denial)) => {
                let path = denial.path.display();
                self.runner.progress.note_once(format!("candidates that try to change {path} are dropped"));
                search::Outcome::Unknown
            }
            Verdict::CannotTell(_) => search::Outcome::Unknown,
            Verdict::Interesting
                if !self.cheats(&report) && !candidate.defects().exceed(self.search.best().defects()) =>
            {
                search::Outcome::Interesting
            }
            Verdict::Boring if is_sound(&report, &candidate.context.expected_errors) => search::Outcome::Boring,
            Verdict::Interesting | Verdict::Boring => search::Outcome::Invalid,
        };

        let report = Arc::new(report);
        let _ = candidate.report.set(report.clone());
        self.last_report = Some(report.clone());
        self.compute(move |search| search.report(ticket, outcome, &report))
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
                    if let Some((adviser, report)) = adviser.zip(self.last_report.as_ref()) {
                        adviser.hear(success, report);
                    }
                    self.runner.progress.tell(Event::Tried { pass: name(pass), hints, success });
                }
                Notice::Gained { pass, bytes } => self.runner.progress.tell(Event::Gained { pass: name(pass), bytes }),
                Notice::Cancel(ticket) => {
                    self.running.remove(&ticket);
                    self.runner.cancel(Ticket::Trial(ticket));
                }
            }
        }
        let best = self.search.best();
        if best.snapshot.digest() != self.shown.snapshot.digest() {
            self.runner.progress.tell(Event::Shrunk { before: &self.shown, after: best });
            self.shown = best.clone();
        }
    }

    pub(super) fn drop_running_tests(&mut self) {
        self.running.clear();
        self.confirmations.running = None;
        self.runner.cancel_all();
    }

    /// Lets the search begin anew from a bundle, with nothing learned.
    pub(super) fn restart(&mut self, from: Arc<Bundle>) {
        self.trusts_saved_verdicts = false;
        if let Some(copied) = &mut self.copied_headers {
            copied.are_in_use &= from.snapshot.digest() == self.search.best().snapshot.digest();
        }
        self.search.problem.update_context(|context| context.lessons = Arc::default());
        self.search.restart(self.search.problem.view(&from));
        self.pass_on_notices();
    }

    pub(super) fn save(&self) {
        self.publisher.order(Task::SaveTotals(SavedTotals {
            first_input: self.beginning.digest,
            published: self.confirmations.on_disk,
            figures: serde_json::to_string(&self.runner.progress.stats.so_far()).unwrap_or_default(),
        }));
        if self.has_lost_memory {
            return;
        }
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
        self.runner.progress.elapsed()
    }
}
