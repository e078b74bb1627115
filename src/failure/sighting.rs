//! What tells the failure of one build from those of others, which have other code and maybe another compiler.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use toolchain::{Role, diagnostics};

use super::comparison::lasting_text;
use super::compilers::release_name;
use super::{Kind, Menders, Observed, Party};
use crate::analysis::UserPaths;
use crate::analysis::diagnostics::locate;

const WRONG_CODE: &str = "wrong code";

#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub party: Party,
    pub headline: String,
    pub compiler: String,
    /// The file of the error with its line, or else the source or the program that fails.
    pub file: String,
    /// Two sightings with the same one are of one bug.
    pub identity: String,
    /// The kind and the words of the failure, as far as they last from one release to the next.
    message: String,
    place: Option<Place>,
}

/// Where in the compiler a crash has happened, by its message or by its stack.
#[derive(Clone, Serialize, Deserialize)]
struct Place {
    text: String,
    /// The innermost comes first. One without a name is an offset, which starts with a plus.
    frames: Vec<String>,
}

impl Place {
    fn functions(&self) -> impl Iterator<Item = &String> {
        self.frames.iter().filter(|frame| !frame.starts_with('+'))
    }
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
        let job = bundle.build().makefile.jobs.iter().find(|job| job.target == target);
        let program = job.and_then(|job| job.commands.last()?.words.iter().find(|word| word.text.contains(&b'/')));
        let is_at_run_time = failure.is_at_run_time(build, bundle);
        let program = program.filter(|_| is_at_run_time);
        let file = match (error, source) {
            (Some((file, offset)), _) => format!("{}:{}", paths.of(&file.path), file.line_at(offset)),
            (None, Some(source)) => paths.of(&source).to_string(),
            (None, None) => program.map_or(target, |word| word.text.to_string()),
        };

