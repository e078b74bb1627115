//! The flags that name a place on this machine which the bundle has no copy of.

use bstr::{BString, ByteSlice};
use regex::bytes::{Captures, regex};
use toolchain::{Argument, Role};

use crate::import::path_map::{PathMap, is_within};
use crate::platform;

/// The words of an argument without such places. A macro keeps a short path. Any other flag goes, as it only tells where
/// this machine has its tools, or where to put files.
pub fn without_places(arg: &Argument, places: &PathMap) -> Vec<BString> {
    let words = Vec::from_iter(arg.words.iter().map(|word| with_short_paths(word, places)));
    if words == arg.words || arg.role == Role::Define { words } else { Vec::new() }
}

/// Each such place becomes its path within the project. One outside becomes its last name.
pub fn with_short_paths(word: &[u8], places: &PathMap) -> BString {
    let absolute_path = regex!(r#"(?-u)(^|^-[A-Za-z]|[=,:"' ])(/[^=,:"' ]+)"#);
    // An option of clang-cl starts with a slash too, and a name that is not there may be one that a program will make.
    let is_a_place = |name: &[u8]| {
        let top = platform::path(name).components().take(2).collect::<std::path::PathBuf>();
        top.exists() && !["/dev", "/proc", "/sys"].iter().any(|folder| is_within(folder.as_bytes(), name))
    };
    // The folder of the project may have blanks in its name.
    let word = match places.project() {
        project if project.contains(&b' ') => word.replace(project, "."),
        _ => word.to_vec(),
    };
    let shorten = |found: &Captures| {
        let name = match &found[2] {
            name if !is_a_place(name) => name.to_vec(),
            name if is_within(places.project(), name) && places.project() != b"/" => {
                [b"./", &places.of(name)[..]].concat()
            }
            name => base::path::file_name(name.trim_end_with(|end| end == '/')).to_vec(),
        };
        [&found[1], &name].concat()
    };
    absolute_path.replace_all(&word, shorten).into_owned().into()
}
