//! The workers, and the one queue on which their reports and keys arrive.

mod experiments;
mod keys;
pub mod reliability;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bstr::BString;

use crate::oracle::{Job, Local, LocalSettings, NoAnswer, Pool, Remote, Report, Reuse, Test, Ticket, Verdict};
use crate::platform::{self, SingleKeys};
use crate::process::{Alarm, Backoff, Limits, NO_TIME_LIMIT, Origin, Scratch, TICK, confinement};
use crate::progress::{Event, Progress};
use crate::workspace::Snapshot;

/// How tests are run, for any command.
#[derive(Clone)]
pub struct Resources {
    pub workers: usize,
    /// The time limit of a test. If there is none, the limit follows the measured time.
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    /// When `--time-limit` runs out.
    pub deadline: Option<Instant>,
    /// How long a fault of the machine may last.
    pub patience: Duration,
    pub cache_bytes: u64,
    pub keep_scratch: bool,
    pub incremental_sandboxes: bool,
    pub forks_compilers: bool,
    /// Where tests run, if not on this machine.
    pub farm: Option<Arc<dyn Remote>>,
}

pub enum Message {
    /// The report of the test with this ticket.
    Done(Ticket, Report),
    Key(u8),
    /// Another thread has something for the caller, who should not wait any longer.
    Wake,
}

/// The longest pause before a test that has met a fault is run again.
const MAX_PAUSE: Duration = Duration::from_secs(10);

pub struct TestRunner<'a> {
    // The pool is declared before the scratch folder, so that the tests end before that is removed.
    pool: Pool,
    pub scratch: Scratch,
    pub progress: &'a mut Progress,
    pub resources: Resources,
    pub alarm: Alarm,
    pub outbox: Sender<Message>,
    inbox: Receiver<Message>,
    /// The messages that came while the caller waited for certain tests.
    postponed: VecDeque<Message>,
    /// The number of jobs whose reports the caller has yet to get.
    in_flight: usize,
    /// The number of [`Ticket::Own`] that have been given out.
    own_tickets: u64,
    /// How long the slowest kind of test takes at present.
    pub test_time: Option<Duration>,
    /// The longest single run that was waited for, and gave an answer.
    pub slowest: Duration,
    /// How many errors the input has, once its first test has passed.
    pub usual_errors: Option<usize>,
    /// Whose code the next tests run.
    pub origin: Origin,
    keys: Option<SingleKeys>,
}

