//! The search, with threads for its computing that the coordinator can leave behind. A pass may take any time over a
//! hard input, and Ctrl-C and `--time-limit` must not wait for it.

use std::sync::{Arc, mpsc};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use search::{Memory, Search, Settings};
use tuning::wrong_code::BUILDS_OF_THE_GUARDS;

use super::config::Config;
use super::problem::Reduction;
use crate::analysis::{Bundle, Context};
use crate::process::Alarm;

const STACK_BYTES: usize = 8 << 20;

pub struct Searcher {
    pub search: Search<Reduction>,
    settings: Settings,
    /// They are not the global ones, which a pass that is left behind would keep from publishing the result.
    threads: ThreadPool,
    /// Set if the search was left behind in the middle of its computing, so that there is nothing to save.
    has_lost_memory: bool,
    trusts_saved_verdicts: bool,
}

impl Searcher {
    /// `memory` is what an earlier run has learned, if that may still hold.
    pub fn new(config: &Config, start: &Arc<Bundle>, memory: Option<Memory>) -> Result<Searcher> {
        let problem = Reduction::new(config.passes.clone(), start.context.clone());
        let mut settings = config.search;
        if start.context.wrong_code.is_some() {
            // An edit that has changed what a program does nearly always does so again.
            settings.retry = false;
            settings.tiered_guards = true;
            settings.unguarded_steps *= BUILDS_OF_THE_GUARDS;
        }
        Ok(Searcher {
            trusts_saved_verdicts: memory.is_some(),
            search: Search::new(problem, start.clone(), memory.unwrap_or_default(), settings),
            settings,
            // After a panic the sender is dropped, which the waiting coordinator reports.
            threads: ThreadPoolBuilder::new().stack_size(STACK_BYTES).panic_handler(drop).build()?,
            has_lost_memory: false,
        })
    }

    pub fn best(&self) -> &Arc<Bundle> {
        self.search.best()
    }

    pub fn context(&self) -> &Context {
        &self.search.problem.context
    }

    /// Whether the search goes by the verdicts of an earlier run.
    pub fn trusts_saved_verdicts(&self) -> bool {
        self.trusts_saved_verdicts
    }

    pub fn memory(&self) -> Option<Memory> {
        (!self.has_lost_memory).then(|| self.search.memory())
    }

    /// Changes what the passes know.
    pub fn inform(&mut self, change: impl FnOnce(&mut Context)) {
        self.search.problem.update_context(change);
        self.search.refresh();
    }

    /// Begins anew from a bundle, with nothing learned.
    pub fn restart(&mut self, from: Arc<Bundle>) {
        self.trusts_saved_verdicts = false;
        self.search.problem.update_context(|context| context.lessons = Arc::default());
        self.search.restart(&from);
    }

    /// Lends the search to `work`. If the alarm goes off meanwhile, a search that knows only the best result stays.
    pub fn compute<T: Send + 'static>(
        &mut self,
        alarm: &Alarm,
        work: impl FnOnce(&mut Search<Reduction>) -> T + Send + 'static,
    ) -> Result<T> {
        let stand_in = Search::new(self.search.problem.clone(), self.best().clone(), Memory::default(), self.settings);
        let mut search = std::mem::replace(&mut self.search, stand_in);
        let (sender, done) = mpsc::channel();
        self.threads.spawn(move || {
            let result = work(&mut search);
            let _ = sender.send((search, result));
        });
        self.has_lost_memory = true;
        let (search, result) = alarm.wait_for(&done)?;
        self.has_lost_memory = false;
        self.search = search;
        Ok(result)
    }
}
