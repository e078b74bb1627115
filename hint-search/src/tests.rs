//! The search on sets of numbers, with a closure as the oracle.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashSet;

use super::*;

type Set = BTreeSet<u32>;

#[derive(Clone, Default)]
struct Change {
    remove: Set,
}

/// Each pass lists the changes that it offers on a set.
struct Numbers(Vec<(Policy, Offer)>);

type Offer = fn(&Set) -> Vec<Change>;

impl Problem for Numbers {
    type State = Set;
    type Edit = Change;
    type Evidence = Vec<u64>;
    type Lesson = u32;
    type Rank = usize;

    fn passes(&self) -> Vec<Policy> {
        self.0.iter().map(|pass| pass.0).collect()
    }
    fn hints(&self, pass: usize, state: &Set) -> Vec<Hint<Self>> {
        let hint = |edit: Change| {
            let first = u64::from(*edit.remove.first().unwrap());
            let (id, worth) = (first << 8 | pass as u64, edit.remove.len() as u64);
            let inquires = self.0[pass].0.prior == INQUIRING.prior;
            let inquiry = inquires.then(|| Box::new(Prefixes(Bisection::new(state.len(), Vec::new()))) as _);
            Hint { id, worth, cost: 1, odds: 1.0, bulk: false, alone: false, names: vec![first], edit, inquiry }
        };
        self.0[pass].1(state).into_iter().map(hint).collect()
    }
    fn merge(edits: &[&Change]) -> (Change, Vec<bool>) {
        let remove = edits.iter().flat_map(|edit| &edit.remove).copied().collect();
        (Change { remove }, vec![true; edits.len()])
    }
    fn rebase(edit: &Change, done: &Change) -> Rebased<Change> {
        let remove = &edit.remove - &done.remove;
        if remove.is_empty() { Rebased::Done } else { Rebased::Whole(Change { remove }) }
    }
    fn apply(&self, state: &Set, edit: &Change) -> Option<(Set, Vec<Change>)> {
        Some((state - &edit.remove, vec![edit.clone()]))
    }
    fn size(state: &Set) -> u64 {
        state.len() as u64
    }
    fn rank(state: &Set) -> usize {
        state.len()
    }
    fn key(state: &Set) -> u128 {
        xxhash_rust::xxh3::xxh3_128(format!("{state:?}").as_bytes())
    }
    fn complaints(&self, _: &Set, evidence: &Vec<u64>) -> FxHashSet<u64> {
        evidence.iter().copied().collect()
    }
    fn obstacles(&self, _: &Set, _: &Set, evidence: &Vec<u64>) -> Vec<Obstacle> {
        evidence.iter().map(|user| vec![*user]).collect()
    }
    fn has_part(state: &Set, part: u64) -> bool {
        state.contains(&(part as u32))
    }
    fn inherit(&self, _: &Set, _: &Set, _: &[Change]) {}
    fn view(&self, state: &Set) -> Set {
        state.clone()
    }
    fn learn(&mut self, _: u32) {}
    fn is_preparing(&self) -> bool {
        false
    }
    fn awaits_knowledge(&self, _: &Set) -> bool {
        false
    }
    fn review(&mut self, _: &Set) -> Option<Set> {
        None
    }
    fn widen(&mut self, _: &Set) -> Option<Set> {
        None
    }
}

const CAREFUL: Policy = Policy { stage: Stage::Early, prior: 0.5, all_at_once: false, serial: false };
/// Each hint of a pass with this policy is an inquiry.
const INQUIRING: Policy = Policy { prior: 0.9, serial: true, ..CAREFUL };
const BOLD: Policy = Policy { all_at_once: true, ..CAREFUL };

fn removals<'a>(numbers: impl Iterator<Item = &'a u32>) -> Vec<Change> {
    numbers.map(|number| Change { remove: [*number].into() }).collect()
}

fn each(state: &Set) -> Vec<Change> {
    removals(state.iter())
}

#[derive(Default)]
struct Record {
    result: Set,
    tested: Vec<Set>,
    /// Tests in a row, as if each took the same time.
    rounds: usize,
    notices: Vec<Notice>,
}

