//! Finding the compiler that a name stands for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toolchain::compiler::is_cache;

use crate::platform;

/// The program that a shell in `dir` would run. If that is a link to ccache or its like, it is the one which that runs.
pub fn find(name: &[u8], search: Option<OsString>, dir: &Path) -> Option<PathBuf> {
    let first = which::which_in(platform::os(name), search.as_ref(), dir).ok()?;
    behind_a_cache(&first, search, dir).or(Some(first))
}

/// The compiler that a link to ccache or its like runs. `None` for any other program.
pub fn behind_a_cache(program: &Path, search: Option<OsString>, dir: &Path) -> Option<PathBuf> {
    let leads_to_a_cache = |file: &Path| file.canonicalize().is_ok_and(|real| is_cache(platform::bytes(&real)));
    if !leads_to_a_cache(program) {
        return None;
    }
    which::which_in_all(program.file_name()?, search, dir).ok()?.find(|file| !leads_to_a_cache(file))
}

/// The file of the program that a name stands for in this process, after all links. Its libraries and tools lie beside it.
pub fn real_file(name: &[u8]) -> Option<PathBuf> {
    find(name, std::env::var_os("PATH"), &std::env::current_dir().unwrap_or_default())?.canonicalize().ok()
}
