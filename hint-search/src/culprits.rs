//! The fewest items of a list with which a test still fails.
//!
//! Binary search over prefixes finds the last culprit, which is then held while the search goes on
//! before it. So k culprits among n items take about k (log2 n + 2) tests.

use std::collections::BTreeMap;

pub use crate::bisection::Answer;
use crate::bisection::Bisection;

/// After this many places without an answer, a search gives up on a range.
const MAX_UNANSWERED: usize = 24;

/// Narrows a range whose start passes and whose end fails, with `width` questions at a time. It
/// stays longer than one only if no number inside it gets an answer.
pub fn first_failing<E>(
    passes: u64,
    fails: u64,
    width: usize,
    mut ask: impl FnMut(&[u64]) -> Result<Vec<Answer>, E>,
) -> Result<(u64, u64), E> {
    if fails <= passes {
        return Ok((passes, fails));
    }
    let number = |length: usize| passes + 1 + length as u64;
    let mut bisection = Bisection::new((fails - passes - 1) as usize, Vec::new()).with_patience(MAX_UNANSWERED);
    loop {
        let mut lengths: Vec<usize> = std::iter::from_fn(|| bisection.next_length()).take(width).collect();
        if lengths.is_empty() {
            return Ok((number(bisection.open().start) - 1, number(bisection.open().end)));
        }
        lengths.sort_unstable();
        let numbers: Vec<u64> = lengths.iter().copied().map(number).collect();
        let mut answers = ask(&numbers)?.into_iter();
        for length in lengths {
            bisection.answer(length, answers.next().unwrap_or(Answer::CannotTell));
        }
    }
}

/// Items are indices, and every set is in order. No set is tested twice.
pub struct Culprits<Ask> {
    ask: Ask,
    width: usize,
    known: BTreeMap<Vec<usize>, Answer>,
    /// The smallest set that was seen to fail.
    pub best: Vec<usize>,
    /// Whether an item that had to stay could go after all, which a flaky test would explain.
    pub surprised: bool,
}

impl<E, Ask: FnMut(&[Vec<usize>]) -> Result<Vec<Answer>, E>> Culprits<Ask> {
    /// `failing` is known to fail, and the empty set to pass.
    pub fn new(failing: Vec<usize>, width: usize, ask: Ask) -> Self {
        let known = BTreeMap::from([(Vec::new(), Answer::Passes), (failing.clone(), Answer::Fails)]);
        Culprits { ask, width, known, best: failing, surprised: false }
    }

    fn answers(&mut self, sets: &[Vec<usize>]) -> Result<Vec<Answer>, E> {
        let new: Vec<_> = sets.iter().filter(|set| !self.known.contains_key(*set)).cloned().collect();
        let answers = if new.is_empty() { Vec::new() } else { (self.ask)(&new)? };
        for (set, answer) in new.into_iter().zip(answers) {
            if answer == Answer::Fails && set.len() < self.best.len() {
                self.best = set.clone();
            }
            self.known.insert(set, answer);
        }
        Ok(sets.iter().map(|set| self.known.get(set).copied().unwrap_or(Answer::CannotTell)).collect())
    }

    /// Leaves in `best` a set from which no one item can go.
    pub fn minimise(&mut self) -> Result<(), E> {
        let (mut suspects, mut held) = (self.best.clone(), Vec::new());
        while self.answers(std::slice::from_ref(&held))? != [Answer::Fails] {
            let with_prefix = |length: &u64| [&suspects[..*length as usize], &held].concat();
            let width = self.width;
            let ask = |lengths: &[u64]| self.answers(&lengths.iter().map(with_prefix).collect::<Vec<_>>());
            let (passes, fails) = first_failing(0, suspects.len() as u64, width, ask)?;
            held.splice(..0, suspects.drain(passes as usize..).take((fails - passes) as usize));
        }
        self.drop_what_can_go()
    }

