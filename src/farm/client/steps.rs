//! Runs a Makefile's commands ourselves, with one action for each. An action holds only what its command
//! reads, so the farm's cache can answer for a module that has not changed.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::ByteSlice;
use toolchain::Role;

use super::execution::Performed;
use super::wrapper::Order;
use super::{Farm, api};
use crate::analysis::{Bundle, Class, FileId};
use crate::oracle::{Compilation, Finished, Job};
use crate::platform;
use crate::process::{Cancel, Exit, Invocation, Program, Stop};
use crate::workspace::Step;

/// `None` if only make itself can run this build.
pub fn run(farm: &Farm, job: &Job, make: &Invocation, cancel: &Cancel) -> Result<Option<Finished>, Stop> {
    let bundle = Bundle::new(job.tree.clone(), Default::default());
    if !can_be_split(&bundle) {
        return Ok(None);
    }
    let build = bundle.build();
    let mut made = BTreeMap::new();
    let mut whole = Finished::unwatched((Exit::SUCCESS, Vec::new()));
    for (index, step) in build.steps.iter().enumerate().filter(|(_, step)| step.needed) {
        let needs: Vec<_> = (0..=index).filter(|other| *other == index || build.depends_on(index, *other)).collect();
        let inputs = inputs(&bundle, &needs)
            .into_iter()
            .filter_map(|id| Some((&bundle.file(id).path, job.tree.get(&bundle.file(id).path)?)));
        let modules =
            needs.iter().flat_map(|other| &build.steps[*other].outputs).filter_map(|output| made.get_key_value(output));
        let invocation = command(step, make);
        // The command that is to fail is an end of the build, so such a command is never taken from the cache.
        let is_goal = bundle.reach().goals[index];
        let order = Order {
            files: inputs.collect(),
            made: modules.map(|(output, digest): (&Vec<u8>, &api::Digest)| (output.clone(), digest.clone())).collect(),
            outputs: if is_goal { Vec::new() } else { step.outputs.clone() },
            may_be_cached: !is_goal,
            ..Order::whole(&job.tree, &invocation, job.limits)
        };
        let (done, cached) = match farm.perform_step(&order, cancel)? {
            Performed::Ran(done) => (done, false),
            Performed::Cached(done) => (done, true),
            Performed::InputLost => return Ok(None),
        };
        let exit = done.finished.exit;
        let diagnostics = done.finished.output.replace([platform::ANY_WORKING_FOLDER, "/"].concat(), "");
        if exit != Exit::SUCCESS && lacks_a_file(&diagnostics, &bundle) {
            return Ok(None);
        }
        made.extend(done.outputs.clone());
        whole.output.extend(&diagnostics);
        whole.outside.extend(done.finished.outside.clone());
        let words: Vec<_> = step.words()[step.line().program..].iter().map(|word| word.text.clone()).collect();
        whole.compilations.push(Compilation {
            program: words[0].clone(),
            words,
            dir: step.dir.clone(),
            exit,
            diagnostics,
            end_of_output: Vec::new(),
            cached,
            reads: Default::default(),
        });
        if let Exit::Code(status @ 1..) = exit {
            let target = &build.makefile.jobs[step.job].target;
            whole.output.extend(format!("\nmake: *** [{target}] Error {status}\n").bytes());
            whole.exit = Exit::Code(2);
            break;
        }
    }
    Ok(Some(whole))
}

/// GCC's modules are files that no command names, and a precompiled header holds the times of its sources.
fn can_be_split(bundle: &Bundle) -> bool {
    let build = bundle.build();
    let mut commands = build.makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
    let is_plain = |step: &Step| {
        let has_unnamed_files = step.action.mapper.is_some() || step.action.gch_output().is_some();
        !has_unnamed_files && !step.line().has(Role::IncludePch) && step.line().program == 0
    };
    build.makefile.is_list_of_commands()
        && build.module_count() > 0
        && build.steps.iter().all(is_plain)
        && commands.all(|command| command.is_compiler)
}

/// All that these steps read, and all that the maps among that list. Clang checks the sources of a module that it loads.
fn inputs(bundle: &Bundle, steps: &[usize]) -> BTreeSet<FileId> {
    let reach = bundle.reach();
    let read: BTreeSet<_> =
        reach.closure(steps.iter().flat_map(|step| reach.roots[*step].iter().copied()), |_| true).into_iter().collect();
    let is_listed = |id: FileId| reach.listings[id].iter().any(|listing| read.contains(&listing.map));
    // Links and empty folders may lie on the way to a file.
    bundle
        .files()
        .iter()
        .filter(|file| read.contains(&file.id) || is_listed(file.id) || file.class == Class::Opaque)
        .map(|file| file.id)
        .collect()
}

/// Whether the command has missed a file that the tree has, and that we have failed to foresee.
fn lacks_a_file(diagnostics: &[u8], bundle: &Bundle) -> bool {
    let errors = crate::analysis::diagnostics::parse(diagnostics);
    let mut missed =
        errors.iter().filter(|error| error.message.contains_str("not found")).filter_map(|error| error.quoted().next());
    missed.any(|name| bundle.files().iter().any(|file| path::file_name(&file.path) == path::file_name(name)))
}

fn command(step: &Step, make: &Invocation) -> Invocation {
    // A PCM records its folder, which differs from action to action on some farms.
    let env = make.env.iter().cloned().chain([("PWD".into(), platform::ANY_WORKING_FOLDER.into())]).collect();
    Invocation {
        words: step.words().iter().map(|word| platform::os(&word.text).into()).collect(),
        env,
        dir: step.dir.to_vec(),
        program: Program::Installed,
        ..Invocation::default()
    }
}
