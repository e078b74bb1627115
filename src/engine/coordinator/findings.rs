//! Hands what the work beside the tests has found to the search.

use std::sync::Arc;

use anyhow::Result;

use super::Coordinator;
use crate::analysis::facts::Facts;
use crate::analysis::{Knowledge, Phase, Preprocessed};
use crate::engine::news::{Consulted, News};
use crate::passes::PREPROCESS;

impl Coordinator<'_> {
    pub(super) fn take_news(&mut self) -> Result<()> {
        while let Ok(news) = self.news.try_recv() {
            match news {
                News::Preprocessed(found) => self.take_expansions(found),
                News::Facts(facts) => self.take_facts(facts),
                News::Consulted(consulted) => self.take_advice(consulted),
                News::PublishFailed(error) => return Err(error),
                News::Note(note) => self.tester.note(note),
            }
        }
        Ok(())
    }

    fn take_expansions(&mut self, found: Preprocessed) {
        self.background.stop();
        if let (Some(cause), false) = (&found.failure, self.searcher.best().focus().complete) {
            self.tester
                .runner
                .progress
                .note_once(format!("some macros cannot be expanded, which is slower, as {cause}"));
        }
        self.searcher.inform(|context| context.preprocessed = Knowledge::of(found));
    }

    /// Takes the outcome of any trial. A binary search among expansions costs a whole build for each step, so it ends
    /// once they all lose the bug.
    pub(super) fn count_expansion(&mut self, ticket: u64, outcome: search::Outcome) {
        let pass = self.searcher.search.pass_of(ticket).map(|pass| self.tester.config.passes[pass].name);
        let context = &self.searcher.search.problem.context;
        if pass != Some(PREPROCESS) || context.phase != Phase::Expand {
            return;
        }
        let lost = if outcome == search::Outcome::Boring { context.lessons.lost_by_expansions + 1 } else { 0 };
        if lost != context.lessons.lost_by_expansions {
            self.searcher.inform(|context| Arc::make_mut(&mut context.lessons).lost_by_expansions = lost);
        }
    }

    /// Older facts stay in use if Clang has given none.
    fn take_facts(&mut self, facts: Result<Facts>) {
        self.background.stop();
        if let (Err(cause), false) = (&facts, self.searcher.best().focus().complete) {
            self.tester.runner.progress.note_once(format!(
                "slices go by names alone, which is slower, as Clang does not say what they refer to: {cause:#}"
            ));
        }
        self.searcher.inform(|context| match facts {
            Ok(facts) => context.facts = Knowledge::of(facts),
            Err(_) => context.facts.give_up_waiting(),
        });
    }

    fn take_advice(&mut self, Consulted { adviser, advice, notes }: Consulted) {
        self.background.stop();
        let (name, stays) =
            (self.tester.config.advisers[adviser].name(), self.background.record(adviser, advice.is_ok()));
        for note in notes {
            self.tester.runner.progress.note_once(format!("{name}: {note}"));
        }
        match advice {
            Ok(advice) => {
                self.searcher.inform(|context| _ = context.advice.insert(name, Arc::new(advice)));
            }
            Err(cause) => {
                self.tester.note(format!("{name} is skipped{}: {cause:#}", if stays { " for now" } else { "" }))
            }
        }
    }
}
