//! Which differences a command has caused, and which it has only inherited from its inputs.

use std::collections::BTreeSet;

use base::path;
use bstr::ByteSlice;

use crate::analysis::Bundle;

#[derive(Default)]
pub struct Origins {
    /// The outputs that differ while their inputs agree, in the order of the build.
    pub caused: Vec<Vec<u8>>,
    pub inherited: Vec<Vec<u8>>,
}

/// The job that makes a file: by its commands, its target, or else a target with the same stem.
fn job_of(bundle: &Bundle, file: &[u8]) -> Option<usize> {
    let build = bundle.build();
    let stem = |name: &[u8]| path::file_name(name).split_str(".").next().map(<[u8]>::to_vec);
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

/// An output that differs, with the job and the step that make it where those are known.
struct Output {
    path: Vec<u8>,
    job: Option<usize>,
    step: Option<usize>,
}

pub fn origins(bundle: &Bundle, differing: impl Iterator<Item = Vec<u8>>) -> Origins {
    let build = bundle.build();
    let paths: BTreeSet<_> = differing.collect();
    let output = |path: Vec<u8>| Output { job: job_of(bundle, &path), step: build.producer(&path), path };
    let mut outputs: Vec<_> = paths.into_iter().map(output).collect();
    outputs.sort_by_key(|output| (output.job.unwrap_or(usize::MAX), output.step.unwrap_or(usize::MAX)));

    let mut origins = Origins::default();
    for output in &outputs {
        let mut prerequisites = Vec::new();
        if let Some(job) = output.job {
            let job = &build.makefile.jobs[job];
            prerequisites.extend(job.prerequisites.iter().map(|word| path::join(&job.dir, &word.text)));
        }
        let is_input = |other: &Output| {
            prerequisites.contains(&other.path)
                || output.step.zip(other.step).is_some_and(|(step, other)| build.depends_on(step, other))
        };
        if outputs.iter().any(is_input) {
            origins.inherited.push(output.path.clone());
        } else {
            origins.caused.push(output.path.clone());
        }
    }
    origins
}
