//! What a compiler's driver says about itself, and about the programs that it would run.

use base::path;
use bstr::{BString, ByteSlice};

use crate::compiler::{Argument, Role, family};
use crate::diagnostics::classic;

/// Makes a driver print its jobs, and run none.
pub const PRINT_JOBS: &str = "-###";

/// The commands in what Clang prints for [`PRINT_JOBS`].
pub fn jobs(output: &[u8]) -> Vec<Vec<BString>> {
    output.lines().filter(|line| line.starts_with(b" \"")).map(base::shell::words_of).collect()
}

/// The arguments with which a wrapper shows the compiler behind it, and the flags that it adds.
pub const WRAPPER_QUESTION: [&str; 5] = [PRINT_JOBS, "-frecord-gcc-switches", "-c", "-xc++", "/dev/null"];

/// The command that the real driver was given, from its answer to [`WRAPPER_QUESTION`]. GCC tells only its name.
pub fn wrapped_command(answer: &[u8]) -> Option<Vec<BString>> {
    let words = jobs(answer).concat();
    if let Some(recorded) = words.iter().skip_while(|word| *word != "-record-command-line").nth(1) {
        return Some(base::response_file::words(recorded)).filter(|words| !words.is_empty());
    }
    answer.lines().find_map(|line| line.strip_prefix(b"COLLECT_GCC=")).map(|program| vec![program.into()])
}

/// Whether an argument of such a command comes from the question, and not from the wrapper.
pub fn is_of_the_question(arg: &Argument) -> bool {
    matches!(arg.role, Role::Compile | Role::Language | Role::Input)
        || arg.is_flag(PRINT_JOBS)
        || arg.value.starts_with(b"-frecord-")
}

/// The arguments with which a driver prints the [`search_list`] that it has for a command, without the named folders.
pub fn search_list_question(args: &[Argument], is_c: bool) -> Vec<BString> {
    let shapes = |arg: &&Argument| {
        matches!(arg.role, Role::Sysroot | Role::NoStandardIncludes)
            || (arg.role == Role::Other && !arg.words[0].starts_with(b"-Xclang") && !arg.is_search_folder())
    };
    let question = ["-E", "-v", if is_c { "-xc" } else { "-xc++" }, "/dev/null"];
    args.iter().filter(shapes).flat_map(|arg| arg.words.clone()).chain(question.map(Into::into)).collect()
}

/// The folders for `#include <...>` in what `-E -v` prints, in order.
pub fn search_list(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let listed = output.lines().skip_while(|line| !line.starts_with(b"#include <...>")).skip(1);
    listed.map_while(|line| line.strip_prefix(b" "))
}

/// The flag with the processor's name in the place of `native`, from what [`PRINT_JOBS`] gives for that flag alone.
pub fn resolved_native(flag: &[u8], answer: &[u8]) -> Option<BString> {
    let start = flag.strip_suffix(b"native")?;
    let words: Vec<BString> =
        answer.lines().filter(|line| line.starts_with(b" ")).flat_map(base::shell::words_of).collect();
    let of_gcc = words.iter().find(|word| word.starts_with(start) && *word != flag).cloned();
    let of_clang = if start == b"-mtune=" { "-tune-cpu" } else { "-target-cpu" };
    of_gcc.or_else(|| Some([start, words.iter().skip_while(|word| *word != of_clang).nth(1)?].concat().into()))
}

/// Whether a flag stands for the processor of the machine that it runs on.
pub fn is_native(flag: &[u8]) -> bool {
    matches!(flag, b"-march=native" | b"-mtune=native" | b"-mcpu=native")
}

/// The file of a `--config` flag, unless Clang looks that up in its own folders.
pub fn config_file(arg: &Argument) -> Option<&[u8]> {
    let named = if arg.words[0] == "--config" { Some(&arg.value[..]) } else { arg.value.strip_prefix(b"--config=") };
    named.filter(|file| file.contains(&b'/'))
}

/// The flags in such a file, which lies in `folder`: those for every command, and those that only a link gets.
pub fn config_flags(text: &[u8], folder: &[u8]) -> (Vec<BString>, Vec<BString>) {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with(b"#"));
    let (mut for_all, mut for_links) = (Vec::new(), Vec::new());
    for word in base::response_file::words(&bstr::join("\n", lines).replace("\\\n", "")) {
        let word = word.replace("<CFGDIR>", folder);
        match word.strip_prefix(b"$") {
            Some(flag) => for_links.push(flag.into()),
            None => for_all.push(word.into()),
        }
    }
    (for_all, for_links)
}

/// The arguments with which a driver prints its predefined macros for C or for C++.
pub fn macro_question(is_c: bool) -> [&'static str; 4] {
    ["-dM", "-E", if is_c { "-xc" } else { "-xc++" }, "/dev/null"]
}

/// The flag for the standard that a compiler uses unasked, from its answer to [`macro_question`].
pub fn default_standard(macros: &[u8]) -> Option<&'static str> {
    let year = |name: &str| {
        let definition = format!("#define {name} ");
        macros.lines().find_map(|line| line.strip_prefix(definition.as_bytes())?.get(..4))
    };
    match (year("__cplusplus"), year("__STDC_VERSION__")) {
        (Some(b"1997"), _) => Some("-std=gnu++98"),
        (Some(b"2014"), _) => Some("-std=gnu++14"),
        (Some(b"2017"), _) => Some("-std=gnu++17"),
        (Some(b"2020"), _) => Some("-std=gnu++20"),
        (Some(b"2023"), _) => Some("-std=gnu++2b"),
        (None, Some(b"2011")) => Some("-std=gnu11"),
        (None, Some(b"2017")) => Some("-std=gnu17"),
        (None, Some(b"2023")) => Some("-std=gnu2x"),
        _ => None,
    }
}