fn settings(workers: usize, seed: u64) -> Settings {
    Settings {
        workers,
        seed,
        assume: true,
        late_guards: true,
        obstacles: true,
        infer: true,
        pool: true,
        by_yield: true,
        blame: true,
        remember: true,
        cancel: true,
    }
}

/// The oracle returns `None` for "interesting", or what it misses.
fn run(problem: Numbers, start: Set, workers: usize, oracle: impl Fn(&Set) -> Option<Vec<u64>>) -> Record {
    let mut search = Search::new(problem, start, Memory::default(), settings(workers, 0));
    let (mut record, mut queue) = (Record::default(), VecDeque::new());
    loop {
        while queue.len() < workers {
            let Some((ticket, candidate)) = search.next_trial() else { break };
            queue.push_back((ticket, candidate, record.rounds + 1));
        }
        let Some((ticket, candidate, round)) = queue.pop_front() else { break };
        let missed = oracle(&candidate);
        search.report(
            ticket,
            if missed.is_none() { Outcome::Interesting } else { Outcome::Boring },
            &missed.unwrap_or_default(),
        );
        assert!(oracle(search.best()).is_none(), "the best state is always interesting");
        record.rounds = round;
        record.tested.push(candidate);
        record.notices.extend(search.notices());
    }
    Record { result: search.best().clone(), ..record }
}

fn needs(needed: &[u32]) -> impl Fn(&Set) -> Option<Vec<u64>> {
    move |set| (!needed.iter().all(|number| set.contains(number))).then(Vec::new)
}

#[test]
fn binary_search_finds_one_among_a_thousand() {
    let record = run(Numbers(vec![(BOLD, each)]), (0..1024).collect(), 1, needs(&[700]));
    assert_eq!(record.result, [700].into());
    assert!(record.tested.len() <= 24, "{}", record.tested.len());
}

/// The fewest tests that can tell which `needed` of `items` must stay.
fn information_limit(items: u32, needed: u32) -> f64 {
    (0..needed).map(|chosen| (f64::from(items - chosen) / f64::from(chosen + 1)).log2()).sum()
}

#[test]
fn one_needed_item_takes_few_tests_wherever_it_lies() {
    for policy in [BOLD, CAREFUL] {
        let mut most = 0;
        for needed in 0..201 {
            let record = run(Numbers(vec![(policy, each)]), (0..201).collect(), 1, needs(&[needed]));
            assert_eq!(record.result, [needed].into());
            most = most.max(record.tested.len());
        }
        assert!(most <= 30, "{most}");
    }
}

#[test]
fn many_needed_items_take_little_more_than_the_limit() {
    for (seed, (items, count)) in [(2000, 30), (2000, 5), (1000, 100), (300, 100)].into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let start = random.u32(..items - count);
        for needed in [random.choose_multiple(0..items, count as usize), (start..start + count).collect()] {
            for policy in [BOLD, CAREFUL] {
                let record = run(Numbers(vec![(policy, each)]), (0..items).collect(), 1, needs(&needed));
                assert_eq!(record.result, needed.iter().copied().collect());
                // Each item that stays is tried once more at the end.
                let allowed = 1.3 * information_limit(items, count) + f64::from(count) + 20.0;
                assert!(record.tested.len() as f64 <= allowed, "{count} of {items}: {}", record.tested.len());
            }
        }
    }
}

#[test]
fn complaints_beat_binary_search() {
    let oracle = |set: &Set| {
        let missing: Vec<u64> =
            [3, 300, 600, 900].into_iter().filter(|number| !set.contains(number)).map(u64::from).collect();
        (!missing.is_empty()).then_some(missing)
    };
    let record = run(Numbers(vec![(BOLD, each)]), (0..1024).collect(), 1, oracle);
    assert_eq!((record.result, record.tested.len()), ([3, 300, 600, 900].into(), 6));
}

