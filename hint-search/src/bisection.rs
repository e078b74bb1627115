//! The shortest prefix of a list with which a test still fails, for any number of tests at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use tuning::schedule::MAX_UNANSWERED_PROBES;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Answer {
    Fails,
    Passes,
    CannotTell,
}

/// It takes each answer as it comes, so no worker waits for another.
pub struct Bisection {
    /// Every shorter prefix is known to pass.
    least: usize,
    /// A prefix of this length is known to fail.
    enough: usize,
    running: BTreeSet<usize>,
    unanswered: BTreeSet<usize>,
    preferred: Vec<usize>,
    patience: usize,
}

impl Bisection {
    /// The whole list of `items` fails. The `preferred` lengths are tried before any middle, in their order.
    pub fn new(items: usize, preferred: Vec<usize>) -> Bisection {
        Bisection {
            least: 0,
            enough: items,
            running: BTreeSet::new(),
            unanswered: BTreeSet::new(),
            preferred,
            patience: MAX_UNANSWERED_PROBES,
        }
    }

    pub(crate) fn with_patience(self, patience: usize) -> Bisection {
        Bisection { patience, ..self }
    }

    /// The lengths whose answers would still narrow the range.
    pub fn open(&self) -> Range<usize> {
        self.least..self.enough
    }

    /// Whether an answer for this length would still narrow the range.
    pub fn is_open(&self, length: usize) -> bool {
        self.open().contains(&length)
    }

    /// Whether a test is running whose answer would narrow the range.
    pub fn is_waiting(&self) -> bool {
        self.running.range(self.open()).next().is_some()
    }

    /// The next length to test. It halves the widest stretch that no running test divides.
    pub fn next_length(&mut self) -> Option<usize> {
        let range = self.open();
        if self.unanswered.range(range.clone()).count() >= self.patience {
            return None;
        }
        let taken: BTreeSet<usize> =
            self.running.range(range.clone()).chain(self.unanswered.range(range)).copied().collect();
        let mut widest = 0..0;
        let mut start = self.least;
        for end in taken.iter().copied().chain([self.enough]) {
            if end - start > widest.len() {
                widest = start..end;
            }
            start = end + 1;
        }
        let preferred = self.preferred.iter().copied().find(|length| self.is_open(*length) && !taken.contains(length));
        let length = preferred.or((!widest.is_empty()).then(|| widest.start.midpoint(widest.end - 1)))?;
        self.running.insert(length);
        Some(length)
    }

    pub fn answer(&mut self, length: usize, answer: Answer) {
        self.running.remove(&length);
        match answer {
            // A failure is proof, so it overrules what a longer prefix has seemed to say.
            Answer::Fails if length < self.least => (self.least, self.enough) = (0, length),
            Answer::Fails => self.enough = self.enough.min(length),
            Answer::Passes if self.is_open(length) => self.least = length + 1,
            Answer::Passes => {}
            Answer::CannotTell => _ = self.unanswered.insert(length),
        }
    }

    /// The place of the item without which the test has passed, and with which it fails.
    pub fn culprit(&self) -> Option<usize> {
        if self.least == self.enough { self.enough.checked_sub(1) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// The culprit, and the rounds in which `width` workers have found it.
    fn search(items: usize, width: usize, test: impl Fn(usize) -> Answer) -> (Option<usize>, u32) {
        let (mut bisection, mut queue, mut round) = (Bisection::new(items, Vec::new()), VecDeque::new(), 0);
        loop {
            queue.retain(|(length, _)| bisection.is_open(*length));
            while queue.len() < width
                && let Some(length) = bisection.next_length()
            {
                queue.push_back((length, round + 1));
            }
            let Some((length, ends)) = queue.pop_front() else { return (bisection.culprit(), round) };
            round = ends;
            bisection.answer(length, test(length));
        }
    }

    fn needs(culprit: usize) -> impl Fn(usize) -> Answer {
        move |length| if length > culprit { Answer::Fails } else { Answer::Passes }
    }

    #[test]
    fn more_workers_need_fewer_rounds() {
        for culprit in [0, 1, 700, 2047, 4094] {
            for (width, most) in [(1, 12), (2, 12), (7, 5), (63, 2)] {
                let (found, rounds) = search(4095, width, needs(culprit));
                assert_eq!(found, Some(culprit));
                assert!(rounds <= most, "{culprit} with {width} workers: {rounds}");
            }
        }
    }

    #[test]
    fn a_length_without_an_answer_is_not_taken_for_a_pass() {
        let broken_in_the_middle =
            |length| if (400..600).contains(&length) { Answer::CannotTell } else { needs(100)(length) };
        assert_eq!(search(1000, 1, broken_in_the_middle).0, Some(100));
        let broken_at_the_culprit = |length| if length == 100 { Answer::CannotTell } else { needs(100)(length) };
        assert_eq!(search(1000, 1, broken_at_the_culprit).0, None);
        assert_eq!(search(1000, 1, |_| Answer::CannotTell), (None, MAX_UNANSWERED_PROBES as u32));
    }
}
