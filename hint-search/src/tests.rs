//! The search on sets of numbers, with a closure as the oracle.

use std::collections::{BTreeSet, VecDeque};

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
            Hint { id, worth, cost: 1, odds: 1.0, bulk: false, alone: false, place: Some(first), edit, inquiry: None }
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
    fn broken_places(_: &Set, evidence: &Vec<u64>) -> Vec<u64> {
        evidence.clone()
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

pub(super) fn settings(workers: usize, seed: u64) -> Settings {
    Settings {
        workers,
        seed,
        assume: true,
        blame: true,
        tiered_guards: false,
        unguarded_steps: tuning::assumptions::MAX_UNGUARDED_STEPS,
        by_yield: true,
        remember: true,
        obstacles: true,
        infer: true,
        retry: true,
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
        let notices = search.notices();
        queue.retain(|(ticket, ..)| !notices.contains(&Notice::Cancel(*ticket)));
        record.notices.extend(notices);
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
fn more_workers_need_fewer_rounds_for_many_needed_items() {
    let needed = fastrand::Rng::with_seed(1).choose_multiple(0..2000, 20);
    for (workers, most) in [(4, 90), (16, 32), (64, 13)] {
        let record = run(Numbers(vec![(BOLD, each)]), (0..2000).collect(), workers, needs(&needed));
        assert_eq!(record.result, needed.iter().copied().collect());
        assert!(record.rounds <= most, "{workers} workers: {}", record.rounds);
    }
}

#[test]
fn errors_that_point_to_hints_beat_binary_search() {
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
fn a_quick_success_of_the_polish_waits_for_an_earlier_one() {
    let all_at_once = Policy { stage: Stage::Polish, ..BOLD };
    let mut search =
        Search::new(Numbers(vec![(all_at_once, each)]), (0..20).collect(), Memory::default(), settings(64, 0));
    let trials: Vec<_> = std::iter::from_fn(|| search.next_trial()).collect();
    assert_eq!(trials.len(), 21);
    for (ticket, _) in trials.iter().rev() {
        search.report(*ticket, Outcome::Interesting, &Vec::new());
    }
    assert!(search.best().is_empty());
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
