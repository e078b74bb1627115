//! Running tests: submit, cancel and result, over snapshots.
//!
//! A [`Test`] decides what is interesting. It runs its programs through a [`Session`], on an [`Executor`]
//! that gives each of them a pristine copy of the candidate. A [`Pool`] keeps one executor per worker.

mod attempts;
mod cache;
mod fork_servers;
mod local;
mod pool;
mod protocol;
mod sandbox;
mod script;
pub mod shell;
pub mod shim;
mod verdict;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use bstr::BString;

use crate::process::{Cancel, Exit, Invocation, Limits, Ran, Stop, run_process};
use crate::workspace::Snapshot;
pub use attempts::count_errors;
pub use local::{Local, LocalSettings};
pub use pool::{Pool, Ticket};
pub use protocol::{receive, send};
pub use sandbox::Sandbox;
pub use script::Script;
pub use verdict::{NoAnswer, Reason, Verdict};

/// How much of the build a test may take from earlier ones.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reuse {
    /// Outputs come from the cache, which all workers share, and Clang is forked instead of started.
    Shared,
    /// Outputs come from the cache, but one that holds a sandbox's path stays with its worker.
    PerWorker,
    /// Everything is built anew, and the compiler's commands are watched.
    Watched,
    /// Everything is built anew, and nothing stands between the test and its compiler.
    Unwatched,
    /// The test runs unwatched in a new folder, as its author would run it.
    Cold,
}

#[derive(Clone)]
pub struct Job {
    pub tree: Snapshot,
    pub test: Arc<dyn Test>,
    pub reuse: Reuse,
    pub limits: Limits,
    /// How often the test may run before the candidate counts as boring.
    pub attempts: u32,
    /// How many of those runs must find it interesting.
    pub successes: u32,
    /// How many errors the input has, once that is known. A candidate with more is invalid code.
    pub usual_errors: Option<usize>,
    /// Whether a later test will make up for any guards that this one leaves out.
    pub may_skip_guards: bool,
}

/// One run of a compiler within a test. Paths in the tree are relative to its top.
#[derive(Clone, Debug)]
pub struct Compilation {
    pub words: Vec<BString>,
    pub dir: BString,
    /// The compiler's file, with links resolved.
    pub program: BString,
    pub exit: Exit,
    pub diagnostics: Vec<u8>,
    /// The last lines of its standard output.
    pub end_of_output: Vec<u8>,
    pub cached: bool,
    pub reads: Arc<[BString]>,
}

/// What one program did.
#[derive(Clone, Debug)]
pub struct Finished {
    pub exit: Exit,
    pub output: Vec<u8>,
    pub compilations: Vec<Compilation>,
    /// The logs that the program left behind, if no compiler could be watched.
    pub logs: Vec<u8>,
    /// Headers outside the tree that were read by compilers which could not be watched.
    pub outside: Vec<BString>,
}

impl Finished {
    fn of(ran: Ran) -> Finished {
        let outside =
            ran.headers.iter().map(|header| base::path::join(b"", crate::platform::bytes(header)).into()).collect();
        Finished { outside, ..Finished::unwatched(ran.into_pair()) }
    }

    /// Takes what `run_process` returns.
    pub fn unwatched((exit, output): (Exit, Vec<u8>)) -> Finished {
        Finished { exit, output, compilations: Vec::new(), logs: Vec::new(), outside: Vec::new() }
    }
}

#[derive(Debug)]
pub struct Report {
    pub verdict: Verdict,
    /// The programs of the last attempt.
    pub runs: Vec<Arc<Finished>>,
    /// Whether the test has left out the guards that keep the code valid.
    pub is_unguarded: bool,
    pub attempts: u32,
    pub elapsed: Duration,
    pub commands_run: u64,
    pub commands_cached: u64,
}

impl Report {
    /// Stands for a test that has found the bug and printed this.
    pub fn of_log(output: Vec<u8>) -> Report {
        Report {
            verdict: Verdict::Interesting,
            runs: vec![Arc::new(Finished::unwatched((Exit::SUCCESS, output)))],
            is_unguarded: false,
            attempts: 1,
            elapsed: Duration::ZERO,
            commands_run: 0,
            commands_cached: 0,
        }
    }

    pub fn is_screened(&self) -> bool {
        self.verdict == Verdict::Boring(Reason::Screened)
    }

    /// The files outside the tree that its compilers have read.
    pub fn outside_reads(&self) -> impl Iterator<Item = &BString> {
        let watched =
            self.compilations().flat_map(|command| command.reads.iter()).filter(|name| name.starts_with(b"/"));
        watched.chain(self.runs.iter().flat_map(|run| &run.outside))
    }

    pub fn compilations(&self) -> impl DoubleEndedIterator<Item = &Compilation> {
        self.runs.iter().flat_map(|run| &run.compilations)
    }
}

pub trait Test: Send + Sync {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop>;
}

/// Where programs run. Each one starts on a pristine copy of `job.tree`.
pub trait Executor: Send {
    fn run(&mut self, job: &Job, invocation: &Invocation, cancel: &Cancel) -> Result<Finished, Stop>;
}

/// Other machines that run tests.
pub trait Remote: Send + Sync {
    fn executor(self: Arc<Self>) -> Box<dyn Executor>;

    /// What has been sent there, for the statistics.
    fn traffic(&self) -> serde_json::Value;
}

/// One attempt at one job.
pub struct Session<'a> {
    pub job: &'a Job,
    pub cancel: &'a Cancel,
    /// Set where libclang has found the code valid.
    pub is_clean: bool,
    is_unguarded: bool,
    executor: &'a mut dyn Executor,
    runs: Vec<Arc<Finished>>,
}

impl Session<'_> {
    pub fn run(&mut self, invocation: &Invocation) -> Result<Arc<Finished>, Stop> {
        self.run_as(self.job, invocation)
    }

    /// For a test that could do without its guards. Says whether it may, which its report then tells.
    pub fn skips_guards(&mut self) -> bool {
        self.is_clean && self.defers_checks()
    }

    /// The same for a test that has run its control, and could do without the checks that follow.
    pub fn defers_checks(&mut self) -> bool {
        self.is_unguarded = self.job.may_skip_guards;
        self.is_unguarded
    }

    pub fn runs(&self) -> impl Iterator<Item = &Finished> {
        self.runs.iter().map(|run| &**run)
    }

    /// Adds to the report what a program outside the sandboxes has printed.
    pub fn record(&mut self, output: Vec<u8>) {
        self.runs.push(Arc::new(Finished::unwatched((Exit::SUCCESS, output))));
    }

    /// Runs a program on this machine, in a folder that the test looks after itself.
    pub fn run_in(&mut self, top: &std::path::Path, invocation: &Invocation) -> Result<Arc<Finished>, Stop> {
        let finished = Arc::new(Finished::unwatched(run_process(invocation, top, self.job.limits, self.cancel)?));
        self.runs.push(finished.clone());
        Ok(finished)
    }

    /// Runs a program on the tree and within the limits of another job.
    pub fn run_as(&mut self, job: &Job, invocation: &Invocation) -> Result<Arc<Finished>, Stop> {
        let finished = Arc::new(self.executor.run(job, invocation, self.cancel)?);
        self.runs.push(finished.clone());
        Ok(finished)
    }
}
