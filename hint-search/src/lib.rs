//! Which candidate to test next. The search knows nothing of C++, processes or time: its caller asks it for trials with
//! [`Search::next_trial`], and tells it their outcomes with [`Search::report`].
//!
//! A [`Problem`] has passes, and each pass lists [`Hint`]s, which are edits to try. For each free worker, the search
//! takes the first of these that is at hand:
//!
//! 1. A *fold*: successes that were found side by side, joined into one candidate (`fold`).
//! 2. A test of the current state, if that rests on steps that have become doubtful (`assumption`).
//! 3. The next probe of an [`Inquiry`], which is a hint that takes several tests (`inquiry`).
//! 4. The run of like hints that promises the most bytes for its cost (`schedule`).
//!
//! A run that fails is halved, and a single hint that fails waits until much has changed (`memory`). `plan` makes the
//! trials, and `settle` takes their outcomes. The rules are the same for any number of workers. That number only
//! says into how many parts failed runs are cut, and how long a step may stay untested.

mod assumption;
mod bisection;
pub mod culprits;
mod fold;
mod inquiry;
mod memory;
mod plan;
mod problem;
mod schedule;
#[cfg(test)]
mod seeded_test;
mod settle;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use assumption::Assumptions;
pub use bisection::Bisection;
use culprits::Answer;
use fold::{Folds, Proven};
use inquiry::Probing;
pub use inquiry::{Inquiry, Probe};
use memory::{Busy, Moment};
pub use memory::{Memory, MemoryFormat1};
pub use problem::{Hint, Obstacle, Policy, Problem, Rebased, Stage};
use schedule::{HintKind, Schedule};

pub type Ticket = u64;

/// How a test ended. The first three are remembered for the candidate.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Outcome {
    Interesting,
    /// The candidate is sound, and does not show the bug.
    Boring,
    /// The candidate is broken, so it does not say whether it would have shown the bug.
    Invalid,
    /// It shows the bug, and its guards were left out, as [`Search::may_skip_guards`] has allowed.
    Unguarded,
    /// The test has given no answer, as after a timeout.
    Unknown,
}

impl Outcome {
    fn shows_the_bug(self) -> bool {
        matches!(self, Outcome::Interesting | Outcome::Unguarded)
    }

    /// What this says to a binary search.
    pub fn answer(self) -> Answer {
        match self {
            Outcome::Interesting | Outcome::Unguarded => Answer::Fails,
            Outcome::Boring => Answer::Passes,
            Outcome::Invalid | Outcome::Unknown => Answer::CannotTell,
        }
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

/// Each flag is a technique that can be switched off, to measure what it gives.
#[derive(Clone, Copy)]
pub struct Settings {
    pub workers: usize,
    pub seed: u64,
    /// Take a fold without a test.
    pub assume: bool,
    /// Let so many valid candidates in a row do without their guards.
    pub unguarded_steps: u32,
    /// A step without its guards has passed a first tier of them. The others take several builds, and one that has failed
    /// is not left out again.
    pub tiered_guards: bool,
    /// Order hints by their promise, and not by their passes.
    pub by_yield: bool,
    /// Set apart the hints at whose places a failed run has errors.
    pub blame: bool,
    /// Let a failed hint wait until much has changed.
    pub remember: bool,
    /// Let it wait for as long as its [`Obstacle`] stays.
    pub obstacles: bool,
    /// Conclude from one half of a failed run what the other would give.
    pub infer: bool,
    /// Try all failed hints again when nothing else is left, however little has changed.
    pub retry: bool,
    /// End the tests that a success has made useless.
    pub cancel: bool,
}

impl Settings {
    /// How many tests a wrong decision spoils, as a multiple of what it does with one or two workers. The more it
    /// spoils, the sooner an assumed step is tested.
    fn caution(&self) -> f32 {
        (self.workers as f32 / 2.0).max(1.0)
    }
}

/// Hints of one pass under test.
struct Attempt {
    pass: usize,
    kind: HintKind,
    ids: Vec<u64>,
    /// The [`Hint::place`] of each.
    places: Vec<Option<u64>>,
    /// Whether idle workers have already taken its halves.
    halved: bool,
    /// Whether it is the first try of a pass that takes all its hints at once.
    takes_all: bool,
}

enum Origin<P: Problem> {
    Hints(Attempt),
    Probe(Probing),
    Fold(Vec<Proven<P>>),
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
    /// Successes of the polish that wait for the trials which began before them.
    held: BTreeMap<Ticket, (Trial<P>, Outcome)>,
    folds: Folds<P>,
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
            held: BTreeMap::new(),
            folds: Folds::new(),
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

    /// What new candidates are made from. It may be several assumed steps ahead of the result.
    pub fn current(&self) -> &P::State {
        &self.current
    }

    /// Whether every early hint has been tried on all that is left, so that only small gains are to come.
    pub fn has_only_polish_left(&self) -> bool {
        self.is_polishing || self.has_stalled()
    }

    /// Whether the fresh hints have run out, and little has changed since.
    fn has_stalled(&self) -> bool {
        self.stalled_at.is_some_and(|then| !schedule::has_much_changed(then, self.now))
    }

    /// Whether nothing shrinks the state any more, and the last passes run.
    pub fn is_polishing(&self) -> bool {
        self.is_polishing
    }

    /// The pass whose hints a running trial tries. A fold joins those of several.
    pub fn pass_of(&self, ticket: Ticket) -> Option<usize> {
        match &self.running.get(&ticket)?.origin {
            Origin::Hints(attempt) => Some(attempt.pass),
            Origin::Probe(probing) => Some(probing.pass),
            Origin::Fold(_) | Origin::Check => None,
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
        self.move_to(self.problem.view(passing));
    }

    /// Lets all hints have another try, because candidates have been rejected wrongly.
    pub fn forget_failures(&mut self) {
        self.memory.forget_failures();
        self.schedule.outdate();
    }

    /// Makes a state the current one, in a new epoch.
    fn move_to(&mut self, state: P::State) {
        self.memory.epochs += 1;
        self.now = Moment { epoch: self.memory.epochs, size: P::size(&state) };
        self.current = state;
        self.schedule.outdate();
    }

    fn drop_all_trials(&mut self) {
        self.notices.extend(std::mem::take(&mut self.running).into_keys().map(Notice::Cancel));
        (self.busy, self.folds) = (Busy::default(), Folds::new());
        self.inquiries.clear();
        self.held.clear();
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

    fn release_all(&mut self, batch: &[Proven<P>]) {
        for proven in batch {
            self.release(proven.pass, &proven.ids);
        }
    }
}
