//! Keeps track of what is on disk: the result, and what a later run needs to carry on.

use std::sync::Arc;

use anyhow::Result;
use search::Memory;

use super::checkpoint::Checkpoint;
use super::config::Config;
use super::findings::Findings;
use super::publisher::{Publisher, Task};
use super::saved_run::{SavedRun, Setting};
use super::tester::Tester;
use super::totals::{Beginning, SavedTotals};
use crate::analysis::Bundle;
use crate::failure::SavedFailure;
use crate::process::Alarm;
use crate::progress::Progress;
use crate::store::{Store, state_folder};
use crate::workspace::Snapshot;

pub struct Saver {
    publisher: Publisher,
    setting: Setting,
    beginning: Beginning,
    published: Arc<Bundle>,
    /// Until the first result, this differs from `published` if the input holds old build outputs.
    on_disk: Snapshot,
    /// What has to be written before any result. It waits while the run may still refuse its input.
    first_tasks: Vec<Task>,
}

impl Saver {
    pub fn new(
        publisher: Publisher,
        config: &Config,
        setting: Setting,
        beginning: Beginning,
        input: &Bundle,
        on_disk: Snapshot,
    ) -> Saver {
        let has_output = config.layout.output.is_some();
        let mut first_tasks =
            vec![Task::KeepOriginal { original: on_disk.clone(), backup: !has_output && !config.tidy }];
        if has_output {
            first_tasks.push(Task::Publish(on_disk.clone()));
        }
        Saver { publisher, setting, beginning, published: input.without_views(), on_disk, first_tasks }
    }

    /// Keeps the original. Nothing else may be written before.
    pub fn begin(&mut self) {
        for task in self.first_tasks.drain(..) {
            self.publisher.order(task);
        }
    }

    pub fn has_begun(&self) -> bool {
        self.first_tasks.is_empty()
    }

    /// Saves a result that has passed its test, but not yet a cold one.
    pub fn checkpoint(&self, best: &Bundle) {
        let (test, base, best) = (self.setting.test, self.on_disk.clone(), best.snapshot.clone());
        self.publisher.set_checkpoint(move || Checkpoint::new(test, &base, &best));
    }

    pub fn save_failure(&self, failure: SavedFailure) {
        self.publisher.order(Task::SaveFailure(failure));
    }

    /// The last bundle that has passed a cold test.
    pub fn published(&self) -> &Arc<Bundle> {
        &self.published
    }

    /// The input of the first of the runs that have led here.
    pub fn first_input(&self) -> &Arc<Bundle> {
        &self.beginning.bundle
    }

    pub fn is_on_disk(&self, bundle: &Bundle) -> bool {
        bundle.snapshot.digest() == self.on_disk.digest()
    }

    /// The bundle must have passed a cold test.
    pub fn publish(&mut self, bundle: &Bundle) {
        self.publisher.order(Task::Publish(bundle.snapshot.clone()));
        self.published = bundle.without_views();
        self.on_disk = self.published.snapshot.clone();
    }

    /// Waits until the result is on disk. It is written again only if someone has changed the files since.
    pub fn flush(&self, alarm: &Alarm) -> Result<()> {
        self.publisher.order(Task::Publish(self.published.snapshot.clone()));
        alarm.wait_for(&self.publisher.when_done())
    }

    /// What the user has made of INPUT since the last call, if anything.
    pub fn take_edit(&self) -> Option<Snapshot> {
        self.publisher.take_edit()
    }

    pub fn save(&self, tester: &Tester, memory: Option<Memory>) {
        let expectation = tester.config.criterion.built_in.as_ref().and_then(|test| test.expectation.get());
        let earlier = &self.beginning.findings;
        self.publisher.order(Task::SaveFindings(Findings {
            published: self.on_disk.digest(),
            first_names: self.on_disk.renames().first_names.clone(),
            party: earlier.party.or(expectation.and_then(|expected| expected.blame.get()).map(|blame| blame.party)),
            flaky: earlier.flaky.or(tester.reliability.flaky),
        }));
        self.publisher.order(Task::SaveTotals(SavedTotals {
            first_input: self.beginning.digest,
            published: self.on_disk.digest(),
            figures: serde_json::to_string(&tester.runner.progress.stats.so_far()).unwrap_or_default(),
        }));
        if let Some(memory) = memory {
            self.publisher.order(Task::Save(SavedRun {
                setting: self.setting,
                published: self.on_disk.digest(),
                memory,
            }));
        }
    }

    /// Waits for all writes.
    pub fn finish(self) -> Result<Store> {
        self.publisher.finish()
    }
}

/// Removes the state for `--tidy`, unless it holds something of the user's.
pub fn tidy(store: Store, config: &Config, progress: &mut Progress) -> Result<()> {
    if !store.holds_other_work {
        return store.discard();
    }
    progress.note(format!(
        "{} stays in spite of --tidy, as its history holds earlier runs or your edits; remove it if you do not need them",
        state_folder(config.layout.anchor()).display()
    ));
    Ok(())
}
