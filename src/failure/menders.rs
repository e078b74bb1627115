//! What gets a build past its bug, so that two builds which fail alike can be compared.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolchain::Toolchain;

use super::compilers::releases;
use super::workaround::Remedy;

/// What one release makes of a build. One that fails in quite another way says nothing, and has no entry.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Response {
    Passes,
    /// The exact message tells two assertions in one function apart, whose lines differ between releases.
    FailsWith(String),
}

#[derive(Serialize, Deserialize)]
pub struct Menders {
    releases: BTreeMap<String, Response>,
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
    pub(super) fn new(releases: BTreeMap<String, Response>, remedy: Option<Remedy>, pass: Option<String>) -> Menders {
        Menders { releases, remedy, pass, installed: installed() }
    }

    pub fn are_up_to_date(&self) -> bool {
        self.installed == installed()
    }

    /// An edit of headers says nothing, as the other build may have no place for it.
    pub(super) fn contradict(&self, other: &Menders) -> bool {
        let mut releases = self.releases.iter();
        let a_release_differs =
            releases.any(|(release, ours)| other.releases.get(release).is_some_and(|it| it != ours));
        let fits_any_build = |it: &Menders| it.remedy.as_ref().is_some_and(|remedy| *remedy != Remedy::Headers);
        let have_other_remedies = self.remedy != other.remedy && (fits_any_build(self) || fits_any_build(other));
        a_release_differs || have_other_remedies || self.pass != other.pass
    }

    pub(super) fn share_a_release(&self, other: &Menders) -> bool {
        let mut passing = self.releases.iter().filter(|(_, response)| **response == Response::Passes);
        passing.any(|(release, response)| other.releases.get(release) == Some(response))
    }

    /// No other workaround is a sign of one bug, as a lower `-O` or a header as text gets past most.
    pub(super) fn share_a_pass(&self, other: &Menders) -> bool {
        (matches!(self.remedy, Some(Remedy::PassOff(_))) && self.remedy == other.remedy)
            || (self.pass.is_some() && self.pass == other.pass)
    }
}