        let is_of_the_compiler = signature.kind.is_crash() && !is_at_run_time;
        let has_a_place = (is_of_the_compiler && !signature.lacks_a_place) || signature.kind == Kind::Unimplemented;
        let (text, frames) = (&signature.text, &signature.frames);
        let identity = match error {
            _ if has_a_place => format!("{compiler}: {text} {:?} {frames:?}", (&signature.tool, &signature.pass)),
            // Copies of a library lie in different folders, and its releases have the line at different places.
            Some((file, offset)) if signature.kind == Kind::Diagnostic && !bundle.reach().is_root(file.id) => {
                let line = file.text().lines().nth(file.line_at(offset) - 1).unwrap_or_default().trim().as_bstr();
                // Many errors meet at one line of a library. A bug with other names is left to the check of its menders.
                let error = match party {
                    Party::Compiler => format!("{compiler}: {}", signature.headline()),
                    _ => format!("{text} {:?}", signature.subjects.first().map(|subject| &subject.path)),
                };
                format!("{error} at {}: {line}", base::path::file_name(&file.path).as_bstr())
            }
            // The names are what such errors in the users' own sources have in common with a library.
            _ if party == Party::Undecided && !signature.subjects.is_empty() => signature.headline(),
            _ => format!("bundle {:x}", bundle.snapshot.digest()),
        };
        let (headline, tool) = (signature.headline(), signature.tool.as_deref().unwrap_or_default());
        // How a wrong program fails depends on its test, and says nothing about the bug.
        let (headline, message) = match party {
            Party::Compiler if is_at_run_time => (format!("{WRONG_CODE}; {headline}"), WRONG_CODE.into()),
            _ => (headline, format!("{} {tool}", lasting_text(&signature.outline()))),
        };
        Sighting {
            party,
            headline,
            compiler,
            file,
            identity,
            message,
            place: has_a_place.then(|| Place { text: text.clone(), frames: frames.clone() }),
        }
    }

    /// Whether two sightings of different identities may still be of one bug.
    pub fn resembles(&self, other: &Sighting) -> bool {
        let are_bugs = self.party == Party::Compiler && other.party == Party::Compiler;
        let may_share_a_place = match (&self.place, &other.place) {
            (Some(ours), Some(theirs)) if self.compiler == other.compiler => {
                ours.text == theirs.text && ours.frames.first() == theirs.frames.first()
            }
            // Lines and offsets differ between releases.
            (Some(ours), Some(theirs)) => ours.functions().zip(theirs.functions()).next().is_none_or(|(a, b)| a == b),
            _ => true,
        };
        are_bugs && self.message == other.message && may_share_a_place
    }

    /// Whether two that resemble each other name the same function, in their message or with its caller on the stack.
    /// The innermost one alone may be a helper that many bugs end in.
    fn names_the_place_of(&self, other: &Sighting) -> bool {
        let (Some(ours), Some(theirs)) = (&self.place, &other.place) else { return false };
        let shared = ours.functions().zip(theirs.functions()).take_while(|(ours, theirs)| ours == theirs).count();
        shared >= 2 || (ours.frames.is_empty() && theirs.frames.is_empty())
    }

    /// Whether the same releases and the same workaround get both builds past their failures.
    pub fn is_one_bug_with(&self, ours: &Menders, other: &Sighting, theirs: &Menders) -> bool {
        let has_a_message = self.message != WRONG_CODE;
        let has_evidence = self.names_the_place_of(other)
            || ours.share_a_pass(theirs)
            || (has_a_message && ours.share_a_release(theirs));
        self.resembles(other) && !ours.contradict(theirs) && has_evidence
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::menders::Response;
    use crate::failure::workaround::Remedy;

    fn crash(compiler: &str, frames: &[&str]) -> Sighting {
        let frames = Vec::from_iter(frames.iter().map(|frame| frame.to_string()));
        Sighting {
            party: Party::Compiler,
            headline: String::new(),
            compiler: compiler.into(),
            file: String::new(),
            identity: String::new(),
            message: "Segmentation fault".into(),
            place: (!frames.is_empty()).then(|| Place { text: "Segmentation fault".into(), frames }),
        }
    }

    /// A release passes, fails with a message, or has no answer, which is empty.
    fn menders(answers: [&str; 2], flag: Option<&str>, pass: Option<&str>) -> Menders {
        let response =
            |answer: &str| if answer == "passes" { Response::Passes } else { Response::FailsWith(answer.into()) };
        let answers = ["1", "2"].into_iter().zip(answers).filter(|(_, answer)| !answer.is_empty());
        let releases = answers.map(|(release, answer)| (release.into(), response(answer))).collect();
        Menders::new(releases, flag.map(|flag| Remedy::Flag(flag.into())), pass.map(Into::into))
    }

    #[test]
    fn a_stack_joins_two_crashes_only_if_it_names_a_caller_too() {
        let nothing = menders(["line 7", "line 7"], None, None);
        let is_one = |compiler, frames| {
            crash("1", &["f", "g", "h"]).is_one_bug_with(&nothing, &crash(compiler, frames), &nothing)
        };
        assert!(is_one("1", &["f", "g", "k"]) && is_one("2", &["+0x1", "f", "g"]));
        assert!(!is_one("1", &["f", "k"]) && !is_one("2", &["+0x1", "k", "g"]) && !is_one("1", &[]));
    }

    #[test]
    fn without_a_stack_the_same_things_must_mend_both() {
        let (bare, ours) = (crash("0", &[]), menders(["line 7", "passes"], Some("-O1"), Some("ccp")));
        let is_one = |theirs: Menders| bare.is_one_bug_with(&ours, &bare, &theirs);
        assert!(is_one(menders(["", "passes"], Some("-O1"), Some("ccp"))));
        assert!(!is_one(menders(["passes", "passes"], Some("-O1"), Some("ccp"))));
        assert!(!is_one(menders(["line 7", "passes"], Some("-fno-lto"), Some("ccp"))));
        assert!(!is_one(menders(["line 7", "passes"], Some("-O1"), Some("vrp"))));
        assert!(!is_one(menders(["line 9", "passes"], Some("-O1"), Some("ccp"))));
        let only_a_level = menders(["line 7", "line 7"], Some("-O1"), None);
        assert!(!bare.is_one_bug_with(&only_a_level, &bare, &only_a_level));
    }
}