#[test]
fn passes_interleave() {
    fn blocks(set: &Set, sizes: [u32; 3]) -> Vec<Change> {
        let left = sizes.into_iter().filter(|size| set.contains(size));
        left.map(|size| Change { remove: (size..2 * size).collect() }).collect()
    }
    // Neither pass may finish its list while the other has a better hint.
    let passes: [Offer; 2] = [|set| blocks(set, [1024, 64, 4]), |set| blocks(set, [256, 16, 1])];
    let record = run(Numbers(passes.map(|offer| (CAREFUL, offer)).into()), (0..2048).collect(), 1, needs(&[0]));
    let gains = record
        .notices
        .iter()
        .filter_map(|notice| if let Notice::Gained { pass, .. } = notice { Some(*pass) } else { None });
    assert_eq!(gains.collect::<Vec<_>>(), [0, 1, 0, 1, 0, 1]);
}

#[test]
fn parallel_successes_are_folded() {
    let record = run(Numbers(vec![(CAREFUL, each)]), (0..33).collect(), 33, needs(&[32]));
    assert_eq!(record.result, [32].into());
    assert!(record.rounds <= 5, "{}", record.rounds);
}

#[test]
fn two_workers_spend_few_tests_on_folds() {
    let lone = Policy { serial: false, ..CAREFUL };
    let record = run(Numbers(vec![(lone, each)]), (0..300).collect(), 2, needs(&Vec::from_iter((0..300).step_by(3))));
    let of_hints = record.notices.iter().filter(|notice| matches!(notice, Notice::Tried { .. })).count();
    assert_eq!(record.result.len(), 100);
    assert!((record.tested.len() - of_hints) * 20 < of_hints, "{} for {of_hints}", record.tested.len());
}

#[test]
fn a_hint_is_not_tried_again_while_its_obstacle_stays() {
    // 2 goes only after 1, which needs it. 50 is needed by 0, which stays.
    let oracle = |set: &Set| match [0, 1, 2, 50].map(|number| set.contains(&number)) {
        [false, ..] => Some(Vec::new()),
        [_, true, false, _] => Some(vec![1]),
        [.., false] => Some(vec![0]),
        _ => None,
    };
    let last_first: Offer = |set| removals(set.iter().rev());
    let record = run(Numbers(vec![(CAREFUL, last_first)]), (0..51).collect(), 1, oracle);
    assert_eq!(record.result, [0, 50].into());
    // The test has only lost the bug, so the obstacle is a guess, and the last round tries once more.
    assert_eq!(record.tested.iter().filter(|set| !set.contains(&50)).count(), 2);
}

#[test]
fn the_polish_tests_one_pass_side_by_side_and_keeps_the_order_of_passes() {
    let polish = Policy { stage: Stage::Polish, ..CAREFUL };
    let passes: [Offer; 2] = [|set| removals(set.range(..30)), |set| removals(set.range(30..))];
    // Either 29 or 30 may go, and the first pass must get its turn first.
    let oracle = |set: &Set| (set.range(..29).count() < 29 || set.len() < 30).then(Vec::new);
    let record = run(Numbers(passes.map(|offer| (polish, offer)).into()), (0..31).collect(), 64, oracle);
    assert_eq!(record.result, (0..29).chain([30]).collect());
    assert!(record.rounds <= 3, "{}", record.rounds);
}

#[test]
fn a_failed_fold_loses_no_compatible_success() {
    let either = |set: &Set| (!set.contains(&10) && !set.contains(&20)).then(Vec::new);
    let record = run(Numbers(vec![(CAREFUL, each)]), (0..32).collect(), 32, either);
    assert!(record.result == [10].into() || record.result == [20].into());
    assert!(record.rounds <= 14, "{}", record.rounds);
}

#[test]
fn any_oracle_ends_at_a_fixed_point_without_repeating_a_test() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let needed = random.u32(..40);
        let rules: Vec<_> = (0..25).map(|_| (random.u32(..40), random.u32(..40))).collect();
        let oracle = |set: &Set| {
            let broken = rules.iter().any(|(user, used)| set.contains(user) && !set.contains(used));
            (broken || !set.contains(&needed)).then(Vec::new)
        };
        let workers = random.usize(1..9);
        let record = run(Numbers(vec![(BOLD, each), (CAREFUL, each)]), (0..40).collect(), workers, oracle);
        for number in &record.result {
            assert!(oracle(&(&record.result - &[*number].into())).is_some(), "seed {seed}");
        }
        if workers == 1 {
            assert_eq!(record.tested.iter().collect::<BTreeSet<_>>().len(), record.tested.len(), "seed {seed}");
        }
    }
}

