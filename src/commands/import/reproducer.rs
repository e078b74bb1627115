//! What Clang leaves when it crashes: `X.sh`, `X.cpp`, and with modules a copy of the headers in `X.cache/`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

use super::command::Listed;
use super::shell;
use crate::platform;

pub fn is_one(text: &[u8]) -> bool {
    text.starts_with(b"# Crash reproducer for")
}

pub fn command(text: &[u8], home: &Path) -> Result<Listed> {
    let command = shell::commands(text, platform::bytes(home), true)
        .pop()
        .context("the reproducer has no command; was it cut short?")?;
    if let Some(flag) = command
        .words
        .iter()
        .find(|word| word.starts_with(b"-fmodule-file=") || word.starts_with(b"-fprebuilt-module-path="))
    {
        bail!(
            "this crash comes from a build with explicit modules ({flag}), and its reproducer lacks the commands that made \
             the PCMs. Import the build instead: its Ninja folder, its compile_commands.json, or a log of its commands"
        );
    }
    Ok(command)
}

/// Reads `vfs.yaml`, which has the shape of JSON with single quotes around its keys.
pub fn overlay(script: &Path) -> Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let folder = script.with_extension("cache").join("vfs");
    let Ok(text) = std::fs::read(folder.join("vfs.yaml")) else { return Ok(BTreeMap::new()) };
    let token = Regex::new(r#"(?-u)'(name|external-contents)':\s*("(?:[^"\\]|\\.)*")|[{}]"#)?;
    // The path of each open entry.
    let (mut open, mut files): (Vec<Vec<u8>>, _) = (Vec::new(), BTreeMap::new());
    for found in token.captures_iter(&text) {
        let value = found.get(2).map(|quoted| {
            serde_json::from_slice(quoted.as_bytes())
                .unwrap_or(BString::from(quoted.as_bytes().trim_with(|c| c == '"')))
        });
        match (found.get(1).map_or(&found[0], |key| key.as_bytes()), value, open.last_mut()) {
            (b"{", _, outer) => {
                let inherited = outer.cloned().unwrap_or_default();
                open.push(inherited);
            }
            (b"name", Some(name), Some(entry)) => *entry = path::join(entry, &name),
            (b"external-contents", Some(copy), Some(entry)) => {
                files.insert(entry.clone(), path::join(platform::bytes(&folder), copy.trim_start_with(|c| c == '/')));
            }
            _ => drop(open.pop()),
        }
    }
    Ok(files)
}
