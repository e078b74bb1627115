//! The least change with which a build gets past a bug of its compiler.
//!
//! A change is sought on the reduced result, where there is one. It counts only once the original has been built with it
//! from scratch.

mod flags;
mod function;
mod headers;
mod includes;
#[cfg(test)]
mod tests;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use toolchain::Role;

use super::compilers::release_name;
use super::diagnosis::is_a_warning_made_an_error;
use super::menders::Response;
use super::signature::errors_in;
use super::{Across, Control, Installed, Menders, Need, Party, Signature, Symptom, diagnose, locate};
use crate::analysis::{Bundle, File, FileId, Origin, UserPaths, origins, system_files};
use crate::edit::Edit;
use crate::process::flaky::Rate;
use crate::workspace::Snapshot;
pub use trial::Build;
use trial::Trial;

/// A result cannot tell which edit of a header or an include will do, so each costs a build of the original. Only so
/// many of each kind are tried, and so many compilers.
const MAX_TRIES_OF_A_KIND: usize = 3;

/// A failing bundle, and what its reduction has learned.
pub struct Problem {
    pub original: (Bundle, Symptom),
    pub result: Option<(Bundle, Symptom)>,
    /// Whether the result knows the first names of its declarations.
    pub has_names: bool,
    pub party: Option<Party>,
    /// How often the bug shows, if a reduction has had many builds to find that out.
    pub rate: Option<Rate>,
    /// The control of the reduction, if that is a compiler.
    pub good_compiler: Option<BString>,
    pub paths: UserPaths,
}

/// A workaround without the user's names, so that two can be compared.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    PassOff(String),
    /// A flag that leaves out more than one pass.
    Flag(String),
    UnoptimisedFunction,
    Headers,
    Compiler,
}

pub struct Workaround {
    pub remedy: Remedy,
    /// What to do, in the user's terms.
    pub advice: String,
    /// The original with the change.
    pub tree: Snapshot,
}

/// An edit of the original that has yet to be tried.
struct Candidate {
    advice: String,
    edit: Edit,
    /// The header whose place in the build it changes.
    header: FileId,
}

/// Another compiler is given the standard that the bundle's own uses unasked.
fn standards(bundle: &Bundle) -> BTreeSet<BString> {
    let mut flags = BTreeSet::new();
    for step in &bundle.build().steps {
        flags
            .extend(step.line().args.iter().filter(|arg| arg.role == Role::Standard).flat_map(|arg| step.text_of(arg)));
    }
    flags
}

pub struct Search<'a> {
    original: Trial<'a>,
    result: Option<Trial<'a>>,
    problem: &'a Problem,
    /// `None` without a result whose names are known.
    pub origins: Option<Vec<Origin<'a>>>,
}

