//! The loop that keeps the workers busy with the search's candidates.

mod control;
mod ending;
mod findings;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use anyhow::Result;
use rustc_hash::FxHashMap;
use search::{Notice, Problem, Search};

use super::background::Background;
use super::confirm::Confirmations;
use super::control_choice::ControlChoice;
use super::news::News;
use super::outcome::{Ending, Outcome};
use super::own_headers::OutsideHeaders;
use super::problem::Evidence;
use super::saving::{self, Saver};
use super::screen::{Screen, Screening, Suspect};
use super::searcher::Searcher;
use super::start::Start;
use super::takeover::better_edit;
use super::tester::Tester;
use crate::analysis::Bundle;
use crate::failure::Expectation;
use crate::oracle::{NoAnswer, Reason, Report, Ticket, Verdict};
use crate::process::{Exit, Interrupted, OutOfTime};
use crate::progress::Event;
use crate::runner::Message;
use crate::store::audience;
use crate::technique::Technique;
use crate::workspace::Snapshot;

pub struct Coordinator<'a> {
    screen: Arc<Screen>,
    tester: Tester<'a>,
    searcher: Searcher,
    confirmations: Confirmations,
    /// `None` once the control has been chosen, and under a script.
    control_choice: Option<ControlChoice>,
    saver: Saver,
    headers: OutsideHeaders,
    background: Background,
    news: Receiver<News>,
    bytes_at_start: u64,
    /// The candidates under test, and whether each is being tested again after a fault.
    running: FxHashMap<u64, (Arc<Bundle>, bool)>,
    /// The bundle that the display has heard of last.
    shown: Arc<Bundle>,
    last_pass: Option<usize>,
    last_report: Option<Arc<Report>>,
}

impl<'a> Coordinator<'a> {
    pub fn new(start: Start<'a>, saver: Saver) -> Self {
        let Start { tester, searcher, background, news, headers, control_choice } = start;
        let config = tester.config;
        Coordinator {
            screen: Screen::new(config.techniques.has(Technique::Precheck), tester.runner.scratch.path()),
            confirmations: Confirmations::default(),
            control_choice,
            bytes_at_start: saver.published().snapshot.size().bytes,
            running: FxHashMap::default(),
            shown: searcher.best().clone(),
            last_pass: None,
            last_report: None,
            tester,
            searcher,
            saver,
            headers,
            background,
            news,
        }
    }

    pub fn run(mut self) -> Result<Outcome> {
        let config = self.tester.config;
        if config.keys {
            self.tester.runner.listen_to_keys();
        }
        if !self.awaits_its_control() {
            self.saver.begin();
        }
        let ending = self.shrink_and_confirm();
        self.background.stop();
        self.tester.runner.cancel_all();
        self.screen.stop();
        // What was learned during a fault is not to be trusted.
        if ending.is_ok() {
            self.saver.save(&self.tester, self.searcher.memory());
        }
        let progress = &mut *self.tester.runner.progress;
        let (original, result) = (self.saver.first_input().clone(), self.saver.published().clone());
        progress.tell(Event::Ended(&result));
        let has_begun = self.saver.has_begun();
        let store = self.saver.finish();
        for news in self.news.try_iter() {
            if let News::Note(note) = news {
                progress.note(note);
            }
        }
        let (store, ending) = match (store?, ending) {
            (store, Ok(ending)) => (store, ending),
            (store, Err(refusal)) if !has_begun => return store.discard_if_new().and(Err(refusal)),
            (_, Err(error)) => return Err(error),
        };
        if config.tidy {
            saving::tidy(store, config, progress)?;
        }
        let expectation = config.criterion.built_in.as_ref().and_then(|test| test.expectation.get());
        let may_be_deserved = expectation.is_some_and(Expectation::may_be_deserved);
        let failure = expectation.map(|expected| expected.failure.signature.clone());
        let blame = expectation.and_then(|expected| expected.blame.get().cloned());
        let location = expectation.and_then(|expected| expected.location.clone());
        let memory = self.searcher.memory().unwrap_or_default();
        Ok(Outcome { ending, memory, original, result, may_be_deserved, failure, blame, location })
    }

