//! Notices that a big bundle has stopped shrinking, and says where the time goes.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::human::{clock, counted};
use crate::oracle::{NoAnswer, Report, Verdict};

/// Below this size a test is cheap, and halving takes many of them in any run.
const BIG_BYTES: u64 = 100_000;
/// A big bundle should halve within the time of so many builds of the input.
const BUILDS_PER_HALVING: u32 = 10;
/// Nobody wonders about a shorter wait.
const LEAST_WAIT: Duration = Duration::from_secs(30);

/// The tests of one pass.
#[derive(Default)]
struct Spent {
    time: Duration,
    tests: u32,
    passed: u32,
    timeouts: u32,
    commands_run: u64,
    commands_cached: u64,
}

#[derive(Default)]
pub struct Pace {
    /// The longest test before the first candidate.
    build_time: Duration,
    has_candidates: bool,
    /// The time and the size at the last halving.
    halved: Option<(Duration, u64)>,
    /// How long the size had not halved at the last remark.
    remarked_after: Duration,
    by_pass: BTreeMap<&'static str, Spent>,
}

impl Pace {
    /// A test without a pass is one of the input, or a confirmation.
    pub fn count(&mut self, pass: Option<&'static str>, report: &Report) {
        self.has_candidates |= pass.is_some();
        if !self.has_candidates {
            self.build_time = self.build_time.max(report.elapsed);
            return;
        }
        let spent = self.by_pass.entry(pass.unwrap_or("checks")).or_default();
        spent.time += report.elapsed;
        spent.tests += 1;
        spent.passed += u32::from(matches!(report.verdict, Verdict::Interesting));
        spent.timeouts += u32::from(matches!(report.verdict, Verdict::CannotTell(NoAnswer::Timeout(_))));
        spent.commands_run += report.commands_run;
        spent.commands_cached += report.commands_cached;
    }

    /// A remark, if one is due. The next comes when the wait has doubled.
    pub fn remark(&mut self, now: Duration, bytes: u64) -> Option<String> {
        let Some((since, _)) = self.halved.filter(|(_, size)| *size > 0 && bytes * 2 > *size) else {
            (self.halved, self.remarked_after) = (Some((now, bytes)), Duration::ZERO);
            self.by_pass.clear();
            return None;
        };
        let wait = now.saturating_sub(since);
        let patience = LEAST_WAIT.max(self.build_time * BUILDS_PER_HALVING).max(self.remarked_after * 2);
        if bytes <= BIG_BYTES || wait < patience || self.by_pass.is_empty() {
            return None;
        }
        self.remarked_after = wait;
        let mut passes = Vec::from_iter(&self.by_pass);
        passes.sort_by_key(|(_, spent)| std::cmp::Reverse(spent.time));
        let mut text = format!("the size has not halved in {}. Most of that time has gone to:", clock(wait));
        for (pass, spent) in passes.into_iter().take(3) {
            text += &format!("\n    {pass}: {}", spent.explanation());
        }
        Some(text)
    }
}

impl Spent {
    fn explanation(&self) -> String {
        let seconds = self.time.as_secs_f64() / f64::from(self.tests);
        let mut text = format!("{} of {seconds:.1} s, of which {} passed", counted(self.tests, "test"), self.passed);
        if self.timeouts > 0 {
            text += &format!(" and {} ran into the timeout", self.timeouts);
        }
        if self.commands_run > 0 {
            let (run, all) = (self.commands_run, self.commands_run + self.commands_cached);
            text += &format!("; the cache could not answer {run} of {}", counted(all, "command"));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::Reason;

    fn report(seconds: u64, verdict: Verdict) -> Report {
        let elapsed = Duration::from_secs(seconds);
        Report { verdict, elapsed, commands_run: 12, commands_cached: 1, ..Report::of_log(Vec::new()) }
    }

    #[test]
    fn ten_builds_without_a_halving_name_the_dearest_pass() {
        let mut pace = Pace::default();
        let remark = |pace: &mut Pace, seconds, bytes| pace.remark(Duration::from_secs(seconds), bytes);
        pace.count(None, &report(9, Verdict::Interesting));
        assert_eq!(remark(&mut pace, 10, 900_000), None);
        pace.count(Some("flags"), &report(1, Verdict::Interesting));
        pace.count(Some("slice"), &report(8, Verdict::Boring(Reason::OtherFailure)));
        assert_eq!(remark(&mut pace, 99, 800_000), None);
        let text = remark(&mut pace, 100, 800_000).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(lines[0], "the size has not halved in 1:30. Most of that time has gone to:");
        assert_eq!(
            lines[1],
            "    slice: 1 test of 8.0 s, of which 0 passed; the cache could not answer 12 of 13 commands"
        );
        assert_eq!(remark(&mut pace, 150, 800_000), None);
        assert!(remark(&mut pace, 190, 800_000).is_some());

        assert_eq!(remark(&mut pace, 900, 90_000), None);
        pace.count(Some("slice"), &report(8, Verdict::Interesting));
        assert_eq!(remark(&mut pace, 9000, 90_000), None);
    }
}
