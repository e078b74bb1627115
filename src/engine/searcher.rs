//! The search's own computing, on threads that the coordinator can leave behind. A pass may take any time over a
//! hard input, and Ctrl-C and `--time-limit` must not wait for it.

use std::sync::{Arc, mpsc};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use search::{Memory, Search};

use super::Config;
use super::coordinator::Coordinator;
use crate::analysis::Bundle;
use crate::engine::problem::Reduction;

/// They are not the global ones, which a pass that is left behind would keep from publishing the result.
pub fn threads() -> Result<ThreadPool> {
    const STACK_BYTES: usize = 8 << 20;
    // After a panic the sender is dropped, which the waiting coordinator reports.
    Ok(ThreadPoolBuilder::new().stack_size(STACK_BYTES).panic_handler(drop).build()?)
}

pub fn new_search(config: &Config, start: &Arc<Bundle>, memory: Memory) -> Search<Reduction> {
    let problem = Reduction {
        passes: config.passes.clone(),
        context: start.context.clone(),
        techniques: config.techniques,
        unsliced_size: None,
    };
    Search::new(problem, start.clone(), memory, config.search)
}

impl Coordinator<'_> {
    /// Lends the search to `work`. If the alarm goes off meanwhile, a search that knows only the best result stays.
    pub(super) fn compute<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Search<Reduction>) -> T + Send + 'static,
    ) -> Result<T> {
        let stand_in = new_search(self.config, self.search.best(), Memory::default());
        let mut search = std::mem::replace(&mut self.search, stand_in);
        let (sender, done) = mpsc::channel();
        self.search_threads.spawn(move || {
            let result = work(&mut search);
            let _ = sender.send((search, result));
        });
        self.has_lost_memory = true;
        let (search, result) = self.runner.alarm.wait_for(&done)?;
        self.has_lost_memory = false;
        self.search = search;
        Ok(result)
    }
}
