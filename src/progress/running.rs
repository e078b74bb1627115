//! The tests that are running now.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Event;
use crate::oracle::Ticket;

struct Test {
    started: Instant,
    /// One more than the round of the last verdict that was known at its start.
    round: u64,
    /// A confirmation, or a test of several passes' hints together, has none.
    pass: Option<&'static str>,
}

#[derive(Default)]
pub struct Running {
    tests: BTreeMap<Ticket, Test>,
    /// The longest chain of tests in which each has waited for the one before.
    pub rounds: u64,
}

impl Running {
    pub fn hear(&mut self, event: &Event) {
        match *event {
            Event::Submitted(ticket) => {
                self.tests.insert(ticket, Test { started: Instant::now(), round: self.rounds + 1, pass: None });
            }
            Event::Trying { ticket, pass, .. } => {
                self.tests.entry(ticket).and_modify(|test| test.pass = Some(pass));
            }
            Event::Tested { ticket, report } if report.is_screened() => _ = self.tests.remove(&ticket),
            Event::Tested { ticket, .. } => {
                self.rounds = self.rounds.max(self.tests.remove(&ticket).map_or(0, |test| test.round));
            }
            _ => {}
        }
    }

    pub fn pass_of(&self, ticket: Ticket) -> Option<&'static str> {
        self.tests.get(&ticket)?.pass
    }

    pub fn age_of_oldest(&self) -> Option<Duration> {
        self.tests.values().map(|test| test.started.elapsed()).max()
    }

    /// The passes, each with the number of its tests if that is more than one.
    pub fn passes(&self) -> Vec<String> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for test in self.tests.values() {
            *counts.entry(test.pass.unwrap_or("a check")).or_default() += 1;
        }
        counts
            .into_iter()
            .map(|(pass, count)| if count > 1 { format!("{pass} x{count}") } else { pass.into() })
            .collect()
    }
}
