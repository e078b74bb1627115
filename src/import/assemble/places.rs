//! The flags that name a place on this machine which the bundle has no copy of.

use bstr::{BString, ByteSlice};
use regex::bytes::{Captures, regex};
use toolchain::{Argument, Role};

use crate::import::path_map::{PathMap, is_within};
use crate::platform;

/// The words of an argument without such places. A macro keeps its last name, or its path within the project. Any other
/// flag goes, as it only tells where this machine has its tools, or where to put files.
pub fn without_places(arg: &Argument, places: &PathMap) -> Vec<BString> {
    let absolute_path = regex!(r#"(?-u)(^|^-[A-Za-z]|[=,:"' ])(/[^=,:"' ]+)"#);
    // An option of clang-cl starts with a slash too, and a name that is not there may be one that a program will make.
    let is_a_place = |name: &[u8]| {
        let top = platform::path(name).components().take(2).collect::<std::path::PathBuf>();
        top.exists() && !["/dev", "/proc", "/sys"].iter().any(|folder| is_within(folder.as_bytes(), name))
    };
    let names_one = |word: &BString| absolute_path.captures_iter(word).any(|found| is_a_place(&found[2]));
    if !arg.words.iter().any(names_one) {
        return arg.words.clone();
    } else if arg.role != Role::Define {
        return Vec::new();
    }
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
    arg.words.iter().map(|word| absolute_path.replace_all(word, shorten).into_owned().into()).collect()
}