/// Whether a program's name is that of a driver for C++, which takes C files for C++ too.
pub fn is_cxx_driver(program: &[u8]) -> bool {
    family(program).is_some() && path::file_name(program).contains_str("++")
}

/// The driver for C that comes with one for C++, in the same folder.
pub fn c_driver(program: &[u8]) -> Vec<u8> {
    let name = path::file_name(program);
    [&program[..program.len() - name.len()], &name.replace("clang++", "clang").replace("g++", "gcc")].concat()
}

/// Whether a text has the words by which a compiler notes its release in what it makes.
pub fn has_release_note(text: &[u8]) -> bool {
    ["clang version ", "GCC: (", "GNU C", "LLVM version "].iter().any(|sign| text.contains_str(sign))
}

/// What the drivers of Clang and GCC print when their compiler has been killed.
pub const KILLED: [&str; 2] = ["unable to execute command: Killed", "Killed signal terminated"];

/// The release in what `--version` prints, such as `19.1.7`. A vendor's own version stands in parentheses.
pub fn release(version_text: &[u8]) -> String {
    let mut depth = 0;
    for word in base::words(version_text) {
        let number = word.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
        if depth == 0 && word[..number].contains(&b'.') {
            return word[..number].to_str_lossy().into();
        }
        depth = (depth + word.find_iter("(").count()).saturating_sub(word.find_iter(")").count());
    }
    String::new()
}

/// Whether a command has failed for want of a source, a header or a module, and not by a crash.
///
/// `is_built` says whether a named module was made for the command. Not finding such a one may be the bug.
pub fn lacks_a_file(output: &[u8], is_built: impl Fn(&[u8]) -> bool) -> bool {
    let output = classic(output);
    let messages = || output.lines().filter(|line| !line.starts_with(b" "));
    let is_about_a_file = |line: &[u8]| {
        let module = line.split_once_str("error: module '").and_then(|(_, rest)| rest.split_once_str("' not found"));
        match module {
            Some((name, _)) => !is_built(name),
            None => ["file not found", "o such file or directory"].iter().any(|sign| line.contains_str(sign)),
        }
    };
    messages().any(is_about_a_file) && !messages().any(crate::crash::is_reported)
}

/// The names of the warnings that a compiler has printed, as in `-WNAME`. Some may have become errors.
pub fn warning_names(output: &[u8]) -> Vec<BString> {
    let mut names = Vec::new();
    for line in classic(output).lines().filter(|line| !line.starts_with(b" ")) {
        if let Some((_, name)) = line.strip_suffix(b"]").and_then(|line| line.rsplit_once_str(" [-W")) {
            let name = BString::from(name.strip_prefix(b"error=").unwrap_or(name).trim_end_with(|end| end == '='));
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

/// Whether a compiler has printed any warning, besides the one that GCC adds to each error in a module's interface.
pub fn warns(output: &[u8]) -> bool {
    let is_warning = |line: &[u8]| line.contains_str("warning: ") && !line.contains_str("warning: not writing module");
    classic(output).lines().any(|line| !line.starts_with(b" ") && is_warning(line))
}

/// The architecture for which a command's words ask, if that is not this machine's.
pub fn foreign_architecture(words: &[&[u8]]) -> Option<BString> {
    let mut architecture = None;
    for (index, word) in words.iter().enumerate() {
        let triple = match *word {
            b"-m32" => Some(&b"i386"[..]),
            b"-target" | b"-triple" => words[index + 1..].iter().copied().find(|next| *next != b"-Xclang"),
            _ => word.strip_prefix(b"--target="),
        };
        architecture = triple.and_then(|triple| triple.split_str("-").next()).or(architecture);
    }
    architecture.filter(|name| *name != std::env::consts::ARCH.as_bytes()).map(BString::from)
}

/// The name under which LLVM registers the back end for a target triple, as in `x86-registered-target`.
pub fn back_end(triple: &[u8]) -> &[u8] {
    match triple.split_str("-").next().unwrap_or_default() {
        b"x86_64" | [b'i', _, b'8', b'6'] => b"x86",
        b"arm64" | b"aarch64_be" => b"aarch64",
        b"s390x" => b"systemz",
        b"amdgcn" => b"amdgpu",
        [b't', b'h', b'u', b'm', b'b', ..] => b"arm",
        [b'w', b'a', b's', b'm', ..] => b"webassembly",
        [b'p', b'p', b'c', ..] => b"powerpc",
        machine => {
            let families: [&[u8]; 7] = [b"arm", b"powerpc", b"riscv", b"mips", b"sparc", b"loongarch", b"nvptx"];
            families.into_iter().find(|family| machine.starts_with(family)).unwrap_or(machine)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_source_line_is_no_message() {
        let missing = b"a.cc:1:8: fatal error: module 'm' not found\n";
        assert_eq!([false, true].map(|is_built| lacks_a_file(missing, |_| is_built)), [true, false]);
        assert!(!lacks_a_file(b"a.cc:1:1: error: unknown type 'x'\n    1 | x y = \"file not found\";\n", |_| false));
    }

    #[test]
    fn a_release_is_not_the_vendors_version() {
        assert_eq!(release(b"g++-12 (Debian 12.1.0-14) 12.2.0\nCopyright"), "12.2.0");
        assert_eq!(release(b"Debian clang version 22.0.0git (1.2)"), "22.0.0");
    }

    #[test]
    fn warnings_are_named_once() {
        let output = b"a:1: warning: x [-Wformat=]\na:2: error: y [-Werror=pedantic]\na:3: warning: x [-Wformat=]\n";
        assert_eq!(warning_names(output), ["format", "pedantic"]);
    }
}
