//! Finds the compiler in a command.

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
        b"clang" | b"clang++" => Some(Family::Clang),
        b"gcc" | b"g++" => Some(Family::Gcc),
        b"cc" | b"c++" => Some(Family::Unknown),
        _ => None,
    }
}

fn without_version(name: &[u8]) -> &[u8] {
    name.trim_end_with(|c| c.is_ascii_digit() || c == '.')
}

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
        if is_assignment(word) {
            continue;
        }
        let launcher = path::file_name(word);
        let with_operand = match launcher {
            b"ccache" | b"sccache" | b"distcc" | b"icecc" | b"buildcache" | b"exec" | b"nohup" => "",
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

fn is_assignment(word: &[u8]) -> bool {
    let is_name = |name: &[u8]| !name.is_empty() && name.iter().all(|&b| b.is_ascii_alphanumeric() || b == b'_');
    word.split_once_str("=").is_some_and(|(name, _)| is_name(name))
}

pub(super) fn has_source_extension(input: &[u8]) -> bool {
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
