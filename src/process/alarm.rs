//! The two things that end any wait: Ctrl-C, and `--time-limit`.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Interrupted;
use crate::platform;

/// How often a wait looks at the alarm.
pub const TICK: Duration = Duration::from_millis(100);

/// The error with which a deadline ends a wait.
#[derive(Debug)]
pub struct OutOfTime;

impl std::fmt::Display for OutOfTime {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("--time-limit ran out before the input had passed the test; raise it. Nothing was changed")
    }
}

impl std::error::Error for OutOfTime {}

pub struct Alarm {
    /// The number of signals that no wait has answered yet.
    interrupts: &'static AtomicU32,
    pub deadline: Option<Instant>,
}

impl Alarm {
    /// Takes the signals over from any earlier listener.
    pub fn new(deadline: Option<Instant>) -> Result<Alarm> {
        // All alarms share the count, so that a signal which comes between two of them is not lost.
        static INTERRUPTS: AtomicU32 = AtomicU32::new(0);
        platform::on_interrupt(|| {
            INTERRUPTS.fetch_add(1, Relaxed);
        })?;
        Ok(Alarm { interrupts: &INTERRUPTS, deadline })
    }

    /// Fails once for each signal, and always after the deadline.
    pub fn check(&self) -> Result<()> {
        if self.interrupts.load(Relaxed) > 0 {
            self.interrupts.fetch_sub(1, Relaxed);
            bail!(Interrupted);
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            bail!(OutOfTime);
        }
        Ok(())
    }

    pub fn wait_for<T>(&self, result: &Receiver<T>) -> Result<T> {
        loop {
            match result.recv_timeout(TICK) {
                Ok(value) => return Ok(value),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => bail!("a thread has failed; please report this as a bug"),
            }
        }
    }

    /// Does the work on another thread, which is left behind if the alarm goes off. Programs that it has started end
    /// with this process, as their supervisors see to that.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, result) = mpsc::channel();
        std::thread::spawn(move || {
            let _ = sender.send(work());
        });
        self.wait_for(&result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_never_ends_is_left_behind() {
        let forever = || {
            loop {
                std::thread::park();
            }
        };
        let interrupted = Alarm { interrupts: Box::leak(Box::new(AtomicU32::new(1))), deadline: None };
        assert!(interrupted.run::<()>(forever).unwrap_err().is::<Interrupted>());
        assert_eq!(interrupted.run(|| 7).unwrap(), 7);
        let late = Alarm { interrupts: Box::leak(Box::default()), deadline: Some(Instant::now()) };
        assert!(late.run::<()>(forever).unwrap_err().is::<OutOfTime>());
    }
}
