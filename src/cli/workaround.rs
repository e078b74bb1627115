//! `modshrink workaround`

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::built_in::SymptomOptions;
use super::bundle::{Setup, saved_failure, with_a_makefile};
use super::confinement::ConfinementOptions;
use super::options::TestOptions;
use super::{FAILED, print};
use crate::analysis::{Bundle, UserPaths};
use crate::caught::Folders;
use crate::commands::workaround::{Notes, search_and_write};
use crate::engine::SavedReduction;
use crate::failure::workaround::{Problem, Search};
use crate::failure::{with_compiler, with_expected_output};
use crate::oracle::Reuse;
use crate::platform;
use crate::process::{CommandRunner, Invocation};
use crate::rewrite::{fresh_bundle, with_commands_of_make, without_header_rules};
use crate::runner::TestRunner;
use crate::workspace::{Renames, Snapshot};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink repro && modshrink workaround repro    Search on the result, and prove on the original
  modshrink workaround bug                         For the folder of `catch -o bug`

No file of yours is changed. The exit status is 0 if a workaround was proved.")]
pub struct Arguments {
    /// A bundle, a file that has been reduced, or a folder of `catch`
    dir: PathBuf,
    /// The compiler with the bug, in the place of the Makefile's
    #[arg(long, value_name = "CXX")]
    compiler: Option<PathBuf>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    tests: TestOptions,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(Arguments { dir, compiler, symptom, tests, confinement }: Arguments) -> Result<u8> {
    confinement.apply()?;
    let (symptom, folders) = (symptom.symptom(), Folders::named(&dir)?);
    let names_the_bug = compiler.is_some() || !symptom.is_plain();
    let notes = if folders.has_a_whole_report() && !folders.has_the_code() {
        ensure!(
            !names_the_bug,
            "{} has no unreduced code left to search with these options; drop them, or run `catch` again",
            dir.display()
        );
        Notes::left_in(&folders)?
    } else {
        let (place, folders) = if folders.has_the_code() {
            (folders.bundle(), folders)
        } else {
            (dir.clone(), Folders::of_a_bundle(&dir)?)
        };
        ensure!(place.exists(), "there is no {}; name a folder with a Makefile, or the -o of `catch`", place.display());
        let mut problem = problem_at(&place, &Setup::of(&place, symptom, compiler)?, &folders)?;
        // The reduction may have been about another bug.
        if names_the_bug {
            (problem.party, problem.rate) = (None, None);
        }
        find(&problem, &folders, &tests)?
    };
    print(notes.lines.join("\n") + "\n");
    Ok(if notes.has_a_workaround { 0 } else { FAILED })
}

pub(super) fn find(problem: &Problem, folders: &Folders, tests: &TestOptions) -> Result<Notes> {
    with_search(problem, tests, None, |search| search_and_write(search, problem, folders))
}

/// The bundle at `place`, with its original if it is the result of a reduction.
pub(super) fn problem_at(place: &Path, setup: &Setup, folders: &Folders) -> Result<Problem> {
    let runner = CommandRunner::new(setup.symptom.hang)?;
    let with_symptom = |mut bundle: Bundle| {
        if let Some(tree) = without_header_rules(&bundle.snapshot, |_| false) {
            bundle = fresh_bundle(tree);
        }
        // A Makefile that we cannot read could not be given a flag.
        if !bundle.build().makefile.exact
            && let Some(tree) = with_commands_of_make(&bundle, &runner)?
        {
            bundle = fresh_bundle(tree);
        }
        let symptom = with_expected_output(&bundle, setup.symptom.clone(), None, &runner)?;
        anyhow::Ok((bundle, symptom))
    };
    let (original, result, findings) = match SavedReduction::at(&place.canonicalize()?)? {
        None => (setup.open(place)?, None, None),
        Some(SavedReduction { original, result, findings }) => {
            let [original, result] = [original, result].map(|version| with_a_makefile(version, place));
            let names = findings.as_ref().map(|findings| findings.first_names.clone()).unwrap_or_default();
            let result = setup.prepared(fresh_bundle(result.with_renames(Renames::after(names))))?;
            let mut original = setup.prepared(fresh_bundle(original))?;
            // The reduction may have run on another machine than the build.
            if original.build().compiler().is_some_and(|own| which::which(platform::os(own)).is_err())
                && let Some(stand_in) = result.build().compiler()
            {
                original = fresh_bundle(with_compiler(&original, stand_in)?);
            }
            (original, Some(with_symptom(result)?), findings)
        }
    };
    // A record that has outlived its bundle is about other code.
    let record = folders.record().ok().filter(|_| folders.has_the_code());
    let control = saved_failure(&place.canonicalize()?).and_then(|saved| saved.control);
    Ok(Problem {
        has_names: findings.is_some(),
        party: findings.as_ref().and_then(|findings| findings.party),
        good_compiler: control.and_then(|control| control.compiler().cloned()),
        rate: findings.map(|findings| findings.flaky.unwrap_or_default()),
        paths: UserPaths::new(&original, record.map(|record| record.project)),
        original: with_symptom(original)?,
        result,
    })
}

/// Starts workers with a cache, as most tries change only one command.
pub(super) fn with_search<T>(
    problem: &Problem,
    tests: &TestOptions,
    deadline: Option<Instant>,
    work: impl FnOnce(&Search) -> Result<T>,
) -> Result<T> {
    let mut resources = tests.resources(platform::cores());
    resources.deadline = deadline;
    let mut progress = tests.progress(resources.workers, false)?;
    let shell = problem.original.0.build().makefile.shell.clone();
    let runner = RefCell::new(TestRunner::new(&resources, shell, &mut progress)?);
    let build = |tree: &Snapshot, program: &Invocation, reuse: Reuse| {
        let (bundle, program) = (Arc::new(Bundle::new(tree.clone(), Default::default())), program.clone());
        runner.borrow_mut().experiment(&bundle, reuse, move |bundle, builder| builder.run(&bundle.snapshot, &program))
    };
    work(&Search::new(problem, &build)?)
}
