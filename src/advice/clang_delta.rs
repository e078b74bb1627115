//! C-Vise's `clang_delta` as a source of hints.
//!
//! Its releases can only print a whole file with one instance transformed. Its master branch can
//! also print hints, but for a few transformations only. So we ask in the way that both know, and
//! take the difference.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use toolchain::Role;

use super::{Adviser, Timing};
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::platform;
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, as_error, run_process};
use crate::workspace::disk;

/// It parses a file once for each instance, so it waits for the built-in passes to get this far.
const MAX_BUNDLE_BYTES: u64 = 50_000;
const MAX_INSTANCES: u32 = 50;
const MAX_RUN_TIME: Duration = Duration::from_secs(10);

pub struct ClangDelta {
    program: PathBuf,
}

impl ClangDelta {
    /// Without a path, looks where C-Vise installs it.
    pub fn find(given: Option<&Path>) -> Result<ClangDelta> {
        let prefix = which::which("cvise")
            .ok()
            .and_then(|cvise| Some(cvise.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let beside = prefix
            .into_iter()
            .flat_map(|prefix| ["libexec", "lib"].map(|folder| prefix.join(folder).join("cvise/clang_delta")));
        let places: Vec<_> =
            given.map_or(beside.chain(["clang_delta".into()]).collect(), |given| vec![given.to_owned()]);
        let program = places.iter().find_map(|place| which::which(place).ok());
        Ok(ClangDelta {
            program: std::path::absolute(
                program.context("there is no clang_delta; install C-Vise, or use --clang-delta=PATH")?,
            )?,
        })
    }
}

impl Adviser for ClangDelta {
    fn name(&self) -> &'static str {
        "clang-delta"
    }

    fn timing(&self) -> Timing {
        Timing::WhenStalled
    }

    fn has_more(&self, bundle: &Bundle) -> bool {
        bundle.snapshot.size().bytes <= MAX_BUNDLE_BYTES
    }

    fn advise(&self, bundle: &Bundle, folder: &Path, cancel: &Cancel, _: &mut Vec<String>) -> Result<Vec<Edit>> {
        let top = folder.join("tree");
        let result = folder.join("result");
        disk::write_tree(&bundle.snapshot, &top)?;
        let search = bundle.build().search_paths.iter().flat_map(|search| search.quoted.iter().chain(&search.angled));
        let search = std::env::join_paths(search.map(|dir| top.join(platform::path(dir))))?;
        // It crashes on much valid code, which only means that there is no hint.
        let run = |arguments: Vec<std::ffi::OsString>| {
            let words = [vec![self.program.clone().into()], arguments].concat();
            let env = vec![("CVISE_INCLUDE_PATH".into(), search.clone())];
            match run_process(
                &Invocation { words, env, ..Invocation::default() },
                &top,
                Limits::of_users_command(MAX_RUN_TIME),
                cancel,
            ) {
                Ok((exit, output)) => Ok((exit == Exit::SUCCESS).then_some(output)),
                Err(Stop::Timeout(_)) => Ok(None),
                Err(stop) => Err(as_error(stop)),
            }
        };
        let Some(names) = run(vec!["--transformations".into()])? else {
            bail!("{} does not list its transformations", self.program.display())
        };
        let standard = standard_option(bundle, &run(vec!["--help".into()])?.unwrap_or_default());
        let mut edits = Vec::new();
        for file in bundle.sources().filter(|file| !file.source().is_empty()) {
            let copy = readable_copy(file, &top)?;
            // Names are the business of our own passes, which change all files at once.
            for name in names
                .lines()
                .map(|name| name.trim().as_bstr())
                .filter(|name| !name.is_empty() && !name.starts_with(b"rename"))
            {
                for counter in 1..=MAX_INSTANCES {
                    let options = [
                        format!("--transformation={name}"),
                        format!("--counter={counter}"),
                        format!("--output={}", result.display()),
                    ];
                    let standard = if file.path.ends_with(b".c") { None } else { standard.clone() };
                    if run(options.into_iter().chain(standard).map(Into::into).chain([copy.clone().into()]).collect())?
                        .is_none()
                    {
                        break;
                    }
                    edits.push(Edit::between(
                        &file.path,
                        file.text(),
                        &std::fs::read(&result).unwrap_or(file.text().to_vec()),
                    ));
                }
            }
        }
        Ok(edits)
    }
}

/// The option for the bundle's standard, or else for the latest earlier one that this clang_delta lists in its help.
fn standard_option(bundle: &Bundle, help: &[u8]) -> Option<String> {
    /// Each row has the names of one standard, from the oldest to the latest.
    const STANDARDS: [[&str; 2]; 7] =
        [["98", "03"], ["11", "0x"], ["14", "1y"], ["17", "1z"], ["20", "2a"], ["23", "2b"], ["26", "2c"]];
    let given = bundle.build().steps.iter().rev().find_map(|step| step.line().values(Role::Standard).last())?;
    let (_, year) = given.split_once_str("++")?;
    let own = STANDARDS.iter().position(|names| names.iter().any(|name| name.as_bytes() == year))?;
    let names = STANDARDS[..=own].iter().rev().flatten().map(|name| format!("c++{name}"));
    names.into_iter().find(|name| help.contains_str(name)).map(|name| format!("--std={name}"))
}

/// It picks the language by the extension, and takes `.h` for C.
fn readable_copy(file: &File, top: &Path) -> Result<PathBuf> {
    let copy = crate::store::with_suffix(
        &top.join(platform::path(&file.path)),
        if file.path.ends_with(b".c") { ".c" } else { ".cc" },
    );
    std::fs::write(&copy, file.text())?;
    Ok(copy)
}