    fn shrink_and_confirm(&mut self) -> Result<Ending> {
        loop {
            let ending = match self.shrink() {
                Err(error) if error.is::<Interrupted>() => Ending::Interrupted,
                Err(error) if error.is::<OutOfTime>() => Ending::LimitReached,
                other => other?,
            };
            self.background.stop();
            self.end_without_control();
            if let Some(earlier) = self.headers.result_without_copies(self.searcher.best(), ending) {
                self.restart(earlier);
            }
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
            self.tester.runner.alarm.check()?;
            self.take_over_edit()?;
            let left = self.searcher.best().snapshot.size().bytes as f64 / self.bytes_at_start.max(1) as f64;
            let is_enough = self.tester.config.enough.is_some_and(|enough| 1.0 - left >= enough);
            if is_enough && self.control_choice.is_none() {
                return Ok(Ending::LimitReached);
            }
            self.start_background_work();
            self.seek_control(is_enough);
            // With one worker the analysis lands at a fixed point, so that a run repeats.
            let must_repeat = self.tester.runner.resources.workers == 1 || self.tester.config.lock_step;
            let waits = must_repeat && self.background.is_running();
            if !waits && !is_enough {
                self.fill()?;
            }
            if self.tester.runner.is_idle() {
                self.start_background_work();
                self.seek_control(!self.background.is_running());
            }
            if self.tester.runner.is_idle() {
                self.background.consult(self.tester.config, &self.tester.runner, self.searcher.best(), true);
                if !self.background.is_running() {
                    let best = self.searcher.best().clone();
                    let Some(with_copies) = self.headers.copy_own(&mut self.tester, best)? else {
                        return Ok(Ending::Finished);
                    };
                    self.searcher.search.restart(&with_copies);
                    self.background.forget();
                    continue;
                }
            }
            if self.tester.config.lock_step && !self.tester.runner.is_idle() {
                for message in self.tester.runner.receive_all()? {
                    self.handle(message)?;
                }
                continue;
            }
            let mut wait = true;
            while let Some(message) = self.tester.runner.receive(std::mem::take(&mut wait)) {
                self.handle(message)?;
            }
        }
    }

    fn start_background_work(&mut self) {
        if self.has_a_result_that_awaits_its_control() {
            return;
        }
        let (Tester { config, runner, .. }, best) = (&self.tester, self.searcher.best());
        self.background.gather_facts(runner, best);
        self.background.preprocess(runner, best);
        self.background.consult(config, runner, best, false);
    }

    fn fill(&mut self) -> Result<()> {
        let control_is_checking = self.control_choice.as_ref().is_some_and(ControlChoice::is_checking_a_result);
        if !self.awaits_its_control() && !control_is_checking {
            self.confirmations.start_if_due(&mut self.tester, self.searcher.best(), self.saver.published());
        }
        while !self.tester.runner.is_full() && !self.has_a_result_that_awaits_its_control() {
            let advice_follows = self.background.next_adviser(self.tester.config, self.searcher.best(), true).is_some();
            // The polish would make a result that no control has accepted harder to mend.
            let control_follows = self.control_choice.is_some() && !self.searcher.search.problem.is_preparing();
            self.searcher.search.expect_more(self.background.is_running() || advice_follows || control_follows);
            let next = self.searcher.compute(&self.tester.runner.alarm, Search::next_trial)?;
            self.pass_on_notices();
            let Some((ticket, candidate)) = next else { break };
            let (search, mut job) = (&self.searcher.search, self.tester.job(&candidate));
            let suspect = Suspect {
                base: search.current().clone(),
                candidate: candidate.clone(),
                is_probe: search.is_probe(ticket),
            };
            job.may_skip_guards = search.may_skip_guards(ticket);
            // Only a test can tell that a name has to stay.
            if !search.is_polishing() && self.screen.applies(&suspect) {
                // A round of tests is not to be spent on what takes no time.
                if !self.tester.config.lock_step {
                    job = self.screen.before(job, suspect);
                } else if let Some(Screening::Broken(log)) = self.screen.judge(&suspect, job.limits) {
                    let report = Report { verdict: Verdict::Boring(Reason::Screened), ..Report::of_log(log) };
                    self.tester.runner.progress.tell(Event::Tested { ticket: Ticket::Trial(ticket), report: &report });
                    self.settle(ticket, Evidence::of(&candidate, &report, false), Arc::new(report))?;
                    continue;
                }
            }
            self.tester.runner.submit(Ticket::Trial(ticket), job);
            if let Some(pass) = self.searcher.search.pass_of(ticket) {
                let (pass, bytes) = (self.tester.config.passes[pass].name, candidate.snapshot.size().nonblank);
                self.tester.runner.progress.tell(Event::Trying { ticket: Ticket::Trial(ticket), pass, bytes });
            }
            self.running.insert(ticket, (candidate, false));
            // Filling many workers with large candidates takes a while.
            self.tester.runner.alarm.check()?;
        }
        Ok(())
    }

