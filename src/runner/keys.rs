//! Passes the keys that the user presses on to the runner's queue.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;

use super::{Message, TestRunner};
use crate::platform::{self, SingleKeys};
use crate::process::TICK;

impl TestRunner<'_> {
    /// Does nothing unless the program runs in the foreground of a terminal.
    pub fn listen_to_keys(&mut self) {
        self.keys = SingleKeys::enable();
        if self.keys.is_some() {
            let outbox = self.outbox.clone();
            std::thread::spawn(move || forward_keys(&outbox));
        }
    }
}

/// Returns when the terminal or the runner is gone.
fn forward_keys(outbox: &Sender<Message>) -> io::Result<()> {
    // The standard input's buffer would hide a second key from `readable`.
    let mut terminal = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    loop {
        let is_pressed = platform::readable(&[terminal.as_fd()], TICK)[0];
        if !platform::in_foreground() {
            std::thread::sleep(TICK);
        } else if is_pressed {
            let mut key = [0];
            terminal.read_exact(&mut key)?;
            outbox.send(Message::Key(key[0])).map_err(io::Error::other)?;
        }
    }
}
