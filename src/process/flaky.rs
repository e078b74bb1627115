//! The one policy for bugs that do not show every time: how long to look for one, how to measure its rate, and how
//! many runs that rate calls for.

use std::time::{Duration, Instant};

use anyhow::Result;

/// The chance that we accept of missing a bug that shows at its measured rate.
const MISS: f64 = 0.1;
const MAX_ATTEMPTS: f64 = 60.0;
/// With this many hits, a rate is known well enough.
const ENOUGH_HITS: u32 = 12;

/// Repeating ends at whichever of these limits comes first. There is always one run.
#[derive(Clone, Copy)]
pub struct Patience {
    pub runs: u32,
    pub time: Duration,
}

impl Patience {
    /// For a bug that has not shown yet. These runs miss one that shows once in five about once in 800 times.
    const FIRST_SIGHT: Patience = Patience::runs(30);
    /// A slow build gets half of those runs, and longer for them, as giving up on it ends the command.
    const FIRST_SIGHT_IF_SLOW: Patience = Patience { runs: 15, time: Duration::from_secs(60) };
    /// For the rate of a bug that is known to be flaky.
    pub const RATE: Patience = Patience::runs(60);

    /// So many runs, within the time for which a user will wait at the start of a command.
    pub const fn runs(runs: u32) -> Patience {
        Patience { runs, time: Duration::from_secs(6) }
    }

    fn is_used_up(self, runs: u32, started: Instant) -> bool {
        runs >= self.runs || started.elapsed() >= self.time
    }
}

/// How often a bug has shown.
#[derive(Clone, Copy, Default, PartialEq, Debug, serde::Serialize, serde::Deserialize)]
pub struct Rate {
    pub hits: u32,
    pub runs: u32,
}

impl std::fmt::Display for Rate {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {} runs", self.hits, self.runs)
    }
}

impl Rate {
    pub fn is_certain(self) -> bool {
        self.hits == self.runs
    }

    pub fn is_well_known(self) -> bool {
        self.hits >= ENOUGH_HITS
    }

    /// Adds the miss that has led to measuring this rate.
    pub fn with_a_miss(self) -> Rate {
        Rate { runs: self.runs + 1, ..self }
    }

    /// The runs that give one hit nine times in ten.
    pub fn attempts(self) -> u32 {
        if self.is_certain() {
            return 1;
        }
        let chance = f64::from(self.hits.max(1)) / f64::from(self.runs + 1);
        (MISS.ln() / (1.0 - chance).ln()).ceil().clamp(2.0, MAX_ATTEMPTS) as u32
    }

    /// The runs after which a miss is believed where a mistake is costly. One in 10,000 such misses is false.
    pub fn attempts_to_be_sure(self) -> u32 {
        if self.is_certain() { 1 } else { self.attempts() * 4 }
    }
}

/// Adds up batches of runs until the patience is used up or the rate `is_known`. `batch` is told how many runs are
/// left, and makes at least one.
pub fn measure(
    patience: Patience,
    is_known: impl Fn(Rate) -> bool,
    mut batch: impl FnMut(u32) -> Result<Rate>,
) -> Result<Rate> {
    let started = Instant::now();
    let mut rate = Rate::default();
    loop {
        let more = batch(patience.runs.saturating_sub(rate.runs).max(1))?;
        rate.hits += more.hits;
        rate.runs += more.runs;
        if patience.is_used_up(rate.runs, started) || is_known(rate) {
            return Ok(rate);
        }
    }
}

/// Repeats `run` until its result `shows` the bug. Returns the last result, and a rate with one hit or none.
pub fn first_sight<T>(mut run: impl FnMut() -> Result<T>, shows: impl Fn(&T) -> bool) -> Result<(T, Rate)> {
    let started = Instant::now();
    let mut runs = 0;
    loop {
        let result = run()?;
        runs += 1;
        let is_hit = shows(&result);
        let limits = [Patience::FIRST_SIGHT, Patience::FIRST_SIGHT_IF_SLOW];
        if is_hit || limits.iter().all(|limit| limit.is_used_up(runs, started)) {
            return Ok((result, Rate { hits: is_hit.into(), runs }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rarer_bug_gets_more_attempts() {
        let attempts = |hits, runs| Rate { hits, runs }.attempts();
        assert_eq!([attempts(8, 8), attempts(9, 10), attempts(12, 59), attempts(1, 1000)], [1, 2, 11, 60]);
    }

    #[test]
    fn looking_ends_at_the_first_hit_or_with_the_patience() {
        let mut numbers = 1..;
        let mut next = || Ok(numbers.next());
        assert_eq!(first_sight(&mut next, |number| *number == Some(5)).unwrap(), (Some(5), Rate { hits: 1, runs: 5 }));
        assert_eq!(first_sight(&mut next, |_| false).unwrap().1, Rate { hits: 0, runs: 30 });
    }

    #[test]
    fn measuring_ends_once_the_rate_is_known() {
        let half = |_| Ok(Rate { hits: 1, runs: 2 });
        assert_eq!(measure(Patience::RATE, Rate::is_well_known, half).unwrap(), Rate { hits: 12, runs: 24 });
        assert_eq!(measure(Patience::runs(4), Rate::is_well_known, half).unwrap(), Rate { hits: 2, runs: 4 });
    }
}
