//! The commands of a build, from whatever lists them.

mod bazel;
pub mod database;
mod lit;
pub mod log;
pub mod ninja;
mod reproducer;
mod shell;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::listing::Listing;
use super::request::{Request, WATCH_INSTEAD};
use crate::platform;
use crate::process::CommandRunner;

pub fn read(place: &Path, request: &Request, runner: &CommandRunner) -> Result<Listing> {
    read_file(&find_file(place)?, request.directory.as_deref(), request, runner)
}

fn find_file(place: &Path) -> Result<PathBuf> {
    let place = place
        .canonicalize()
        .with_context(|| format!("cannot read {}; to run a build command, put -- before it", place.display()))?;
    if !place.is_dir() {
        return Ok(place);
    }
    let mut lists = [ninja::FILE_NAME, "compile_commands.json"].into_iter().map(|name| place.join(name));
    lists.find(|list| list.exists()).with_context(|| {
        format!("{} has no build.ninja and no compile_commands.json; {WATCH_INSTEAD}", place.display())
    })
}

fn read_file(file: &Path, dir: Option<&Path>, request: &Request, runner: &CommandRunner) -> Result<Listing> {
    let home = file.parent().unwrap_or(file);
    let dir = dir.unwrap_or(home);
    let target = request.target.as_deref();
    let has_extension = |wanted: &str| file.extension().is_some_and(|extension| extension == wanted);
    if has_extension("ninja") {
        return ninja::commands(file, target, runner);
    }
    let text = &crate::text::read(file).with_context(|| format!("cannot read {}", file.display()))?[..];
    let commands = match text.trim_start() {
        [b'[', rest @ ..] if matches!(rest.trim_start().first(), Some(b'{' | b']')) => database::commands(text, home)?,
        [b'{', ..] => return bazel::commands(text, dir, target),
        _ if reproducer::is_one(text) => vec![reproducer::command(text, file)?],
        _ if lit::is_one(text) => return lit::commands(text, file, request.compiler.as_ref(), runner),
        _ if (text.starts_with(b"#!") || has_extension("sh")) && !log::changes_folders(text) => {
            shell::script(text, platform::bytes(file), platform::bytes(dir))?
        }
        _ => log::commands(text, platform::bytes(dir))?,
    };
    Ok(Listing::of_file(commands))
}
