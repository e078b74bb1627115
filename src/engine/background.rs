//! The work that goes on beside the tests: the preprocessor, Clang's facts, and the advisers. One job
//! runs at a time.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use tuning::expansion::{MIN_BYTES, SHRINKAGE, STALE_SHARE};

use super::config::Config;
use super::news::{Consulted, News, NewsSender};
use crate::advice::Timing;
use crate::analysis::{Bundle, facts, preprocess};
use crate::edit::Advice;
use crate::failure::clangs_for;
use crate::platform;
use crate::process::Cancel;
use crate::runner::TestRunner;
use crate::sync::unless_it_panics;
use crate::technique::Technique;
use crate::workspace::{Digest, disk};

/// An adviser that fails this often in a row is dropped.
const MAX_FAILURES: u32 = 2;

#[derive(Clone, Default)]
struct Consultation {
    /// The digest and the size of the bundle that it saw last.
    saw: Option<(Digest, u64)>,
    failures: u32,
}

pub struct Background {
    pub news: NewsSender,
    /// What cancels the job, and what tells that it has ended.
    running: Option<(Cancel, Receiver<()>)>,
    /// The size of the bundle that the preprocessor ran on last.
    preprocessed_size: Option<u64>,
    /// The size of the bundle that Clang was last asked about.
    inspected_size: Option<u64>,
    /// One for each adviser, in their order.
    consultations: Vec<Consultation>,
}

impl Background {
    pub fn new(config: &Config, news: NewsSender) -> Background {
        Background {
            news,
            running: None,
            preprocessed_size: None,
            inspected_size: None,
            consultations: vec![Consultation::default(); config.advisers.len()],
        }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// What these techniques find leads to edits of all files, which would empty the cache.
    fn may_start(&self, technique: Technique, bundle: &Bundle) -> bool {
        bundle.context.techniques.has(technique) && !self.is_running() && !bundle.context.phase.keeps_the_cache()
    }

    fn start(&mut self, work: impl FnOnce(&Cancel) -> News + Send + 'static) {
        let (cancel, outbox) = (Cancel::default(), self.news.clone());
        let (end, ended) = mpsc::channel();
        self.running = Some((cancel.clone(), ended));
        std::thread::spawn(move || {
            outbox.send(work(&cancel));
            let _ = end.send(());
        });
    }

    /// Starts the preprocessor anew each time that the bundle has shrunk to a quarter. It does so sooner if edits have
    /// come before its expansions in a good part of the bundle.
    pub fn preprocess(&mut self, runner: &TestRunner, bundle: &Arc<Bundle>) {
        if !self.may_start(Technique::Preprocessor, bundle) {
            return;
        }
        let size = bundle.snapshot.size().nonblank;
        if let Some(last) = self.preprocessed_size {
            let has_shrunk_much = size <= last / SHRINKAGE;
            // An edit makes a file's recorded expansion stale.
            let has_stale_expansions = size <= last * 3 / 4 && bundle.unexpanded_bytes() > size / STALE_SHARE;
            let has_gone_back = size * 3 / 4 > last;
            let is_due = size >= MIN_BYTES && (has_shrunk_much || has_stale_expansions || has_gone_back);
            if !is_due && !bundle.context.preprocessed.is_awaited() {
                return;
            }
        }
        self.preprocessed_size = Some(size);

        let bundle = bundle.clone();
        let folder = runner.scratch.path().join("preprocess");
        let threads = threads_for(runner);
        self.start(move |cancel| {
            let found = unless_it_panics(|| preprocess::preprocess(&bundle, &folder, threads, cancel));
            News::Preprocessed(found.unwrap_or_default())
        });
    }

    /// Asks Clang for facts once the macros are gone, and again each time that the bundle has halved or doubled.
    pub fn gather_facts(&mut self, runner: &TestRunner, bundle: &Arc<Bundle>) {
        let size = bundle.snapshot.size().nonblank;
        let is_due = self.inspected_size.is_none_or(|last| size * 2 < last || last * 2 < size);
        let (awaited, has_stalled) = (bundle.context.facts.is_awaited(), bundle.context.phase.width() > 0);
        if !self.may_start(Technique::Facts, bundle) || !(is_due || awaited) {
            return;
        }
        // Where the test showed no sign of a compiler, facts would cost more than many tests. They wait for a stall.
        let are_wanted = (awaited || self.inspected_size.is_some()) && bundle.can_be_sliced();
        let are_worth_a_try = || has_stalled && bundle.fits_a_graph();
        if !are_wanted && !are_worth_a_try() {
            return;
        }
        self.inspected_size = Some(size);
        let (bundle, folder) = (bundle.clone(), runner.scratch.path().join("facts"));
        let threads = threads_for(runner);
        self.start(move |cancel| {
            let facts = unless_it_panics(|| facts::gather(&bundle, &clangs_for(&bundle), &folder, threads, cancel));
            News::Facts(facts.unwrap_or_else(|| Err(anyhow::anyhow!("modshrink has failed to read its answer"))))
        });
    }

    /// Asks for a new run of the preprocessor, as the bundle has files that the last one has not seen.
    pub fn forget(&mut self) {
        self.preprocessed_size = None;
    }

    pub fn next_adviser(&self, config: &Config, bundle: &Bundle, stalled: bool) -> Option<usize> {
        let (digest, size) = (bundle.snapshot.digest(), bundle.snapshot.size().nonblank);
        config.advisers.iter().zip(&self.consultations).position(|(adviser, state)| {
            let is_due = match (adviser.timing(), stalled) {
                (Timing::Repeatedly, _) => stalled,
                (_, true) => state.saw.is_none_or(|(seen, _)| seen != digest),
                (timing, false) => timing == Timing::Throughout && state.saw.is_none_or(|(_, seen)| size * 2 < seen),
            };
            is_due && state.failures < MAX_FAILURES && adviser.has_more(bundle)
        })
    }

    pub fn consult(&mut self, config: &Config, runner: &TestRunner, bundle: &Arc<Bundle>, stalled: bool) {
        if self.is_running() {
            return;
        }
        let Some(index) = self.next_adviser(config, bundle, stalled) else { return };
        self.consultations[index].saw = Some((bundle.snapshot.digest(), bundle.snapshot.size().nonblank));
        let (adviser, bundle, folder) =
            (config.advisers[index].clone(), bundle.clone(), runner.scratch.path().join("advice"));
        self.start(move |cancel| {
            let mut notes = Vec::new();
            let edits = unless_it_panics(|| adviser.advise(&bundle, &folder, cancel, &mut notes));
            let _ = disk::remove(&folder);
            let advice =
                edits.unwrap_or(Ok(Vec::new())).map(|edits| Advice { made_for: bundle.snapshot.clone(), edits });
            News::Consulted(Consulted { adviser: index, advice, notes })
        });
    }

    /// Says whether the adviser will be asked again.
    pub fn record(&mut self, adviser: usize, success: bool) -> bool {
        let failures = &mut self.consultations[adviser].failures;
        *failures = if success { 0 } else { *failures + 1 };
        *failures < MAX_FAILURES
    }

    /// A job that is computing does not notice, and is left behind.
    pub fn stop(&mut self) {
        const GRACE: Duration = Duration::from_millis(500);
        if let Some((cancel, ended)) = self.running.take() {
            cancel.fire();
            let _ = ended.recv_timeout(GRACE);
        }
    }
}

/// The search mostly waits for this work, so it gets all the cores that the workers have.
fn threads_for(runner: &TestRunner) -> usize {
    runner.resources.workers.min(platform::cores())
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}
