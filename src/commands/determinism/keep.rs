//! The test of `--reduce`: the same variation still makes the same kind of difference.

use std::path::PathBuf;

use anyhow::{Result, bail};
use base::path;

use super::variation::Variation;
use super::{Finding, Trigger, differing};
use crate::analysis::{Bundle, diagnostics};
use crate::failure;
use crate::oracle::{Session, Test, Verdict};
use crate::process::{Exit, Stop};
use crate::workspace::{Digest, digest};

pub struct KeepsDiffering {
    variation: Variation,
    /// Whether two builds with nothing varied must agree. Otherwise a reduction could drift to an output that
    /// differs on every run.
    steady_otherwise: bool,
    /// The extension of the output that has to differ, and the kind of place in it.
    extension: Vec<u8>,
    place: String,
    scratch: PathBuf,
    pub fingerprint: Digest,
}

impl KeepsDiffering {
    pub fn new(finding: &Finding, scratch: PathBuf) -> Result<KeepsDiffering> {
        if matches!(finding.trigger, Trigger::Dir { .. }) {
            bail!(
                "the outputs in --other-dir cannot follow a reduction; bring that machine's compiler here, and \
                 use --other-compiler"
            );
        }
        let extension = path::extension(&finding.path).to_vec();
        let place = finding.difference.place();
        Ok(KeepsDiffering {
            fingerprint: digest(&serde_json::to_vec(&(&finding.trigger, &extension, &place))?),
            steady_otherwise: !matches!(finding.trigger, Trigger::EveryRun | Trigger::Several),
            variation: finding.variation.clone(),
            extension,
            place,
            scratch,
        })
    }
}

impl Test for KeepsDiffering {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let bundle = Bundle::new(session.job.tree.clone(), Default::default());
        let Ok(make) = failure::make(&bundle) else { return Ok(Verdict::of(false)) };
        let Ok(varied) = self.variation.tree(&bundle) else { return Ok(Verdict::of(false)) };
        // This build has the cache, so it rejects invalid code cheaply, and its errors guide the search.
        let checked = session.run(&make)?;
        if checked.exit != Exit::SUCCESS && diagnostics::parse(&checked.output).iter().any(|error| error.line > 0) {
            return Ok(Verdict::of(false));
        }
        let home = tempfile::tempdir_in(&self.scratch)?;
        let limits = session.job.limits;
        let build = |variation: &Variation, tree| variation.build(tree, home.path(), limits, session.cancel);
        let first = build(&Variation::default(), &bundle.snapshot)?.outputs;
        let second = build(&self.variation, &varied)?.outputs;
        let comparer = self.variation.comparer(session.cancel);
        let differs_as_before = |output: &Vec<u8>| {
            let (Some(one), Some(other)) = (first.get(output), second.get(output)) else { return false };
            path::extension(output) == self.extension
                && comparer.compare(one, other).is_some_and(|found| found.place() == self.place)
        };
        let caused = differing(&bundle, &first, &second, comparer).caused;
        let found = caused.into_iter().find(differs_as_before);
        // A comparison that was cut short may have missed the place.
        if session.cancel.fired() {
            return Err(Stop::Cancelled);
        }
        let Some(output) = found else { return Ok(Verdict::of(false)) };
        if self.steady_otherwise
            && build(&Variation::default(), &bundle.snapshot)?.outputs.get(&output) != first.get(&output)
        {
            return Ok(Verdict::of(false));
        }
        Ok(Verdict::Interesting)
    }
}
