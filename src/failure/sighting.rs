//! What tells the failure of one build from those of others, which have other code and maybe another compiler.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use toolchain::{Role, diagnostics};

use super::comparison::lasting_text;
use super::compilers::release_name;
use super::workaround::Remedy;
use super::{Kind, Observed, Outcome, Party};
use crate::analysis::UserPaths;
use crate::analysis::diagnostics::locate;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub party: Party,
    pub headline: String,
    pub compiler: String,
    /// The file of the error with its line, or else what the failing command works on.
    pub file: String,
    /// Two sightings with the same one are of one bug.
    pub identity: String,
    /// The kind and the words of the failure, as far as they last from one release to the next.
    message: String,
    /// The message and the innermost frame of a crash that says where in the compiler it has happened.
    place: Option<(String, Option<String>)>,
}

impl Sighting {
    pub fn new(Observed { bundle, failure, build, .. }: &Observed, party: Party, paths: &UserPaths) -> Sighting {
        let signature = &failure.signature;
        let compiler = bundle.build().failing_tool().or(bundle.build().compiler());
        let compiler = compiler.map(|program| release_name(program)).unwrap_or_default();
        let error = diagnostics::parse(&build.output).into_iter().find(|error| error.line > 0);
        let error = error.and_then(|error| locate(bundle, &error)).map(|(id, offset)| (bundle.file(id), offset));
        let target = failure.target.clone().unwrap_or_default();
        let steps = bundle.build().steps.iter().filter(|step| step.job().target == target);
        let source = steps.flat_map(|step| step.paths(Role::Input)).find(|input| bundle.find(input).is_some());
        let file = match (error, source) {
            (Some((file, offset)), _) => format!("{}:{}", paths.of(&file.path), file.line_at(offset)),
            (None, Some(source)) => paths.of(&source).to_string(),
            (None, None) => target,
        };

        let is_of_the_compiler = signature.kind.is_crash() && !failure.is_at_run_time(build, bundle);
        let has_a_place = (is_of_the_compiler && !signature.lacks_a_place) || signature.kind == Kind::Unimplemented;
        let (text, frames) = (&signature.text, &signature.frames);
        let identity = match error {
            _ if has_a_place => format!("{compiler}: {text} {:?} {frames:?}", (&signature.tool, &signature.pass)),
            // Copies of a library lie in different folders, and its releases have the line at different places.
            Some((file, offset)) if signature.kind == Kind::Diagnostic && !bundle.reach().is_root(file.id) => {
                let line = file.text().lines().nth(file.line_at(offset) - 1).unwrap_or_default().trim().as_bstr();
                format!("{text} at {}: {line}", base::path::file_name(&file.path).as_bstr())
            }
            // The names are what such errors in the users' own sources have in common with a library.
            _ if party == Party::Undecided && !signature.subjects.is_empty() => signature.headline(),
            _ => format!("bundle {:x}", bundle.snapshot.digest()),
        };
        Sighting {
            party,
            headline: signature.headline(),
            compiler,
            file,
            identity,
            message: format!(
                "{} {}",
                lasting_text(&signature.outline()),
                signature.tool.as_deref().unwrap_or_default()
            ),
            place: has_a_place.then(|| (text.clone(), frames.first().cloned())),
        }
    }

    /// Whether two sightings of different identities may still be of one bug.
    pub fn resembles(&self, other: &Sighting) -> bool {
        let are_bugs = self.party == Party::Compiler && other.party == Party::Compiler;
        let may_share_a_place = match (&self.place, &other.place) {
            (Some(ours), Some(theirs)) if self.compiler == other.compiler => ours == theirs,
            // Lines and offsets differ between releases.
            (Some((_, Some(ours))), Some((_, Some(theirs)))) => {
                ours == theirs || ours.starts_with('+') || theirs.starts_with('+')
            }
            _ => true,
        };
        are_bugs && self.message == other.message && may_share_a_place
    }

    /// Whether its own words name a function of the compiler, as those of a bare segmentation fault do not.
    pub fn names_a_place(&self) -> bool {
        let is_named = |frame: &String| !frame.starts_with('+');
        self.place.as_ref().is_some_and(|(text, frame)| text.contains(", at ") || frame.as_ref().is_some_and(is_named))
    }
}

/// What gets a build past its bug.
#[derive(Serialize, Deserialize)]
pub struct Menders {
    pub releases: BTreeMap<String, Outcome>,
    pub remedy: Option<Remedy>,
}

impl Menders {
    /// A release that fails in another way says nothing. Nor does an edit that only one of the two has a place for.
    pub fn contradict(&self, other: &Menders) -> bool {
        let is_opposite = |(release, ours): (&String, &Outcome)| {
            let both = [Some(ours), other.releases.get(release)];
            both.contains(&Some(&Outcome::Passes)) && both.contains(&Some(&Outcome::Fails))
        };
        let have_other_remedies = match (&self.remedy, &other.remedy) {
            (Some(ours), Some(theirs)) => ours != theirs,
            (Some(only), None) | (None, Some(only)) => matches!(only, Remedy::Flag(_)),
            (None, None) => false,
        };
        self.releases.iter().any(is_opposite) || have_other_remedies
    }

    pub fn have_one_in_common(&self, other: &Menders) -> bool {
        let mut passing = self.releases.iter().filter(|(_, outcome)| **outcome == Outcome::Passes);
        passing.any(|(release, outcome)| other.releases.get(release) == Some(outcome))
            || (self.remedy.is_some() && self.remedy == other.remedy)
    }
}
