//! Which candidate to test next. The search knows nothing of C++, processes or time: its caller
//! asks it for trials and tells it their outcomes.

mod assumption;
mod bisection;
pub mod culprits;
mod fold;
mod inquiry;
mod memory;
mod plan;
mod pool;
mod problem;
mod schedule;
mod settle;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use assumption::Assumptions;
pub use bisection::Bisection;
use fold::{Folds, Proven};
use inquiry::Probing;
pub use inquiry::{Inquiry, Probe};
use memory::{Busy, Moment};
pub use memory::{Memory, MemoryFormat1};
use pool::{Checked, Pool};
pub use problem::{Hint, Obstacle, Policy, Problem, Rebased, Stage};
use schedule::{HintKind, Schedule};

pub type Ticket = u64;

/// How a test ended. All but the last three are remembered for the candidate.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Outcome {
    Interesting,
    /// The candidate is sound, and does not show the bug.
    Boring,
    /// The candidate is broken, so it does not say whether it would have shown the bug.
    Invalid,
    /// A check that is cheaper than a test has found it broken.
    Rejected,
    /// That check has found no error, and the test was left out, as [`Search::may_share_a_test`] has allowed.
    Checked,
    /// It shows the bug, and its guards were left out, as [`Search::may_skip_guards`] has allowed.
    Unguarded,
    Unknown,
}

impl Outcome {
    fn shows_the_bug(self) -> bool {
        matches!(self, Outcome::Interesting | Outcome::Unguarded)
    }

    /// Whether a test has run, and has given a verdict.
    fn is_tested(self) -> bool {
        matches!(self, Outcome::Interesting | Outcome::Unguarded | Outcome::Boring | Outcome::Invalid)
    }
}

/// What the caller should know or do.
#[derive(Debug, PartialEq)]
pub enum Notice {
    /// A test of this pass's hints has ended.
    Tried { pass: usize, hints: usize, success: bool },
    /// A step of this pass became part of the current state.
    Gained { pass: usize, bytes: i64 },
    /// This test can no longer help. Its outcome is not wanted.
    Cancel(Ticket),
}

/// The techniques can be switched off, to measure what each gives.
#[derive(Clone, Copy)]
pub struct Settings {
    pub workers: usize,
    pub seed: u64,
    pub assume: bool,
    pub late_guards: bool,
    pub obstacles: bool,
    pub infer: bool,
    pub pool: bool,
    pub by_yield: bool,
    pub blame: bool,
    pub remember: bool,
    pub cancel: bool,
}

impl Settings {
    /// Whether a round of tests counts for more than their number.
    fn has_spare_workers(&self) -> bool {
        self.workers >= 4
    }
}

/// Hints of one pass under test.
struct Attempt {
    pass: usize,
    kind: HintKind,
    ids: Vec<u64>,
    names: Vec<Vec<u64>>,
    /// Whether idle workers have already taken its halves.
    halved: bool,
    /// Whether it comes from a pool, and so gets a test now.
    is_checked: bool,
}

enum Origin<P: Problem> {
    Hints(Attempt),
    Probe(Probing),
    Fold(Vec<Proven<P>>),
    Pool(Vec<Checked<P>>),
    /// The current state itself, which has only been assumed to be interesting.
    Check,
}

struct Trial<P: Problem> {
    origin: Origin<P>,
    edit: P::Edit,
    /// The length of the log when it was made, and the moment.
    base: usize,
    started: Moment,
    candidate: P::State,
    steps: Vec<P::Edit>,
}

pub struct Search<P: Problem> {
    pub problem: P,
    settings: Settings,
    current: P::State,
    now: Moment,
    /// When the fresh hints last ran out. Until much has changed, late and failed ones compete with them.
    stalled_at: Option<Moment>,
    /// Set once nothing shrinks the state any more. From then on a step may grow it.
    is_polishing: bool,
    /// The accepted edits that a running trial may still have to be moved over.
    log: Vec<P::Edit>,
    log_start: usize,
    schedule: Schedule<P>,
    memory: Memory,
    busy: Busy,
    running: BTreeMap<Ticket, Trial<P>>,
    tickets: Ticket,
    folds: Folds<P>,
    pool: Pool<P>,
    assumptions: Assumptions<P>,
    /// By the ids of their hints, the oldest first.
    inquiries: Vec<(u64, inquiry::Running<P>)>,
    notices: Vec<Notice>,
    expects_more: bool,
}

