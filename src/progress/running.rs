//! The tests that are running now.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Event;
use crate::oracle::Ticket;
use crate::oracle::Verdict;

struct Test {
    started: Instant,
    limit: Duration,
    /// A confirmation, or a test of several passes' hints together, has none.
    pass: Option<&'static str>,
}

#[derive(Default)]
pub struct Running(BTreeMap<Ticket, Test>);

impl Running {
    pub fn hear(&mut self, event: &Event) {
        match *event {
            Event::Submitted { ticket, limit } => {
                self.0.insert(ticket, Test { started: Instant::now(), limit, pass: None });
            }
            Event::Trying { ticket, pass } => {
                self.0.entry(ticket).and_modify(|test| test.pass = Some(pass));
            }
            Event::Tested { ticket, .. } => _ = self.0.remove(&ticket),
            _ => {}
        }
    }

    /// Whether this event is the end of a test that has passed its time limit.
    pub fn is_timeout(&self, event: &Event) -> bool {
        let Event::Tested { ticket, report } = event else { return false };
        matches!(report.verdict, Verdict::CannotTell(_))
            && self.0.get(ticket).is_some_and(|test| report.elapsed >= test.limit)
    }

    pub fn age_of_oldest(&self) -> Option<Duration> {
        self.0.values().map(|test| test.started.elapsed()).max()
    }

    /// The passes, each with the number of its tests if that is more than one.
    pub fn passes(&self) -> Vec<String> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for test in self.0.values() {
            *counts.entry(test.pass.unwrap_or("a check")).or_default() += 1;
        }
        counts
            .into_iter()
            .map(|(pass, count)| if count > 1 { format!("{pass} x{count}") } else { pass.into() })
            .collect()
    }
}
