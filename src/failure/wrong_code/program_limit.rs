//! A time limit for the built program alone. An edit often makes it loop, and the limit of a whole build is far longer.

use std::sync::OnceLock;
use std::time::Duration;

use tuning::wrong_code::{LEAST_PROGRAM_LIMIT, PROGRAM_LIMIT_FACTOR};

use crate::analysis::Bundle;
use crate::analysis::programs::built_programs;
use crate::oracle::{Finished, shell};
use crate::process::Invocation;

#[derive(Clone, Default)]
pub struct ProgramLimit(OnceLock<Duration>);

impl ProgramLimit {
    /// Until the limit is known, the build measures its programs.
    pub fn on(&self, make: Invocation, bundle: &Bundle) -> Invocation {
        shell::with_limit_for_programs(make, &built_programs(bundle), self.0.get().copied())
    }

    /// For a program that prints what it does.
    pub fn relaxed(&self) -> ProgramLimit {
        ProgramLimit(self.0.get().map_or_else(OnceLock::new, |limit| (*limit * PROGRAM_LIMIT_FACTOR.pow(2)).into()))
    }

    /// Sets the limit by the slowest run in these builds, unless it is set.
    pub fn learn_from<'a>(&self, builds: impl IntoIterator<Item = &'a Finished>) {
        let times = builds.into_iter().flat_map(|build| shell::times_of_programs(&build.output));
        if let Some(slowest) = times.max() {
            self.0.get_or_init(|| LEAST_PROGRAM_LIMIT + slowest * PROGRAM_LIMIT_FACTOR);
        }
    }
}
