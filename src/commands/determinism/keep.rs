//! The test of `--reduce`: the same variation still makes the same kind of difference.

use std::path::Path;

use anyhow::{Result, bail};
use base::path;

use super::compare::compare;
use super::variation::Variation;
use super::{Finding, Trigger, differing};
use crate::analysis::{Bundle, diagnostics};
use crate::failure;
use crate::oracle::{Session, Test, Verdict};
use crate::process::{Exit, Stop};
use crate::workspace::{Digest, digest};

pub struct KeepsDiffering {
    variation: Variation,
    /// Whether two builds with nothing varied must agree. If not, that could become the reason.
    steady_otherwise: bool,
    extension: Vec<u8>,
    place: String,
    scratch: &'static Path,
    pub fingerprint: Digest,
}

impl KeepsDiffering {
    pub fn new(finding: &Finding, scratch: &'static Path) -> Result<KeepsDiffering> {
        if matches!(finding.trigger, Trigger::Dir { .. }) {
            bail!(
                "the outputs in --other-dir cannot follow a reduction; bring that machine's compiler here, and use --other-compiler"
            );
        }
        let (extension, place) = (path::extension(&finding.path).to_vec(), finding.difference.place());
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
        let (Ok(make), Ok(varied)) = (failure::make(&bundle), self.variation.tree(&bundle)) else {
            return Ok(Verdict::Boring);
        };
        // This build has the cache, so it rejects invalid code cheaply, and its errors guide the search.
        let checked = session.run(&make)?;
        if checked.exit != Exit::SUCCESS && diagnostics::parse(&checked.output).iter().any(|error| error.line > 0) {
            return Ok(Verdict::Boring);
        }
        let home = tempfile::tempdir_in(self.scratch)?;
        let build = |variation: &Variation, tree| {
            variation
                .build(tree, home.path(), session.job.limits.within(self.scratch), session.cancel)
                .map(|built| built.outputs)
        };
        let (first, second) = (build(&Variation::default(), &bundle.snapshot)?, build(&self.variation, &varied)?);
        let is_the_same = |output: &Vec<u8>| {
            let found = first
                .get(output)
                .zip(second.get(output))
                .and_then(|(one, other)| compare(one, other, self.variation.changes_toolchain()));
            path::extension(output) == self.extension && found.is_some_and(|found| found.place() == self.place)
        };
        let holds = match differing(&bundle, &first, &second, &self.variation).caused.into_iter().find(is_the_same) {
            Some(output) if self.steady_otherwise => {
                build(&Variation::default(), &bundle.snapshot)?.get(&output) == first.get(&output)
            }
            found => found.is_some(),
        };
        Ok(if holds { Verdict::Interesting } else { Verdict::Boring })
    }
}
