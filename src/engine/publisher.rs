//! Writes results on a thread of its own, so that no worker waits for the disk. In between it looks for edits.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::checkpoint::Checkpoint;
use super::findings::Findings;
use super::news::{News, NewsSender};
use super::saved_run::SavedRun;
use super::totals::{SavedTotals, TOTALS};
use crate::failure::SavedFailure;
use crate::store::Store;
use crate::sync::lock;
use crate::workspace::Snapshot;

/// A look for edits reads all files, so a pause is at least this long, and this many times as long as the look.
const MIN_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_PER_LOOK: u32 = 200;

pub enum Task {
    KeepOriginal {
        original: Snapshot,
        backup: bool,
    },
    Publish(Snapshot),
    Save(SavedRun),
    SaveFailure(SavedFailure),
    /// Saves what [`Publisher::set_checkpoint`] was given last.
    SaveCheckpoint,
    SaveTotals(SavedTotals),
    SaveFindings(Findings),
    /// Tells the sender that all earlier tasks are done.
    Report(Sender<()>),
}

pub struct Publisher {
    tasks: Sender<Task>,
    /// The user's last edit, until the coordinator takes it.
    edit: Arc<Mutex<Option<Snapshot>>>,
    /// Results may come faster than the disk takes them, so only the latest is kept.
    checkpoint: Arc<Mutex<Option<MakeCheckpoint>>>,
    thread: JoinHandle<Result<Store>>,
}

type MakeCheckpoint = Box<dyn FnOnce() -> Checkpoint + Send>;

fn serve(
    store: &mut Store,
    tasks: &Receiver<Task>,
    edit: &Mutex<Option<Snapshot>>,
    checkpoint: &Mutex<Option<MakeCheckpoint>>,
    outbox: &NewsSender,
) -> Result<()> {
    let (mut pause, mut last_edit) = (MIN_PAUSE, None);
    loop {
        let received = tasks.recv_timeout(pause);
        let has_ended = matches!(received, Err(RecvTimeoutError::Disconnected));
        let mut waiting = None;
        let done = match received {
            Ok(Task::Report(sender)) => {
                waiting = Some(sender);
                store.clear_retired()
            }
            Ok(Task::KeepOriginal { original, backup }) => keep_original(store, &original, backup),
            Ok(Task::Publish(snapshot)) => store.publish(&snapshot),
            Ok(Task::Save(run)) => store.write_format(SavedRun::NAME, SavedRun::FORMAT, &run),
            Ok(Task::SaveFailure(failure)) => store.write_format(SavedFailure::NAME, SavedFailure::FORMAT, &failure),
            Ok(Task::SaveCheckpoint) => {
                let latest = lock(checkpoint).take();
                latest.map_or(Ok(()), |make| store.write_format(Checkpoint::NAME, Checkpoint::FORMAT, &make()))
            }
            Ok(Task::SaveTotals(totals)) => store.write(TOTALS, &totals),
            Ok(Task::SaveFindings(findings)) => store.write(Findings::NAME, &findings),
            Err(RecvTimeoutError::Disconnected) => store.clear_retired(),
            Err(RecvTimeoutError::Timeout) => {
                let started = Instant::now();
                // The user may be half way through a change, so a failure is no error yet.
                store.edit = store.changes().unwrap_or_default();
                pause = MIN_PAUSE.max(started.elapsed() * PAUSE_PER_LOOK);
                Ok(())
            }
        };
        for note in store.notes.drain(..) {
            outbox.send(News::Note(note));
        }
        done?;
        if let Some(found) = store.edit.take()
            && last_edit.replace(found.digest()) != Some(found.digest())
        {
            *lock(edit) = Some(found);
        }
        if let Some(sender) = waiting {
            let _ = sender.send(());
        }
        if has_ended {
            return Ok(());
        }
    }
}

fn keep_original(store: &mut Store, original: &Snapshot, backup: bool) -> Result<()> {
    if backup {
        store.keep_original(original)?;
    }
    store.history.add(original).map(drop)
}

impl Publisher {
    pub fn new(mut store: Store, outbox: NewsSender) -> Publisher {
        let (tasks, queue) = mpsc::channel();
        let edit = Arc::new(Mutex::new(None));
        let checkpoint = Arc::new(Mutex::new(None));
        let (found, latest) = (edit.clone(), checkpoint.clone());
        let thread = std::thread::spawn(move || {
            serve(&mut store, &queue, &found, &latest, &outbox)
                .inspect_err(|error| outbox.send(News::PublishFailed(anyhow!("{error:#}"))))
                .map(|()| store)
        });
        Publisher { tasks, edit, checkpoint, thread }
    }

    pub fn set_checkpoint(&self, make: impl FnOnce() -> Checkpoint + Send + 'static) {
        if lock(&self.checkpoint).replace(Box::new(make)).is_none() {
            self.order(Task::SaveCheckpoint);
        }
    }

    pub fn take_edit(&self) -> Option<Snapshot> {
        lock(&self.edit).take()
    }

    /// It gets a message once all that has been ordered is on disk.
    pub fn when_done(&self) -> Receiver<()> {
        let (sender, done) = mpsc::channel();
        self.order(Task::Report(sender));
        done
    }

    /// A failure is reported through the message queue, and by `finish`.
    pub fn order(&self, task: Task) {
        let _ = self.tasks.send(task);
    }

    pub fn finish(self) -> Result<Store> {
        drop(self.tasks);
        self.thread.join().map_err(|_| anyhow!("writing the result failed"))?
    }
}
