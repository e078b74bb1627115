//! Showing that a copy fails as the build does, while the original is out of its reach.

use std::path::PathBuf;

use anyhow::{Result, bail};
use base::path;
use toolchain::environment::SEARCH_VARIABLES;

use super::assemble::{self, Copy, Extent};
use super::build::Build;
use super::replay::Failure;
use crate::analysis::Bundle;
use crate::failure;
use crate::human::{last_lines, note};
use crate::oracle::Finished;
use crate::platform;
use crate::process::CommandRunner;
use crate::process::flaky::first_sight;

/// The copy, and its build that has failed.
pub fn proven_bundle(build: &Build, failure: &Failure, runner: &CommandRunner) -> Result<(Copy, Finished)> {
    let mut output = Vec::new();
    let mut needs_original = false;
    let mut tried = Vec::new();
    for extent in [Extent::Portable, Extent::Lean, Extent::Full] {
        let copy = assemble::bundle(build, failure, extent, runner)?;
        if tried.contains(&copy.tree.digest()) {
            continue;
        }
        tried.push(copy.tree.digest());
        let bundle = Bundle::new(copy.tree.clone(), Default::default());
        let mut make = build.symptom.within_memory(failure::make(&bundle)?);
        // The commands have flags in the place of these.
        make.env.extend(SEARCH_VARIABLES.map(|name| (name.into(), "".into())));
        let run_once = || failure::run_without_a_cache(runner, &copy.tree, &make);
        // A run that fails in another way is no matter of chance.
        let run = || first_sight(run_once, |run| build.symptom.ends_the_wait(run)).map(|(run, _)| run);
        let shown = still_readable(build, &copy, runner)?;
        let hidden = match crate::process::confinement::has_own_mounts() {
            // Landlock, which hides the folders, forbids the mounts that make others private.
            true => None,
            false => platform::with_folders_hidden(&copy.original_folders, &shown, run),
        };
        let ran = hidden.unwrap_or_else(|| {
            note("the original cannot be hidden from its copy (that needs Linux 5.19, and commands that write only to their own folder), so check the bundle on another machine");
            run()
        })?;
        if failure.signature.is_shown_by(&ran) {
            return Ok((copy, Finished::unwatched(ran)));
        }
        needs_original = failure.signature.is_shown_by(&run_once()?);
        output = ran.1;
    }
    let cause = if needs_original {
        "its copy does so only while it can read the original files, so nothing was written. Does a flag or a file name them in a way that is not rewritten?"
    } else {
        "its copy does not, so nothing was written. Does the bug depend on a path, or on chance?"
    };
    bail!(
        "the build fails with `{}`, but {cause} You can still reduce a copy of the project with a test of your own. The copy printed:{}",
        failure.signature,
        last_lines(&output)
    )
}

/// The scratch space, make and the compilers, any of which may lie inside the project.
fn still_readable(build: &Build, copy: &Copy, runner: &CommandRunner) -> Result<Vec<PathBuf>> {
    let mut shown: Vec<_> = runner.new_folder()?.parent().map(PathBuf::from).into_iter().collect();
    let mut programs: Vec<&[u8]> = vec![b"make"];
    programs.extend(build.commands.iter().filter(|command| !command.is_a_run).map(|command| &command.program[..]));
    programs.sort();
    programs.dedup();
    for file in programs.into_iter().filter_map(crate::process::programs::real_file) {
        let prefix = platform::path(path::parent(path::parent(platform::bytes(&file)))).to_owned();
        if copy.original_folders.iter().any(|folder| folder.starts_with(&prefix)) {
            shown.extend(["bin", "lib", "lib64", "libexec"].map(|folder| prefix.join(folder)));
        } else {
            shown.push(prefix);
        }
        shown.push(file);
    }
    Ok(shown)
}
