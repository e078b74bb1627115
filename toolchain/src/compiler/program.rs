//! Finds the compiler in a command.

use base::script::assignment;
use base::{path, words};
use bstr::ByteSlice;

use super::{CommandLine, Family, Role};

/// These take file names or code, so their arguments can look like a compiler's.
const NEVER_COMPILERS: &str = "rm rmdir cp mv ln install mkdir touch chmod cat echo printf test [ : true false cd for \
    case sh bash dash zsh ksh python perl ruby awk sed grep egrep fgrep wc head tail cut sort uniq cmp diff tee ls stat \
    od tar gzip bzip xz zip ar find xargs git make gmake cmake ninja ssh sudo eval clang-format clang-tidy clang-check \
    clang-scan-deps clangd";
const SOURCE_EXTENSIONS: &str = ".c .cc .cp .cpp .cxx .c++ .C .cppm .ccm .cxxm .c++m .ixx .i .ii .m .mm .cu .h .hh .hpp .hxx .cppmap .modulemap .pcm";

/// Recognises a compiler by its file name, with any target prefix and version suffix.
pub fn family(program: &[u8]) -> Option<Family> {
    let name = path::file_name(program);
    let name = name.strip_suffix(b".exe").unwrap_or(name);
    let is_variant = |part: &&[u8]| matches!(*part, b"posix" | b"win32" | b"trunk" | b"snapshot" | b"");
    match name.rsplit_str("-").map(without_version).find(|part| !is_variant(part))? {
        _ if name.starts_with(b"-") => None,
        _ if super::cl::is_program(name) => Some(Family::Clang),
        b"clang" | b"clang++" => Some(Family::Clang),
        b"gcc" | b"g++" => Some(Family::Gcc),
        b"cc" | b"c++" => Some(Family::Unknown),
        _ => None,
    }
}

fn without_version(name: &[u8]) -> &[u8] {
    name.trim_end_with(|c| c.is_ascii_digit() || c == '.')
}

/// Whether a program caches or distributes compilations. The commands that it starts are not the build's own.
pub fn is_cache(program: &[u8]) -> bool {
    matches!(path::file_name(program), b"ccache" | b"sccache" | b"distcc" | b"icecc" | b"buildcache")
}

/// Whether a program of an unknown name may stand for a compiler.
pub fn may_be_wrapper(program: &[u8]) -> bool {
    let name = without_version(path::file_name(program));
    let name = name.strip_suffix(b"-").unwrap_or(name);
    !program.starts_with(b"-") && !words(NEVER_COMPILERS.as_bytes()).any(|other| other == name)
}

/// The index of the first word that is not an assignment, a launcher or a launcher's option.
pub(super) fn position(command: &[&[u8]]) -> Option<usize> {
    let mut at = 0;
    loop {
        let word = *command.get(at)?;
        at += 1;
        if assignment(word).is_some() {
            continue;
        }
        let launcher = path::file_name(word);
        let with_operand = match launcher {
            _ if is_cache(launcher) => "",
            b"exec" | b"nohup" => "",
            // CMake runs clang-tidy and the like in this way, and then the compiler.
            b"cmake" if command[at..].starts_with(&[b"-E", b"__run_co_compile"]) => {
                at += command[at..].iter().position(|word| *word == b"--")? + 1;
                continue;
            }
            // The scanner reads the source of the command after it.
            _ if crate::tools::is_scanner(launcher) => {
                at += command[at..].iter().position(|word| *word == b"--")? + 1;
                continue;
            }
            b"cmake" if command[at..].starts_with(&[b"-E", b"env"]) => {
                at += 2;
                ""
            }
            b"env" => "-u --unset",
            b"time" => "-f -o --format --output",
            b"nice" => "-n --adjustment",
            b"ionice" => "-c -n",
            b"stdbuf" => "-i -o -e",
            b"timeout" => "-k -s --kill-after --signal",
            _ => return Some(at - 1),
        };
        while let Some(option) = command.get(at).filter(|word| word.starts_with(b"-")) {
            at += 1 + usize::from(words(with_operand.as_bytes()).any(|other| other == *option));
        }
        at += usize::from(launcher == b"timeout");
    }
}

pub(crate) fn has_source_extension(input: &[u8]) -> bool {
    words(SOURCE_EXTENSIONS.as_bytes()).any(|extension| input.ends_with(extension))
}

pub(super) fn clearly_compiles(line: &CommandLine) -> bool {
    let has_action = [Role::Compile, Role::EmitModule, Role::SyntaxOnly, Role::Cc1].into_iter().any(|r| line.has(r));
    let has_module_flag = [Role::ModuleName, Role::ModuleMapFile, Role::ModuleFile, Role::ModuleOutput]
        .into_iter()
        .any(|role| line.has(role))
        || line.values(Role::ModuleOption).any(|flag| flag.starts_with(b"-fmodule"));
    has_module_flag || (has_action && line.values(Role::Input).any(|input| has_source_extension(input)))
}
