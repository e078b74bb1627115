//! The programs that a build runs beside the driver: linkers, LLVM's tools, and the tools that are built on Clang.

use base::path;
use bstr::{BString, ByteSlice};

use crate::compiler::{Argument, Role};

/// clangd takes its flags from this file, one in each line, where it finds no compilation database.
pub const CLANGD_FLAGS: &str = "compile_flags.txt";
pub const DATABASE: &str = "compile_commands.json";

/// A program's name without its folder, its target and its release.
fn plain_name(program: &[u8]) -> &[u8] {
    let name = path::file_name(program).trim_end_with(|letter| letter.is_ascii_digit() || letter == '-');
    name.rsplit_once_str("-gnu-").map_or(name, |(_, name)| name)
}

/// Whether a program turns files that its arguments name into another, with no preprocessor.
pub fn transforms_files(program: &[u8]) -> bool {
    let names = "ld ld.lld ld.bfd ld.gold ld.mold mold lld lld-link wasm-ld as llc opt llvm-link llvm-as llvm-mc";
    base::words(names.as_bytes()).any(|name| name == plain_name(program))
}

/// The arguments of such a program, but for those that write further files. `is_file` says whether a word names one of the build's files.
pub fn arguments(words: &[BString], is_file: impl Fn(&[u8]) -> bool) -> Vec<Argument> {
    let mut args = Vec::new();
    let mut filter = crate::side_files::LinkerFilter::default();
    let mut rest = words.iter().filter(|word| filter.keeps(word));
    while let Some(word) = rest.next() {
        let joined = ["/out:", "-out:", "/OUT:"].iter().find_map(|flag| word.strip_prefix(flag.as_bytes()));
        args.push(match joined {
            Some(output) => Argument { role: Role::Output, words: vec![word.clone()], value: output.into() },
            None if word == "-o" => Argument::new(Role::Output, "-o", rest.next().map_or(&[], |output| output)),
            None if is_file(word) => Argument::new(Role::Input, "", word),
            None => Argument::flag(&[word]),
        });
    }
    args
}

pub fn is_scanner(program: &[u8]) -> bool {
    plain_name(program) == b"clang-scan-deps"
}

pub fn is_clangd(program: &[u8]) -> bool {
    plain_name(program) == b"clangd"
}

/// Whether a program is one of Clang's tools that can take a source's flags from a compilation database.
pub fn reads_a_database(program: &[u8]) -> bool {
    let names = "clangd clang-tidy clang-check clang-query clang-doc clang-rename clang-refactor clang-include-cleaner";
    base::words(names.as_bytes()).any(|name| name == plain_name(program))
}

/// The command of such a tool, in its parts.
#[derive(Default)]
pub struct ToolCommand {
    pub options: Vec<BString>,
    pub sources: Vec<BString>,
    /// The folder that it names for its database.
    pub database: Option<BString>,
    /// What follows `--`.
    pub flags: Option<Vec<BString>>,
}

impl ToolCommand {
    /// `words` follow the program.
    pub fn read(words: &[BString]) -> ToolCommand {
        let mut command = ToolCommand::default();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let operand =
                |flags: &[&str]| flags.iter().find_map(|flag| word.strip_prefix(flag.as_bytes())).map(BString::from);
            if word == "--" {
                command.flags = Some(rest.by_ref().cloned().collect());
            } else if word == "-p" {
                command.database = rest.next().cloned();
            } else if let Some(folder) = operand(&["-p=", "--p=", "--compile-commands-dir="]) {
                command.database = Some(folder);
            } else if let Some(source) = operand(&["--check=", "-check="]) {
                command.sources.push(source);
            } else if !word.starts_with(b"-") && crate::compiler::has_source_extension(word) {
                command.sources.push(word.clone());
            } else {
                command.options.push(word.clone());
            }
        }
        command
    }
}

/// The flags of a compiler's whole command that a tool needs to read the source in the same way.
pub fn flags_for_a_tool(command: &[BString]) -> Vec<BString> {
    let args = Argument::all_of(&crate::without_side_files(&crate::compiler::cl::in_usual_spelling(command)));
    let is_needed = |arg: &Argument| arg.is_optional() && arg.role != Role::ModuleOutput && arg.value != "--";
    args.into_iter().filter(is_needed).flat_map(|arg| arg.words).collect()
}

/// How clangd is given what `clangd OPTIONS SOURCE -- FLAGS` stands for: its words, and the text of [`CLANGD_FLAGS`].
pub fn for_clangd(words: &[BString]) -> (Vec<BString>, Vec<u8>) {
    let ToolCommand { mut options, sources, flags, .. } = ToolCommand::read(words);
    options.extend(sources.iter().map(|source| [b"--check=", &source[..]].concat().into()));
    (options, flags.iter().flatten().flat_map(|flag| [flag, &b"\n"[..]].concat()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_are_known_with_any_release_and_target() {
        assert!(
            ["ld.lld-19", "/usr/bin/x86_64-linux-gnu-ld", "opt"].iter().all(|name| transforms_files(name.as_bytes()))
        );
        let readers = ["clang-tidy-19", "clangd", "clang-19", "clang-cl", "clang-scan-deps-19", "clang-format"];
        assert_eq!(readers.map(|name| reads_a_database(name.as_bytes())), [true, true, false, false, false, false]);
    }
}
