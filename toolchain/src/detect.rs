//! Tells Clang from GCC.

use base::path;
use bstr::ByteSlice;

use crate::compiler::{CommandLine, Family, Role, family};

/// A compiler with its own flags, files and messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Toolchain {
    Clang,
    Gcc,
}

const CLANG_ONLY_ROLES: [Role; 8] = [
    Role::Cc1,
    Role::ModuleName,
    Role::ModuleMapFile,
    Role::ModuleFile,
    Role::ModuleOutput,
    Role::ModuleCachePath,
    Role::PrebuiltModulePath,
    Role::IncludePch,
];
const CLANG_ONLY_FLAGS: [&str; 3] = ["--precompile", "-emit-", "-fimplicit-module"];
const GCC_ONLY_FLAGS: [&str; 4] = ["-fmodules-ts", "-fmodule-mapper=", "-fmodule-only", "-fsearch-include-path"];

impl Toolchain {
    /// The compiler that a program's name stands for. `c++` and wrappers stand for none.
    pub fn of_program(program: &[u8]) -> Option<Toolchain> {
        match family(program) {
            Some(Family::Clang) => Some(Toolchain::Clang),
            Some(Family::Gcc) => Some(Toolchain::Gcc),
            _ if path::file_name(program).contains_str("clang") => Some(Toolchain::Clang),
            _ => None,
        }
    }

    /// The compiler that has printed this for `--version`.
    pub fn of_version_text(text: &[u8]) -> Option<Toolchain> {
        if text.contains_str("clang version") {
            Some(Toolchain::Clang)
        } else {
            text.contains_str("Free Software Foundation").then_some(Toolchain::Gcc)
        }
    }

    /// The compiler that a command runs. `real_file` is its program after all links, where that is known.
    ///
    /// The file counts first, then the name by which it is called, then flags that only one compiler has.
    pub fn detect(line: &CommandLine, real_file: Option<&[u8]>) -> Option<Toolchain> {
        if let Some(toolchain) = real_file.and_then(Toolchain::of_program) {
            return Some(toolchain);
        }
        let has_any = |flags: &[&str]| {
            line.args.iter().any(|arg| flags.iter().any(|flag| arg.value.starts_with(flag.as_bytes())))
        };
        match line.family {
            Family::Clang => Some(Toolchain::Clang),
            Family::Gcc => Some(Toolchain::Gcc),
            _ if CLANG_ONLY_ROLES.iter().any(|role| line.has(*role)) || has_any(&CLANG_ONLY_FLAGS) => {
                Some(Toolchain::Clang)
            }
            _ if has_any(&GCC_ONLY_FLAGS) => Some(Toolchain::Gcc),
            _ => None,
        }
    }

    /// The name of its driver for C++, without any version.
    pub fn driver(self) -> &'static str {
        match self {
            Toolchain::Clang => "clang++",
            Toolchain::Gcc => "g++",
        }
    }

    /// The flag that stops the search for the system's headers. Clang goes on finding its own, and GCC does not.
    pub fn no_system_headers_flag(self) -> &'static str {
        match self {
            Toolchain::Clang => "-nostdlibinc",
            Toolchain::Gcc => "-nostdinc",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(command: &str, real_file: Option<&str>) -> Option<Toolchain> {
        let line = crate::compiler::parse(&command.split(' ').collect::<Vec<_>>()).unwrap();
        Toolchain::detect(&line, real_file.map(str::as_bytes))
    }

    #[test]
    fn the_file_counts_before_the_name_and_the_name_before_the_flags() {
        assert_eq!(detect("g++ -c a.cc", Some("/usr/bin/clang-19")), Some(Toolchain::Clang));
        assert_eq!(detect("g++ -c a.cc", Some("/usr/bin/ccache")), Some(Toolchain::Gcc));
        assert_eq!(detect("c++ -c a.cc", Some("/usr/bin/x86_64-linux-gnu-g++-12")), Some(Toolchain::Gcc));
        assert_eq!(detect("clang++-15 -fmodules-ts -c a.cc", None), Some(Toolchain::Clang));
        assert_eq!(detect("c++ -fmodules-ts -c a.cc", None), Some(Toolchain::Gcc));
        assert_eq!(detect("./wrapper -fmodule-file=a.pcm -c a.cc", None), Some(Toolchain::Clang));
        assert_eq!(detect("c++ -fmodules -c a.cc", None), None);
    }
}
