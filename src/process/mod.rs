//! Running one program: within limits, under a supervisor, and so that Ctrl-C ends it.
//!
//! [`run_process`] is the only way in which modshrink starts a program of its own accord. The build that `import` watches
//! is the user's own, and runs on their terminal.

mod alarm;
mod backoff;
mod cancel;
mod command_runner;
pub mod confinement;
pub mod environment;
pub mod flaky;
mod invocation;
mod limits;
pub mod programs;
mod resident;
mod run;
mod scratch;
mod stop;
pub mod supervisor;

pub use crate::platform::{Denial, Exit};
pub use alarm::{Alarm, OutOfTime, TICK};
pub use backoff::Backoff;
pub use cancel::Cancel;
pub use command_runner::CommandRunner;
pub use confinement::{Origin, with_private_writes};
pub use invocation::{Invocation, Program};
pub use limits::{Limits, NO_TIME_LIMIT};
pub use resident::Resident;
pub use run::{Capped, Ran, run_once, run_process};
pub use scratch::{Scratch, without_scratch_paths};
pub use stop::{Interrupted, MachineFault, Stop, as_error, remedy_for};
