//! The flags that we write into commands, or look for in them, and the names of the files that they stand for.

use base::path;
use bstr::{BString, ByteSlice};

use crate::{CommandLine, Role};

pub const OUTPUT: &str = "-o";
pub const COMPILE: &str = "-c";
pub const PREPROCESS: &str = "-E";
/// Prints only the code, without line markers and warnings.
pub const PREPROCESS_QUIETLY: [&str; 3] = [PREPROCESS, "-P", "-w"];
/// Makes Clang write a named module without its object.
pub const PRECOMPILE: &str = "--precompile";

pub const AS_C: &str = "-xc";
pub const AS_CXX: &str = "-xc++";
pub const AS_CXX_HEADER: &str = "-xc++-header";
/// Ends the effect of [`AS_C`] or [`AS_CXX`] for later inputs.
pub const BY_EXTENSION: &str = "-xnone";

/// Its folder is searched before Clang's own headers.
pub const SYSTEM_FOLDER: &str = "-isystem";
/// Its folder is searched after them.
pub const LAST_FOLDER: &str = "-idirafter";

/// With it, the paths in module maps start at the working folder, and not at the map.
pub const MAP_HOME_IS_CWD: &str = "-fmodule-map-file-home-is-cwd";

pub const PRINT_VERSION: &str = "--version";
pub const PRINT_RELEASE: &str = "-dumpversion";
pub const PRINT_TRIPLE: &str = "-dumpmachine";
pub const PRINT_RESOURCE_FOLDER: &str = "-print-resource-dir";

pub const CLANG_MODULE_EXTENSION: &str = "pcm";
pub const GCC_MODULE_EXTENSION: &str = "gcm";

/// The flag for the language of a command that compiles headers, as it applies to a source that includes them.
pub fn plain_language(line: &CommandLine) -> BString {
    let language = line.values(Role::Language).last().map_or(&b"c++"[..], |language| language);
    let end = ["-system-header", "-user-header", "-header", "-module"].iter().find_map(|ending| language.find(ending));
    [b"-x", &language[..end.unwrap_or(language.len())]].concat().into()
}

/// Makes Clang load a module's file. A named module is given with its name.
pub fn load_module(name: Option<&[u8]>, file: &[u8]) -> BString {
    let name = name.map_or(Vec::new(), |name| [name, b"="].concat());
    [b"-fmodule-file=", &name[..], file].concat().into()
}

/// Makes Clang look in this folder for the files of named modules.
pub fn prebuilt_folder(folder: &[u8]) -> BString {
    [&b"-fprebuilt-module-path="[..], if folder.is_empty() { b"." } else { folder }].concat().into()
}

/// The name that a module's file must have in such a folder.
pub fn prebuilt_file_name(module: &[u8]) -> Vec<u8> {
    [&module.replace(":", "-")[..], b".", CLANG_MODULE_EXTENSION.as_bytes()].concat()
}

/// Whether a word of a command makes Clang load a module that another command has built.
pub fn loads_explicit_module(word: &[u8]) -> bool {
    word.starts_with(b"-fmodule-file=") || word.starts_with(b"-fprebuilt-module-path=")
}

/// Whether a word of a command makes it write a module and no object.
pub fn leaves_out_the_object(word: &[u8]) -> bool {
    word.starts_with(PRECOMPILE.as_bytes()) || word == b"-fmodule-only"
}

/// Whether a word of a command leaves the code of a header module to an object that is made from that module.
pub fn keeps_code_in_a_module(word: &[u8]) -> bool {
    word == b"-fmodules-codegen"
}

/// Whether a word of a command chooses Clang's standard library.
pub fn chooses_library(word: &[u8]) -> bool {
    word.starts_with(b"-stdlib=") || word.starts_with(b"--stdlib=")
}

/// Whether a word only seeds the names of internal symbols. Bazel gives each command another.
pub fn seeds_names(word: &[u8]) -> bool {
    word.starts_with(b"-frandom-seed=")
}

pub fn is_clang_module(file: &[u8]) -> bool {
    path::extension(file) == CLANG_MODULE_EXTENSION.as_bytes()
}

pub fn is_gcc_module(file: &[u8]) -> bool {
    path::extension(file) == GCC_MODULE_EXTENSION.as_bytes()
}

/// Whether an output is a module of Clang's or a precompiled header.
pub fn is_precompiled(file: &[u8]) -> bool {
    is_clang_module(file) || matches!(path::extension(file), b"pch" | b"gch")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler;

    #[test]
    fn written_flags_are_read_back() {
        let words = ["clang++".into(), load_module(Some(b"a:b"), b"x.pcm"), prebuilt_folder(b"")];
        let line = compiler::parse::<BString>(&words).unwrap();
        assert_eq!(line.values(Role::ModuleFile).collect::<Vec<_>>(), ["a:b=x.pcm"]);
        assert_eq!(line.values(Role::PrebuiltModulePath).collect::<Vec<_>>(), ["."]);
        assert_eq!(prebuilt_file_name(b"a:b"), b"a-b.pcm");
    }
}
