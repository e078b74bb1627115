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

/// Each kind of file counts its formats from this number.
pub const FIRST_FORMAT: u32 = 1;

/// Replaces the file in one step, and makes that durable.
pub fn write(path: &Path, format: u32, value: &impl Serialize) -> Result<()> {
    let body = postcard::to_stdvec(value)?;
    let partial = super::with_suffix(path, ".partial");
    let write = || -> std::io::Result<()> {
        let mut file = platform::create_private(&partial)?;
        writeln!(file, "{HEADING}{format}")?;
        file.write_all(&digest(&body).to_le_bytes())?;
        file.write_all(&body)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    let written = write();
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Reads a kind of file that has only ever had one format.
pub fn read<T: DeserializeOwned>(path: &Path, notes: &mut Vec<String>) -> Result<Option<T>> {
    read_any_format(path, FIRST_FORMAT, notes, |_, body| postcard::from_bytes(body).ok())
}

/// `decode` gets the file's format, which is at most `latest`, and its value's bytes. The result is `None` if the file
/// is missing, or is damaged and has now been set aside.
pub fn read_any_format<T>(
    path: &Path,
    latest: u32,
    notes: &mut Vec<String>,
    decode: impl FnOnce(u32, &[u8]) -> Option<T>,
) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let (heading, rest) = bytes.split_once_str("\n").unwrap_or_default();
    if let Some(format) = format_in(heading) {
        if format > latest {
            bail!(
                "{} has format {format}, and this modshrink reads up to {latest}; upgrade it, or move that state \
                 folder away",
                path.display()
            );
        }
        if let Some((checksum, body)) = rest.split_first_chunk()
            && u128::from_le_bytes(*checksum) == digest(body)
            && let Some(value) = decode(format, body)
        {
            return Ok(Some(value));
        }
    }
    let aside = super::with_suffix(path, ".damaged");
    fs::rename(path, &aside)?;
    notes.push(format!("damaged state was set aside as {}", aside.display()));
    Ok(None)
}

fn format_in(heading: &[u8]) -> Option<u32> {
    heading.to_str().ok()?.strip_prefix(HEADING)?.parse().ok()
}
