//! What a program of ours does not inherit, and what it gets besides.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use toolchain::environment::CACHE_HOME;

use crate::platform;

/// These variables switch off caches in the user's folders, which a confined program cannot fill.
pub(super) const NO_OUTSIDE_CACHES: [(&str, &str); 2] = [("CCACHE_DISABLE", "1"), ("PYTHONDONTWRITEBYTECODE", "1")];

/// The variables by which a make that has started us would pass its job server and its options to the test's make.
pub(super) fn of_an_outer_make() -> &'static [&'static str] {
    if env::var_os("MAKELEVEL").is_some() { &["MAKELEVEL", "MAKEFLAGS", "MFLAGS", "MAKEOVERRIDES"] } else { &[] }
}

/// The value that a test has of a variable, unless it is given another.
pub fn inherited(name: &str) -> Option<OsString> {
    if of_an_outer_make().contains(&name) { None } else { env::var_os(name) }
}

/// Links the debug files that LLVM's symbolizer has downloaded for the user into a new folder of caches. They are often
/// hundreds of megabytes.
pub(super) fn share_debug_files(cache_home: &Path) {
    const DEBUG_FILES: &str = "llvm-debuginfod/client";
    let in_home = || Some(env::home_dir()?.join(".cache"));
    let Some(users) = env::var_os(CACHE_HOME).map(PathBuf::from).or_else(in_home) else { return };
    let Ok(files) = fs::read_dir(users.join(DEBUG_FILES)) else { return };
    let own = cache_home.join(DEBUG_FILES);
    let _ = fs::create_dir_all(&own);
    // The symbolizer writes to its other files, and never to these.
    for file in files.flatten().filter(|file| platform::bytes(&file.file_name()).starts_with(b"llvmcache-")) {
        let _ = platform::symlink(file.path(), own.join(file.file_name()));
    }
}