    /// Minimises a set in which most items are needed. Where tests gave no answer, whole stretches may not be.
    pub fn drop_what_can_go(&mut self) -> Result<(), E> {
        let (mut length, mut from) = ((self.best.len() / 16).max(1), 0);
        loop {
            if let Some(start) = self.drop_a_stretch(length, from)? {
                (self.surprised, from) = (true, start);
            } else if length > 1 {
                length /= 2;
            } else {
                return Ok(());
            }
        }
    }

    /// Goes once round from `from`, as what lies before it has just been tried. Says where it succeeded.
    fn drop_a_stretch(&mut self, length: usize, from: usize) -> Result<Option<usize>, E> {
        let best = self.best.clone();
        let without = |start: &usize| [&best[..*start], best.get(start + length..).unwrap_or_default()].concat();
        let mut starts: Vec<_> = (0..best.len()).step_by(length).collect();
        starts.sort_by_key(|start| *start < from);
        for starts in starts.chunks(self.width) {
            if self.answers(&starts.iter().map(without).collect::<Vec<_>>())?.contains(&Answer::Fails) {
                return Ok(Some(starts[0]));
            }
        }
        Ok(None)
    }

    /// Tries random halves, for as long as one of them fails now and then.
    pub fn sample(&mut self, seed: u64) -> Result<(), E> {
        const MAX_MISSES: usize = 12;
        let (mut random, mut misses) = (fastrand::Rng::with_seed(seed), 0);
        while self.best.len() > 1 && misses < MAX_MISSES {
            let half = |_| {
                let mut half = random.choose_multiple(self.best.iter().copied(), self.best.len().div_ceil(2));
                half.sort_unstable();
                half
            };
            let halves: Vec<_> = (0..self.width).map(half).collect();
            misses = if self.answers(&halves)?.contains(&Answer::Fails) { 0 } else { misses + self.width };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hunt(items: usize, width: usize, test: impl Fn(&[usize]) -> Answer) -> (Vec<usize>, u32) {
        let mut tests = 0;
        let ask = |sets: &[Vec<usize>]| {
            tests += sets.len() as u32;
            Ok::<_, ()>(sets.iter().map(|set| test(set)).collect())
        };
        let mut culprits = Culprits::new((0..items).collect(), width, ask);
        culprits.minimise().unwrap();
        (culprits.best, tests)
    }

    fn fails_if(fails: bool) -> Answer {
        if fails { Answer::Fails } else { Answer::Passes }
    }

    #[test]
    fn each_culprit_costs_one_binary_search() {
        let mut random = fastrand::Rng::with_seed(1);
        for items in [5, 6, 64, 504, 1025, 100_000] {
            for count in 1..=5 {
                let mut culprits = random.choose_multiple(0..items, count);
                culprits.sort_unstable();
                let (found, tests) =
                    hunt(items, 1, |set| fails_if(culprits.iter().all(|one| set.binary_search(one).is_ok())));
                assert_eq!(found, culprits);
                assert!(tests <= count as u32 * (items.next_power_of_two().ilog2() + 2), "{count} of {items}: {tests}");
            }
        }
    }

    #[test]
    fn any_test_ends_with_a_set_from_which_no_item_can_go() {
        for seed in 0..300 {
            let test =
                |set: &[usize]| match xxhash_rust::xxh3::xxh3_64_with_seed(format!("{set:?}").as_bytes(), seed) % 5 {
                    _ if set.len() == 40 => Answer::Fails,
                    0 => Answer::CannotTell,
                    chance => fails_if(set.contains(&17) && chance > 1),
                };
            let (found, _) = hunt(40, 1 + seed as usize % 4, test);
            assert_eq!(test(&found), Answer::Fails);
            for gone in 0..found.len() {
                assert_ne!(test(&[&found[..gone], &found[gone + 1..]].concat()), Answer::Fails, "seed {seed}");
            }
        }
    }
}