impl<P: Problem> Search<P> {
    /// Starts from a state that is known to be interesting.
    pub fn new(problem: P, start: P::State, memory: Memory, settings: Settings) -> Self {
        Search {
            schedule: Schedule::new(problem.passes()),
            now: Moment { epoch: memory.epochs, size: P::size(&start) },
            current: start,
            stalled_at: None,
            is_polishing: false,
            log: Vec::new(),
            log_start: 0,
            busy: Busy::default(),
            running: BTreeMap::new(),
            tickets: 0,
            folds: Folds::new(),
            pool: Pool::new(),
            assumptions: Assumptions::new(),
            inquiries: Vec::new(),
            notices: Vec::new(),
            expects_more: false,
            problem,
            settings,
            memory,
        }
    }

    /// The result so far. It has passed a test.
    pub fn best(&self) -> &P::State {
        self.assumptions.open.as_ref().map_or(&self.current, |open| &open.tested)
    }

    /// Whether every early hint has been tried on all that is left, so that only small gains are to come.
    pub fn has_only_polish_left(&self) -> bool {
        self.is_polishing || self.stalled_at.is_some_and(|then| !schedule::has_much_changed(then, self.now))
    }

    /// Whether nothing shrinks the state any more, and the last passes run.
    pub fn is_polishing(&self) -> bool {
        self.is_polishing
    }

    /// The pass whose hints a running trial tries. A fold or a pool joins those of several.
    pub fn pass_of(&self, ticket: Ticket) -> Option<usize> {
        match &self.running.get(&ticket)?.origin {
            Origin::Hints(attempt) => Some(attempt.pass),
            Origin::Probe(probing) => Some(probing.pass),
            Origin::Fold(_) | Origin::Pool(_) | Origin::Check => None,
        }
    }

    /// Whether a running trial belongs to an inquiry.
    pub fn is_probe(&self, ticket: Ticket) -> bool {
        self.running.get(&ticket).is_some_and(|trial| matches!(trial.origin, Origin::Probe(_)))
    }

    /// Whether an inquiry is running that would lose many tests if the search were restarted or tightened.
    pub fn is_in_a_long_inquiry(&self) -> bool {
        self.inquiries.iter().any(|(_, running)| self.schedule.passes[running.pass].policy.serial)
    }

    pub fn memory(&self) -> Memory {
        self.memory.worth_saving()
    }

    /// While more knowledge is on its way, the search does not take its last steps.
    pub fn expect_more(&mut self, expected: bool) {
        self.expects_more = expected;
    }

    pub fn notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// Looks at the current state anew, as the problem knows more.
    pub fn refresh(&mut self) {
        self.current = self.problem.view(&self.current);
        self.schedule.outdate();
    }

    /// Goes back to a trusted state and forgets all that was learned, because tests have misled.
    pub fn restart(&mut self, trusted: &P::State) {
        self.drop_all_trials();
        (self.memory, self.assumptions) = (Memory::default(), Assumptions::new());
        (self.stalled_at, self.is_polishing) = (None, false);
        self.now = Moment { epoch: 0, size: P::size(trusted) };
        self.current = self.problem.view(trusted);
        self.schedule.outdate();
    }

    /// Goes on from a state that passes a test which has become stricter. What has failed would still fail.
    pub fn tighten(&mut self, passing: &P::State) {
        self.drop_all_trials();
        self.assumptions = Assumptions::new();
        self.memory.verdicts.retain(|_, has_passed| !*has_passed);
        (self.stalled_at, self.is_polishing) = (None, false);
        self.memory.epochs += 1;
        self.now = Moment { epoch: self.memory.epochs, size: P::size(passing) };
        self.current = self.problem.view(passing);
        self.schedule.outdate();
    }

    /// Lets all hints have another try, because candidates have been rejected wrongly.
    pub fn forget_failures(&mut self) {
        self.memory.forget_failures();
        self.schedule.outdate();
    }

    fn drop_all_trials(&mut self) {
        self.notices.extend(std::mem::take(&mut self.running).into_keys().map(Notice::Cancel));
        (self.busy, self.folds) = (Busy::default(), Folds::new());
        self.inquiries.clear();
        self.pool.clear();
    }

    fn log_end(&self) -> usize {
        self.log_start + self.log.len()
    }

    fn since(&self, base: usize) -> &[P::Edit] {
        &self.log[base - self.log_start..]
    }

    fn release(&mut self, pass: usize, ids: &[u64]) {
        for id in ids {
            self.busy.remove(id);
        }
        self.schedule.touch(pass);
    }
}
