//! The variables of the environment that compilers read.

use bstr::{BString, ByteSlice};

/// Before release 15, Clang keeps its implicit modules below the folder that this variable names, and knows no other.
pub const CACHE_HOME: &str = "XDG_CACHE_HOME";

/// The variables that list folders to search.
pub const SEARCH_VARIABLES: [&str; 4] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"];

/// The variables that change what a compiler does, or let it start, and for which there is no flag.
pub const OTHER_VARIABLES: [&str; 6] =
    ["CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "GCC_EXEC_PREFIX", "LD_LIBRARY_PATH", "SDKROOT", "SOURCE_DATE_EPOCH"];

/// What a command does, as far as its search paths depend on that.
#[derive(Clone, Copy)]
pub struct Work {
    pub compiles_c: bool,
    pub compiles_cxx: bool,
    pub links: bool,
}

/// The flags that stand for one of the [`SEARCH_VARIABLES`] at the end of a command.
pub fn search_flags(variable: &str, value: &[u8], work: Work) -> Vec<BString> {
    let flag = match variable {
        "CPATH" if work.compiles_c || work.compiles_cxx => "-I",
        "C_INCLUDE_PATH" if work.compiles_c => "-isystem",
        "CPLUS_INCLUDE_PATH" if work.compiles_cxx => "-isystem",
        "LIBRARY_PATH" if work.links => "-L",
        _ => return Vec::new(),
    };
    if value.is_empty() {
        return Vec::new();
    }
    // An empty element stands for the working folder.
    let folders = value.split_str(":").map(|folder| if folder.is_empty() { b"." } else { folder });
    folders.flat_map(|folder| [flag.into(), folder.into()]).collect()
}
