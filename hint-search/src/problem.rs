//! What the search needs to know about the thing that it reduces.

use super::Inquiry;

/// A space of candidates and the edits that lead through it.
pub trait Problem: Sized + Sync {
    type State: Clone + Sync;
    type Edit: Clone + Send;
    /// What a test says about why a candidate has failed.
    type Evidence;
    /// What an inquiry has found out.
    type Lesson;
    /// A well-founded order: every accepted step lowers it, polish apart.
    type Rank: Ord;

    fn passes(&self) -> Vec<Policy>;
    fn hints(&self, pass: usize, state: &Self::State) -> Vec<Hint<Self>>;
    /// Joins the edits that are compatible, earlier ones first, and says which those were.
    fn merge(edits: &[&Self::Edit]) -> (Self::Edit, Vec<bool>);
    /// What remains of `edit` after `done` was applied to the state that both were made for.
    fn rebase(edit: &Self::Edit, done: &Self::Edit) -> Rebased<Self::Edit>;
    /// The candidate and the edits that led to it, or `None` if it cannot be interesting.
    fn apply(&self, state: &Self::State, edit: &Self::Edit) -> Option<(Self::State, Vec<Self::Edit>)>;
    fn size(state: &Self::State) -> u64;
    fn rank(state: &Self::State) -> Self::Rank;
    fn key(state: &Self::State) -> u128;
    /// The places of the errors of a failed test, to compare with [`Hint::place`].
    fn broken_places(candidate: &Self::State, evidence: &Self::Evidence) -> Vec<u64>;
    /// What has made a tested hint fail. `state` is the current one.
    fn obstacles(&self, state: &Self::State, candidate: &Self::State, evidence: &Self::Evidence) -> Vec<Obstacle>;
    /// Whether a state still has this part of an [`Obstacle`].
    fn has_part(state: &Self::State, part: u64) -> bool;
    /// Gives a candidate that is taken without a test what the test of the state before it has shown.
    fn inherit(&self, state: &Self::State, candidate: &Self::State, steps: &[Self::Edit]);
    /// A state, seen with all that is known now.
    fn view(&self, state: &Self::State) -> Self::State;
    /// The view of a state that the search goes back to. The hints that it had then are due again.
    fn go_back_to(&mut self, state: &Self::State) -> Self::State {
        self.view(state)
    }
    fn learn(&mut self, lesson: Self::Lesson);
    /// Whether a big step is at hand. Tests of anything else would soon be void, so workers wait.
    fn is_preparing(&self) -> bool;

    /// Whether this is a time for steps that have not had a whole test. Going back would void what a big step rests on.
    fn allows_assumptions(&self) -> bool {
        !self.is_preparing()
    }
    /// Whether knowledge about this state is to come, which will bring more hints.
    fn awaits_knowledge(&self, state: &Self::State) -> bool;
    /// Lets the problem look at the current state. It gives another view of it if other hints are due now.
    fn review(&mut self, state: &Self::State) -> Option<Self::State>;
    /// Brings more hints of a state into view. It is called when none is left.
    fn widen(&mut self, state: &Self::State) -> Option<Self::State>;
}

/// The parts of a state that together make a hint fail. It is not tried again while all of them are there.
pub type Obstacle = Vec<u64>;

pub enum Rebased<E> {
    Whole(E),
    /// The parts that do not collide with the other edit.
    Partial(E),
    /// The other edit has done it all.
    Done,
}

/// When and how boldly the hints of a pass are tried.
#[derive(Clone, Copy)]
pub struct Policy {
    pub stage: Stage,
    /// The chance that a test succeeds, until the run has measured it.
    pub prior: f32,
    /// Whether the first test takes all hints at once.
    pub all_at_once: bool,
    /// Whether its hints overlap so much that only one is tested at a time.
    pub serial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stage {
    Early,
    /// Waits until the early passes have nothing new.
    Late,
    /// Runs late, and once more with the polish, where it may grow the result. This is for an edit that may have to
    /// bring about what the polish will anyway, and so looks like a loss until then.
    LateAndPolish,
    /// Runs once at the very end, and may grow the result.
    Polish,
}

/// One edit to try. Neighbours in a pass's list are tried together.
pub struct Hint<P: Problem> {
    /// Stays the same while nothing near the hint changes.
    pub id: u64,
    /// The bytes that it frees, at once or later.
    pub worth: u64,
    /// What a test of it costs, in any unit.
    pub cost: u64,
    /// Its chance, relative to the other hints of its pass.
    pub odds: f32,
    /// Hints in bulk succeed at another rate than the rest of their pass, so it is measured apart.
    pub bulk: bool,
    /// Whether it is never joined with its neighbours.
    pub alone: bool,
    /// Where its errors would lie if it broke a test, if it can only break the place that it edits.
    pub place: Option<u64>,
    pub edit: P::Edit,
    /// Takes the place of `edit`.
    pub inquiry: Option<Box<dyn Inquiry<P>>>,
}
