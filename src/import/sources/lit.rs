//! A test for LLVM's lit, whose parts `split-file` takes apart.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use base::path;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use toolchain::{Toolchain, flags, lit};

use super::shell;
use crate::failure::installed_compilers;
use crate::import::command::Status;
use crate::import::listing::{Listing, Origin};
use crate::platform;
use crate::process::CommandRunner;

/// The log of a test suite quotes `RUN:` lines too, but not as comments.
pub fn is_one(text: &[u8]) -> bool {
    text.lines().any(|line| line.starts_with(b"//") && !lit::commands(line).is_empty()) && !text.starts_with(b"#!")
}

pub fn commands(text: &[u8], file: &Path, compiler: Option<&BString>, runner: &CommandRunner) -> Result<Listing> {
    let scratch = tempfile::tempdir()?;
    let top = platform::bytes(&scratch.path().canonicalize()?).to_vec();
    let table = substitutions(text, platform::bytes(file), &top, compiler, runner)?;
    let mut script = Vec::new();
    for command in lit::commands(text) {
        let line = lit::substitute(&command, &table).map_err(|name| {
            anyhow!("modshrink does not know the substitution {name}; write it out in the test, and import that")
        })?;
        script.extend(line.into_iter().chain([b'\n']));
    }
    let mut all = shell::script(&script, platform::bytes(file), &top)?;
    // Without any other expectation, `-verify` would only wrap the compiler's own messages.
    let expects_diagnostics = text.find_iter("expected-").count() > text.find_iter("expected-no-diagnostics").count();
    for listed in &mut all {
        if let [tool, .., folder] = &listed.words[..] {
            let folder = path::join(&listed.dir, folder);
            if tool == "split-file" {
                split(text, &folder, &top)?;
            } else if tool == "mkdir" && path::below(&top, &folder).is_some() {
                fs::create_dir_all(platform::path(&folder))?;
            }
        }
        if listed.words[0] == "not" {
            listed.words.remove(0);
            listed.words.retain(|word| word != "--crash");
            listed.status = Status::ErrorsExpected;
        }
        if !expects_diagnostics && !listed.words.iter().any(|word| word == "-Xclang") {
            listed.words.retain(|word| word != "-verify");
        }
    }
    Ok(Listing { origin: Origin::Lit { _parts: scratch }, ..Listing::of_file(all) })
}

fn substitutions(
    text: &[u8],
    file: &[u8],
    top: &[u8],
    compiler: Option<&BString>,
    runner: &CommandRunner,
) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let newest = || installed_compilers(Some(Toolchain::Clang), runner).pop().map(|found| found.name);
    let compiler = compiler.cloned().or_else(newest).context("a lit test runs Clang; name one with --compiler")?;
    let ask = |flag: &str| runner.output(&[platform::os(&compiler), flag.as_ref()], Path::new("."));
    let folder = ask(flags::PRINT_RESOURCE_FOLDER)
        .with_context(|| format!("a lit test runs Clang, and {compiler} is not Clang"))?;
    // The bundle stays free of this release's folder unless the test needs a header from there.
    let front_end = if text.contains_str("include <") {
        lit::front_end_flags(&quote(&[folder.trim(), b"/include"].concat()))
    } else {
        b"-cc1".to_vec()
    };
    let program = quote(&compiler).to_vec();
    Ok(vec![
        ("clang_cc1", [&program[..], b" ", &front_end].concat()),
        ("clangxx", [&program[..], b" --driver-mode=g++"].concat()),
        ("clang", [&program[..], b" --driver-mode=gcc"].concat()),
        ("itanium_abi_triple", ask(flags::PRINT_TRIPLE)?.trim().to_vec()),
        ("ms_abi_triple", b"x86_64-pc-windows-msvc".to_vec()),
        ("s", quote(file).into()),
        ("S", quote(path::parent(file)).into()),
        ("p", quote(path::parent(file)).into()),
        ("t", quote(&[top, b"/t"].concat()).into()),
        ("T", quote(top).into()),
    ])
}

fn split(text: &[u8], folder: &[u8], top: &[u8]) -> Result<()> {
    for (name, content) in lit::parts(text) {
        let file = path::join(folder, name);
        if path::below(top, &file).is_none() {
            bail!("the part {} of the test would lie outside %t; rename it, or split into %t", name.as_bstr());
        }
        fs::create_dir_all(platform::path(path::parent(&file)))?;
        fs::write(platform::path(&file), content)
            .with_context(|| format!("cannot write the part {}", name.as_bstr()))?;
    }
    Ok(())
}
