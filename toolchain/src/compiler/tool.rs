//! The command lines of tools that are built on Clang: `TOOL [OPTIONS] SOURCE... -- FLAGS`.

use base::path;
use bstr::BString;

use super::program::{has_source_extension, may_be_wrapper};
use super::{Arg, CommandLine, Family, Role, arguments, family};

/// The flag with which a compiler does what a tool does with its flags.
pub const SYNTAX_ONLY: &str = "-fsyntax-only";

/// The compiler that is installed in the same folder as the tools of its release.
pub const DRIVER_OF_TOOLS: &str = "clang++";
/// The file that clang-tidy looks for in a source's folder and in those above it.
pub const TIDY_SETTINGS: &str = ".clang-tidy";

pub(super) fn parse(words: &[&[u8]], program: usize) -> Option<CommandLine> {
    let name = path::file_name(words[program]);
    let separator = program + words[program..].iter().position(|word| *word == b"--")?;
    let is_source = |word: &[u8]| !word.starts_with(b"-") && has_source_extension(word);
    let own = &words[program + 1..separator.max(program + 1)];
    let takes_flags = match words.get(separator + 1) {
        Some(first) if may_be_wrapper(name) => first.starts_with(b"-"),
        _ => crate::tools::is_clangd(name) || (name.starts_with(b"clang-") && !name.starts_with(b"clang-format")),
    };
    let runs_a_compiler = words[program..separator].iter().any(|word| family(word).is_some());
    if !takes_flags || runs_a_compiler || !own.iter().any(|word| is_source(word)) {
        return None;
    }
    let mut args = Vec::new();
    for (at, word) in words.iter().enumerate().take(separator).skip(program + 1) {
        let role = if is_source(word) { Role::Input } else { Role::Other };
        args.push(Arg { words: at..at + 1, role, value: (*word).into() });
    }
    args.push(Arg { words: separator..separator + 1, role: Role::SyntaxOnly, value: "--".into() });
    args.extend(arguments(words, separator + 1, false));
    Some(CommandLine { program, family: Family::Unknown, is_cl: false, args })
}

/// The arguments with which a compiler reads what a tool's command does. `None` for any other command.
pub fn as_compilation(words: &[BString]) -> Option<Vec<BString>> {
    let line = super::parse(words)?;
    let (own, flags) = line.args.split_at(line.tool_separator()?);
    let sources = own.iter().filter(|arg| arg.role == Role::Input).map(|arg| arg.value.clone());
    Some(words[flags[0].words.end..].iter().cloned().chain([SYNTAX_ONLY.into()]).chain(sources).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compilation(command: &str) -> Option<BString> {
        let words: Vec<BString> = command.split(' ').map(Into::into).collect();
        as_compilation(&words).map(|words| bstr::join(" ", words).into())
    }

    #[test]
    fn a_tool_is_known_by_its_sources_and_flags() {
        assert_eq!(compilation("clang-tidy-19 -checks=* a.cc -- -I inc").unwrap(), "-I inc -fsyntax-only a.cc");
        assert_eq!(compilation("clang-check a.cc --").unwrap(), "-fsyntax-only a.cc");
        assert_eq!(compilation("./lint -p x a.cc -- -DX").unwrap(), "-DX -fsyntax-only a.cc");
        for other in
            ["clang++ a.cc -- -b.cc", "rm a.cc -- -f", "./app a.cc -- b", "./launcher g++ a.cc -- -b", "-- a.cc"]
        {
            assert_eq!(compilation(other), None, "{other}");
        }
    }
}
