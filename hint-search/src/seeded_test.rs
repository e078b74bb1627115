//! The whole search under random rules, orders and numbers of workers, with every outcome that a test can have.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::culprits::Answer;
use super::tests::settings;
use super::*;

type Set = BTreeSet<u32>;

const ITEMS: u32 = 120;

/// What a compiler and a guard say about a set.
struct Judges {
    /// These are even, and the bug needs them all.
    needed: Set,
    /// Each user with what it uses. The compiler sees the first list, and only the guard the second.
    compiled: Vec<(u32, u32)>,
    guarded: Vec<(u32, u32)>,
}

impl Judges {
    fn outcome(&self, set: &Set, skips_guards: bool) -> Outcome {
        let breaks = |rules: &[(u32, u32)]| rules.iter().any(|(user, used)| set.contains(user) && !set.contains(used));
        if breaks(&self.compiled) {
            Outcome::Invalid
        } else if !self.needed.is_subset(set) {
            Outcome::Boring
        } else if skips_guards {
            Outcome::Unguarded
        } else if breaks(&self.guarded) {
            Outcome::Invalid
        } else {
            Outcome::Interesting
        }
    }

    fn accept(&self, set: &Set) -> bool {
        self.outcome(set, false) == Outcome::Interesting
    }
}

/// One pass removes single numbers, and one is an inquiry. Until that has ended once, a big step is at hand.
struct Sets {
    needed: Set,
    answers: Arc<Mutex<Vec<Answer>>>,
    /// For each inquiry, the number that it has found to be needed, if any.
    lessons: Vec<Option<u32>>,
    is_preparing: bool,
}

impl Problem for Sets {
    type State = Set;
    /// The numbers to remove.
    type Edit = Set;
    type Evidence = ();
    type Lesson = Option<u32>;
    type Rank = usize;

    fn passes(&self) -> Vec<Policy> {
        let policy = Policy { stage: Stage::Early, prior: 0.5, all_at_once: false, serial: false };
        vec![policy, Policy { prior: 0.9, serial: true, ..policy }]
    }
    fn hints(&self, pass: usize, state: &Set) -> Vec<Hint<Self>> {
        let hint = |id: u32, edit: Set, inquiry| Hint {
            id: id.into(),
            worth: 1,
            cost: 1,
            odds: 1.0,
            bulk: false,
            alone: pass == 1,
            place: None,
            edit,
            inquiry,
        };
        if pass == 1 {
            let prefixes = Prefixes {
                bisection: Bisection::new(state.len(), Vec::new()),
                items: state.iter().copied().collect(),
                needed: self.needed.clone(),
                answers: self.answers.clone(),
            };
            return vec![hint(ITEMS, Set::new(), Some(Box::new(prefixes) as _))];
        }
        if self.is_preparing {
            return Vec::new();
        }
        state.iter().map(|number| hint(*number, [*number].into(), None)).collect()
    }
    fn merge(edits: &[&Set]) -> (Set, Vec<bool>) {
        (edits.iter().copied().flatten().copied().collect(), vec![true; edits.len()])
    }
    /// The removal of an odd number collides with that of the number before it.
    fn rebase(edit: &Set, done: &Set) -> Rebased<Set> {
        let left = edit - done;
        let free: Set =
            left.iter().copied().filter(|number| number % 2 == 0 || !done.contains(&(number - 1))).collect();
        if left.is_empty() {
            Rebased::Done
        } else if free == left {
            Rebased::Whole(free)
        } else {
            Rebased::Partial(free)
        }
    }
    fn apply(&self, state: &Set, edit: &Set) -> Option<(Set, Vec<Set>)> {
        Some((state - edit, vec![edit.clone()]))
    }
    fn size(state: &Set) -> u64 {
        // Each number counts for so much that a success which collides is kept in part.
        state.len() as u64 * tuning::schedule::MIN_PARTIAL_GAIN
    }
    fn rank(state: &Set) -> usize {
        state.len()
    }
    fn key(state: &Set) -> u128 {
        state.iter().map(|number| 1 << number).sum()
    }
    fn broken_places(_: &Set, (): &()) -> Vec<u64> {
        Vec::new()
    }
    fn obstacles(&self, _: &Set, _: &Set, (): &()) -> Vec<Obstacle> {
        Vec::new()
    }
    fn has_part(_: &Set, _: u64) -> bool {
        false
    }
    fn inherit(&self, _: &Set, _: &Set, _: &[Set]) {}
    fn view(&self, state: &Set) -> Set {
        state.clone()
    }
    fn learn(&mut self, lesson: Option<u32>) {
        self.lessons.push(lesson);
    }
    fn is_preparing(&self) -> bool {
        self.is_preparing
    }
    fn awaits_knowledge(&self, _: &Set) -> bool {
        false
    }
    fn review(&mut self, _: &Set) -> Option<Set> {
        None
    }
    fn widen(&mut self, state: &Set) -> Option<Set> {
        std::mem::take(&mut self.is_preparing).then(|| state.clone())
    }
}

