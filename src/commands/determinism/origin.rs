//! Which differences a command has caused, and which it has only inherited from its inputs.

use std::collections::BTreeSet;

use base::path;
use bstr::ByteSlice;

use crate::analysis::Bundle;

#[derive(Default)]
pub struct Origins {
    /// In the order of the build.
    pub caused: Vec<Vec<u8>>,
    pub inherited: Vec<Vec<u8>>,
}

/// The job that makes a file: by its commands, its target, or else a target with the same stem.
fn job_of(bundle: &Bundle, file: &[u8]) -> Option<usize> {
    let (build, stem) = (bundle.build(), |name: &[u8]| path::file_name(name).split_str(".").next().map(<[u8]>::to_vec));
    let jobs = || build.makefile.jobs.iter();
    let by_target = || jobs().position(|job| path::join(&job.dir, &job.target) == file);
    let by_word = || {
        jobs().position(|job| {
            job.commands
                .iter()
                .any(|command| command.words.iter().any(|word| path::join(&command.dir, &word.text) == file))
        })
    };
    build
        .producer(file)
        .map(|step| build.steps[step].job)
        .or_else(by_target)
        .or_else(by_word)
        .or_else(|| jobs().position(|job| stem(&job.target) == stem(file)))
}

pub fn command_of(bundle: &Bundle, file: &[u8]) -> Option<String> {
    let build = bundle.build();
    let commands = &build.makefile.jobs[job_of(bundle, file)?].commands;
    let commands =
        build.producer(file).map_or(&commands[..], |step| std::slice::from_ref(&commands[build.steps[step].index]));
    let spelled =
        |command: &makefile::Command| bstr::join(" ", command.words.iter().map(|word| base::shell::quote(&word.text)));
    Some(bstr::join("; ", commands.iter().map(spelled)).to_str_lossy().into())
}

pub fn origins(bundle: &Bundle, differing: impl Iterator<Item = Vec<u8>>) -> Origins {
    let build = bundle.build();
    let place = |file: &[u8]| (job_of(bundle, file).unwrap_or(usize::MAX), build.producer(file).unwrap_or(usize::MAX));
    let differing: BTreeSet<_> = differing.map(|file| (place(&file), file)).collect();
    let mut origins = Origins::default();
    for ((job, step), file) in &differing {
        let prerequisites = build
            .makefile
            .jobs
            .get(*job)
            .into_iter()
            .flat_map(|job| job.prerequisites.iter().map(|word| path::join(&job.dir, &word.text)));
        let inputs: Vec<_> = prerequisites.collect();
        let is_input = |((_, other_step), other): &((usize, usize), Vec<u8>)| {
            inputs.contains(other)
                || (*step.max(other_step) < build.steps.len() && build.depends_on(*step, *other_step))
        };
        if differing.iter().any(is_input) {
            origins.inherited.push(file.clone())
        } else {
            origins.caused.push(file.clone())
        }
    }
    origins
}
