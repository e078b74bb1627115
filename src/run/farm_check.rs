//! Why a farm does not show a bug.

use super::Lab;
use crate::analysis::Bundle;
use crate::oracle::Test;

/// Called when the first test has failed, and `lab` runs its tests on a farm. `test` is `None`
/// while the built-in test has no signature yet. The text goes before the usual explanation.
pub fn explain(_lab: &mut Lab, _bundle: &Bundle, _test: Option<&std::sync::Arc<dyn Test>>) -> anyhow::Result<String> {
    Ok(String::new())
}
