//! What gets a build past its bug, so that two builds which fail alike can be compared.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolchain::Toolchain;

use super::Outcome;
use super::compilers::releases;
use super::workaround::Remedy;

#[derive(Serialize, Deserialize)]
pub struct Menders {
    releases: BTreeMap<String, Outcome>,
    remedy: Option<Remedy>,
    /// The pass from which on a program is wrong. One flag switches off many, which have bugs of their own.
    pass: Option<String>,
    /// The versions of all compilers on the machine when these were found.
    installed: Vec<Vec<u32>>,
}

fn installed() -> Vec<Vec<u32>> {
    [Toolchain::Clang, Toolchain::Gcc].into_iter().flat_map(releases).map(|(version, _)| version).collect()
}

impl Menders {
    pub(super) fn new(releases: BTreeMap<String, Outcome>, remedy: Option<Remedy>, pass: Option<String>) -> Menders {
        Menders { releases, remedy, pass, installed: installed() }
    }

    pub fn are_up_to_date(&self) -> bool {
        self.installed == installed()
    }

    /// A release that fails in another way says nothing. Nor does an edit of headers, which the other build may have no
    /// place for.
    pub(super) fn contradict(&self, other: &Menders) -> bool {
        let is_opposite = |(release, ours): (&String, &Outcome)| {
            let both = [Some(ours), other.releases.get(release)];
            both.contains(&Some(&Outcome::Passes)) && both.contains(&Some(&Outcome::Fails))
        };
        let fits_any_build = |it: &Menders| it.remedy.as_ref().is_some_and(|remedy| *remedy != Remedy::Headers);
        let have_other_remedies = self.remedy != other.remedy && (fits_any_build(self) || fits_any_build(other));
        self.releases.iter().any(is_opposite) || have_other_remedies || self.pass != other.pass
    }

    /// Only a release or a single pass counts, as a lower `-O` or a header as text gets past most bugs.
    pub(super) fn have_one_in_common(&self, other: &Menders) -> bool {
        let mut passing = self.releases.iter().filter(|(_, outcome)| **outcome == Outcome::Passes);
        passing.any(|(release, outcome)| other.releases.get(release) == Some(outcome))
            || (matches!(self.remedy, Some(Remedy::PassOff(_))) && self.remedy == other.remedy)
            || (self.pass.is_some() && self.pass == other.pass)
    }
}
