//! What Clang leaves when it crashes: `X.sh`, `X.cpp`, and with modules a copy of the headers in `X.cache/`.

use std::path::Path;

use anyhow::{Context, Result, bail};
use base::path;
use toolchain::flags;
use walkdir::WalkDir;

use super::shell;
use crate::import::command::{Listed, is_of_the_system};
use crate::import::request::WATCH_INSTEAD;
use crate::platform;

pub fn is_one(text: &[u8]) -> bool {
    text.starts_with(b"# Crash reproducer for")
}

pub fn command(text: &[u8], file: &Path) -> Result<Listed> {
    let file = platform::bytes(file);
    let command = shell::script(text, file, path::parent(file))?.pop();
    let mut command = command.context("the reproducer has no command; was it cut short?")?;
    if let Some(flag) = command.words.iter().find(|word| flags::loads_explicit_module(word)) {
        bail!(
            "this crash comes from a build with explicit modules ({flag}), and its reproducer lacks the commands that made \
             the PCMs. Import the build instead: name its Ninja folder or its compile_commands.json, or {WATCH_INSTEAD}"
        );
    }
    // The source has moved away from the maps that lay beside it.
    let copies = platform::path(file).with_extension("cache").join("vfs");
    for map in WalkDir::new(&copies).into_iter().flatten().filter(|item| item.file_name() == "module.modulemap") {
        let folder = &path::parent(platform::bytes(map.path()))[platform::bytes(&copies).len()..];
        if !is_of_the_system(folder) {
            command.words.extend(["-I".into(), folder.into()]);
        }
    }
    Ok(command)
}
