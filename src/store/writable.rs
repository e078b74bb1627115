//! Finding out before a run what would keep its result from being written.

use std::path::Path;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::platform;

/// A result replaces files, so it needs their folders to be writable, and not the files themselves.
pub fn check(place: &Path) -> Result<()> {
    const OTHERWISE: &str = "or use -o to put the result elsewhere";
    let Ok(top) = place.metadata() else { return Ok(()) };
    if let Some(parent) = place.parent()
        && !platform::may_change(parent)
    {
        bail!("cannot write in {}, where the backup and the state go; make it writable, {OTHERWISE}", parent.display());
    }
    for item in WalkDir::new(place) {
        let item = item.with_context(|| format!("cannot read all of {}; make it readable", place.display()))?;
        if !item.file_type().is_dir() {
            continue;
        }
        let name = base::shell::quote(platform::bytes(item.path()));
        if !platform::may_change(item.path()) {
            bail!("cannot write in the folder {name}; run chmod -R u+w {name}, {OTHERWISE}");
        }
        if !platform::on_one_device(&top, &item.path().metadata()?) {
            bail!("another file system is mounted at {name}, inside the input; unmount it, {OTHERWISE}");
        }
    }
    Ok(())
}