/// Finds the shortest prefix of a set that is still interesting.
struct Prefixes(Bisection);

impl Inquiry<Numbers> for Prefixes {
    fn next(&mut self, base: &Set) -> Option<(Probe, Change)> {
        let length = self.0.next_length()?;
        Some((length, Change { remove: base.iter().skip(length).copied().collect() }))
    }
    fn report(&mut self, _: &Set, length: Probe, answer: culprits::Answer, _: Option<(&Set, &Vec<u64>)>) {
        self.0.answer(length, answer);
    }
    fn wants(&self, length: Probe) -> bool {
        self.0.is_open(length)
    }
    fn is_a_result(&self, _: Probe) -> bool {
        true
    }
    fn lesson(&mut self) -> Option<u32> {
        None
    }
}

/// What a compiler, a cheap check and a guard say about a set.
struct Judges {
    needed: Vec<u32>,
    /// Each user with what it uses. The check sees the first list, and only the guard the second.
    checked: Vec<(u32, u32)>,
    guarded: Vec<(u32, u32)>,
}

impl Judges {
    fn breaks(rules: &[(u32, u32)], set: &Set) -> bool {
        rules.iter().any(|(user, used)| set.contains(user) && !set.contains(used))
    }

    fn outcome(&self, set: &Set, (may_share, may_skip): (bool, bool)) -> Outcome {
        if Judges::breaks(&self.checked, set) {
            Outcome::Rejected
        } else if may_share {
            Outcome::Checked
        } else if !self.needed.iter().all(|number| set.contains(number)) {
            Outcome::Boring
        } else if may_skip {
            Outcome::Unguarded
        } else if Judges::breaks(&self.guarded, set) {
            Outcome::Invalid
        } else {
            Outcome::Interesting
        }
    }

    fn accept(&self, set: &Set) -> bool {
        self.outcome(set, (false, false)) == Outcome::Interesting
    }
}

#[test]
fn pools_inquiries_and_late_guards_end_at_a_fixed_point_that_passes_every_judge() {
    let mut seen = Vec::new();
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rules = |count| (0..count).map(|_| (random.u32(..120), random.u32(..120))).collect();
        let (checked, guarded) = (rules(60), rules(seed % 8));
        let judges = Judges { needed: random.choose_multiple(0..120, 4), checked, guarded };
        let workers = random.usize(1..6);
        let problem = Numbers(vec![(CAREFUL, each), (INQUIRING, |set| removals(set.iter().take(1)))]);
        let mut search = Search::new(problem, (0..120).collect(), Memory::default(), settings(workers, seed));
        let mut running = Vec::new();
        loop {
            while running.len() < workers
                && let Some((ticket, candidate)) = search.next_trial()
            {
                running.push((ticket, candidate, (search.may_share_a_test(ticket), search.may_skip_guards(ticket))));
            }
            if running.is_empty() {
                break;
            }
            let (ticket, candidate, shortcuts) = running.swap_remove(random.usize(..running.len()));
            // A probe may meet a timeout.
            let times_out = search.is_probe(ticket) && random.u8(..8) == 0;
            let outcome = if times_out { Outcome::Unknown } else { judges.outcome(&candidate, shortcuts) };
            seen.push(outcome);
            search.report(ticket, outcome, &Vec::new());
            assert!(judges.accept(search.best()), "seed {seed}");
        }
        for number in search.best() {
            assert!(!judges.accept(&(search.best() - &[*number].into())), "seed {seed}");
        }
    }
    for outcome in [Outcome::Checked, Outcome::Unguarded, Outcome::Invalid, Outcome::Unknown] {
        assert!(seen.contains(&outcome), "{outcome:?}");
    }
}
