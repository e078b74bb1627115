//! The options of clang-cl, which takes those of Microsoft's compiler beside some of Clang's own.

use base::path;
use bstr::{BString, ByteSlice};

use super::options::{self, Operands};
use super::{Argument, Role};

/// Makes any driver of Clang's take these options.
pub const DRIVER_MODE: &str = "--driver-mode=cl";

/// Each of these starts with `/` or `-`.
const FLAGS: [(Role, &str); 7] = [
    (Role::Compile, "c"),
    (Role::SyntaxOnly, "Zs"),
    (Role::Preprocess, "E EP P"),
    (Role::NoStandardIncludes, "X"),
    (Role::Warning, "w"),
    (Role::DependencyOption, "showIncludes showIncludes:user"),
    // These choose the runtime library, and would otherwise be read as Clang's for dependency files.
    (Role::Other, "MD MDd MT MTd MP"),
];

/// The operand follows in the same word, or in the next if the word ends here.
const WITH_OPERAND: [(&str, Role); 19] = [
    ("Fo:", Role::Output),
    ("Fo", Role::Output),
    ("Fe:", Role::Output),
    ("Fe", Role::Output),
    ("FI", Role::ForcedInclude),
    ("imsvc", Role::SystemDir),
    ("external:I", Role::SystemDir),
    ("I", Role::IncludeDir),
    ("D", Role::Define),
    ("U", Role::Undefine),
    ("std:", Role::Standard),
    ("Tp", Role::Input),
    ("Tc", Role::Input),
    (ROOTS[0].0, Role::Sysroot),
    (ROOTS[1].0, Role::Sysroot),
    (ROOTS[2].0, Role::Sysroot),
    ("diasdkdir", Role::Sysroot),
    ("vctoolsversion", Role::Other),
    ("winsdkversion", Role::Other),
];

/// The options that name a folder of Microsoft's headers, with their usual spellings.
const ROOTS: [(&str, &str); 3] = [
    ("winsysroot", "-Xmicrosoft-windows-sys-root"),
    ("vctoolsdir", "-Xmicrosoft-visualc-tools-root"),
    ("winsdkdir", "-Xmicrosoft-windows-sdk-root"),
];

pub fn is_program(program: &[u8]) -> bool {
    let name = path::file_name(program);
    name.split_once_str("clang-cl").is_some_and(|(_, rest)| rest.first().is_none_or(|next| b"-.".contains(next)))
}

/// `words` start with the compiler.
pub(super) fn is_used(words: &[&[u8]]) -> bool {
    match words.iter().rfind(|word| word.starts_with(b"--driver-mode=")) {
        Some(mode) => *mode == DRIVER_MODE.as_bytes(),
        None => is_program(words[0]),
    }
}

pub(super) fn classify(word: &[u8]) -> (Role, Operands) {
    let Some(name) = word.strip_prefix(b"/").or(word.strip_prefix(b"-")) else { return options::classify(word) };
    if let Some((role, _)) = FLAGS.iter().find(|(_, names)| base::words(names.as_bytes()).any(|flag| flag == name)) {
        return (*role, Operands::None);
    }
    if let Some((flag, role)) = WITH_OPERAND.iter().find(|(flag, _)| name.starts_with(flag.as_bytes())) {
        return (
            *role,
            if name.len() == flag.len() { Operands::Separate(1) } else { Operands::Joined(flag.len() + 1) },
        );
    }
    let is_a_path = name.contains(&b'/') && !name.contains(&b':') && name[0].is_ascii_lowercase();
    match word[0] {
        b'-' => options::classify(word),
        _ if is_a_path => (Role::Input, Operands::None),
        _ if name.starts_with(b"W") || name.starts_with(b"wd") => (Role::Warning, Operands::None),
        _ => (Role::Other, Operands::None),
    }
}

/// The command with the usual spelling of all that shapes how its source is read. Any other than clang-cl's stays.
pub fn in_usual_spelling(words: &[BString]) -> Vec<BString> {
    let Some(line) = super::parse(words).filter(|line| line.is_cl) else { return words.to_vec() };
    let target = format!("--target={}-pc-windows-msvc", std::env::consts::ARCH);
    let mut usual = vec![words[line.program].clone(), "--driver-mode=g++".into(), target.into()];
    for arg in Argument::all_of(words) {
        let flag = match arg.role {
            Role::Define => "-D",
            Role::Undefine => "-U",
            Role::IncludeDir => "-I",
            Role::SystemDir => "-isystem",
            Role::ForcedInclude => "-include",
            Role::Standard => "-std=",
            Role::Sysroot => match ROOTS.iter().find(|(name, _)| arg.words[0][1..].starts_with(name.as_bytes())) {
                Some((_, usual)) => usual,
                None => continue,
            },
            Role::Other if ["-f", "-m", "--target", "-Xclang"].iter().any(|own| arg.words[0].starts_with_str(own)) => {
                usual.extend(arg.words);
                continue;
            }
            _ => continue,
        };
        usual.extend(Argument::new(arg.role, flag, &arg.value.replace("c++latest", "c++2b")).words);
    }
    usual
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Action;

    fn words(command: &str) -> Vec<BString> {
        command.split(' ').map(Into::into).collect()
    }

    #[test]
    fn options_are_told_from_paths() {
        let command = words("clang-cl-19 /nologo -MD /I inc /DX=1 /std:c++20 /c /Foout/a.obj /src/a.cpp");
        let roles: Vec<_> = Argument::all_of(&command).iter().map(|arg| arg.role).collect();
        use Role::*;
        assert_eq!(roles, [Other, Other, IncludeDir, Define, Standard, Compile, Output, Input]);
        assert!(bstr::join(" ", in_usual_spelling(&command)).ends_with(b"msvc -I inc -D X=1 -std=c++20"));
    }

    #[test]
    fn an_object_is_named_after_its_source() {
        for (flags, output) in [("/c", "a.obj"), ("/c /Foout/", "out/a.obj"), ("/O2", "a.exe")] {
            let line = crate::compiler::parse(&words(&format!("clang --driver-mode=cl {flags} src/a.cpp"))).unwrap();
            assert_eq!(Action::of(&line, None).output.unwrap(), output);
        }
    }
}
