//! One reduction from start to end. One coordinator owns the state; all else sends it messages.

mod background;
mod confirm;
mod coordinator;
mod ending;
mod farm_check;
mod first_test;
mod learn;
mod news;
mod not_interesting;
mod own_headers;
mod problem;
mod publisher;
mod searcher;
mod start;
mod takeover;
mod totals;
mod trace;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use globset::Glob;
use search::Settings;

use crate::analysis::Bundle;
use crate::failure::{BuiltIn, KeepValid};
use crate::oracle::Test;
use crate::passes::Pass;
use crate::progress::Progress;
use crate::runner::Resources;
use crate::store::Layout;
use crate::workspace::Digest;
pub use problem::Techniques;

/// The test of a reduction.
pub struct Criterion {
    pub test: Arc<dyn Test>,
    /// Changes when the test does.
    pub fingerprint: Digest,
    /// How to run it by hand.
    pub command: String,
    /// The test's own file, which must stay as it is if it lies among the inputs.
    pub file: Option<PathBuf>,
    /// The same test, if it is the built-in one, which has yet to learn the failure.
    pub built_in: Option<Arc<BuiltIn>>,
    /// The same test, if it is the user's with guards, which have yet to be found.
    pub keep_valid: Option<Arc<KeepValid>>,
}

pub struct Config {
    pub layout: Layout,
    pub criterion: Criterion,
    pub resources: Resources,
    pub passes: Vec<Pass>,
    pub search: Settings,
    pub techniques: Techniques,
    pub keep: Vec<Glob>,
    pub build_cache: bool,
    pub preprocessor: bool,
    /// Whether Clang is asked what names refer to.
    pub facts: bool,
    pub allow_empty: bool,
    /// Stops once this share of the bytes is gone.
    pub enough: Option<f64>,
    /// Leaves no backup, and no state unless that holds something of the user's.
    pub tidy: bool,
    pub keys: bool,
    pub advisers: Vec<Arc<dyn crate::advice::Adviser>>,
    /// The exit status of the test for which a candidate is saved aside.
    pub also_interesting: Option<i32>,
    pub not_c: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Ending {
    /// No pass can do more.
    Finished,
    LimitReached,
    Interrupted,
}

pub struct Outcome {
    pub ending: Ending,
    /// The input of the first of the runs that have led here.
    pub original: Arc<Bundle>,
    /// What was published last.
    pub result: Arc<Bundle>,
    /// Whether `--allow-invalid` has let an error be reduced without a control.
    pub may_be_deserved: bool,
    /// What the tests have said about candidates.
    pub memory: search::Memory,
}

pub fn reduce(config: &Config, progress: &mut Progress) -> Result<Outcome> {
    start::start(config, progress)?.run()
}