impl<'a> Search<'a> {
    /// The error says why the original shows no bug.
    pub fn new(problem: &'a Problem, build: Build<'a>) -> Result<Search<'a>> {
        let original = Trial::of_the_original(&problem.original, problem.rate, build)?;
        let result = problem.result.as_ref().map(|result| original.of_its_result(result)).transpose()?.flatten();
        let origins = result.as_ref().filter(|_| problem.has_names).map(|it| origins(it.bundle, original.bundle));
        Ok(Search { original, result, problem, origins })
    }

    pub fn runs_a_program(&self) -> bool {
        self.original.question.need == Need::WrongCode
    }

    /// Unless the compiler is at fault, a build that succeeds may only hide an error of the code.
    pub fn party(&self) -> Result<Party> {
        if let Some(party) = self.problem.party.filter(|_| self.result.is_some()) {
            return Ok(party);
        }
        let (mut question, mut build) = (self.original.question.clone().without_guards(), self.original.build);
        question.earlier = self.problem.good_compiler.clone().map(Control::Compiler);
        Ok(diagnose(self.original.bundle, &question, &mut build)?.blame.party)
    }

    /// The smallest bundle that shows the bug.
    fn probe(&self) -> &Trial<'a> {
        self.result.as_ref().unwrap_or(&self.original)
    }

    fn is_the_users(&self) -> impl Fn(&File) -> bool {
        let is_system = system_files(self.original.bundle);
        move |file| !is_system(file) && self.problem.paths.outside_the_project(&file.path).is_none()
    }

    /// The least change that keeps the compiler.
    pub fn change(&self) -> Result<Option<Workaround>> {
        // Less optimisation switches off the analysis behind a warning, whether that is true or false.
        if !self.is_a_warning()
            && let Some(found) = self.with_less_work()?
        {
            return Ok(Some(found));
        }
        if self.probe().bundle.module_count() == 0 {
            return Ok(None);
        }
        for Candidate { advice, edit, .. } in self.edits_of_headers() {
            if let Some(tree) = edit.apply(&self.original.bundle.snapshot)
                && self.original.is_mended_in(&tree)?
                && self.original.is_proved_in(&tree)?
            {
                return Ok(Some(Workaround { remedy: Remedy::Headers, advice, tree }));
            }
        }
        Ok(None)
    }

    fn is_a_warning(&self) -> bool {
        let question = &self.original.question;
        question.need == Need::Output || errors_in(&question.output).iter().any(is_a_warning_made_an_error)
    }

    fn edits_of_headers(&self) -> Vec<Candidate> {
        let mut candidates = self.likeliest(self.textual_headers());
        candidates.retain(|candidate| self.means_the_same_as_text(candidate.header));
        candidates.extend(self.likeliest(self.moved_includes()));
        candidates.extend(self.likeliest(self.repeated_includes()));
        candidates
    }

    /// The few candidates whose headers lead to the most declarations that the result has kept.
    fn likeliest(&self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        if let Some(origins) = &self.origins {
            candidates.sort_by_cached_key(|candidate| {
                let files = self.original.bundle.reach().closure([candidate.header], |_| true);
                Reverse(origins.iter().filter(|origin| files.contains(&origin.original.file.id)).count())
            });
        }
        candidates.truncate(MAX_TRIES_OF_A_KIND);
        candidates
    }

    /// The nearest releases come first. No compiler can stand in for a tool such as clang-tidy.
    pub fn another_compiler(&self) -> Result<Option<Workaround>> {
        let bundle = self.original.bundle;
        if bundle.build().failing_tool().is_some() {
            return Ok(None);
        }
        let Installed { newer, older, other } = Installed::beside(bundle);
        let named = self
            .problem
            .good_compiler
            .clone()
            .filter(|it| ![&newer, &older, &other].iter().any(|all| all.contains(it)));
        let mut tries = 0;
        for compiler in named.into_iter().chain(newer.into_iter().rev()).chain(older).chain(other.into_iter().take(1)) {
            let control = Control::Compiler(compiler.clone());
            let (Ok(small), Ok(tree)) = (control.tree(self.probe().bundle), control.tree(bundle)) else { continue };
            if !self.probe().is_mended_in(&small)? {
                continue;
            }
            if self.original.is_proved_in(&tree)? {
                let added = &standards(&Bundle::new(tree.clone(), Default::default())) - &standards(bundle);
                let advice = format!("build with {}", bstr::join(" ", [compiler].into_iter().chain(added)).as_bstr());
                return Ok(Some(Workaround { remedy: Remedy::Compiler, advice, tree }));
            }
            tries += 1;
            if tries == MAX_TRIES_OF_A_KIND {
                break;
            }
        }
        Ok(None)
    }

    pub fn menders(&self) -> Result<Menders> {
        let (probe, mut pass) = (self.probe(), None);
        if self.runs_a_program() {
            pass = locate(probe.bundle, &probe.question, &mut { probe.build })?
                .and_then(|location| location.pass_in_any_code());
        }
        Ok(Menders::new(self.releases()?, self.change()?.map(|found| found.remedy), pass))
    }

    /// What each installed release of the bundle's compiler makes of it.
    fn releases(&self) -> Result<BTreeMap<String, Response>> {
        let (probe, bug) = (self.probe(), &self.probe().failure.signature);
        // How a wrong program fails depends on its test.
        let fails = |found: &Signature| {
            Response::FailsWith(if self.runs_a_program() { String::new() } else { found.text.clone() })
        };
        let Installed { newer, older, .. } = Installed::beside(probe.bundle);
        let mut responses =
            BTreeMap::from_iter(probe.bundle.build().compiler().map(|own| (release_name(own), fails(bug))));
        for compiler in newer.into_iter().chain(older) {
            let Ok(tree) = Control::Compiler(compiler.clone()).tree(probe.bundle) else { continue };
            let response = match probe.failure_in(&tree)? {
                None => Response::Passes,
                Some(found) if bug.is_same(&found, Across::Machines) => fails(&found),
                Some(_) => continue,
            };
            responses.insert(release_name(&compiler), response);
        }
        Ok(responses)
    }

    fn name_of(&self, file: &File) -> BString {
        self.problem.paths.of(&file.path)
    }
}
