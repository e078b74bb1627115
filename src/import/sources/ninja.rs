//! The commands of a Ninja build, as Ninja itself lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use toolchain::flags;

use super::database;
use super::log;
use crate::import::command::Listed;
use crate::import::listing::Listing;
use crate::platform;
use crate::process::CommandRunner;

pub const FILE_NAME: &str = "build.ninja";

struct Ninja<'a> {
    file: &'a Path,
    runner: &'a CommandRunner,
}

pub fn commands(file: &Path, target: Option<&str>, runner: &CommandRunner) -> Result<Listing> {
    which::which("ninja").ok().context("ninja is not installed; install it, or import compile_commands.json")?;
    let ninja = Ninja { file, runner };
    let by_default = ninja.tool(&["commands"])?;
    // Ninja deletes the `rspfile` of a command that succeeds. Only this tool tells what it held.
    let mut expanded = BTreeMap::new();
    let mut others = Vec::new();
    if by_default.contains(&b'@') || target.is_some() {
        others = ninja.database(&["compdb"])?;
        expanded.extend(others.iter().cloned().zip(ninja.database(&["compdb", "-x"])?));
    }
    let read = |lines: &mut dyn Iterator<Item = &[u8]>| -> Result<Vec<Listed>> {
        let lines = lines.map(|line| expanded.get(line.as_bstr()).map_or(line, |whole| whole));
        log::commands(&bstr::join("\n", lines), platform::bytes(ninja.dir()))
    };
    let Some(target) = target else {
        // CMake builds a module anew for an importer with other flags, and Ninja learns of that only while it builds.
        let listed: BTreeSet<&[u8]> = by_default.lines().collect();
        let is_found_late =
            |line: &&[u8]| !listed.contains(line) && base::words(line).any(flags::leaves_out_the_object);
        let late = others.iter().map(|line| &line[..]).filter(is_found_late);
        return Ok(Listing::of_file(read(&mut late.chain(by_default.lines()))?));
    };
    // Imports between modules are found while building, so a target's own list may lack some of what it needs.
    let mut listing = Listing::of_file(read(&mut others.iter().map(|line| &line[..]))?);
    // A source file is no target to Ninja, and is looked for in the commands.
    if let Ok(lines) = ninja.tool(&["commands", target]) {
        listing.of_target = read(&mut lines.lines())?;
    }
    Ok(listing)
}

impl Ninja<'_> {
    fn dir(&self) -> &Path {
        self.file.parent().unwrap_or(self.file)
    }

    fn tool(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut words =
            vec![OsStr::new("ninja"), "-f".as_ref(), self.file.file_name().unwrap_or_default(), "-t".as_ref()];
        words.extend(arguments.iter().map(OsStr::new));
        self.runner.output(&words, self.dir())
    }

    /// The command of every edge.
    fn database(&self, arguments: &[&str]) -> Result<Vec<BString>> {
        let output = self.tool(arguments)?;
        let json = output.lines_with_terminator().skip_while(|line| line.starts_with(b"ninja:"));
        Ok(database::entries(&bstr::concat(json))?.into_iter().filter_map(|entry| entry.command).collect())
    }
}