impl<'a> TestRunner<'a> {
    /// `shell` is the `SHELL` that the Makefile sets, if any.
    pub fn new(resources: &Resources, shell: Option<BString>, progress: &'a mut Progress) -> Result<TestRunner<'a>> {
        let (outbox, inbox) = mpsc::channel();
        let reports = outbox.clone();
        let alarm = Alarm::new(resources.deadline)?;
        platform::allow_many_files();
        let scratch = Scratch::new(resources.keep_scratch)?;
        if resources.keep_scratch {
            progress.note(format!("temporary files are kept in {}", scratch.path().display()));
        }
        let settings = LocalSettings {
            cache_bytes: resources.cache_bytes,
            shell,
            incremental: resources.incremental_sandboxes,
            forks: resources.forks_compilers,
        };
        let executors = match &resources.farm {
            Some(farm) => (0..resources.workers).map(|_| farm.clone().executor()).collect(),
            None => Local::executors(scratch.path(), resources.workers, settings)
                .map_err(|error| crate::process::as_error(error.into()))?,
        };
        let pool = Pool::new(executors, move |ticket, report| {
            let _ = reports.send(Message::Done(ticket, report));
        });
        Ok(TestRunner {
            pool,
            scratch,
            progress,
            resources: resources.clone(),
            alarm,
            outbox,
            inbox,
            postponed: VecDeque::new(),
            in_flight: 0,
            own_tickets: 0,
            test_time: None,
            slowest: Duration::ZERO,
            usual_errors: None,
            origin: Origin::Original,
            keys: None,
        })
    }

    /// How long a test may take that usually takes `time`.
    pub fn timeout_for(&self, time: Duration) -> Duration {
        // With more workers than cores, each test is slower by this factor.
        let crowding = self.resources.workers.div_ceil(platform::cores()) as u32;
        self.resources.timeout.unwrap_or((time * 8).max(time * 2 * crowding) + Duration::from_secs(5))
    }

    /// The limits that apply to a test now.
    pub fn limits(&self) -> Limits {
        let unmeasured = self.resources.timeout.unwrap_or(NO_TIME_LIMIT);
        let default_memory =
            if self.origin == Origin::Candidate { Some(confinement::default_memory_limit()) } else { None };
        Limits {
            memory: self.resources.memory_limit.or(default_memory),
            origin: self.origin,
            ..Limits::time(self.test_time.map_or(unmeasured, |time| self.timeout_for(time)))
        }
    }

    /// A job with one attempt.
    pub fn job(&self, tree: &Snapshot, test: &Arc<dyn Test>, reuse: Reuse) -> Job {
        let limits = self.limits();
        Job {
            tree: tree.clone(),
            test: test.clone(),
            reuse,
            limits,
            attempts: 1,
            successes: 1,
            usual_errors: self.usual_errors,
            may_skip_guards: false,
        }
    }

    /// How many commands one build may run at once, to fill the cache while the other workers have little to do.
    pub fn parallel_commands(&self, reuse: Reuse) -> usize {
        let fills_the_cache = reuse == Reuse::Shared && self.resources.farm.is_none();
        if fills_the_cache { self.resources.workers.min(platform::cores()) } else { 1 }
    }

    pub fn is_full(&self) -> bool {
        self.in_flight >= self.resources.workers
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    pub fn submit(&mut self, ticket: Ticket, job: Job) {
        self.in_flight += 1;
        self.progress.tell(Event::Submitted(ticket));
        self.pool.submit(ticket, job);
    }

    /// Submits a job that is none of the search's trials.
    pub fn submit_own(&mut self, job: Job) -> Ticket {
        self.own_tickets += 1;
        let ticket = Ticket::Own(self.own_tickets);
        self.submit(ticket, job);
        ticket
    }

    pub fn cancel(&self, ticket: Ticket) {
        self.pool.cancel(ticket);
    }

    pub fn cancel_all(&self) {
        self.pool.cancel_all();
    }

    /// The next message. `None` after a short wait, or at once without `wait`.
    pub fn receive(&mut self, wait: bool) -> Option<Message> {
        let message = self.postponed.pop_front().or_else(|| self.receive_new(wait))?;
        if let Message::Done(..) = message {
            self.in_flight -= 1;
        }
        Some(message)
    }

    /// Waits for all running tests, and gives their reports in the order of their tickets.
    pub fn receive_all(&mut self) -> Result<Vec<Message>> {
        let mut messages = Vec::new();
        while !self.is_idle() {
            self.alarm.check()?;
            messages.extend(self.receive(true));
        }
        messages.sort_by_key(|message| if let Message::Done(ticket, _) = message { Some(*ticket) } else { None });
        Ok(messages)
    }

    fn receive_new(&mut self, wait: bool) -> Option<Message> {
        let message = if wait { self.inbox.recv_timeout(TICK).ok() } else { self.inbox.try_recv().ok() };
        match &message {
            Some(Message::Done(ticket, report)) => self.progress.tell(Event::Tested { ticket: *ticket, report }),
            _ => self.progress.tell(Event::Tick),
        }
        message
    }

    /// Runs these jobs side by side and waits for them. A fault is waited out, and is an error if it lasts.
    pub fn run_all(&mut self, jobs: Vec<Job>) -> Result<Vec<Report>> {
        // Before the first test the user is still there, and a farm's client has done its own waiting.
        let waits = self.test_time.is_some() && self.resources.farm.is_none();
        let mut backoff = Backoff::between(TICK, MAX_PAUSE);
        loop {
            let reports = self.run_once(jobs.clone())?;
            for report in &reports {
                self.refuse_denial(report)?;
            }
            let Some(cause) = reports.iter().find_map(|report| report.verdict.fault()) else { return Ok(reports) };
            if !waits || backoff.has_lasted(self.resources.patience) {
                bail!("{cause}");
            }
            self.progress.note_once(format!("waiting for a fault to pass: {cause}"));
            let until = Instant::now() + backoff.next_pause();
            while Instant::now() < until {
                self.await_own(&[])?;
            }
        }
    }

    /// If the original needs a write that is denied, so would every candidate.
    pub fn refuse_denial(&self, report: &Report) -> Result<()> {
        match &report.verdict {
            Verdict::CannotTell(NoAnswer::Denied(denial)) if self.origin == Origin::Original => {
                bail!(confinement::explain(denial))
            }
            _ => Ok(()),
        }
    }

    fn run_once(&mut self, jobs: Vec<Job>) -> Result<Vec<Report>> {
        let tickets: Vec<_> = jobs.into_iter().map(|job| self.submit_own(job)).collect();
        let mut reports = BTreeMap::new();
        while reports.len() < tickets.len() {
            reports.extend(self.await_own(&tickets)?);
        }
        Ok(reports.into_values().collect())
    }

    /// Waits a moment for the report of one of these tests. Other messages are kept for later.
    fn await_own(&mut self, tickets: &[Ticket]) -> Result<Option<(Ticket, Report)>> {
        if let Err(error) = self.alarm.check() {
            self.cancel_all();
            return Err(error);
        }
        let is_awaited = |message: &Message| matches!(message, Message::Done(ticket, _) if tickets.contains(ticket));
        let early = self.postponed.iter().position(is_awaited).and_then(|index| self.postponed.remove(index));
        match early.or_else(|| self.receive_new(true)) {
            Some(Message::Done(ticket, report)) if tickets.contains(&ticket) => {
                self.in_flight -= 1;
                if matches!(report.verdict, Verdict::Interesting | Verdict::Boring(_)) {
                    self.slowest = self.slowest.max(report.elapsed / report.attempts);
                }
                Ok(Some((ticket, report)))
            }
            other => {
                self.postponed.extend(other);
                Ok(None)
            }
        }
    }

    /// Waits for a test from [`Self::submit_own`], and cancels it if that takes longer than `limit`.
    pub fn collect(&mut self, ticket: Ticket, limit: Duration) -> Result<Report> {
        let started = Instant::now();
        loop {
            if let Some((_, report)) = self.await_own(&[ticket])? {
                return Ok(report);
            }
            if started.elapsed() > limit {
                self.cancel(ticket);
            }
        }
    }

    pub fn run(&mut self, job: Job) -> Result<Report> {
        Ok(self.run_all(vec![job])?.remove(0))
    }
}
