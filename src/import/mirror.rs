//! A stand-in for a folder, made of links, from which relative paths lead where they do from the real one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use toolchain::DEFAULT_MODULE_FOLDER;

use crate::platform;

/// Makes the canonical folder `real` and all above it real folders below `root`, and returns the place of the first.
pub fn mirror(root: &Path, real: &Path) -> io::Result<PathBuf> {
    let place = |folder: &Path| root.join(folder.strip_prefix("/").unwrap_or(folder));
    for folder in real.ancestors().collect::<Vec<_>>().into_iter().rev() {
        let copy = place(folder);
        if copy.is_symlink() {
            fs::remove_file(&copy)?;
        }
        fs::create_dir_all(&copy)?;
        if fs::read_dir(&copy)?.next().is_none() {
            let items = fs::read_dir(folder).into_iter().flatten().flatten();
            for item in items.filter(|item| item.file_name() != platform::os(DEFAULT_MODULE_FOLDER)) {
                platform::symlink(item.path(), copy.join(item.file_name()))?;
            }
        }
    }
    Ok(place(real))
}
