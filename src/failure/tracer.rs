//! Gets the frames of a crash for which the compiler prints none.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toolchain::crash;

use super::replace_compiler::{spelled, with_flags};
use super::{Failure, Symptom};
use crate::analysis::Bundle;
use crate::oracle::Finished;
use crate::platform;
use crate::process::Invocation;
use crate::workspace::Snapshot;

/// How the library that prints the frames gets into the compiler.
#[derive(Default)]
pub enum Tracer {
    #[default]
    NotNeeded,
    Environment(Vec<(OsString, OsString)>),
    /// A wrapper may clear the environment, but must pass flags on. These are spelled for a Makefile.
    Flags(String),
}

impl Tracer {
    /// The failure with its frames, if two builds agree on those, and what it takes to get them. The library is written
    /// into `folder`, and `build` must go on until a flaky bug shows.
    pub fn find(
        failure: &Failure,
        (bundle, symptom): (&Bundle, &Symptom),
        folder: &Path,
        mut build: impl FnMut(&Snapshot, &Invocation) -> Result<Finished>,
    ) -> Result<Option<(Failure, Tracer)>> {
        let file = write_library(folder)?;
        let mut tracers = vec![Tracer::Environment(environment(folder))];
        if let Some(toolchain) =
            bundle.build().steps.iter().rfind(|step| step.needed).and_then(|step| step.action.toolchain)
        {
            let flags = crash::tracer_flags(toolchain, platform::bytes(&file));
            let flags = bstr::join(" ", flags.iter().map(|flag| spelled(flag)));
            tracers.extend(String::from_utf8(flags).ok().map(Tracer::Flags));
        }
        for tracer in tracers {
            let Ok((tree, make)) = tracer.build(bundle, symptom) else { continue };
            let mut traced = || Ok::<_, anyhow::Error>(Failure::of(&build(&tree, &make)?, symptom, bundle));
            if let Some(first) = traced()?.filter(|first| !first.signature.lacks_a_place)
                && first.signature.text == failure.signature.text
                && traced()?.is_some_and(|second| second == first)
            {
                return Ok(Some((first, tracer)));
            }
        }
        Ok(None)
    }

    /// The tracer for a crash that needs no frames. It only makes GCC's own backtrace quicker.
    pub fn without_frames(folder: &Path) -> Result<Tracer> {
        write_library(folder)?;
        Ok(Tracer::Environment([environment(folder), vec![(crash::NO_FRAMES.into(), "1".into())]].concat()))
    }

    /// The tree to build, and the command for that.
    pub fn build(&self, bundle: &Bundle, symptom: &Symptom) -> Result<(Snapshot, Invocation)> {
        let mut make = symptom.make(bundle)?;
        match self {
            Tracer::NotNeeded => {}
            Tracer::Environment(variables) => make.env.extend(variables.iter().cloned()),
            Tracer::Flags(flags) => return Ok((with_flags(bundle, &[flags])?.snapshot, make)),
        }
        Ok((bundle.snapshot.clone(), make))
    }
}

fn write_library(folder: &Path) -> Result<PathBuf> {
    let file = folder.join(crash::TRACER_NAME);
    std::fs::write(&file, crash::TRACER).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

fn environment(folder: &Path) -> Vec<(OsString, OsString)> {
    let appended = |variable: &str, item: &Path| {
        let mut list = std::env::var_os(variable).unwrap_or_default();
        list.push(if list.is_empty() { "" } else { ":" });
        list.push(item);
        (variable.into(), list)
    };
    // The loader splits `LD_PRELOAD` at blanks, and its search path only at colons.
    if platform::bytes(folder).contains(&b' ') {
        return vec![appended("LD_PRELOAD", Path::new(crash::TRACER_NAME)), appended("LD_LIBRARY_PATH", folder)];
    }
    vec![appended("LD_PRELOAD", &folder.join(crash::TRACER_NAME))]
}
