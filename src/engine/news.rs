//! What the threads beside the tests tell the coordinator.

use std::sync::mpsc::{self, Receiver, Sender};

use crate::analysis::Preprocessed;
use crate::analysis::facts::Facts;
use crate::edit::Advice;
use crate::runner::{Message, TestRunner};

pub enum News {
    Preprocessed(Preprocessed),
    Facts(anyhow::Result<Facts>),
    Consulted(Consulted),
    PublishFailed(anyhow::Error),
    Note(String),
}

pub struct Consulted {
    pub adviser: usize,
    pub advice: anyhow::Result<Advice>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct NewsSender {
    news: Sender<News>,
    /// The coordinator waits on the queue of the tests' reports, so it is woken there.
    waker: Sender<Message>,
}

pub fn channel(runner: &TestRunner) -> (NewsSender, Receiver<News>) {
    let (news, receiver) = mpsc::channel();
    (NewsSender { news, waker: runner.outbox.clone() }, receiver)
}

impl NewsSender {
    /// News that comes after the end of the run is dropped.
    pub fn send(&self, news: News) {
        let _ = self.news.send(news);
        let _ = self.waker.send(Message::Wake);
    }
}
