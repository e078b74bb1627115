//! Running one program: within limits, under a supervisor, and so that Ctrl-C ends it.
//!
//! [`run_process`] is the only way in which modshrink starts a program of its own accord.

mod alarm;
mod backoff;
mod cancel;
mod command_runner;
pub mod flaky;
mod invocation;
mod limits;
mod run;
mod scratch;
mod stop;
pub mod supervisor;

pub use crate::platform::{Exit, Restriction};
pub use alarm::{Alarm, OutOfTime, TICK};
pub use backoff::Backoff;
pub use cancel::Cancel;
pub use command_runner::CommandRunner;
pub use invocation::{Invocation, Program};
pub use limits::{Confinement, Limits, NO_TIME_LIMIT, available_restriction};
pub use run::{Capped, run_process, run_serving};
pub use scratch::Scratch;
pub use stop::{Interrupted, MachineFault, Stop, as_error};
