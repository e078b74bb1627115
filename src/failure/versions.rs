//! Which compilers show a bundle's failure.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use toolchain::Toolchain;
use toolchain::driver::{is_cxx_driver, release};

use super::{Kind, Signature, with_compiler};
use crate::analysis::Bundle;
use crate::platform;
use crate::process::flaky::first_sight;
use crate::process::{CommandRunner, Exit};

#[derive(Clone)]
pub struct Compiler {
    /// A name on PATH, or a path.
    pub name: BString,
    pub toolchain: Option<Toolchain>,
    /// Such as `19.1.7`. It is empty if the compiler does not tell.
    pub version: String,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The build fails with this bug.
    Fails,
    Passes,
    /// The build fails in another way.
    Other,
}

/// What one compiler makes of a bundle.
pub struct Trial {
    pub compiler: Compiler,
    pub outcome: Outcome,
    /// How the build has failed, if it has.
    pub failure: Option<Signature>,
}

impl Compiler {
    /// The compiler's own words count, as `c++` and wrappers may be either kind.
    pub fn ask(name: BString, runner: &CommandRunner) -> Compiler {
        let answer = runner.output(&[platform::os(&name), "--version".as_ref()], Path::new(".")).unwrap_or_default();
        Compiler { name, toolchain: Toolchain::of_version_text(&answer), version: release(&answer) }
    }

    pub fn version_numbers(&self) -> Vec<u32> {
        self.version.split('.').map_while(|part| part.parse().ok()).collect()
    }
}

/// The C++ compilers on PATH, of one kind or of all, each once. Within a kind, the oldest comes first.
pub fn installed_compilers(toolchain: Option<Toolchain>, runner: &CommandRunner) -> Vec<Compiler> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&search).filter_map(|dir| std::fs::read_dir(dir).ok()).flatten().flatten();
    let mut names: Vec<BString> = programs.map(|program| platform::bytes(&program.file_name()).into()).collect();
    names.retain(|name| is_cxx_driver(name));
    // Of the names for one program, `g++-12` says more than `g++`, and is shorter than the one with a target.
    names.sort_by_key(|name| {
        (!name.last().is_some_and(u8::is_ascii_digit), name.starts_with(b"c++"), name.len(), name.clone())
    });
    let mut by_file = BTreeMap::new();
    for name in names {
        let Some(file) = which::which(platform::os(&name)).ok().and_then(|file| file.canonicalize().ok()) else {
            continue;
        };
        // All of ccache's links lead to one file.
        let identity =
            if toolchain::compiler::is_cache(platform::bytes(&file)) { platform::path(&name).into() } else { file };
        by_file.entry(identity).or_insert(name);
    }
    let may_fit =
        |name: &BString| toolchain.is_none() || Toolchain::of_program(name).is_none_or(|own| Some(own) == toolchain);
    let mut compilers: Vec<_> = by_file.into_values().filter(may_fit).map(|name| Compiler::ask(name, runner)).collect();
    compilers
        .retain(|compiler| compiler.toolchain.is_some() && (toolchain.is_none() || compiler.toolchain == toolchain));
    compilers.sort_by_key(|compiler| (compiler.toolchain == Some(Toolchain::Gcc), compiler.version_numbers()));
    compilers
}

/// Builds the bundle with another compiler. A flaky bug gets several runs before the compiler counts as passing.
pub fn try_compiler(
    bundle: &Bundle,
    compiler: Compiler,
    bug: &Signature,
    is_flaky: bool,
    runner: &CommandRunner,
) -> Result<Trial> {
    let tree = with_compiler(bundle, &compiler.name)?;
    let make = super::make(bundle)?;
    let (run, _) = first_sight(|| runner.run_on(&tree, &make), |run| !is_flaky || run.0 != Exit::SUCCESS)?;
    let failure = Signature::of_run(&run);
    let outcome = match &failure {
        None => Outcome::Passes,
        Some(found) if bug.is_shown_by(&run) || is_the_same_in_another_release(bug, found) => Outcome::Fails,
        // The code's own errors stay when the crash is mended.
        Some(found) if bug.crashes_on_invalid_code() && bug.has_errors_of(found) => Outcome::Passes,
        Some(_) => Outcome::Other,
    };
    Ok(Trial { compiler, outcome, failure })
}

/// Offsets and callers differ between releases, so only the innermost function with a name is compared.
fn is_the_same_in_another_release(bug: &Signature, found: &Signature) -> bool {
    let innermost = [bug, found].map(Signature::innermost_function);
    let in_one_place = matches!(innermost, [None, _] | [_, None]) || innermost[0] == innermost[1];
    bug.kind == found.kind && bug.text == found.text && bug.subject == found.subject && in_one_place
}

impl Signature {
    pub fn innermost_function(&self) -> Option<&str> {
        self.frames
            .iter()
            .map(String::as_str)
            .find(|frame| !frame.as_bytes().contains_str("+0x") && !frame.starts_with('+'))
    }

    /// Whether a failure is only a rejection of code, with errors that came before this crash too.
    fn has_errors_of(&self, found: &Signature) -> bool {
        found.kind == Kind::Diagnostic && self.errors.contains(&found.text)
    }
}