/// Finds the shortest prefix of a set that still shows the bug, and checks each answer that it gets.
struct Prefixes {
    bisection: Bisection,
    items: Vec<u32>,
    needed: Set,
    answers: Arc<Mutex<Vec<Answer>>>,
}

impl Inquiry<Sets> for Prefixes {
    fn next(&mut self, _: &Set) -> Option<(Probe, Set)> {
        let length = self.bisection.next_length()?;
        Some((length, self.items[length..].iter().copied().collect()))
    }
    fn report(&mut self, _: &Set, length: Probe, answer: Answer, _: Option<(&Set, &())>) {
        let has_the_bug = self.needed.iter().all(|number| self.items[..length].contains(number));
        assert_ne!(answer, if has_the_bug { Answer::Passes } else { Answer::Fails });
        self.answers.lock().unwrap().push(answer);
        self.bisection.answer(length, answer);
    }
    fn wants(&self, length: Probe) -> bool {
        self.bisection.is_open(length)
    }
    fn is_a_result(&self, _: Probe) -> bool {
        true
    }
    fn lesson(&mut self) -> Option<Option<u32>> {
        Some(self.bisection.culprit().map(|place| self.items[place]))
    }
}

fn random_judges(random: &mut fastrand::Rng) -> Judges {
    let mut rules = |most| (0..random.u32(..most)).map(|_| (random.u32(..ITEMS), random.u32(..ITEMS))).collect();
    let (compiled, guarded) = (rules(60), rules(8));
    let needed = random.choose_multiple(0..ITEMS / 2, 4).into_iter().map(|half| half * 2).collect();
    Judges { needed, compiled, guarded }
}

#[test]
fn every_run_ends_at_a_fixed_point_and_misleads_no_inquiry() {
    let (answers, mut outcomes, mut culprits) = (Arc::new(Mutex::new(Vec::new())), Vec::new(), 0);
    for seed in 0..240 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (judges, workers) = (random_judges(&mut random), [1, 2, 3, 5, 16, 64][seed as usize % 6]);
        let problem = Sets {
            needed: judges.needed.clone(),
            answers: answers.clone(),
            lessons: Vec::new(),
            is_preparing: random.bool(),
        };
        // This guard never learns, which must not make the search go in a circle.
        let settings = Settings { tiered_guards: random.bool(), ..settings(workers, seed) };
        let mut search = Search::new(problem, (0..ITEMS).collect(), Memory::default(), settings);
        let mut running = Vec::new();
        loop {
            while running.len() < workers
                && let Some((ticket, candidate)) = search.next_trial()
            {
                running.push((ticket, candidate, search.may_skip_guards(ticket)));
            }
            if running.is_empty() {
                break;
            }
            // Tests end in any order, and a cancelled one may still report.
            let (ticket, candidate, skips_guards) = running.swap_remove(random.usize(..running.len()));
            let times_out = search.is_probe(ticket) && random.u8(..8) == 0;
            let outcome = if times_out { Outcome::Unknown } else { judges.outcome(&candidate, skips_guards) };
            outcomes.push(outcome);
            search.report(ticket, outcome, &());
            assert!(judges.accept(search.best()), "seed {seed}");
        }
        for number in search.best() {
            assert!(!judges.accept(&(search.best() - &[*number].into())), "seed {seed}: {number} could go");
        }
        for culprit in search.problem.lessons.iter().flatten() {
            assert!(judges.needed.contains(culprit), "seed {seed}: {culprit} is innocent");
            culprits += 1;
        }
    }
    assert!(culprits > 20, "{culprits}");
    for outcome in [Outcome::Interesting, Outcome::Boring, Outcome::Invalid, Outcome::Unguarded, Outcome::Unknown] {
        assert!(outcomes.contains(&outcome), "{outcome:?}");
    }
    for answer in [Answer::Fails, Answer::Passes, Answer::CannotTell] {
        assert!(answers.lock().unwrap().contains(&answer), "{answer:?}");
    }
}
