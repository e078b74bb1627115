//! What the user sends while a run goes on: signals, and single keys.

use std::io;
use std::sync::Mutex;

use nix::sys::signal::Signal;
use nix::sys::termios::{self, LocalFlags, SetArg, Termios};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::trace::was_ignored;
use crate::sync::lock;

/// Calls `handler` on another thread for each Ctrl-C, TERM or HUP, in the place of any earlier handler.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    static HANDLER: Mutex<Option<Box<dyn Fn() + Send>>> = Mutex::new(None);
    let is_listening = lock(&HANDLER).replace(Box::new(handler)).is_some();
    if is_listening {
        return Ok(());
    }
    let mut wanted = vec![SIGINT, SIGTERM];
    // Under nohup, a hangup is meant to be ignored.
    if !was_ignored(Signal::SIGHUP) {
        wanted.push(SIGHUP);
    }
    let mut signals = Signals::new(wanted)?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            if let Some(handler) = &*lock(&HANDLER) {
                handler();
            }
        }
    });
    Ok(())
}

/// While this lives, keys reach the program at once and are not echoed.
pub struct SingleKeys {
    saved: Termios,
}

impl SingleKeys {
    /// `None` unless the program runs in the foreground of a terminal.
    pub fn enable() -> Option<SingleKeys> {
        if !in_foreground() {
            return None;
        }
        let saved = termios::tcgetattr(io::stdin()).ok()?;
        let mut single = saved.clone();
        single.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
        termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &single).ok()?;
        Some(SingleKeys { saved })
    }
}

impl Drop for SingleKeys {
    fn drop(&mut self) {
        if in_foreground() {
            let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.saved);
        }
    }
}

/// In the background, touching the terminal would stop the program.
pub fn in_foreground() -> bool {
    nix::unistd::tcgetpgrp(io::stdin()).is_ok_and(|group| group == nix::unistd::getpgrp())
}