    fn handle(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Done(Ticket::Trial(ticket), report) => self.tested(ticket, report)?,
            Message::Done(ticket, report) if self.control_choice.as_ref().is_some_and(|it| it.awaits(ticket)) => {
                self.take_control(&report)?
            }
            Message::Done(ticket, report) => {
                // A cold test that was cancelled still reports.
                if let Some(bundle) = self.confirmations.take(ticket) {
                    self.publish_or_go_back(&bundle, report)?;
                }
            }
            Message::Wake => self.take_news()?,
            Message::Key(b'd' | b'D') => self.tester.runner.progress.toggle_diffs(),
            Message::Key(b's' | b'S') => {
                if let Some(pass) = self.last_pass.take() {
                    self.tester.note(format!(
                        "skipping the pass {} for the rest of the run",
                        self.tester.config.passes[pass].name
                    ));
                    self.searcher.search.problem.passes[pass].propose = |_, _| {};
                    self.searcher.search.refresh();
                }
            }
            Message::Key(_) => {}
        }
        self.pass_on_notices();
        Ok(())
    }

    /// Saves a candidate for `--also-interesting`.
    fn save_aside(&mut self, candidate: &Snapshot) -> Result<()> {
        let names = (0..).map(|number| PathBuf::from(format!("cvise_extra_{number:05}")));
        let place = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
        self.tester.note(format!("saving a candidate that is also interesting as {}", place.display()));
        audience::write_new_folder(candidate, &place, &self.tester.config.layout.sources())
    }

    fn tested(&mut self, ticket: u64, report: Report) -> Result<()> {
        let Some((candidate, is_retry)) = self.running.remove(&ticket) else { return Ok(()) };
        if let Some(status) = self.tester.config.also_interesting
            && report.runs.last().is_some_and(|run| run.exit == Exit::Code(status))
        {
            self.save_aside(&candidate.snapshot)?;
        }
        let mut is_allowed = false;
        match &report.verdict {
            Verdict::Fault(cause) => {
                self.tester.runner.progress.note_once(format!("a test did not count: {cause}"));
                // A fault may be the candidate's own doing. One that the last result meets too is the machine's.
                self.tester.run_patiently(self.tester.job(self.saver.published()))?;
                if !is_retry {
                    self.tester.runner.submit(Ticket::Trial(ticket), self.tester.job(&candidate));
                    self.running.insert(ticket, (candidate, true));
                    return Ok(());
                }
            }
            Verdict::CannotTell(NoAnswer::Denied(denial)) => {
                self.tester.runner.progress.note_once(format!("candidates that try to {denial} are dropped"));
            }
            Verdict::Interesting if self.headers.stand_in(&report) => {}
            Verdict::Interesting => is_allowed = !candidate.defects().exceed(self.searcher.best().defects()),
            Verdict::CannotTell(_) | Verdict::Boring(_) => {}
        }
        let evidence = Evidence::of(&candidate, &report, is_allowed);
        let has_passed = evidence.outcome == search::Outcome::Interesting;
        self.count_expansion(ticket, evidence.outcome);
        let report = Arc::new(report);
        let _ = candidate.report.set(report.clone());
        self.settle(ticket, evidence, report)?;
        let wants_valid_code = candidate.context.invariants.stays_valid;
        if has_passed && self.screen.sampling.is_refuted_by(candidate.snapshot.digest(), wants_valid_code) {
            self.searcher.search.forget_failures();
        }
        Ok(())
    }

    fn settle(&mut self, ticket: u64, evidence: Evidence, report: Arc<Report>) -> Result<()> {
        self.last_report = Some(report);
        self.searcher
            .compute(&self.tester.runner.alarm, move |search| search.report(ticket, evidence.outcome, &evidence))
    }

    fn pass_on_notices(&mut self) {
        for notice in self.searcher.search.notices() {
            let name = |pass: usize| self.tester.config.passes[pass].name;
            match notice {
                Notice::Tried { pass, hints, success } => {
                    self.last_pass = Some(pass);
                    let adviser = self.tester.config.advisers.iter().find(|adviser| adviser.name() == name(pass));
                    if let Some((adviser, report)) = adviser.zip(self.last_report.as_ref()) {
                        adviser.hear(success, report);
                    }
                    self.tester.runner.progress.tell(Event::Tried { pass: name(pass), hints, success });
                }
                Notice::Gained { pass, bytes } => {
                    self.tester.runner.progress.tell(Event::Gained { pass: name(pass), bytes })
                }
                Notice::Cancel(ticket) => {
                    self.running.remove(&ticket);
                    self.tester.runner.cancel(Ticket::Trial(ticket));
                }
            }
        }
        for (pass, is_off) in self.searcher.search.problem.panics.take_new() {
            let pass = self.tester.config.passes[pass].name;
            self.tester.runner.progress.tell(Event::Panicked { pass });
            let fate = if is_off { "again, and is switched off" } else { "on one version, and skips that" };
            self.tester.runner.progress.note_once(format!("the pass {pass} has panicked {fate}; please report this"));
        }
        let best = self.searcher.best();
        self.tester.runner.progress.tell(Event::OnlyPolishLeft(self.searcher.search.has_only_polish_left()));
        if best.snapshot.digest() != self.shown.snapshot.digest() && !self.awaits_its_control() {
            self.saver.checkpoint(best);
            self.tester.runner.progress.tell(Event::Shrunk { before: &self.shown, after: best });
            self.shown = best.clone();
        }
    }

    /// Acts on the report of a cold test, and says whether its bundle was published.
    fn publish_or_go_back(&mut self, bundle: &Bundle, report: Report) -> Result<bool> {
        if self.confirmations.passes(&mut self.tester, bundle, report)? {
            self.publish(bundle);
            return Ok(true);
        }
        let cause = match self.searcher.trusts_saved_verdicts() {
            true => "the verdicts of the last run are dropped, as the test may have changed",
            false => self.tester.trust_less(),
        };
        self.tester
            .note(format!("a result failed its cold test, so the run goes back to the last confirmed one; {cause}"));
        self.restart(self.saver.published().clone());
        Ok(false)
    }

    fn publish(&mut self, bundle: &Bundle) {
        self.saver.publish(bundle);
        self.saver.checkpoint(self.searcher.best());
        self.saver.save(&self.tester, self.searcher.memory());
    }

    /// Says whether the user has edited INPUT to something better, from which the search now goes on.
    fn take_over_edit(&mut self) -> Result<bool> {
        if self.awaits_its_control() {
            return Ok(false);
        }
        let Some(edited) = better_edit(&self.saver, &self.searcher, &mut self.tester)? else { return Ok(false) };
        // The edit may read other headers of this machine than the original did, and that is the user's choice.
        if let Some(report) = edited.report.get() {
            self.headers.allow(report);
        }
        self.drop_running_tests();
        self.searcher.inform(|context| context.protection = edited.context.protection.clone());
        self.restart(edited.clone());
        self.publish(&edited);
        Ok(true)
    }

    fn drop_running_tests(&mut self) {
        self.running.clear();
        self.confirmations.forget_running();
        if let Some(choice) = &mut self.control_choice {
            choice.forget_running();
        }
        self.tester.runner.cancel_all();
    }

    fn restart(&mut self, from: Arc<Bundle>) {
        if from.snapshot.digest() != self.searcher.best().snapshot.digest() {
            self.headers.expect_no_copies();
        }
        self.searcher.restart(from);
        self.pass_on_notices();
    }
}
