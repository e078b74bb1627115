//! The format of every file in the state folder: a line with the format's version, a checksum, and
//! a value in postcard's encoding.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform;
use crate::workspace::digest;

const HEADING: &str = "modshrink state ";
const VERSION: u32 = 1;

/// Replaces the file in one step, and makes that durable.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let (body, partial) = (postcard::to_stdvec(value)?, super::with_suffix(path, ".partial"));
    let write = || -> std::io::Result<()> {
        let mut file = platform::create_private(&partial)?;
        writeln!(file, "{HEADING}{VERSION}")?;
        file.write_all(&digest(&body).to_le_bytes())?;
        file.write_all(&body)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    write().inspect_err(|_| drop(fs::remove_file(&partial))).with_context(|| format!("cannot write {}", path.display()))
}

/// `None` if the file is missing, or is damaged and has now been set aside.
pub fn read<T: DeserializeOwned>(path: &Path, notes: &mut Vec<String>) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let (heading, rest) = bytes.split_once_str("\n").unwrap_or_default();
    let version = heading.strip_prefix(HEADING.as_bytes()).and_then(|number| number.to_str().ok()?.parse::<u32>().ok());
    if let Some(newer) = version.filter(|version| *version > VERSION) {
        bail!(
            "{} has format {newer}, and this modshrink reads up to {VERSION}; upgrade it, or move that state folder away",
            path.display()
        );
    }
    let body =
        rest.split_first_chunk().filter(|(sum, body)| version.is_some() && u128::from_le_bytes(**sum) == digest(body));
    let value = body.and_then(|(_, body)| postcard::from_bytes(body).ok());
    if value.is_none() {
        let aside = super::with_suffix(path, ".damaged");
        fs::rename(path, &aside)?;
        notes.push(format!("damaged state was set aside as {}", aside.display()));
    }
    Ok(value)
}
