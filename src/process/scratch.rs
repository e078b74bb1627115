//! A run's temporary folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform;
use crate::workspace::disk;

const PREFIX: &str = "modshrink-";
/// This file is locked while the run lives, which tells other runs that the folder is not abandoned.
const LOCK: &str = "modshrink.lock";

pub struct Scratch {
    path: PathBuf,
    keep: bool,
    lock: Option<File>,
}

impl Scratch {
    /// Also clears what killed runs have left. With `keep`, nothing ever removes this one.
    pub fn new(keep: bool) -> Result<Scratch> {
        let temp = std::env::temp_dir();
        clear_abandoned(&temp);
        let create = || -> std::io::Result<Scratch> {
            let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(temp.canonicalize()?)?.keep();
            // It will hold copies of the input.
            platform::make_private(&path)?;
            let lock = tempfile::NamedTempFile::new_in(&path)?;
            // Some network file systems have no locks. No other run can then tell that the folder is abandoned.
            let is_locked = lock.as_file().lock().is_ok();
            let lock = if is_locked && !keep { Some(lock.persist(path.join(LOCK))?) } else { None };
            Ok(Scratch { path, keep, lock })
        };
        create().with_context(|| format!("cannot work in {}; set TMPDIR to a folder with free space", temp.display()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.keep {
            clear(&self.path, self.lock.take());
        }
    }
}

/// The lock goes last, so that a run killed while it clears leaves a folder that is known as ours.
fn clear(folder: &Path, lock: Option<File>) {
    let content = fs::read_dir(folder).into_iter().flatten().flatten();
    for item in content.filter(|item| item.file_name() != LOCK) {
        let _ = disk::remove(&item.path());
    }
    // NFS keeps a file that is open, under another name, and so its folder.
    drop(lock);
    let _ = disk::remove(folder);
}

fn clear_abandoned(temp: &Path) {
    for item in fs::read_dir(temp).into_iter().flatten().flatten() {
        let ours = platform::bytes(&item.file_name()).starts_with(PREFIX.as_bytes())
            && item.metadata().is_ok_and(|metadata| metadata.is_dir() && platform::is_ours(&metadata));
        if !ours {
            continue;
        }
        // NFS locks a file only for one who may write to it.
        if let Ok(lock) = File::options().write(true).open(item.path().join(LOCK))
            && lock.try_lock().is_ok()
        {
            clear(&item.path(), Some(lock));
        }
    }
}

/// What a program has printed in a scratch folder, with the paths there made relative.
pub fn without_scratch_paths(output: &[u8]) -> Vec<u8> {
    let folder = regex::bytes::regex!(r#"(?-u)/(?:[^\s:'"(]*/)?modshrink-[A-Za-z0-9]{6}/[^/\s]+/"#);
    folder.replace_all(output, &b""[..]).into_owned()
}
