//! Writes results on a thread of its own, so that no worker waits for the disk.

use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::lab::Message;
use crate::search::Memory;
use crate::store::Store;
use crate::workspace::{Digest, Snapshot};

pub const SAVED_RUN: &str = "run";

/// What a later run with the same command carries on from.
#[derive(Serialize, Deserialize)]
pub struct SavedRun {
    pub test: Digest,
    pub compilers: Digest,
    /// With `-o`: the input that the output came from.
    pub origin: Digest,
    pub published: Digest,
    pub memory: Memory,
}

pub enum Task {
    KeepOriginal { original: Snapshot, backup: bool },
    Publish(Snapshot),
    Save(SavedRun),
}

pub struct Publisher {
    tasks: Sender<Task>,
    thread: JoinHandle<Result<Store>>,
}

impl Publisher {
    pub fn new(mut store: Store, outbox: Sender<Message>) -> Publisher {
        let (tasks, queue) = mpsc::channel();
        let notes = outbox.clone();
        let work = move |store: &mut Store| -> Result<()> {
            queue.iter().try_for_each(|task| match task {
                Task::KeepOriginal { original, backup } => {
                    backup.then(|| store.keep_original(&original)).transpose()?;
                    store.history.add(&original).map(drop)
                }
                Task::Publish(snapshot) => {
                    let published = store.publish(&snapshot);
                    store.notes.drain(..).for_each(|note| drop(notes.send(Message::Note(note))));
                    published
                }
                Task::Save(run) => store.write(SAVED_RUN, &run),
            })
        };
        let thread = std::thread::spawn(move || {
            work(&mut store)
                .inspect_err(|error| drop(outbox.send(Message::PublishFailed(anyhow!("{error:#}")))))
                .map(|()| store)
        });
        Publisher { tasks, thread }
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
