//! What a reduction is asked to do.

use std::path::PathBuf;
use std::sync::Arc;

use globset::Glob;
use search::Settings;

use crate::failure::{BuiltIn, KeepValid};
use crate::oracle::Test;
use crate::passes::Pass;
use crate::runner::Resources;
use crate::store::Layout;
use crate::technique::Techniques;
use crate::workspace::Digest;

/// The test of a reduction.
pub struct Criterion {
    pub test: Arc<dyn Test>,
    /// Changes when the test does.
    pub fingerprint: Digest,
    /// How to run it by hand.
    pub command: String,
    /// It takes the place of the Makefile's own.
    pub compiler: Option<bstr::BString>,
    /// The test's own file, which must stay as it is if it lies among the inputs.
    pub file: Option<PathBuf>,
    /// Set if `test` is the built-in one, which has yet to learn the failure.
    pub built_in: Option<Arc<BuiltIn>>,
    /// Set if `test` is the user's script with guards, which have yet to be found.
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
    pub allow_empty: bool,
    /// Stops once this share of the bytes is gone.
    pub enough: Option<f64>,
    /// Leaves no backup, and no state unless that holds something of the user's.
    pub tidy: bool,
    pub keys: bool,
    /// Whether verdicts arrive only once all running tests have ended, as if each took the same time.
    pub lock_step: bool,
    pub advisers: Vec<Arc<dyn crate::advice::Adviser>>,
    /// The exit status of the test for which a candidate is saved aside.
    pub also_interesting: Option<i32>,
    pub not_c: bool,
}
