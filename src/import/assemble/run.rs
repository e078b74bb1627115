//! The run of a built program in the bundle, with its arguments, its variables and the files that it reads.
//!
//! It runs at the top, where its files lie under the names that it uses. So a test's folder costs nothing, unless a name
//! leads out of it with `..`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base::path;
use bstr::{BString, ByteSlice};

use super::places::with_short_paths;
use crate::import::command::{Command, absolute};
use crate::import::path_map::PathMap;
use crate::import::replay::Needed;
use crate::platform;
use crate::workspace::{Entry, Kind};

pub(super) struct Run<'a> {
    command: &'a Command,
    reads: &'a [BString],
    places: &'a PathMap,
    /// As many of the last parts of its real folder as its names climb out of.
    folder: Vec<u8>,
}

impl<'a> Run<'a> {
    pub fn new(command: &'a Command, needed: &'a Needed, places: &'a PathMap) -> Run<'a> {
        let climbs = |name: &BString| name.split_str("/").take_while(|part| part == b"..").count();
        let depth = needed.reads.iter().map(climbs).max().unwrap_or(0);
        let parts = Vec::from_iter(command.dir.split_str("/").filter(|part| !part.is_empty()));
        let folder = bstr::join("/", &parts[parts.len().saturating_sub(depth)..]);
        Run { command, reads: &needed.reads, places, folder }
    }

    /// Returns the originals.
    pub fn copy_data_files(&self, entries: &mut BTreeMap<Vec<u8>, Entry>) -> Result<Vec<PathBuf>> {
        let mut originals = Vec::new();
        for name in self.reads {
            let file = PathBuf::from(platform::path(&absolute(&self.command.dir, name)));
            let place =
                path::join(&self.folder, &if name.starts_with(b"/") { self.places.of(name) } else { name.to_vec() });
            // The program may have made the file itself.
            if file.is_file() && !self.places.outputs.values().any(|output| *output == place) {
                let text = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
                entries.entry(place).or_insert(Entry::file(text));
                originals.push(file);
            }
        }
        let inside = [&self.folder[..], b"/"].concat();
        if !self.folder.is_empty() && !entries.keys().any(|place| place.starts_with(&inside)) {
            entries.insert(self.folder.clone(), Entry::new(Kind::EmptyFolder, Vec::new()));
        }
        Ok(originals)
    }

    /// With `env` in the place of the shell's `cd`, it stays one plain command.
    pub fn words(&self) -> Vec<BString> {
        let mut words = Vec::<BString>::new();
        if !self.folder.is_empty() {
            words.extend(["-C".into(), self.folder.clone().into()]);
        }
        for (name, value) in &self.command.env {
            words.push(with_short_paths(&[name, &b"="[..], value].concat(), self.places));
        }
        if !words.is_empty() {
            words.insert(0, "env".into());
        }
        let from_its_folder = |file: &[u8]| {
            let name = path::relative(&self.folder, &self.places.of(file));
            BString::from(if self.folder.is_empty() { [b"./", &name[..]].concat() } else { name })
        };
        words.push(from_its_folder(&absolute(&self.command.dir, &self.command.program)));
        for arg in &self.command.args {
            let file = absolute(&self.command.dir, &arg.value);
            let is_built = self.places.outputs.contains_key(&file);
            words.push(if is_built { from_its_folder(&file) } else { with_short_paths(&arg.value, self.places) });
        }
        words
    }
}
