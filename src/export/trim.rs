//! Leaves out of an export what the bug does not need: the environment, files that nothing reads, and comments.

use anyhow::{Result, bail};
use search::culprits::{Answer, Culprits};

use crate::analysis::scripts::{comment_lines, named_files};
use crate::analysis::variables::{inherited, unread_exports};
use crate::analysis::{Bundle, Class};
use crate::edit::Edit;
use crate::failure::{Observed, Symptom, observe};
use crate::platform;
use crate::process::CommandRunner;
use crate::rewrite::{MakefileEdit, cut, forget_file};
use crate::workspace::Snapshot;

/// How the bundle fails without the variables that it takes from our environment. The runner passes them on no more.
pub fn observe_without_environment(bundle: Bundle, symptom: Symptom, runner: &mut CommandRunner) -> Result<Observed> {
    const REMEDY: &str = "set it in the Makefile if others may see its value";
    let variables = inherited(&bundle.snapshot, &bundle.build().makefile);
    if let Some(variable) = variables.iter().find(|variable| variable.decides_commands) {
        bail!(
            "a command takes {} from your environment, and would do something else without it; {REMEDY}",
            variable.name
        );
    }
    if variables.is_empty() {
        return observe(bundle, symptom, runner);
    }
    let with_values = observe(bundle.with_context(bundle.context.clone()), symptom.clone(), runner)?;
    runner.hidden_variables = variables.iter().map(|variable| platform::os(&variable.name).into()).collect();
    if !with_values.is_shown_by(&bundle.snapshot, runner)? {
        let names = bstr::join(" or ", variables.iter().map(|variable| &variable.name));
        bail!(
            "the bug needs {} from your environment, which an export does not hold; {REMEDY}",
            bstr::BStr::new(&names)
        );
    }
    observe(bundle, symptom, runner)
}

/// Takes the clutter out of a bundle, as far as its bug still shows.
pub fn trim(bug: Observed, runner: &CommandRunner) -> Result<Observed> {
    let mut tree = bug.bundle.snapshot.clone();
    // A rule that goes may leave variables and files unused.
    loop {
        let trimmed = without_clutter(&bug, &Bundle::new(tree.clone(), Default::default()), runner)?;
        if trimmed.digest() == tree.digest() {
            break;
        }
        tree = trimmed;
    }
    if tree.digest() == bug.bundle.snapshot.digest() {
        return Ok(bug);
    }
    observe(Bundle::new(tree, Default::default()), bug.symptom, runner)
}

fn without_clutter(bug: &Observed, bundle: &Bundle, runner: &CommandRunner) -> Result<Snapshot> {
    let mut edits = clutter(bundle);
    edits.retain(|edit| !edit.is_empty());
    let keeping = |kept: &[usize]| {
        let gone = edits.iter().enumerate().filter(|(index, _)| kept.binary_search(index).is_err());
        let (edit, _) = Edit::merge(&Vec::from_iter(gone.map(|(_, edit)| edit)));
        edit.apply(&bundle.snapshot).unwrap_or(bundle.snapshot.clone())
    };
    let answer =
        |kept: &Vec<usize>| Ok(if bug.is_shown_by(&keeping(kept), runner)? { Answer::Fails } else { Answer::Passes });
    if edits.is_empty() || answer(&Vec::new())? == Answer::Fails {
        return Ok(keeping(&[]));
    }
    let ask = |sets: &[Vec<usize>]| sets.iter().map(answer).collect::<Result<_>>();
    let mut needed = Culprits::new((0..edits.len()).collect(), 1, ask);
    needed.minimise()?;
    Ok(keeping(&needed.best))
}

/// None of these edits changes what a command does.
fn clutter(bundle: &Bundle) -> Vec<Edit> {
    let (build, makefile) = (bundle.build(), &bundle.build().makefile);
    let named = named_files(&bundle.snapshot, makefile);
    let mut edits = Vec::new();
    for file in bundle.files().iter().filter(|file| !build.is_make_source(&file.path)) {
        if !bundle.reach().is_held(file.id) && !named.contains(&file.path) {
            edits.push(forget_file(bundle, file));
            continue;
        }
        let comments = match file.class {
            Class::Cpp => file.source().comments.clone(),
            Class::ModuleMap => file.blob.module_map().comments.clone(),
            _ => comment_lines(&file.path, file.text()),
        };
        let mut edit = Edit::default();
        for comment in comments {
            cut(&mut edit, file, comment);
        }
        edits.push(edit);
    }

    let unread = unread_exports(&bundle.snapshot, makefile);
    let unused = makefile.variables.iter().filter(|variable| !variable.referenced || unread.contains(&variable.name));
    let is_idle = |target: &makefile::Word| {
        !target.text.starts_with(b".") && makefile.jobs.iter().all(|job| job.target != target.text || !job.needed)
    };
    let idle = makefile.rules.iter().filter(|rule| makefile.exact && !rule.pattern && rule.targets.iter().all(is_idle));
    let spans = idle.map(|rule| &rule.span).chain(unused.map(|variable| &variable.span)).chain(&makefile.comments);
    edits.extend(spans.map(|span| MakefileEdit::removal(bundle, span)));
    edits
}
