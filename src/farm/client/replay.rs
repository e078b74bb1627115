//! Runs a test as one action, which gets the modules that earlier tests have built from the same inputs.
//!
//! The test still runs make. Its shell is `replay.sh`, which knows the commands that the Makefile is expected to run.

use std::collections::BTreeMap;
use std::sync::Arc;

use base::shell::quote;

use super::inputs::{are_known, inputs, needs};
use super::wrapper::{Order, Stored, in_root};
use super::{Farm, api};
use crate::analysis::Bundle;
use crate::oracle::{Finished, Job};
use crate::process::{Cancel, Invocation, Stop};
use crate::sync::lock;
use crate::workspace::{Digest, Step, digest};

/// The files that a command has left, by their numbers in `replay.sh`.
pub type Made = Arc<BTreeMap<usize, api::Digest>>;

/// The script saves a command's diagnostics and its list of headers before its outputs.
const LOGS: usize = 2;
/// A command is known by its text without these, as make passes it on with the Makefile's own quoting.
const QUOTING: &[u8] = b"\"'\\ \t\n";
const MAX_REMEMBERED: usize = 10_000;

/// `None` if nothing of this build can be replayed.
pub fn run(farm: &Farm, job: &Job, test: &Invocation, cancel: &Cancel) -> Result<Option<Finished>, Stop> {
    let bundle = Bundle::new(job.tree.clone(), Default::default());
    if !are_known(&bundle) {
        return Ok(None);
    }
    // The command that is to fail is an end of the build, so such a command is never replayed.
    let mut steps: Vec<_> = bundle.build().steps.iter().enumerate().collect();
    steps.retain(|(index, step)| step.needed && !bundle.reach().goals[*index]);

    let mut order = Order { shell: Some(shell(&steps)?), ..Order::whole(&job.tree, test, job.limits) };
    let mut known: BTreeMap<usize, Made> = BTreeMap::new();
    for (index, step) in &steps {
        let Some(made) = key(&bundle, *index, test, &known).and_then(|key| lock(&farm.made).get(&key).cloned()) else {
            order.outputs.extend((1..=LOGS + outputs(step).count()).map(|file| format!("made/{index}.{file}")));
            continue;
        };
        order.stored.extend(made.iter().map(|(file, digest)| (format!("kept/{index}.{file}"), digest.clone())));
        known.insert(*index, made);
    }
    let Some(done) = farm.perform_unless_lost(&order, cancel)? else { return Ok(None) };
    super::count(&farm.traffic.commands_replayed, known.len());

    for (index, _) in &steps {
        let made = made_by(*index, &done.outputs);
        if made.is_empty() || known.contains_key(index) {
            continue;
        }
        let Some(key) = key(&bundle, *index, test, &known) else { continue };
        let mut remembered = lock(&farm.made);
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.entry(key).or_insert(made.clone());
        known.insert(*index, made);
    }
    Ok(Some(done.finished))
}

fn outputs(step: &Step) -> impl Iterator<Item = &Vec<u8>> {
    step.outputs.iter().chain(&step.implied_outputs)
}

fn made_by(step: usize, outputs: &Stored) -> Made {
    let prefix = format!("made/{step}.");
    let numbered =
        |(path, digest): (&String, &api::Digest)| Some((path.strip_prefix(&prefix)?.parse().ok()?, digest.clone()));
    Arc::new(outputs.iter().filter_map(numbered).collect())
}

/// Covers all that the step's outputs depend on. `None` while a module that it needs is not `known`.
fn key(bundle: &Bundle, index: usize, test: &Invocation, known: &BTreeMap<usize, Made>) -> Option<Digest> {
    let (step, needs) = (&bundle.build().steps[index], needs(bundle, index));
    let mut modules = Vec::new();
    for other in needs.iter().filter(|other| **other != index) {
        modules.extend(known.get(other)?.values().map(|digest| &digest.hash));
    }
    let files: Vec<_> =
        inputs(bundle, &needs).into_iter().map(|id| (&bundle.file(id).path, bundle.file(id).blob.digest)).collect();
    let words: Vec<_> = step.words().iter().map(|word| &word.text).collect();
    Some(digest(format!("{:?}", (&test.words, &test.env, &step.dir, words, files, modules)).as_bytes()))
}

fn shell(steps: &[(usize, &Step)]) -> Result<String, Stop> {
    let mut script = String::from(include_str!("replay.sh"));
    script += "case $(printf %s \"$line\" | tr -d '\"\\047\\\\ \\t\\n') in\n";
    for (index, step) in steps {
        let mut text: Vec<u8> = step.words().iter().flat_map(|word| word.text.iter().copied()).collect();
        text.retain(|byte| !QUOTING.contains(byte));
        script += &format!("{}) step {index}", quote(&text));
        for path in [&*step.dir].into_iter().chain(outputs(step)) {
            script += &format!(" {}", quote(in_root(path)?.as_bytes()));
        }
        script += " ;;\n";
    }
    Ok(script + "esac\ndiverge\n")
}
